{{- $gateways := include "lintel.gatewayAPI" . | fromJson -}}
{{- if and $gateways.enabled $gateways.createClasses }}
{{- range $class := compact (list $gateways.className (ternary $gateways.dedicatedClassName "" (not (empty $gateways.dedicated)))) }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: {{ quote $class }}
  labels:
    {{- include "lintel.labels" (list $ "controlplane" dict) | nindent 4 }}
  {{- if eq $class $gateways.className }}
  annotations:
    # Other installations leave a class with this annotation alone.
    lintel.dev/shared: "true"
  {{- end }}
spec:
  controllerName: lintel.dev/gateway
  description: {{ ternary "On the installed address, beside Ingress" "A Service and an address for each Gateway" (eq $class $gateways.className) }}
{{- end }}
{{- end }}
