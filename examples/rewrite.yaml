# An ingress-nginx annotation at work: /v1/orders reaches the backend as /api/orders.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: old-api
  annotations:
    nginx.ingress.kubernetes.io/rewrite-target: /api/$1
spec:
  ingressClassName: envoy
  rules:
    - host: shop.localhost
      http:
        paths:
          - path: /v1/(.*)
            pathType: ImplementationSpecific
            backend: {service: {name: api, port: {name: http}}}
