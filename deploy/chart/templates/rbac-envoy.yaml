{{- if and .Values.rbac.create .Values.envoy.readNodeZone -}}
{{- $name := print (include "lintel.globalName" .) ".envoy" -}}
{{- $metadata := dict "name" $name "labels" (include "lintel.labels" (list . "envoy" dict) | fromYaml) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "lintel.name" . }}-envoy
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
