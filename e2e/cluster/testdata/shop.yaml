# A tenant: one backend, and an Ingress for each release.
apiVersion: apps/v1
kind: Deployment
metadata: {name: echo}
spec:
  replicas: 2
  selector:
    matchLabels: {app: echo}
  template:
    metadata:
      labels: {app: echo}
    spec:
      containers:
        - name: echo
          image: localhost/echo:test
          args: [$(VERSION)]
          env: [{name: VERSION, value: v1}]
          readinessProbe:
            httpGet: {port: 8080}
            periodSeconds: 1
            timeoutSeconds: 5
          # Like any backend, it must outlast the news of its own end.
          lifecycle:
            preStop:
              sleep: {seconds: 12}
---
apiVersion: v1
kind: Service
metadata: {name: echo}
spec:
  selector: {app: echo}
  ports:
    - {name: http, port: 80, targetPort: 8080}
    - {name: tcp, port: 554, targetPort: 5540}
    - {name: udp, port: 554, targetPort: 5540, protocol: UDP}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop, labels: {moves: "true"}}
spec:
  ingressClassName: envoy
  tls: [{hosts: [shop.test], secretName: shop}]
  rules:
    - host: shop.test
      http:
        paths: [{path: /, pathType: Prefix, backend: {service: {name: echo, port: {name: http}}}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: office}
spec:
  ingressClassName: internal
  rules:
    - host: office.test
      http:
        paths: [{path: /, pathType: Prefix, backend: {service: {name: echo, port: {name: http}}}}]
---
apiVersion: v1
kind: Secret
metadata: {name: users}
stringData:
  # ann:secret
  auth: "ann:{SHA}5en6G6MezRroT3XKqkdPOmY/BfQ="
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: legacy
  annotations:
    nginx.ingress.kubernetes.io/auth-type: basic
    nginx.ingress.kubernetes.io/auth-secret: users
spec:
  ingressClassName: nginx
  rules:
    - host: legacy.test
      http:
        paths: [{path: /, pathType: Prefix, backend: {service: {name: echo, port: {name: http}}}}]
