{{- range $component := list "controlplane" "envoy" }}
{{- $pod := get $.Values $component }}
{{- /* A drain evicts no DaemonSet's pod. */}}
{{- if and $pod.podDisruptionBudget.enabled (ne (get $pod "kind") "DaemonSet") }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "lintel.metadata" (list $ (print "-" $component) $component dict) | nindent 2 }}
spec:
  maxUnavailable: {{ $pod.podDisruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "lintel.selector" (list $ $component) | nindent 6 }}
{{- end }}
{{- end }}
{{- with .Values.envoy.autoscaling }}
{{- if .enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "lintel.metadata" (list $ "-envoy" "envoy" dict) | nindent 2 }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ include "lintel.name" $ }}-envoy
  minReplicas: {{ int .minReplicas }}
  maxReplicas: {{ int .maxReplicas }}
  {{- with .behavior }}
  behavior:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: {{ int .targetCPUUtilizationPercentage }}
{{- end }}
{{- end }}
