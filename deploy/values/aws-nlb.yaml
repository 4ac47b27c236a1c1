# EKS with the AWS Load Balancer Controller: an NLB that sends to pods and names the client with the
# PROXY protocol. It adds that header on every TCP port, so write tcp entries as ns/name:port:PROXY.
#
# Before installing, have the controller give Envoy's pods its readiness gate. Without it a rollout
# stops the old pods before the NLB sends to the new ones. Only pods made after the Service get the
# gate, so restart Envoy's Deployment once after the first install.
#   kubectl label namespace lintel elbv2.k8s.aws/pod-readiness-gate-inject=enabled
useProxyProtocol: true
# The NLB's subnets. Nobody else may connect, since a PROXY header can name any client.
trustedProxies: [10.0.0.0/24, 10.0.1.0/24, 10.0.2.0/24]
useForwardedHeaders: false
service:
  loadBalancerClass: service.k8s.aws/nlb
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
    service.beta.kubernetes.io/aws-load-balancer-proxy-protocol: "*"
    # Health checks have a PROXY header too, so they go to Envoy's HTTP port and not to its probe port.
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-protocol: http
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-port: "8080"
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-path: /healthz
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: preserve_client_ip.enabled=false,deregistration_delay.timeout_seconds=120
  # UDP ports get a second NLB, with an address of its own. They can't share the first: Envoy reads
  # no PROXY header on UDP, and an NLB always preserves a UDP client's address.
  udp:
    separate: true
    annotations:
      service.beta.kubernetes.io/aws-load-balancer-scheme: internet-facing
      service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: ip
      service.beta.kubernetes.io/aws-load-balancer-healthcheck-protocol: http
      service.beta.kubernetes.io/aws-load-balancer-healthcheck-port: "18003"
      service.beta.kubernetes.io/aws-load-balancer-healthcheck-path: /healthz
envoy:
  # An NLB sends new connections to a target for a minute or more after it is deregistered.
  shutdownDelaySeconds: 120
