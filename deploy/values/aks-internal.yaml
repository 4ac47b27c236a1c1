# AKS: an internal load balancer on a fixed address of the cluster's subnet. It has its own class,
# so it can run beside a public release.
ingressClass:
  name: envoy-internal
service:
  annotations:
    service.beta.kubernetes.io/azure-load-balancer-internal: "true"
    service.beta.kubernetes.io/azure-load-balancer-ipv4: 10.224.0.42
    # Used only if externalTrafficPolicy is changed to Cluster, and only on a port with an appProtocol.
    service.beta.kubernetes.io/azure-load-balancer-health-probe-request-path: /healthz
  appProtocols: {http: http, https: https}
envoy:
  shutdownDelaySeconds: 20
