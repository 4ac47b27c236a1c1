# GKE Autopilot. It bills by request and may hold a pod to it, so Envoy's threads and heap are set to match.
service:
  annotations:
    # GKE reads this only when it creates the load balancer.
    cloud.google.com/l4-rbs: enabled
controlplane:
  resources:
    requests: {cpu: 250m, memory: 512Mi, ephemeral-storage: 100Mi}
    limits: {memory: 512Mi}
envoy:
  shutdownDelaySeconds: 30
  concurrency: 1
  maxHeap: 900Mi
  resources:
    requests: {cpu: "1", memory: 1Gi, ephemeral-storage: 1Gi}
    limits: {memory: 1Gi}
  agentResources:
    requests: {cpu: 250m, memory: 256Mi, ephemeral-storage: 100Mi}
    limits: {memory: 256Mi}
  autoscaling:
    enabled: true
