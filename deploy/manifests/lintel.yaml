# Generated from deploy/chart by `make manifests`. Change it with a kustomization.
---
# Source: lintel/templates/availability.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: lintel-controlplane
  namespace: "lintel"
  labels:
    app.kubernetes.io/component: controlplane
    app.kubernetes.io/instance: lintel
    app.kubernetes.io/name: lintel
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: lintel
      app.kubernetes.io/instance: "lintel"
      app.kubernetes.io/component: controlplane
---
# Source: lintel/templates/availability.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: lintel-envoy
  namespace: "lintel"
  labels:
    app.kubernetes.io/component: envoy
    app.kubernetes.io/instance: lintel
    app.kubernetes.io/name: lintel
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: lintel
      app.kubernetes.io/instance: "lintel"
      app.kubernetes.io/component: envoy
---
# Source: lintel/templates/controlplane.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: lintel-controlplane
  namespace: "lintel"
  labels:
    app.kubernetes.io/component: controlplane
    app.kubernetes.io/instance: lintel
    app.kubernetes.io/name: lintel
---
# Source: lintel/templates/envoy.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: lintel-envoy
  namespace: "lintel"
  labels:
    app.kubernetes.io/component: envoy
    app.kubernetes.io/instance: lintel
    app.kubernetes.io/name: lintel
automountServiceAccountToken: false
---
# Source: lintel/templates/configmaps.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: lintel
  namespace: "lintel"
  labels:
    app.kubernetes.io/component: controlplane
    app.kubernetes.io/instance: lintel
    app.kubernetes.io/name: lintel
---
# Source: lintel/templates/configmaps.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: lintel-tcp
  namespace: "lintel"
  labels:
    app.kubernetes.io/component: controlplane
    app.kubernetes.io/instance: lintel
    app.kubernetes.io/name: lintel
---
# Source: lintel/templates/configmaps.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: lintel-udp
  namespace: "lintel"
  labels:
    app.kubernetes.io/component: controlplane
    app.kubernetes.io/instance: lintel
    app.kubernetes.io/name: lintel
---
# Source: lintel/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/component: controlplane
    app.kubernetes.io/instance: lintel
    app.kubernetes.io/name: lintel
  name: lintel.lintel
rules:
  - apiGroups:
    - networking.k8s.io
    resources:
    - ingressclasses
    verbs:
    - list
    - watch
  - apiGroups:
    - networking.k8s.io
    resources:
    - ingresses
    verbs:
    - list
    - watch
  - apiGroups:
    - ""
    resources:
    - services
    verbs:
    - list
    - watch
  - apiGroups:
    - discovery.k8s.io
    resources:
    - endpointslices
    verbs:
    - list
    - watch
  - apiGroups:
    - ""
    resources:
    - secrets
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - ""
    resources:
    - configmaps
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - ""
    resources:
    - events
    verbs:
    - create
    - patch
  - apiGroups:
    - networking.k8s.io
    resources:
    - ingresses/status
    verbs:
    - patch
---
# Source: lintel/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/component: controlplane
    app.kubernetes.io/instance: lintel
    app.kubernetes.io/name: lintel
  name: lintel.lintel
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: lintel.lintel
subjects:
  - kind: ServiceAccount
    name: lintel-controlplane
    namespace: "lintel"
---
# Source: lintel/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: controlplane
    app.kubernetes.io/instance: lintel
    app.kubernetes.io/name: lintel
  name: lintel.lintel
  namespace: lintel
rules:
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    verbs:
    - create
  - apiGroups:
    - coordination.k8s.io
    resourceNames:
    - lintel-leader
    resources:
    - leases
    verbs:
    - get
    - update
  - apiGroups:
    - ""
    resources:
    - secrets
    verbs:
    - create
  - apiGroups:
    - ""
    resourceNames:
    - lintel-xds
    - lintel-ticket-keys
    resources:
    - secrets
    verbs:
    - update
---
# Source: lintel/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/component: controlplane
    app.kubernetes.io/instance: lintel
    app.kubernetes.io/name: lintel
  name: lintel.lintel
  namespace: lintel
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: lintel.lintel
subjects:
  - kind: ServiceAccount
    name: lintel-controlplane
    namespace: "lintel"
---
# Source: lintel/templates/controlplane.yaml
apiVersion: v1
kind: Service
metadata:
  name: lintel-controlplane
  namespace: "lintel"
  labels:
    app.kubernetes.io/component: controlplane
    app.kubernetes.io/instance: lintel
    app.kubernetes.io/name: lintel
spec:
  selector:
    app.kubernetes.io/name: lintel
    app.kubernetes.io/instance: "lintel"
    app.kubernetes.io/component: controlplane
  ports:
    - name: xds
      port: 18000
      targetPort: xds
    - name: metrics
      port: 18002
      targetPort: metrics
---
# Source: lintel/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: lintel-envoy
  namespace: "lintel"
  labels:
    app.kubernetes.io/component: envoy
    app.kubernetes.io/instance: lintel
    app.kubernetes.io/name: lintel
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  selector:
    app.kubernetes.io/name: lintel
    app.kubernetes.io/instance: "lintel"
    app.kubernetes.io/component: envoy
  ports:
    - name: http
      port: 80
      protocol: TCP
      targetPort: http
    - name: https
      port: 443
      protocol: TCP
      targetPort: https
---
# Source: lintel/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: lintel-envoy-udp
  namespace: "lintel"
  labels:
    app.kubernetes.io/component: placeholder
    app.kubernetes.io/instance: lintel
    app.kubernetes.io/name: lintel
spec:
  type: ExternalName
  externalName: no-udp-ports.invalid
---
# Source: lintel/templates/controlplane.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lintel-controlplane
  namespace: "lintel"
  labels:
    app.kubernetes.io/component: controlplane
    app.kubernetes.io/instance: lintel
    app.kubernetes.io/name: lintel
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: lintel
      app.kubernetes.io/instance: "lintel"
      app.kubernetes.io/component: controlplane
  template:
    metadata:
      labels:
        app.kubernetes.io/component: controlplane
        app.kubernetes.io/instance: lintel
        app.kubernetes.io/name: lintel
    spec:
      serviceAccountName: lintel-controlplane
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: lintel
              app.kubernetes.io/instance: "lintel"
              app.kubernetes.io/component: controlplane
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: lintel
              app.kubernetes.io/instance: "lintel"
              app.kubernetes.io/component: controlplane
      containers:
        - name: controlplane
          image: "lintel:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --name=lintel
            - --namespace=$(POD_NAMESPACE)
            - --xds-address=:18000
            - --xds-credential-lifetime=720h
            - --metrics-address=:18002
            - --log-level=info
            - --layout=standard
            - --memory=128Mi
            - --listen-address=0.0.0.0
            - --http-port=8080
            - --https-port=8443
            - --cluster-domain=cluster.local
            - --ingress-class=envoy
            - --publish-service=$(POD_NAMESPACE)/lintel-envoy
            - --configmap=$(POD_NAMESPACE)/lintel
            - --tcp-services-configmap=$(POD_NAMESPACE)/lintel-tcp
            - --udp-services-configmap=$(POD_NAMESPACE)/lintel-udp
            - --enable-ssl-passthrough=true
            - --gateway-api=off
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          ports:
            - name: xds
              containerPort: 18000
            - name: metrics
              containerPort: 18002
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
            requests:
              cpu: 100m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
---
# Source: lintel/templates/envoy.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lintel-envoy
  namespace: "lintel"
  labels:
    app.kubernetes.io/component: envoy
    app.kubernetes.io/instance: lintel
    app.kubernetes.io/name: lintel
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: lintel
      app.kubernetes.io/instance: "lintel"
      app.kubernetes.io/component: envoy
  template:
    metadata:
      labels:
        app.kubernetes.io/component: envoy
        app.kubernetes.io/instance: lintel
        app.kubernetes.io/name: lintel
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: spool
        kubectl.kubernetes.io/default-container: envoy
    spec:
      serviceAccountName: lintel-envoy
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
        sysctls:
        - name: net.ipv4.ip_unprivileged_port_start
          value: "0"
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: lintel
              app.kubernetes.io/instance: "lintel"
              app.kubernetes.io/component: envoy
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: lintel
              app.kubernetes.io/instance: "lintel"
              app.kubernetes.io/component: envoy
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 55
      initContainers:
        - name: bootstrap
          image: "lintel:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - bootstrap
            - --xds-address=lintel-controlplane.$(POD_NAMESPACE).svc.cluster.local:18000
            - --xds-tls-dir=/etc/lintel/xds
            - --run-dir=/run/lintel
            - --output=/run/lintel/envoy.json
            - --drain-time=60s
            - --probe-address=0.0.0.0:18003
            - --memory=256Mi
            - --zone=$(POD_ZONE)
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: POD_ZONE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['topology.kubernetes.io/zone']
          volumeMounts:
            - name: run
              mountPath: /run/lintel
            - name: xds
              mountPath: /etc/lintel/xds
              readOnly: true
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
      containers:
        - name: agent
          image: "lintel:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - agent
            - --run-dir=/run/lintel
            - --shutdown-delay=15s
            - --drain-timeout=30s
          volumeMounts:
            - name: run
              mountPath: /run/lintel
            - name: spool
              mountPath: /tmp
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
        - name: envoy
          image: "envoyproxy/envoy:v1.40.2"
          imagePullPolicy: IfNotPresent
          command: [envoy]
          args:
            - --config-path
            - /run/lintel/envoy.json
            - --disable-hot-restart
            - --drain-strategy
            - immediate
            - --drain-time-s
            - "60"
            - --log-level
            - "warn"
            - --component-log-level
            - misc:error
          ports:
            - name: http
              containerPort: 8080
            - name: https
              containerPort: 8443
            - name: probe
              containerPort: 18003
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
          lifecycle:
            preStop:
              exec:
                command: [sh, -c, "while [ -S /run/lintel/agent.sock ]; do sleep 1; done"]
          volumeMounts:
            - name: run
              mountPath: /run/lintel
            - name: xds
              mountPath: /etc/lintel/xds
              readOnly: true
          resources:
            requests:
              cpu: 250m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
      volumes:
        - name: run
          emptyDir:
            medium: Memory
        - name: spool
          emptyDir: {}
        - name: xds
          secret:
            secretName: lintel-xds
            items:
              - key: authorities.pem
                path: ca.crt
              - key: envoy-certificate.pem
                path: tls.crt
              - key: envoy-key.pem
                path: tls.key
---
# Source: lintel/templates/ingressclass.yaml
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: "envoy"
  labels:
    app.kubernetes.io/component: controlplane
    app.kubernetes.io/instance: lintel
    app.kubernetes.io/name: lintel
spec:
  controller: lintel.dev/ingress
