objects: |
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: edge}
  spec:
    replicas: 4
    minReadySeconds: 5
    selector: {matchLabels: {app: edge}}
    template:
      metadata: {labels: {app: edge}}
      spec:
        nodeSelector: {kubernetes.io/os: linux, pool: edge}
        tolerations: [{key: edge, operator: Exists}]
        runtimeClassName: sandbox
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              - {topologyKey: node, labelSelector: {matchLabels: {app: edge}}}
              - {topologyKey: node, labelSelector: {matchLabels: {app: database}}}
        topologySpreadConstraints:
          - {topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: edge}}}
        containers:
          - name: controller
            image: mirror/ingress-nginx/controller
            resources: {requests: {memory: 90Mi}, limits: {cpu: 200m, memory: 128Mi}}
  ---
  apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata: {name: edge}
  spec:
    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: edge}
    minReplicas: 3
    maxReplicas: 9
    metrics:
      - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}
      - {type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 50}}}
  ---
  apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: edge}
  spec: {maxUnavailable: 25%, selector: {matchLabels: {app: edge}}}
values: |
  service: {type: ClusterIP}
  envoy:
    kind: Deployment
    replicas: 4
    minReadySeconds: 5
    autoscaling: {enabled: true, minReplicas: 3, maxReplicas: 9, targetCPUUtilizationPercentage: 50}
    podDisruptionBudget: {maxUnavailable: 25%}
    resources: {requests: {cpu: 200m, memory: 128Mi}, limits: {cpu: 200m, memory: 256Mi}}
    maxHeap: 230Mi
    nodeSelector: {pool: edge}
    tolerations: [{key: edge, operator: Exists}]
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: node
            labelSelector: &envoy {matchLabels: {app.kubernetes.io/name: lintel, app.kubernetes.io/component: envoy}}
          - {topologyKey: node, labelSelector: {matchLabels: {app: database}}}
    topologySpreadConstraints:
      - {topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: *envoy}
notes:
  - no Service leads to it
  - scales on memory
  - the grace period is 55 seconds in place of 30
  - "left out of its pods: runtimeClassName"
  - Envoy has the chart's own
  - the memory request is 128Mi in place of 90Mi
  - the memory limit is 256Mi in place of 128Mi
