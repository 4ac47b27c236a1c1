# A Gateway of each class, and one object of every other kind that has a status.
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: shared}
spec:
  gatewayClassName: lintel
  listeners:
    - {name: https, port: 443, protocol: HTTPS, hostname: shop.test, tls: {certificateRefs: [{name: shop}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: own}
spec:
  gatewayClassName: lintel-dedicated
  addresses: [{value: 10.246.0.4}]
  allowedListeners: {namespaces: {from: Same}}
  listeners:
    - {name: https, port: 443, protocol: HTTPS, hostname: shop.test, tls: {certificateRefs: [{name: shop}]}}
    - {name: http, port: 80, protocol: HTTP}
    - {name: tls, port: 443, protocol: TLS, hostname: tls.test, tls: {mode: Passthrough}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: streams}
spec:
  parentRef: {name: own}
  listeners: [{name: tcp, port: 554, protocol: TCP}, {name: udp, port: 554, protocol: UDP}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: own}
spec:
  parentRefs: [{name: own}]
  hostnames: [shop.test]
  rules: [{backendRefs: [{name: echo, port: 80}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: echo}
spec:
  parentRefs: [{kind: ListenerSet, name: streams, sectionName: tcp}]
  rules: [{backendRefs: [{name: echo, port: 554}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: echo}
spec:
  parentRefs: [{kind: ListenerSet, name: streams, sectionName: udp}]
  rules: [{backendRefs: [{name: echo, port: 554}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: {name: echo}
spec:
  parentRefs: [{name: own, sectionName: tls}]
  hostnames: [tls.test]
  rules: [{backendRefs: [{name: echo, port: 554}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: secure}
spec:
  parentRefs: [{name: own, sectionName: http}]
  hostnames: [grpc.test]
  rules: [{backendRefs: [{name: secure, port: 443}]}]
---
apiVersion: v1
kind: Service
metadata: {name: secure}
spec:
  selector: {app: echo}
  ports: [{name: https, port: 443, targetPort: 554}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: {name: secure}
spec:
  targetRefs: [{group: "", kind: Service, name: secure}]
  validation: {hostname: secure.test, wellKnownCACertificates: System}
