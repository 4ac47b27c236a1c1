{{- if .Values.networkPolicy.enabled -}}
{{- $metricsFrom := .Values.networkPolicy.metricsFrom | default (list (dict "namespaceSelector" (dict))) -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "lintel.metadata" (list . "-controlplane" "controlplane" dict) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "lintel.selector" (list . "controlplane") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: 18000
      from:
        - podSelector:
            matchLabels:
              {{- include "lintel.selector" (list . "envoy") | nindent 14 }}
    - ports:
        - port: 18002
      from:
        {{- toYaml $metricsFrom | nindent 8 }}
    {{- if (.Values.webhook).enabled }}
    # No selector matches the API server.
    - ports:
        - port: 18004
    {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "lintel.metadata" (list . "-envoy" "envoy" dict) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "lintel.selector" (list . "envoy") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        {{- range $protocol, $ports := include "lintel.ports" . | fromJson }}
        {{- range $ports }}
        - port: {{ int .containerPort }}
          protocol: {{ $protocol }}
        {{- end }}
        {{- if ($.Values.gatewayAPI).dedicated }}
        - port: 20000
          endPort: 29999
          protocol: {{ $protocol }}
        {{- end }}
        {{- end }}
    - ports:
        - port: {{ int .Values.envoy.ports.probe }}
      from:
        {{- toYaml $metricsFrom | nindent 8 }}
{{- end }}
