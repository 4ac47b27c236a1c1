{{- if (.Values.webhook).enabled -}}
{{- $webhook := .Values.webhook -}}
{{- $namespaces := deepCopy ($webhook.namespaceSelector | default dict) -}}
{{- with .Values.watchNamespaces -}}
  {{- $watched := dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" (uniq .) -}}
  {{- $_ := set $namespaces "matchExpressions" (append ($namespaces.matchExpressions | default list) $watched) -}}
{{- end -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "lintel.metadata" (list . "-webhook" "controlplane" dict) | nindent 2 }}
spec:
  selector:
    {{- include "lintel.selector" (list . "controlplane") | nindent 4 }}
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ include "lintel.globalName" . }}
  labels:
    {{- include "lintel.labels" (list . "controlplane" dict) | nindent 4 }}
webhooks:
  - name: validate.lintel.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: {{ $webhook.failurePolicy | default "Ignore" }}
    timeoutSeconds: {{ $webhook.timeoutSeconds | default 5 | int }}
    # The control plane fills in caBundle and service.path.
    clientConfig:
      service:
        name: {{ include "lintel.name" . }}-webhook
        namespace: {{ .Release.Namespace | quote }}
    {{- range $field, $selector := dict "namespaceSelector" $namespaces "objectSelector" $webhook.objectSelector }}
    {{- if $selector }}
    {{- toYaml (dict $field $selector) | nindent 4 }}
    {{- end }}
    {{- end }}
    rules:
      - apiGroups: [networking.k8s.io]
        apiVersions: [v1]
        resources: [ingresses]
        operations: [CREATE, UPDATE]
      {{- if (.Values.gatewayAPI).enabled }}
      - apiGroups: [gateway.networking.k8s.io]
        apiVersions: ["*"]
        resources: [gateways, listenersets, httproutes, grpcroutes, tlsroutes, tcproutes, udproutes]
        operations: [CREATE, UPDATE]
      {{- end }}
{{- end }}
