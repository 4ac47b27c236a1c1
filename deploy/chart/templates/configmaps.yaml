{{- /* These exist even when empty, so that a first setting or port needs no restart. */ -}}
{{- $maps := dict -}}
{{- if not .Values.existingConfigMap -}}
  {{- $config := deepCopy .Values.config -}}
  {{- range $key, $headers := dict "add-headers" .Values.addHeaders "proxy-set-headers" .Values.proxySetHeaders -}}
    {{- if $headers -}}
      {{- $_ := set $maps (print "-" $key) $headers -}}
      {{- $_ := set $config $key (printf "%s/%s-%s" $.Release.Namespace (include "lintel.name" $) $key) -}}
    {{- end -}}
  {{- end -}}
  {{- $_ := set $maps "" $config -}}
{{- end -}}
{{- if not .Values.existingTCPConfigMap }}{{ $_ := set $maps "-tcp" .Values.tcp }}{{ end -}}
{{- if not .Values.existingUDPConfigMap }}{{ $_ := set $maps "-udp" .Values.udp }}{{ end -}}
{{- range $suffix, $data := $maps }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "lintel.metadata" (list $ $suffix "controlplane" dict) | nindent 2 }}
{{- with include "lintel.strings" $data | fromYaml }}
data:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
