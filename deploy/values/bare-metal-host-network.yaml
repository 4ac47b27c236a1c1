# Bare metal on the nodes' own network, for a network plugin that has no host ports. The namespace
# must allow that, Envoy runs as root to bind 80 and 443, and a node does not answer while its pod is
# replaced. Keep port 18003 behind the nodes' firewall.
envoy:
  kind: DaemonSet
  hostNetwork: true
  ports: {http: 80, https: 443}
  shutdownDelaySeconds: 0
service:
  enabled: false
# The nodes' addresses, or a name that resolves to them.
publishAddresses: [192.0.2.11, 192.0.2.12]
