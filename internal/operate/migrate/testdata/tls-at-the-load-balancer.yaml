# Both of the pod's names stand for its HTTP port, and port 80 goes to a server that only redirects.
objects: |
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: edge}
  spec:
    selector: {matchLabels: {app: edge}}
    template:
      metadata:
        labels: {app: edge}
        annotations: {prometheus.io/port: "10254", prometheus.io/path: /metrics}
      spec:
        terminationGracePeriodSeconds: 300
        containers:
          - name: controller
            image: mirror/ingress-nginx/controller
            args: [--configmap=NS/edge, --publish-service=NS/edge, --shutdown-grace-period=100]
            ports: [{name: https, containerPort: 80}, {name: tohttps, containerPort: 2443}]
            lifecycle: {preStop: {exec: {command: [sh, -c, sleep 20; /wait-shutdown]}}}
  ---
  apiVersion: v1
  kind: ConfigMap
  metadata: {name: edge}
  data:
    hsts: "false"
    location-snippet: "access_by_lua_block { }"
    http-snippet: "server {\n  listen 2443;\n  return 308 https://$host$request_uri;\n}"
  ---
  apiVersion: v1
  kind: Service
  metadata:
    name: edge
    annotations: {service.beta.kubernetes.io/aws-load-balancer-healthcheck-port: "10254", lb.test/use-private-ip: "true"}
  spec:
    type: LoadBalancer
    selector: {app: edge}
    ports:
      - {name: http, port: 80, targetPort: tohttps, appProtocol: http}
      - {name: https, port: 443, targetPort: https}
values: |
  config: {hsts: "false", location-snippet: "access_by_lua_block { }"}
  service:
    type: LoadBalancer
    externalTrafficPolicy: Cluster
    annotations: {service.beta.kubernetes.io/aws-load-balancer-healthcheck-port: "10254", lb.test/use-private-ip: "true"}
    targetPorts: {http: tohttps, https: http}
    appProtocols: {http: http}
  envoy:
    kind: Deployment
    replicas: 1
    ports: {probe: 10254, tohttps: 2443}
    shutdownDelaySeconds: 120
    drainTimeoutSeconds: 170
    podAnnotations: {prometheus.io/port: "10254", prometheus.io/path: /stats/prometheus}
  # http-snippet: |-
  #   server {
  #     listen 2443;
  #     return 308 https://$host$request_uri;
  #   }
notes:
  - envoy.ports.tohttps stands for
  - port 443 from https to http
  - an address of its own
  - Envoy has the chart's own
  - config.http-snippet is left out
  - config.location-snippet is kept, but requests are served without a part of it
