ingressClass: {name: internal}
watchNamespaces: [shop]
service: {loadBalancerIP: 10.246.0.2}
controlplane: {replicas: 1, xdsCredentialLifetime: 1m}
envoy: {kind: DaemonSet, shutdownDelaySeconds: 20}
layout: large
