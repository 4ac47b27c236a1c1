# Bare metal with MetalLB: an Envoy on every node, behind one address of its pool.
envoy:
  kind: DaemonSet
service:
  annotations:
    metallb.io/loadBalancerIPs: 192.0.2.10
    # Lets the UDP Service have the same address.
    metallb.io/allow-shared-ip: lintel
