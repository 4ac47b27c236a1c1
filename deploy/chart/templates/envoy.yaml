{{- $pod := .Values.envoy -}}
{{- $name := include "lintel.name" . -}}
{{- $ports := include "lintel.ports" . | fromJson -}}
{{- $ipv6 := contains ":" (include "lintel.listenAddress" .) -}}
{{- $stopSeconds := add $pod.shutdownDelaySeconds $pod.drainTimeoutSeconds -}}
{{- /* Naming a TCP or UDP port restarts the pods when it changes, so they are named only where that is needed. */ -}}
{{- $nameStreams := or $pod.hostPorts .Values.nginx.enabled -}}
{{- $onNode := not (empty (or $pod.hostPorts $pod.hostNetwork)) -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "lintel.metadata" (list . "-envoy" "envoy" dict) | nindent 2 }}
automountServiceAccountToken: false
{{- /* The cluster autoscaler removes no node with an emptyDir on disk, unless told that it may. */}}
{{- $annotations := dict "kubectl.kubernetes.io/default-container" "envoy" "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes" "spool" }}
---
apiVersion: apps/v1
kind: {{ $pod.kind }}
metadata:
  {{- include "lintel.metadata" (list . "-envoy" "envoy" dict) | nindent 2 }}
spec:
  {{- if and (eq $pod.kind "Deployment") (not $pod.autoscaling.enabled) }}
  replicas: {{ int $pod.replicas }}
  {{- end }}
  {{ ternary "strategy" "updateStrategy" (eq $pod.kind "Deployment") }}:
    rollingUpdate:
      {{- /* Two pods cannot hold one node's ports. */}}
      maxSurge: {{ ternary 0 "25%" $onNode }}
      maxUnavailable: {{ ternary 1 0 $onNode }}
  {{- with $pod.minReadySeconds }}
  minReadySeconds: {{ int . }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "lintel.selector" (list . "envoy") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "lintel.labels" (list . "envoy" $pod.podLabels) | nindent 8 }}
      annotations:
        {{- include "lintel.strings" (mergeOverwrite $annotations $pod.podAnnotations) | nindent 8 }}
    spec:
      {{- include "lintel.pod" (list . "envoy") | nindent 6 }}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: {{ add $stopSeconds 10 }}
      initContainers:
        - name: bootstrap
          {{- include "lintel.image" (list .Values.image .Chart.AppVersion) | nindent 10 }}
          args:
            - bootstrap
            - --xds-address={{ $name }}-controlplane.$(POD_NAMESPACE).svc.{{ .Values.clusterDomain }}:18000
            - --xds-tls-dir=/etc/lintel/xds
            - --run-dir=/run/lintel
            - --output=/run/lintel/envoy.json
            - --drain-time={{ int $pod.listenerDrainSeconds }}s
            - --probe-address={{ ternary "[::]" "0.0.0.0" $ipv6 }}:{{ int $pod.ports.probe }}
            {{- with $pod.ports.tohttps }}
            - --to-https-address={{ ternary "[::]" "0.0.0.0" $ipv6 }}:{{ int . }}
            {{- end }}
            {{- if $pod.hostNetwork }}
            {{- /* The default is the host name, which is then the node's. */}}
            - --node-id=$(POD_NAME)
            {{- end }}
            {{- with $pod.maxHeap }}
            - --max-heap={{ . }}
            {{- end }}
            {{- with include "lintel.memory" $pod.resources }}
            - --memory={{ . }}
            {{- end }}
            {{- with $pod.maxConnections }}
            - --max-connections={{ int . }}
            {{- end }}
            - --zone=$(POD_ZONE)
            {{- if $pod.readNodeZone }}
            - --zone-of-node=$(NODE_NAME)
            {{- end }}
          env:
            {{- include "lintel.podNamespace" . | nindent 12 }}
            {{- /* Kubernetes 1.35 and later copy this label from the node. Without it the value is empty. */}}
            - name: POD_ZONE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['topology.kubernetes.io/zone']
            {{- if $pod.readNodeZone }}
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            {{- end }}
            {{- if $pod.hostNetwork }}
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            {{- end }}
          volumeMounts:
            {{- if $pod.readNodeZone }}
            - name: token
              mountPath: /var/run/secrets/kubernetes.io/serviceaccount
              readOnly: true
            {{- end }}
            - name: run
              mountPath: /run/lintel
            - name: xds
              mountPath: /etc/lintel/xds
              readOnly: true
          resources:
            {{- toYaml $pod.agentResources | nindent 12 }}
          {{- include "lintel.containerSecurity" . | nindent 10 }}
        {{- with $pod.extraInitContainers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      containers:
        - name: agent
          {{- include "lintel.image" (list .Values.image .Chart.AppVersion) | nindent 10 }}
          args:
            - agent
            - --run-dir=/run/lintel
            - --shutdown-delay={{ int $pod.shutdownDelaySeconds }}s
            - --drain-timeout={{ int $pod.drainTimeoutSeconds }}s
          {{- if and $nameStreams $ports.UDP }}
          {{- /* Envoy's. A container's ports are merged by number too, and the pod has one network. */}}
          ports:
            {{- range $ports.UDP }}
            - name: {{ .name }}
              containerPort: {{ int .containerPort }}
              protocol: UDP
              {{- if $pod.hostPorts }}
              hostPort: {{ int .port }}
              {{- end }}
            {{- end }}
          {{- end }}
          volumeMounts:
            - name: run
              mountPath: /run/lintel
            {{- /* The default of --spool-dir. Without the flag, an agent of an older release starts too. */}}
            - name: spool
              mountPath: /tmp
          resources:
            {{- toYaml $pod.agentResources | nindent 12 }}
          {{- include "lintel.containerSecurity" . | nindent 10 }}
        - name: envoy
          {{- include "lintel.image" (list $pod.image "") | nindent 10 }}
          command: [envoy]
          args:
            - --config-path
            - /run/lintel/envoy.json
            - --disable-hot-restart
            - --drain-strategy
            - immediate
            - --drain-time-s
            - {{ int $pod.listenerDrainSeconds | quote }}
            - --log-level
            - {{ quote $pod.logLevel }}
            {{- /* Envoy would warn, for every TLS host, that the filter for error pages is a work in progress. */}}
            {{- if and (has $pod.logLevel (list "info" "warn")) (not (contains "--component-log-level" (join " " $pod.extraArgs))) }}
            - --component-log-level
            - misc:error
            {{- end }}
            {{- with $pod.concurrency }}
            - --concurrency
            - {{ int . | quote }}
            {{- end }}
            {{- with $pod.extraArgs }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with $pod.env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            {{- range $ports.TCP }}
            {{- if or $nameStreams (not .stream) }}
            - name: {{ .name }}
              containerPort: {{ int .containerPort }}
              {{- if and $pod.hostPorts .port }}
              hostPort: {{ int .port }}
              {{- end }}
            {{- end }}
            {{- end }}
            - name: probe
              containerPort: {{ int $pod.ports.probe }}
          {{- /* An Envoy waits for its configuration; restarting it would not bring that sooner. */}}
          startupProbe:
            httpGet:
              path: /ready
              port: probe
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 3600
          readinessProbe:
            httpGet:
              path: /ready
              port: probe
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet:
              path: /ready
              port: probe
            timeoutSeconds: 5
            failureThreshold: 12
          {{- /* Envoy exits at once on SIGTERM, so the signal is held back until the agent has drained it. */}}
          lifecycle:
            preStop:
              {{- if contains "distroless" (print $pod.image.repository $pod.image.tag) }}
              sleep:
                seconds: {{ add $stopSeconds 1 }}
              {{- else }}
              exec:
                command: [sh, -c, "while [ -S /run/lintel/agent.sock ]; do sleep 1; done"]
              {{- end }}
          volumeMounts:
            - name: run
              mountPath: /run/lintel
            - name: xds
              mountPath: /etc/lintel/xds
              readOnly: true
            {{- with $pod.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          resources:
            {{- toYaml $pod.resources | nindent 12 }}
          {{- include "lintel.envoySecurity" . | nindent 10 }}
        {{- with $pod.extraContainers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      volumes:
        {{- if $pod.readNodeZone }}
        - name: token
          projected:
            sources:
              - serviceAccountToken:
                  path: token
                  expirationSeconds: 600
              - configMap:
                  name: kube-root-ca.crt
        {{- end }}
        {{- with $pod.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        - name: run
          emptyDir:
            medium: Memory
        - name: spool
          emptyDir: {}
        {{- /*
        The control plane creates this Secret. The kubelet retries a required one within seconds,
        but would take a minute or more to fill an optional one.
        */}}
        - name: xds
          secret:
            secretName: {{ $name }}-xds
            items:
              - key: authorities.pem
                path: ca.crt
              - key: envoy-certificate.pem
                path: tls.crt
              - key: envoy-key.pem
                path: tls.key
