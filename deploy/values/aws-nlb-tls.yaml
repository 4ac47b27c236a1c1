# Add this to aws-nlb.yaml if the NLB ends TLS with a certificate from ACM. It sends no
# X-Forwarded-Proto, so Envoy takes the decrypted requests for plain HTTP and must not redirect them.
# Port 80 goes to a port that does nothing else.
config:
  ssl-redirect: false
service:
  targetPorts: {http: tohttps, https: http}
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-ssl-cert: arn:aws:acm:REGION:ACCOUNT:certificate/ID
    service.beta.kubernetes.io/aws-load-balancer-ssl-ports: https
envoy:
  ports: {tohttps: 2443}
