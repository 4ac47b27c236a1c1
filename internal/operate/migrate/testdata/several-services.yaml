# The database is meant for the internal Service alone, and the public one has no plain HTTP.
objects: |
  apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: edge}
  spec:
    selector: {matchLabels: {app: edge}}
    template:
      metadata: {labels: {app: edge, role: public, team: web}}
      spec:
        terminationGracePeriodSeconds: 55
        containers:
          - name: controller
            image: mirror/ingress-nginx/controller
            args: [--tcp-services-configmap=NS/tcp]
            ports: [{name: https, containerPort: 443}]
  ---
  apiVersion: v1
  kind: ConfigMap
  metadata: {name: tcp}
  data: {"5432": "db/postgres:5432", example: "a/b:1"}
  ---
  apiVersion: v1
  kind: Service
  metadata:
    name: edge
    annotations: {service.beta.kubernetes.io/aws-load-balancer-healthcheck-port: "443"}
  spec:
    type: LoadBalancer
    loadBalancerIP: 192.0.2.1
    selector: {role: public}
    ports: [{name: https, port: 8443, targetPort: https}, {name: other, port: 9000}]
  ---
  apiVersion: v1
  kind: Service
  metadata: {name: edge-internal}
  spec:
    selector: {app: edge}
    ports: [{name: web, port: 80}, {name: db, port: 15432, targetPort: 5432}]
  ---
  apiVersion: v1
  kind: Service
  metadata: {name: edge-metrics}
  spec: {selector: {app: edge}, ports: [{port: 10254}]}
values: |
  tcp: {"5432": "db/postgres:5432"}
  service:
    type: LoadBalancer
    externalTrafficPolicy: Cluster
    annotations: {service.beta.kubernetes.io/aws-load-balancer-healthcheck-port: "8443"}
    ports: {https: 8443}
    excludePorts: [http, 5432-tcp]
  extraServices:
    internal:
      type: ClusterIP
      ports:
        - {name: web, port: 80, protocol: TCP, targetPort: http}
        - {name: db, port: 15432, protocol: TCP, targetPort: 5432}
  envoy:
    kind: DaemonSet
    podLabels: {team: web}
notes:
  - "left out of its TCP services: example"
  - the Service edge-metrics is left out
  - it publishes no Service's address
  - healthcheck-port is 8443 in place of 443
  - "left out of the Service edge: loadBalancerIP"
  - port 9000 of the Service edge is left out
  - an address of its own
  - port 80 from 80 to http
  - edge-internal also selects it
  - Envoy has the chart's own
