# Every value, with its default. values.schema.json refuses any other key.

# Prefix of every object's name. Default: the release's name, with "-lintel" unless it has that word.
fullnameOverride: ""
# Added to every object and pod.
commonLabels: {}

# Lintel's image, built by `make image`. The tag defaults to the chart's appVersion.
image:
  repository: lintel
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

## Whose Ingresses

ingressClass:
  # Each release in a cluster needs its own. "" serves only the classes below.
  name: envoy
  create: true
  default: false
# More classes to serve. The chart does not create them.
extraIngressClasses: []
nginx:
  # Serve ingress-nginx's class as well, with its behaviour. Without this, no class may be named nginx.
  enabled: false
  className: nginx
  # Own the IngressClass, once ingress-nginx no longer does.
  createClass: false
  defaultClass: false
# Serve Ingresses that name no class: as the nginx class if that is enabled, else as ingressClass.
watchIngressWithoutClass: false
# Serve only these namespaces, with Roles in place of cluster-wide rights.
watchNamespaces: []
# Host pattern to the namespaces that may use it: {"*.shop.example": [shop]}.
hostOwners: {}
# Ingress to the problem codes despite which it is served: {shop/web: [SnippetRefused]}.
waivers: {}

## Gateway API

gatewayAPI:
  # Serve Gateways and their routes. The chart does not install the CRDs.
  enabled: false
  # The shared class, whose Gateways are served on this release's address, beside Ingress. Each
  # release in a cluster needs its own. "" serves only dedicated Gateways.
  className: lintel
  # Give a Gateway of any other class of Lintel's a Service and an address of its own. This lets the
  # control plane write Services and EndpointSlices in the watched namespaces.
  dedicated: false
  dedicatedClassName: lintel-dedicated
  # Turn this off to install the release before the CRDs.
  createClasses: true

## Ingress status

# The Service whose address is published, as namespace/name. Default: this release's.
publishService: ""
# Addresses or host names to publish instead.
publishAddresses: []
# Write status on Ingresses of the nginx class too.
takeOverStatus: false

## Routing

# standard, or large for thousands of hosts.
layout: standard
# A TLS Secret and a Service, as namespace/name, for hosts and requests that have none.
defaultCertificate: ""
defaultBackendService: ""
enableExternalNames: false
enableSSLPassthrough: true
# Also leave out, for a while, a pod that keeps answering 5xx.
ejectOn5xx: false
clusterDomain: cluster.local
# The address that Envoy binds; "::" takes IPv4 and IPv6. Default: "::" if service.ipFamilies or
# service.ipFamilyPolicy asks for IPv6, else 0.0.0.0.
listenAddress: ""

# Ranges of the proxies in front whose word on the client's address and scheme is believed.
trustedProxies: []
# true or false. null leaves each to the ConfigMap.
useForwardedHeaders: null
useProxyProtocol: null

# The data of ingress-nginx's ConfigMap, key for key. A change takes effect without a restart.
config: {}
# Response and request headers for every host. They set add-headers and proxy-set-headers.
addHeaders: {}
proxySetHeaders: {}
# Port to namespace/service:port[:PROXY[:PROXY]]. Each port is also opened on the Service.
tcp: {}
udp: {}
# ConfigMaps to read in place of config, tcp and udp, as namespace/name. List their ports in
# service.extraPorts.
existingConfigMap: ""
existingTCPConfigMap: ""
existingUDPConfigMap: ""

tracing:
  # host:port of an OpenTelemetry collector's OTLP/gRPC receiver. It turns tracing on.
  endpoint: ""
  # The share of requests to trace, 0 to 1. null leaves it to the ConfigMap.
  sampleRatio: null

## Envoy's Service

service:
  enabled: true
  type: LoadBalancer
  annotations: {}
  labels: {}
  loadBalancerIP: ""
  loadBalancerClass: ""
  loadBalancerSourceRanges: []
  externalIPs: []
  # Local keeps the client's address, which address lists and rate limits need.
  externalTrafficPolicy: Local
  ipFamilies: []
  ipFamilyPolicy: ""
  ports:
    http: 80
    https: 443
  # The ports of Envoy that those lead to, where not to their own: http, https or tohttps. If the
  # load balancer ends TLS: {https: http}.
  targetPorts: {}
  # appProtocol by port name, from which some load balancers take their protocol: {http: http}.
  appProtocols: {}
  # Names of ports to leave off this Service: [http, 5432-tcp].
  excludePorts: []
  # Fixed node ports by port name: {http: 30080, https: 30043, 554-udp: 30054}.
  # Kubernetes gives 30000 to 30085 to other Services last.
  nodePorts: {}
  # Ports of existingTCPConfigMap and existingUDPConfigMap: [{port: 53, protocol: UDP}].
  extraPorts: []
  udp:
    # UDP ports get a Service of their own, with the settings above, so a fixed address is shared.
    # false puts them on the main Service, which is safe only with server-side apply.
    separate: true
    # In place of service.annotations, unless empty.
    annotations: {}

# More Services in front of the same pods, each named NAME-envoy-KEY. They take nothing from
# `service`, and serve the same hosts.
#   internal:
#     type: LoadBalancer   # Default: ClusterIP.
#     annotations: {}      # Also labels, loadBalancerIP, loadBalancerClass, loadBalancerSourceRanges,
#                          # externalIPs, externalTrafficPolicy, ipFamilies and ipFamilyPolicy.
#     # Default: 80 and 443. targetPort is a name in envoy.ports, or a number in tcp or udp.
#     ports: [{name: http, port: 80, targetPort: http}]
extraServices: {}

## Pods

controlplane:
  replicas: 2
  logLevel: info
  # How long an Envoy's xDS credential is accepted. It is renewed after a third of that.
  xdsCredentialLifetime: 720h
  extraArgs: []
  env: []
  resources:
    requests:
      cpu: 100m
      memory: 128Mi
  podDisruptionBudget:
    enabled: true
    maxUnavailable: 1
  podAnnotations: {}
  podLabels: {}
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    seccompProfile:
      type: RuntimeDefault
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # Default: spread over nodes and zones where the scheduler can.
  topologySpreadConstraints: []

envoy:
  # Stock Envoy, 1.40 or later.
  image:
    repository: envoyproxy/envoy
    tag: v1.40.2
    digest: ""
    pullPolicy: IfNotPresent
  # Deployment or DaemonSet.
  kind: Deployment
  replicas: 2
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 10
    targetCPUUtilizationPercentage: 70
    # The autoscaler's spec.behavior.
    behavior: {}
  # Ports inside the pod. probe serves /ready, /healthz and /stats/prometheus. A further port
  # named tohttps, such as 2443, redirects every request to HTTPS.
  ports:
    http: 8080
    https: 8443
    probe: 18003
  # Open the Service's ports on each node as well. No Pod Security level but privileged allows it.
  hostPorts: false
  # Use the node's network, on which envoy.ports are then open, probe included. If one is below 1024,
  # Envoy's container runs as root, with no capability but NET_BIND_SERVICE.
  hostNetwork: false
  # Envoy must be able to resolve the control plane's Service. Default: the cluster's DNS.
  dnsPolicy: ""
  dnsConfig: {}
  hostAliases: []
  # How long a new pod must be ready before a rollout stops the next old one.
  minReadySeconds: 0
  # Added to the pod as they are. The mounts are for Envoy's container.
  extraContainers: []
  extraInitContainers: []
  extraVolumes: []
  extraVolumeMounts: []
  # After a pod is told to stop: how long it serves on, for load balancers that lag, and then how
  # long it waits for open connections.
  shutdownDelaySeconds: 15
  drainTimeoutSeconds: 30
  # How long connections may finish after their listener's settings change.
  listenerDrainSeconds: 60
  # Worker threads. 0 leaves the number to Envoy.
  concurrency: 0
  # The heap at which Envoy sheds load, such as 900Mi. Set it just under any memory limit.
  maxHeap: ""
  # Open client connections for each pod. 0 is the default of `controlplane bootstrap`.
  maxConnections: 0
  # Before Kubernetes 1.35, a pod must ask for its node's zone to keep a Service's traffic there.
  # This gives the init container, and no other, a token that may read Nodes.
  readNodeZone: false
  logLevel: warn
  extraArgs: []
  env: []
  resources:
    requests:
      cpu: 250m
      memory: 256Mi
  # For the agent, and for the init container that writes the bootstrap. The memory leaves room for the
  # OWASP Core Rule Set; docs/modsecurity.md says what busy rules and large bodies add.
  agentResources:
    requests:
      cpu: 50m
      memory: 128Mi
  podDisruptionBudget:
    enabled: true
    maxUnavailable: 1
  podAnnotations: {}
  podLabels: {}
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    seccompProfile:
      type: RuntimeDefault
    # Lets a TCP or UDP service listen below 1024 without a capability.
    sysctls:
      - name: net.ipv4.ip_unprivileged_port_start
        value: "0"
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  topologySpreadConstraints: []

## Around the pods

rbac:
  create: true

# Refuse an edit that brings a new error in the object itself, and show warnings in kubectl.
webhook:
  enabled: false
  # While no replica answers, Ignore lets writes through unchecked and Fail refuses them.
  failurePolicy: Ignore
  timeoutSeconds: 5
  # Label selectors that narrow what is reviewed. watchNamespaces applies as well.
  namespaceSelector: {}
  objectSelector: {}

networkPolicy:
  # Admit only this release's Envoys to xDS, and only metricsFrom to metrics.
  enabled: false
  # NetworkPolicy peers. Empty admits any pod in the cluster.
  metricsFrom: []

monitoring:
  # For the Prometheus Operator.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  # The rules and the dashboard cover every release, so enable them in one.
  prometheusRule:
    alerts: false
    # Record traffic under ingress-nginx's metric names.
    nginxMetrics: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"
