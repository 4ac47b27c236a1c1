{{- if .Values.rbac.create -}}
{{- $v := .Values -}}
{{- $name := include "lintel.name" . -}}
{{- $publishService := include "lintel.publishService" . | replace "$(POD_NAMESPACE)" .Release.Namespace -}}
{{- $watch := list "list" "watch" -}}
{{- $read := list "get" "list" "watch" -}}
{{- $rules := dict
  "classes" (dict "apiGroups" (list "networking.k8s.io") "resources" (list "ingressclasses") "verbs" $watch)
  "ingresses" (dict "apiGroups" (list "networking.k8s.io") "resources" (list "ingresses") "verbs" $watch)
  "status" (dict "apiGroups" (list "networking.k8s.io") "resources" (list "ingresses/status") "verbs" (list "patch"))
  "services" (dict "apiGroups" (list "") "resources" (list "services") "verbs" $watch)
  "endpoints" (dict "apiGroups" (list "discovery.k8s.io") "resources" (list "endpointslices") "verbs" $watch)
  "secrets" (dict "apiGroups" (list "") "resources" (list "secrets") "verbs" $read)
  "configmaps" (dict "apiGroups" (list "") "resources" (list "configmaps") "verbs" $read)
  "events" (dict "apiGroups" (list "") "resources" (list "events") "verbs" (list "create" "patch"))
  "createLease" (dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") "verbs" (list "create"))
  "lease" (dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") "verbs" (list "get" "update") "resourceNames" (list (print $name "-leader")))
  "createSecret" (dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "create"))
  "renewSecret" (dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "update") "resourceNames" (list (print $name "-xds") (print $name "-ticket-keys")))
  "ownSecrets" (dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "get") "resourceNames" (list (print $name "-xds") (print $name "-ticket-keys") (print $name "-default-certificate")))
-}}

{{- /* Namespace to the names of its rules; "" is the whole cluster. */ -}}
{{- $grants := dict "" (list "classes") .Release.Namespace (list "createLease" "lease" "createSecret" "renewSecret") -}}
{{- $serving := list "ingresses" "services" "endpoints" "secrets" "configmaps" "events" -}}
{{- if or $publishService $v.publishAddresses }}{{ $serving = append $serving "status" }}{{ end -}}
{{- $needs := list -}}
{{- range $v.watchNamespaces | default (list "") }}{{ $needs = append $needs (list . $serving) }}{{ end -}}
{{- if $v.watchNamespaces -}}
  {{- if not (has .Release.Namespace $v.watchNamespaces) }}{{ $needs = append $needs (list .Release.Namespace (list "ownSecrets")) }}{{ end -}}
  {{- range list $v.existingConfigMap $v.existingTCPConfigMap $v.existingUDPConfigMap -}}
    {{- $needs = append $needs (list (. | default $.Release.Namespace) (list "configmaps" "events")) -}}
  {{- end -}}
  {{- with $v.defaultCertificate }}{{ $needs = append $needs (list . (list "secrets")) }}{{ end -}}
  {{- with $v.defaultBackendService }}{{ $needs = append $needs (list . (list "services" "endpoints")) }}{{ end -}}
  {{- with $publishService }}{{ $needs = append $needs (list . (list "services")) }}{{ end -}}
{{- end -}}
{{- if ($v.gatewayAPI).enabled -}}
  {{- $group := list "gateway.networking.k8s.io" -}}
  {{- $envoyService := include "lintel.envoyService" . | replace "$(POD_NAMESPACE)" .Release.Namespace -}}
  {{- $_ := set $rules "namespaces" (dict "apiGroups" (list "") "resources" (list "namespaces") "verbs" $watch) -}}
  {{- $needs = append $needs (list "" (list "namespaces" "gatewayclasses" "gatewayclasses/status")) -}}
  {{- $namespaced := list -}}
  {{- range list "gatewayclasses" "gateways" "listenersets" "httproutes" "grpcroutes" "tlsroutes" "tcproutes" "udproutes" "referencegrants" "backendtlspolicies" -}}
    {{- $status := print . "/status" -}}
    {{- $_ := set $rules . (dict "apiGroups" $group "resources" (list .) "verbs" $watch) -}}
    {{- $_ := set $rules $status (dict "apiGroups" $group "resources" (list $status) "verbs" (list "patch")) -}}
    {{- $namespaced = without (concat $namespaced (list . $status)) "gatewayclasses" "gatewayclasses/status" "referencegrants/status" -}}
  {{- end -}}
  {{- if and $v.watchNamespaces $envoyService }}{{ $needs = append $needs (list $envoyService (list "services")) }}{{ end -}}
  {{- if $v.gatewayAPI.dedicated -}}
    {{- $_ := set $rules "writeServices" (dict "apiGroups" (list "") "resources" (list "services") "verbs" (list "get" "create" "patch" "delete")) -}}
    {{- $_ := set $rules "writeEndpoints" (dict "apiGroups" (list "discovery.k8s.io") "resources" (list "endpointslices") "verbs" (list "create" "update" "delete")) -}}
    {{- $_ := set $rules "createPorts" (dict "apiGroups" (list "") "resources" (list "configmaps") "verbs" (list "create")) -}}
    {{- $_ := set $rules "ports" (dict "apiGroups" (list "") "resources" (list "configmaps") "verbs" (list "update") "resourceNames" (list (print $name "-gateway-ports"))) -}}
    {{- $namespaced = concat $namespaced (list "writeServices" "writeEndpoints") -}}
    {{- $needs = append $needs (list .Release.Namespace (list "createPorts" "ports")) -}}
    {{- if $v.watchNamespaces -}}
      {{- $needs = concat $needs (list (list .Release.Namespace (list "configmaps" "events")) (list $envoyService (list "endpoints"))) -}}
    {{- end -}}
  {{- end -}}
  {{- range $v.watchNamespaces | default (list "") }}{{ $needs = append $needs (list . $namespaced) }}{{ end -}}
{{- end -}}
{{- if ($v.webhook).enabled -}}
  {{- $_ := set $rules "webhook" (dict "apiGroups" (list "admissionregistration.k8s.io") "resources" (list "validatingwebhookconfigurations") "verbs" (list "get" "patch") "resourceNames" (list (include "lintel.globalName" .))) -}}
  {{- $_ := set $rules "webhookSecret" (dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "get" "update") "resourceNames" (list (print $name "-webhook"))) -}}
  {{- $needs = concat $needs (list (list "" (list "webhook")) (list .Release.Namespace (list "webhookSecret"))) -}}
{{- end -}}
{{- range $needs -}}
  {{- $namespace := first . | splitList "/" | first -}}
  {{- $_ := set $grants $namespace (concat (get $grants $namespace | default list) (last .) | uniq) -}}
{{- end -}}

{{- range $namespace, $granted := $grants }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- $metadata := dict "name" (include "lintel.globalName" $) "labels" (include "lintel.labels" (list $ "controlplane" dict) | fromYaml) }}
{{- if $namespace }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
{{- range $granted }}
  {{- toYaml (list (get $rules .)) | nindent 2 }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $metadata.name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}-controlplane
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
