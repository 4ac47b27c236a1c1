{{- /*
Helm 3 and `kubectl apply` merge a Service's ports by number, so beside 554/TCP they can neither add
nor remove 554/UDP. With a Service for each protocol, no list has a number twice.
*/ -}}
{{- $service := .Values.service -}}
{{- $ports := include "lintel.ports" . | fromJson -}}
{{- $services := dict "-envoy" (list "TCP" "UDP") -}}
{{- if $service.udp.separate -}}
  {{- $services = dict "-envoy" (list "TCP") -}}
  {{- if $ports.UDP }}{{ $_ := set $services "-envoy-udp" (list "UDP") }}{{ end -}}
{{- end -}}
{{- range $suffix, $protocols := ternary $services (dict) $service.enabled }}
{{- $annotations := $service.annotations }}
{{- if eq $suffix "-envoy-udp" }}
  {{- $annotations = $service.udp.annotations | default $annotations }}
{{- else if not $service.udp.separate }}
  {{- $annotations = mergeOverwrite (dict "argocd.argoproj.io/sync-options" "ServerSideApply=true") $annotations }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "lintel.metadata" (list $ $suffix "envoy" $service.labels) | nindent 2 }}
  {{- with $annotations }}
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
    {{- range $protocol := $protocols }}
    {{- range get $ports $protocol }}
    - name: {{ .name }}
      port: {{ int .port }}
      protocol: {{ $protocol }}
      targetPort: {{ ternary (int .containerPort) .name (hasKey . "stream") }}
      {{- with get $service.nodePorts .name }}
      nodePort: {{ int . }}
      {{- end }}
    {{- end }}
    {{- end }}
{{- end }}
{{- /*
`kubectl apply` deletes nothing, so the last UDP port would stay open if its Service merely vanished
from the manifests. It becomes the one type that has neither ports nor an address.
*/}}
{{- if and $service.enabled $service.udp.separate (not $ports.UDP) }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "lintel.metadata" (list $ "-envoy-udp" "placeholder" dict) | nindent 2 }}
spec:
  type: ExternalName
  externalName: no-udp-ports.invalid
{{- end }}
