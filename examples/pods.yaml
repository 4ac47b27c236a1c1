# A cluster makes these itself. Here they point at the sample backends that `make demo` starts.
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: web
  labels: {kubernetes.io/service-name: web}
addressType: IPv4
ports: [{name: http, port: 9801}]
endpoints: [{addresses: [127.0.0.1]}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: api
  labels: {kubernetes.io/service-name: api}
addressType: IPv4
ports: [{name: http, port: 9802}]
endpoints: [{addresses: [127.0.0.1]}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: api-next
  labels: {kubernetes.io/service-name: api-next}
addressType: IPv4
ports: [{name: http, port: 9803}]
endpoints: [{addresses: [127.0.0.1]}]
