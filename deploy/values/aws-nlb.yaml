# EKS with the AWS Load Balancer Controller: an NLB that sends to pods and names the client with the
# PROXY protocol. It adds that header on every TCP port, so write tcp entries as ns/name:port:PROXY.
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
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-protocol: tcp
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-port: traffic-port
    service.beta.kubernetes.io/aws-load-balancer-target-group-attributes: preserve_client_ip.enabled=false,deregistration_delay.timeout_seconds=120
envoy:
  # An NLB sends new connections to a target for a minute or more after it is deregistered.
  shutdownDelaySeconds: 120
