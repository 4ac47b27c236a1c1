{{- $pod := .Values.controlplane -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "lintel.metadata" (list . "-controlplane" "controlplane" dict) | nindent 2 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "lintel.metadata" (list . "-controlplane" "controlplane" dict) | nindent 2 }}
spec:
  selector:
    {{- include "lintel.selector" (list . "controlplane") | nindent 4 }}
  ports:
    - name: xds
      port: 18000
      targetPort: xds
    - name: metrics
      port: 18002
      targetPort: metrics
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "lintel.metadata" (list . "-controlplane" "controlplane" dict) | nindent 2 }}
spec:
  replicas: {{ int $pod.replicas }}
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      {{- include "lintel.selector" (list . "controlplane") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "lintel.labels" (list . "controlplane" $pod.podLabels) | nindent 8 }}
      {{- with $pod.podAnnotations }}
      annotations:
        {{- include "lintel.strings" . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "lintel.pod" (list . "controlplane") | nindent 6 }}
      containers:
        - name: controlplane
          {{- include "lintel.image" (list .Values.image .Chart.AppVersion) | nindent 10 }}
          args:
            {{- include "lintel.serveArgs" . | nindent 12 }}
          env:
            {{- include "lintel.podNamespace" . | nindent 12 }}
            {{- with $pod.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: xds
              containerPort: 18000
            - name: metrics
              containerPort: 18002
          {{- if (.Values.webhook).enabled }}
            - name: webhook
              containerPort: 18004
          lifecycle:
            # The API server calls the pod until the Service has dropped it.
            preStop:
              sleep:
                seconds: 5
          {{- end }}
          startupProbe:
            httpGet:
              path: /healthz
              port: metrics
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 300
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml $pod.resources | nindent 12 }}
          {{- include "lintel.containerSecurity" . | nindent 10 }}
