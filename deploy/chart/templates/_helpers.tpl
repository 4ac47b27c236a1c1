{{/* Leaves room for the longest suffix within a Service's 63 characters. */}}
{{- define "lintel.name" -}}
{{- $name := ternary .Release.Name (printf "%s-lintel" .Release.Name) (contains "lintel" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 49 | trimSuffix "-" -}}
{{- end }}

{{/* For objects outside the release's namespace, where a release of the same name may have its own. */}}
{{- define "lintel.globalName" -}}
{{ include "lintel.name" . }}.{{ .Release.Namespace }}
{{- end }}

{{/*
The value gatewayAPI, as JSON. `helm upgrade --reuse-values` keeps the defaults of the installed chart,
and 0.1.0 has none for it, so those of values.yaml are repeated here.
*/}}
{{- define "lintel.gatewayAPI" -}}
{{- $gateways := dict "className" "lintel" "dedicatedClassName" "lintel-dedicated" "createClasses" true -}}
{{- range $key, $value := .Values.gatewayAPI }}{{ $_ := set $gateways $key $value }}{{ end -}}
{{- toJson $gateways -}}
{{- end }}

{{/* Takes (list $ component). */}}
{{- define "lintel.selector" -}}
app.kubernetes.io/name: lintel
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes (list $ component moreLabels). The selector's labels cannot be overridden. */}}
{{- define "lintel.labels" -}}
{{- $selector := include "lintel.selector" (slice . 0 2) | fromYaml -}}
{{- include "lintel.strings" (mergeOverwrite (dict) (first .).Values.commonLabels (last .) $selector) -}}
{{- end }}

{{/* Takes (list $ suffix component moreLabels). */}}
{{- define "lintel.metadata" -}}
{{- $ := first . -}}
name: {{ include "lintel.name" $ }}{{ index . 1 }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "lintel.labels" (list $ (index . 2) (index . 3)) | nindent 2 }}
{{- end }}

{{/* A map with its values as strings. toString would write 31536000 as 3.1536e+07. */}}
{{- define "lintel.strings" -}}
{{- $out := dict -}}
{{- range $key, $value := . -}}
  {{- if not (kindIs "invalid" $value) -}}
    {{- $_ := set $out $key (ternary $value (toJson $value) (kindIs "string" $value)) -}}
  {{- end -}}
{{- end -}}
{{- toYaml $out -}}
{{- end }}

{{/* Takes (list imageValues defaultTag). */}}
{{- define "lintel.image" -}}
{{- $image := first . -}}
{{- $reference := printf "%s:%s" $image.repository ($image.tag | default (last .)) -}}
image: {{ list $reference $image.digest | compact | join "@" | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
{{- end }}

{{- define "lintel.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{/*
On the node's network only root may bind a port below 1024, since Kubernetes gives no capability to
another user. That root has no other capability.
*/}}
{{- define "lintel.envoySecurity" -}}
{{- $security := include "lintel.containerSecurity" . | fromYaml -}}
{{- $ports := include "lintel.ports" . | fromJson -}}
{{- $lowest := .Values.envoy.ports.probe -}}
{{- range concat $ports.TCP $ports.UDP }}{{ $lowest = min $lowest .containerPort }}{{ end -}}
{{- if and .Values.envoy.hostNetwork (lt (int $lowest) 1024) -}}
  {{- $_ := merge $security.securityContext (dict "runAsUser" 0 "runAsNonRoot" false "capabilities" (dict "add" (list "NET_BIND_SERVICE"))) -}}
  {{- toYaml $security -}}
{{- else -}}
  {{- include "lintel.containerSecurity" . -}}
{{- end -}}
{{- end }}

{{/* The fields that both kinds of pod have. Takes (list $ component). */}}
{{- define "lintel.pod" -}}
{{- $ := first . -}}
{{- $component := last . -}}
{{- $pod := get $.Values $component -}}
serviceAccountName: {{ include "lintel.name" $ }}-{{ $component }}
enableServiceLinks: false
nodeSelector:
  {{- include "lintel.strings" (mergeOverwrite (dict "kubernetes.io/os" "linux") $pod.nodeSelector) | nindent 2 }}
{{- $security := $pod.podSecurityContext }}
{{- if $pod.hostNetwork }}
hostNetwork: true
{{- /* The network's sysctls are then the node's, and a pod that sets one is refused. */}}
{{- $sysctls := list }}
{{- range $security.sysctls }}{{ if not (hasPrefix "net." .name) }}{{ $sysctls = append $sysctls . }}{{ end }}{{ end }}
{{- $security = merge (ternary (dict "sysctls" $sysctls) (dict) (not (empty $sysctls))) (omit ($security | default dict) "sysctls") }}
{{- end }}
{{- $dnsPolicy := $pod.dnsPolicy | default (ternary "ClusterFirstWithHostNet" "" (not (empty $pod.hostNetwork))) }}
{{- range $field, $value := dict "securityContext" $security "dnsPolicy" $dnsPolicy "dnsConfig" $pod.dnsConfig "hostAliases" $pod.hostAliases "imagePullSecrets" $.Values.imagePullSecrets "priorityClassName" $pod.priorityClassName "tolerations" $pod.tolerations "affinity" $pod.affinity "topologySpreadConstraints" $pod.topologySpreadConstraints }}
{{- if $value }}
{{ toYaml (dict $field $value) }}
{{- end }}
{{- end }}
{{- if and (not $pod.topologySpreadConstraints) (ne (get $pod "kind") "DaemonSet") }}
topologySpreadConstraints:
  {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
  - topologyKey: {{ . }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        {{- include "lintel.selector" (list $ $component) | nindent 8 }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "lintel.listenAddress" -}}
{{- $service := .Values.service -}}
{{- $ipv6 := false -}}
{{- range append (values (.Values.extraServices | default dict)) $service -}}
  {{- if or (has "IPv6" (.ipFamilies | default list)) (contains "DualStack" (.ipFamilyPolicy | default "")) }}{{ $ipv6 = true }}{{ end -}}
{{- end -}}
{{- .Values.listenAddress | default (ternary "::" "0.0.0.0" $ipv6) -}}
{{- end }}

{{/* The served classes, with commas. Ingresses without a class get the first. */}}
{{- define "lintel.classes" -}}
{{- $nginx := ternary .Values.nginx.className "" .Values.nginx.enabled -}}
{{- concat (list $nginx .Values.ingressClass.name) .Values.extraIngressClasses | compact | uniq | join "," -}}
{{- end }}

{{/* Empty if the status comes from addresses, or from nowhere. */}}
{{- define "lintel.publishService" -}}
{{- if .Values.publishService -}}
{{ .Values.publishService }}
{{- else if and .Values.service.enabled (not .Values.publishAddresses) -}}
$(POD_NAMESPACE)/{{ include "lintel.name" . }}-envoy
{{- end -}}
{{- end }}

{{/* The Service whose ports shared Gateways have, and whose endpoints dedicated ones get. It may be empty. */}}
{{- define "lintel.envoyService" -}}
{{- include "lintel.publishService" . | default (ternary (printf "$(POD_NAMESPACE)/%s-envoy" (include "lintel.name" .)) "" .Values.service.enabled) -}}
{{- end }}

{{/*
Envoy's public ports, as JSON: {"TCP": [{name, port, containerPort, stream}], "UDP": [...]}. They have
the names that ingress-nginx gives them, so that its Service can select Envoy's pods. tohttps has no
port on the Service, as it is only ever a target.
*/}}
{{- define "lintel.ports" -}}
{{- $ports := dict "TCP" (list) "UDP" (list) -}}
{{- range $name := list "http" "https" -}}
  {{- $port := dict "name" $name "port" (get $.Values.service.ports $name) "containerPort" (get $.Values.envoy.ports $name) -}}
  {{- $_ := set $ports "TCP" (append $ports.TCP $port) -}}
{{- end -}}
{{- with .Values.envoy.ports.tohttps -}}
  {{- $_ := set $ports "TCP" (append $ports.TCP (dict "name" "tohttps" "containerPort" .)) -}}
{{- end -}}
{{- range $protocol, $entries := dict "TCP" .Values.tcp "UDP" .Values.udp -}}
  {{- $numbers := list -}}
  {{- range $number, $target := $entries -}}
    {{- if $target }}{{ $numbers = append $numbers (atoi $number) }}{{ end -}}
  {{- end -}}
  {{- range $.Values.service.extraPorts -}}
    {{- if eq (.protocol | default "TCP") $protocol }}{{ $numbers = append $numbers (int .port) }}{{ end -}}
  {{- end -}}
  {{- range uniq $numbers -}}
    {{- $port := dict "name" (printf "%d-%s" . (lower $protocol)) "port" . "containerPort" . "stream" true -}}
    {{- $_ := set $ports $protocol (append (get $ports $protocol) $port) -}}
  {{- end -}}
{{- end -}}
{{- toJson $ports -}}
{{- end }}
