{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
---
{{- /* Apart from the public Service, so that no load balancer exposes the metrics. */}}
apiVersion: v1
kind: Service
metadata:
  {{- include "lintel.metadata" (list $ "-envoy-metrics" "envoy-metrics" dict) | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "lintel.selector" (list $ "envoy") | nindent 4 }}
  ports:
    - name: metrics
      port: {{ int $.Values.envoy.ports.probe }}
      targetPort: probe
{{- $monitor := . }}
{{- range $component, $path := dict "controlplane" "/metrics" "envoy-metrics" "/stats/prometheus" }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "lintel.metadata" (list $ (print "-" $component) $component $monitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "lintel.selector" (list $ $component) | nindent 6 }}
  endpoints:
    - port: metrics
      path: {{ $path }}
      interval: {{ $monitor.interval }}
      {{- /* namespace and service are the Ingress's, not the scraped pod's. */}}
      honorLabels: true
{{- end }}
{{- end }}
{{- end }}

{{- with .Values.monitoring.prometheusRule }}
{{- $groups := list }}
{{- range $file, $wanted := dict "files/alerts.yaml" .alerts "files/nginx-metrics.yaml" .nginxMetrics }}
  {{- if $wanted }}{{ $groups = concat $groups ($.Files.Get $file | fromYaml).groups }}{{ end }}
{{- end }}
{{- if $groups }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "lintel.metadata" (list $ "" "monitoring" .labels) | nindent 2 }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
{{- end }}

{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "lintel.metadata" (list $ "-dashboard" "monitoring" .labels) | nindent 2 }}
data:
  lintel.json: |
    {{- $.Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
{{- end }}
