# Bare metal with no load balancer: ports 80 and 443 on every node. The namespace must allow host
# ports, and a node does not answer while its pod is replaced.
envoy:
  kind: DaemonSet
  hostPorts: true
  shutdownDelaySeconds: 0
service:
  enabled: false
# The nodes' addresses, or a name that resolves to them.
publishAddresses: [192.0.2.11, 192.0.2.12]
