# Every optional part at once.
commonLabels: {team: edge}
image: {digest: "sha256:0000000000000000000000000000000000000000000000000000000000000000"}
imagePullSecrets: [{name: registry}]
extraIngressClasses: [legacy]
nginx: {enabled: true, createClass: true, defaultClass: true}
watchIngressWithoutClass: true
watchNamespaces: [default, kube-public]
hostOwners: {"*.shop.example": [shop, shop-staging], "*": [default]}
waivers: {shop/web: [SnippetRefused]}
# Without classes, as the API server of these tests has no CRDs.
gatewayAPI: {enabled: true, dedicated: true, createClasses: false}
webhook: {enabled: true, objectSelector: {matchLabels: {reviewed: "true"}}}
takeOverStatus: true
layout: large
defaultCertificate: kube-system/wildcard
defaultBackendService: kube-node-lease/errors
enableExternalNames: true
enableSSLPassthrough: false
trustedProxies: [10.0.0.0/8, "fd00::/8"]
useForwardedHeaders: false
useProxyProtocol: true
config: {proxy-body-size: 8m}
addHeaders: {X-Frame-Options: DENY}
proxySetHeaders: {X-Edge: lintel}
tcp: {554: "default/camera:rtsp", 25: "default/mail:25::PROXY"}
udp: {554: "default/camera:554", 443: "default/quic:443"}
tracing: {endpoint: "collector.tracing.svc:4317", sampleRatio: 0}
service:
  ipFamilyPolicy: PreferDualStack
  labels: {tier: public}
  loadBalancerSourceRanges: [192.0.2.0/24]
  # Up to 30085, where the API server does not pick ports for the tests that run beside this one.
  nodePorts: {https: 30043, 554-udp: 30054}
  udp: {annotations: {example.com/pool: udp}}
  targetPorts: {http: tohttps, https: http}
  appProtocols: {http: http}
  excludePorts: [25-tcp]
extraServices:
  inside: {}
  office:
    type: LoadBalancer
    annotations: {example.com/internal: true}
    ports: [{name: web, port: 443, targetPort: https}, {name: mail, port: 2525, targetPort: 25}]
controlplane:
  extraArgs: [--log-format=text]
  env: [{name: GOMEMLIMIT, value: 400MiB}]
  podAnnotations: {prometheus.io/scrape: true, prometheus.io/port: 18002}
  podDisruptionBudget: {maxUnavailable: 50%}
  tolerations: [{operator: Exists}]
envoy:
  image: {tag: distroless-v1.40.2}
  autoscaling: {enabled: true, behavior: {scaleDown: {stabilizationWindowSeconds: 600}}}
  ports: {tohttps: 2443}
  minReadySeconds: 10
  dnsConfig: {options: [{name: ndots, value: "2"}]}
  hostAliases: [{ip: 192.0.2.9, hostnames: [login.example]}]
  extraContainers:
    - name: shipper
      image: example/shipper
      securityContext: &restricted {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  extraInitContainers: [{name: prepare, image: example/prepare, securityContext: *restricted}]
  extraVolumes: [{name: scratch, emptyDir: {}}]
  extraVolumeMounts: [{name: scratch, mountPath: /scratch}]
  concurrency: 2
  maxHeap: 900Mi
  maxConnections: 1000000
  priorityClassName: system-cluster-critical
  nodeSelector: {pool: edge}
  podLabels: {app.kubernetes.io/component: ignored}
networkPolicy:
  enabled: true
  metricsFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
monitoring:
  serviceMonitor: {enabled: true, labels: {release: prometheus}}
  prometheusRule: {alerts: true, nginxMetrics: true}
  dashboard: {enabled: true}
