# Stands for ingress-nginx: its Service, with its port names, in front of a pod that is not Envoy.
apiVersion: v1
kind: Service
metadata: {name: ingress-nginx-controller}
spec:
  type: LoadBalancer
  loadBalancerIP: 10.246.0.3
  selector: {app: ingress-nginx}
  ports:
    - {name: http, port: 80, targetPort: http}
    - {name: https, port: 443, targetPort: https}
    - {name: 554-tcp, port: 554, targetPort: 554-tcp}
    - {name: 554-udp, port: 554, targetPort: 554-udp, protocol: UDP}
---
apiVersion: v1
kind: Pod
metadata:
  name: ingress-nginx
  labels: {app: ingress-nginx}
spec:
  securityContext: {runAsNonRoot: true, runAsUser: 101, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: echo
      image: localhost/echo:test
      args: [ingress-nginx]
      ports: [{name: http, containerPort: 8080}]
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
