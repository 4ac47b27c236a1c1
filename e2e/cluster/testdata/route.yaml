# What the Ingress shop becomes. The header tells the two apart.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop}
spec:
  parentRefs: [{name: shared}]
  hostnames: [shop.test]
  rules:
    - backendRefs: [{name: echo, port: 80}]
      filters: [{type: ResponseHeaderModifier, responseHeaderModifier: {set: [{name: Served-By, value: route}]}}]
