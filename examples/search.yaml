# Gateway API on the address of the Ingresses. The route joins the host of shop.yaml, and takes one path.
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: shop
spec:
  gatewayClassName: lintel
  listeners:
    - {name: http, protocol: HTTP, port: 80, hostname: shop.localhost}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: search
spec:
  parentRefs: [{name: shop}]
  hostnames: [shop.localhost]
  rules:
    - matches: [{path: {value: /search}}]
      backendRefs: [{name: web, port: 80}]
