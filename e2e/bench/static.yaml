# The least that serves one host over HTTPS with Lintel's access log. The benchmark fills in the variables.
admin:
  address: {pipe: {path: $DIR/admin.sock}}
static_resources:
  clusters:
    - name: web
      load_assignment:
        cluster_name: web
        endpoints:
          - lb_endpoints:
              - endpoint: {address: {socket_address: {address: $POD_IP, port_value: $POD_PORT}}}
  listeners:
    - address: {socket_address: {address: 127.0.0.1, port_value: $PORT}}
      filter_chains:
        - transport_socket:
            name: tls
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.DownstreamTlsContext
              common_tls_context:
                tls_certificates:
                  - certificate_chain: {filename: $DIR/tls.crt}
                    private_key: {filename: $DIR/tls.key}
          filters:
            - name: http
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: https
                use_remote_address: true
                http_filters:
                  - name: router
                    typed_config: {"@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router}
                route_config:
                  virtual_hosts:
                    - name: web
                      domains: [$HOST]
                      routes:
                        - match: {prefix: /}
                          route: {cluster: web, timeout: 0s}
                          metadata:
                            filter_metadata:
                              lintel: {namespace: ns1, ingress: web, service: web}
                access_log:
                  - name: stdout
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StdoutAccessLog
                      log_format:
                        json_format:
                          time: "%START_TIME%"
                          client: "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"
                          method: "%REQ(:method)%"
                          host: "%REQ(x-forwarded-host?:authority)%"
                          path: "%REQ(x-envoy-original-path?:path)%"
                          protocol: "%PROTOCOL%"
                          status: "%RESPONSE_CODE%"
                          flags: "%RESPONSE_FLAGS%"
                          details: "%RESPONSE_CODE_DETAILS%"
                          bytes_in: "%BYTES_RECEIVED%"
                          bytes_out: "%BYTES_SENT%"
                          duration_ms: "%DURATION%"
                          upstream: "%UPSTREAM_HOST%"
                          request_id: "%REQ(x-request-id)%"
                          user_agent: "%REQ(user-agent)%"
                          namespace: "%METADATA(ROUTE:lintel:namespace)%"
                          ingress: "%METADATA(ROUTE:lintel:ingress)%"
                          service: "%METADATA(ROUTE:lintel:service)%"
