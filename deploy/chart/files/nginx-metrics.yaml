# Lintel's metrics under ingress-nginx's names, for Flagger and for existing alerts. Envoy must be
# scraped with honor_labels. Queries written for ingress-nginx have the Ingress's namespace in
# namespace or in exported_namespace, so both are recorded.
groups:
  - name: lintel-as-ingress-nginx
    rules:
      - record: nginx_ingress_controller_requests
        expr: label_replace(envoy_lintel_requests_total, "exported_namespace", "$1", "namespace", "(.*)")
      - record: nginx_ingress_controller_request_duration_seconds_sum
        expr: label_replace(envoy_lintel_request_duration_milliseconds_sum, "exported_namespace", "$1", "namespace", "(.*)") / 1000
      - record: nginx_ingress_controller_request_duration_seconds_count
        expr: label_replace(envoy_lintel_request_duration_milliseconds_count, "exported_namespace", "$1", "namespace", "(.*)")
      # PromQL cannot divide a label, so each of ingress-nginx's buckets has a rule. Prometheus 3 writes 5 as 5.0.
      - record: nginx_ingress_controller_request_duration_seconds_bucket
        expr: label_replace(envoy_lintel_request_duration_milliseconds_bucket{le=~"5([.]0)?"}, "exported_namespace", "$1", "namespace", "(.*)")
        labels: {le: "0.005"}
      - record: nginx_ingress_controller_request_duration_seconds_bucket
        expr: label_replace(envoy_lintel_request_duration_milliseconds_bucket{le=~"10([.]0)?"}, "exported_namespace", "$1", "namespace", "(.*)")
        labels: {le: "0.01"}
      - record: nginx_ingress_controller_request_duration_seconds_bucket
        expr: label_replace(envoy_lintel_request_duration_milliseconds_bucket{le=~"25([.]0)?"}, "exported_namespace", "$1", "namespace", "(.*)")
        labels: {le: "0.025"}
      - record: nginx_ingress_controller_request_duration_seconds_bucket
        expr: label_replace(envoy_lintel_request_duration_milliseconds_bucket{le=~"50([.]0)?"}, "exported_namespace", "$1", "namespace", "(.*)")
        labels: {le: "0.05"}
      - record: nginx_ingress_controller_request_duration_seconds_bucket
        expr: label_replace(envoy_lintel_request_duration_milliseconds_bucket{le=~"100([.]0)?"}, "exported_namespace", "$1", "namespace", "(.*)")
        labels: {le: "0.1"}
      - record: nginx_ingress_controller_request_duration_seconds_bucket
        expr: label_replace(envoy_lintel_request_duration_milliseconds_bucket{le=~"250([.]0)?"}, "exported_namespace", "$1", "namespace", "(.*)")
        labels: {le: "0.25"}
      - record: nginx_ingress_controller_request_duration_seconds_bucket
        expr: label_replace(envoy_lintel_request_duration_milliseconds_bucket{le=~"500([.]0)?"}, "exported_namespace", "$1", "namespace", "(.*)")
        labels: {le: "0.5"}
      - record: nginx_ingress_controller_request_duration_seconds_bucket
        expr: label_replace(envoy_lintel_request_duration_milliseconds_bucket{le=~"1000([.]0)?"}, "exported_namespace", "$1", "namespace", "(.*)")
        labels: {le: "1"}
      - record: nginx_ingress_controller_request_duration_seconds_bucket
        expr: label_replace(envoy_lintel_request_duration_milliseconds_bucket{le=~"2500([.]0)?"}, "exported_namespace", "$1", "namespace", "(.*)")
        labels: {le: "2.5"}
      - record: nginx_ingress_controller_request_duration_seconds_bucket
        expr: label_replace(envoy_lintel_request_duration_milliseconds_bucket{le=~"5000([.]0)?"}, "exported_namespace", "$1", "namespace", "(.*)")
        labels: {le: "5"}
      - record: nginx_ingress_controller_request_duration_seconds_bucket
        expr: label_replace(envoy_lintel_request_duration_milliseconds_bucket{le=~"10000([.]0)?"}, "exported_namespace", "$1", "namespace", "(.*)")
        labels: {le: "10"}
      - record: nginx_ingress_controller_request_duration_seconds_bucket
        expr: label_replace(envoy_lintel_request_duration_milliseconds_bucket{le="+Inf"}, "exported_namespace", "$1", "namespace", "(.*)")
      # ingress-nginx times the backend alone here; Lintel has only the whole request.
      - record: nginx_ingress_controller_response_duration_seconds_sum
        expr: nginx_ingress_controller_request_duration_seconds_sum{job=~".+-envoy-metrics"}
      - record: nginx_ingress_controller_response_duration_seconds_count
        expr: nginx_ingress_controller_request_duration_seconds_count{job=~".+-envoy-metrics"}
      - record: nginx_ingress_controller_response_duration_seconds_bucket
        expr: nginx_ingress_controller_request_duration_seconds_bucket{job=~".+-envoy-metrics"}
      - record: nginx_ingress_controller_ssl_expire_time_seconds
        expr: label_replace(lintel_certificate_expiry_timestamp_seconds, "secret_name", "$1", "secret", "(.*)")
      - record: nginx_ingress_controller_config_last_reload_successful
        expr: sum without (state) (lintel_proxies{state="rejecting"}) == bool 0
