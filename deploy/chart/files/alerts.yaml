# Envoy's own metrics are told from other Envoys' by a job name that ends in -envoy-metrics, as the
# chart's ServiceMonitor gives it.
groups:
  - name: lintel
    rules:
      - alert: LintelControlPlaneDown
        expr: absent(lintel_ready == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Lintel control plane is ready
          description: Traffic goes on as last configured, but changes are not applied and no new Envoy can start. Run `controlplane doctor`.
      - alert: LintelEnvoyDisconnected
        expr: envoy_control_plane_connected_state{job=~".+-envoy-metrics"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Envoy {{ $labels.instance }} cannot reach its control plane
          description: It still sends requests to the pods that it last knew. Run `controlplane doctor`.
      - alert: LintelEnvoyOutOfDate
        expr: sum by (job, state) (lintel_proxies{state=~"behind|rejecting"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} Envoys of {{ $labels.job }} are {{ $labels.state }}"
          description: They do not hold the current configuration. `controlplane doctor` says what they lack.
      - alert: LintelWatchBroken
        expr: lintel_broken_watches > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Control plane {{ $labels.instance }} cannot watch the API server
          description: Its Envoys miss changes. Its log has the API server's answer.
      - alert: LintelNoLeader
        expr: sum by (job) (lintel_leader) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No replica of {{ $labels.job }} leads
          description: Ingress status and Events are not written. Check the replicas' rights on their Lease.
      - alert: LintelXDSCredentialNotRenewed
        expr: >-
          time() - lintel_xds_credential_issue_timestamp_seconds
          > (lintel_xds_credential_expiry_timestamp_seconds - lintel_xds_credential_issue_timestamp_seconds) / 2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Control plane {{ $labels.instance }} has not renewed the xDS credential
          description: Half of its life has passed. When it expires, Envoys get no more changes. The log says why.
      - alert: LintelConfigurationError
        expr: max by (job, code) (lintel_problems{severity="error"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} problems with the code {{ $labels.code }}"
          description: "`controlplane check` names each object and the remedy."
      - alert: LintelCertificateExpiresSoon
        expr: min by (namespace, secret) (lintel_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The certificate in {{ $labels.namespace }}/{{ $labels.secret }} has less than a week left
          description: Renew the Secret. Lintel serves the new certificate at once.
      - alert: LintelIngressServerErrors
        expr: >-
          sum by (namespace, ingress) (rate(envoy_lintel_requests_total{status=~"5.."}[5m]))
          / sum by (namespace, ingress) (rate(envoy_lintel_requests_total[5m])) > 0.05
          and sum by (namespace, ingress) (increase(envoy_lintel_requests_total{status=~"5.."}[5m])) > 10
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests to {{ $labels.namespace }}/{{ $labels.ingress }} fail"
          description: "`kubectl describe ingress` shows its problems, and Envoy's access log each request's cause."
