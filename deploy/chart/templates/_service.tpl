{{/* The ports of `service` as a Service lists them, in JSON: {"TCP": [...], "UDP": [...]}. */}}
{{- define "lintel.servicePorts" -}}
{{- $service := .Values.service -}}
{{- $out := dict "TCP" (list) "UDP" (list) -}}
{{- range $protocol, $ports := include "lintel.ports" . | fromJson -}}
  {{- range $ports -}}
    {{- if and .port (not (has .name ($service.excludePorts | default list))) -}}
      {{- $target := ternary .containerPort (get ($service.targetPorts | default dict) .name | default .name) (hasKey . "stream") -}}
      {{- $port := dict "name" .name "port" .port "protocol" $protocol "targetPort" $target
        "nodePort" (get $service.nodePorts .name) "appProtocol" (get ($service.appProtocols | default dict) .name) -}}
      {{- $_ := set $out $protocol (append (get $out $protocol) $port) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- toJson $out -}}
{{- end }}

{{/* A Service in front of Envoy's pods. Takes (list $ suffix settings annotations ports). */}}
{{- define "lintel.service" -}}
{{- $ := first . -}}
{{- $service := index . 2 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "lintel.metadata" (list $ (index . 1) "envoy" $service.labels) | nindent 2 }}
  {{- with index . 3 }}
  annotations:
    {{- include "lintel.strings" . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $service.type }}
  {{- if or (ne $service.type "ClusterIP") $service.externalIPs }}
  externalTrafficPolicy: {{ $service.externalTrafficPolicy }}
  {{- end }}
  {{- range $field := list "loadBalancerIP" "loadBalancerClass" "loadBalancerSourceRanges" "externalIPs" "ipFamilies" "ipFamilyPolicy" }}
  {{- with get $service $field }}
  {{- toYaml (dict $field .) | nindent 2 }}
  {{- end }}
  {{- end }}
  selector:
    {{- include "lintel.selector" (list $ "envoy") | nindent 4 }}
  ports:
    {{- range last . }}
    - name: {{ toYaml .name }}
      port: {{ int .port }}
      protocol: {{ .protocol | default "TCP" }}
      targetPort: {{ ternary .targetPort (int .targetPort) (kindIs "string" .targetPort) }}
      {{- with .appProtocol }}
      appProtocol: {{ quote . }}
      {{- end }}
      {{- with .nodePort }}
      nodePort: {{ int . }}
      {{- end }}
    {{- end }}
{{- end }}
