# Requests to /api with the header "X-Canary: always" go to the next version.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop-canary
  annotations:
    nginx.ingress.kubernetes.io/canary: "true"
    nginx.ingress.kubernetes.io/canary-by-header: X-Canary
spec:
  ingressClassName: envoy
  rules:
    - host: shop.localhost
      http:
        paths:
          - path: /api
            pathType: Prefix
            backend: {service: {name: api-next, port: {name: http}}}
