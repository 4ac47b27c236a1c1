{{- /*
Helm 3 and `kubectl apply` merge a Service's ports by number, so beside 554/TCP they can neither add
nor remove 554/UDP. With a Service for each protocol, no list has a number twice.
*/ -}}
{{- $service := .Values.service -}}
{{- $ports := include "lintel.servicePorts" . | fromJson -}}
{{- if and $service.enabled $service.udp.separate }}
{{- include "lintel.service" (list . "-envoy" $service $service.annotations $ports.TCP) }}
{{- if $ports.UDP }}
{{- include "lintel.service" (list . "-envoy-udp" $service ($service.udp.annotations | default $service.annotations) $ports.UDP) }}
{{- else }}
{{- /*
`kubectl apply` deletes nothing, so the last UDP port would stay open if its Service merely vanished
from the manifests. It becomes the one type that has neither ports nor an address.
*/}}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "lintel.metadata" (list . "-envoy-udp" "placeholder" dict) | nindent 2 }}
spec:
  type: ExternalName
  externalName: no-udp-ports.invalid
{{- end }}
{{- else if $service.enabled }}
{{- $annotations := mergeOverwrite (dict "argocd.argoproj.io/sync-options" "ServerSideApply=true") $service.annotations }}
{{- include "lintel.service" (list . "-envoy" $service $annotations (concat $ports.TCP $ports.UDP)) }}
{{- end }}

{{- $web := list (dict "name" "http" "port" 80 "targetPort" "http") (dict "name" "https" "port" 443 "targetPort" "https") }}
{{- range $name, $extra := .Values.extraServices }}
{{- $extra = mergeOverwrite (dict "type" "ClusterIP" "externalTrafficPolicy" "Local" "labels" (dict)) $extra }}
{{- include "lintel.service" (list $ (print "-envoy-" $name) $extra $extra.annotations ($extra.ports | default $web)) }}
{{- end }}
