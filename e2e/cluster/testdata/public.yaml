nginx: {enabled: true, createClass: true}
tcp: {554: "shop/echo:554"}
udp: {554: "shop/echo:554"}
service: {loadBalancerIP: 10.246.0.1}
# The CRDs, and so the classes, come later.
gatewayAPI: {enabled: true, dedicated: true, createClasses: false}
networkPolicy: {enabled: true}
controlplane:
  # Renewed during the test, yet never expired by a minute without the API server.
  xdsCredentialLifetime: 5m
