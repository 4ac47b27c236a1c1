objects: |
  apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: edge}
  spec:
    selector: {matchLabels: {app: edge}}
    template:
      metadata:
        labels: {app: edge}
        annotations: {linkerd.io/inject: enabled, ad.datadoghq.com/controller.checks: "{}", checksum/config: abc}
      spec:
        terminationGracePeriodSeconds: 55
        hostNetwork: true
        dnsPolicy: ClusterFirstWithHostNet
        dnsConfig: {options: [{name: ndots, value: "2"}]}
        initContainers: [{name: modules, image: example}]
        containers:
          - name: controller
            image: mirror/ingress-nginx/controller
            args: [--configmap=NS/edge]
            env: [{name: LICENCE, value: secret}]
          - {name: shipper, image: "shipper:1", volumeMounts: [{name: spool, mountPath: /spool}]}
          - {name: agent, image: example}
        volumes: [{name: spool, emptyDir: {}}, {name: lua, emptyDir: {}}]
  ---
  apiVersion: v1
  kind: ConfigMap
  metadata: {name: edge}
  data: {whitelist-source-range: office, no-such-key: "1"}
values: |
  config: {whitelist-source-range: office}
  service: {type: ClusterIP}
  envoy:
    kind: DaemonSet
    podAnnotations: {linkerd.io/inject: enabled}
    dnsConfig: {options: [{name: ndots, value: "2"}]}
    extraContainers:
      - name: shipper
        image: shipper:1
        imagePullPolicy: IfNotPresent
        resources: {}
        volumeMounts: [{name: extra-spool, mountPath: /spool}]
    extraVolumes: [{name: extra-spool, emptyDir: {}}]
  # no-such-key: "1"
notes:
  - no Service leads to it
  - controller.checks is left out
  - "envoy.hostNetwork: true and envoy.ports: {http: 80, https: 443}"
  - the container shipper is copied
  - the container agent is left out
  - "left out of its init containers: modules"
  - "left out of its volumes: lua"
  - "left out of nginx's environment: LICENCE"
  - Envoy has the chart's own
  - config.no-such-key is left out
  - config.whitelist-source-range is kept
