{{/* Leaves room for the longest suffix within a Service's 63 characters. */}}
{{- define "lintel.name" -}}
{{- $name := ternary .Release.Name (printf "%s-lintel" .Release.Name) (contains "lintel" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 49 | trimSuffix "-" -}}
{{- end }}

{{/* For objects outside the release's namespace, where a release of the same name may have its own. */}}
{{- define "lintel.globalName" -}}
{{ include "lintel.name" . }}.{{ .Release.Namespace }}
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

{{/* The fields that both kinds of pod have. Takes (list $ component). */}}
{{- define "lintel.pod" -}}
{{- $ := first . -}}
{{- $component := last . -}}
{{- $pod := get $.Values $component -}}
serviceAccountName: {{ include "lintel.name" $ }}-{{ $component }}
enableServiceLinks: false
nodeSelector:
  {{- include "lintel.strings" (mergeOverwrite (dict "kubernetes.io/os" "linux") $pod.nodeSelector) | nindent 2 }}
{{- range $field, $value := dict "securityContext" $pod.podSecurityContext "imagePullSecrets" $.Values.imagePullSecrets "priorityClassName" $pod.priorityClassName "tolerations" $pod.tolerations "affinity" $pod.affinity "topologySpreadConstraints" $pod.topologySpreadConstraints }}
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
{{- $ipv6 := or (has "IPv6" $service.ipFamilies) (contains "DualStack" $service.ipFamilyPolicy) -}}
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

{{/*
Envoy's public ports, as JSON: {"TCP": [{name, port, containerPort, stream}], "UDP": [...]}. They have
the names that ingress-nginx gives them, so that its Service can select Envoy's pods.
*/}}
{{- define "lintel.ports" -}}
{{- $ports := dict "TCP" (list) "UDP" (list) -}}
{{- range $name := list "http" "https" -}}
  {{- $port := dict "name" $name "port" (get $.Values.service.ports $name) "containerPort" (get $.Values.envoy.ports $name) -}}
  {{- $_ := set $ports "TCP" (append $ports.TCP $port) -}}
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
