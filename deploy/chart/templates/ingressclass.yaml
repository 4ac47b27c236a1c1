{{- $classes := list -}}
{{- with .Values.ingressClass -}}
  {{- if and .create .name }}{{ $classes = append $classes (dict "name" .name "default" .default "controller" "lintel.dev/ingress") }}{{ end -}}
{{- end -}}
{{- /* A class's controller cannot be changed, so this one keeps ingress-nginx's and can pass between the two charts. */ -}}
{{- with .Values.nginx -}}
  {{- if .createClass }}{{ $classes = append $classes (dict "name" .className "default" .defaultClass "controller" "k8s.io/ingress-nginx") }}{{ end -}}
{{- end -}}
{{- range $classes }}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: {{ quote .name }}
  labels:
    {{- include "lintel.labels" (list $ "controlplane" dict) | nindent 4 }}
  {{- if .default }}
  annotations:
    ingressclass.kubernetes.io/is-default-class: "true"
  {{- end }}
spec:
  controller: {{ .controller }}
{{- end }}
