package options

import (
	"strings"

	"github.com/lintel-ingress/lintel/translator/internal/annotation"
)

// noSuchTuning is the usual reason why a key is not needed.
const noSuchTuning = "it tunes something that Envoy does not have"

// unusedKeys lists, by the reason, the keys whose value makes no difference to any request.
var unusedKeys = map[string]string{
	noSuchTuning: `
		access-log-params debug-connections enable-aio-write enable-multi-accept enable-serial-reloads
		forwarded-for-proxy-protocol-header
		lua-shared-dicts map-hash-bucket-size max-worker-connections max-worker-open-files opentelemetry-config
		proxy-headers-hash-bucket-size proxy-headers-hash-max-size reuse-port
		server-name-hash-bucket-size server-name-hash-max-size ssl-buffer-size ssl-session-cache-size
		variables-hash-bucket-size variables-hash-max-size worker-cpu-affinity worker-processes`,
	"Envoy sends spans in batches of its own": `
		otel-max-export-batch-size otel-max-queuesize otel-schedule-delay-millis`,
	"Envoy's own log has a level of its own":                `error-log-level`,
	"it matters only with enable-syslog, which is reported": `syslog-host syslog-port`,
	"it only serves GeoIP variables, and each use of one is reported": `
		geoip2-autoreload-in-minutes use-geoip use-geoip2`,
	"nginx has dropped the directive, so ingress-nginx ignores it too": `
		http2-max-field-size http2-max-header-size http2-max-requests`,
	"ingress-nginx accepts this key, but does nothing with it": `
		app-root global-external-auth resolver upstream-hash-by-subset upstream-hash-by-subset-size`,
	"ingress-nginx has dropped this key with its feature": `
		datadog-collector-host datadog-collector-port datadog-environment datadog-operation-name-override
		datadog-priority-sampling datadog-sample-rate datadog-service-name
		global-rate-limit-memcached-connect-timeout global-rate-limit-memcached-host
		global-rate-limit-memcached-max-idle-timeout global-rate-limit-memcached-pool-size
		global-rate-limit-memcached-port global-rate-limit-status-code
		jaeger-baggage-header jaeger-collector-host jaeger-collector-port jaeger-debug-header jaeger-endpoint
		jaeger-propagation-format jaeger-sampler-host jaeger-sampler-param jaeger-sampler-port jaeger-sampler-type
		jaeger-service-name jaeger-trace-baggage-header-prefix jaeger-trace-context-header-name
		jaeger-tracer-baggage-header-prefix opentracing-location-operation-name opentracing-operation-name
		opentracing-trust-incoming-span zipkin-collector-host zipkin-collector-port zipkin-sample-rate
		zipkin-service-name`,
}

const addressByFlag = "the address is set by a flag"

// unsupportedKeys ask for what Lintel cannot do, unless their value is one that asks for nothing.
var unsupportedKeys = map[string]key{
	"bind-address":      cannot(addressByFlag, "use --listen-address"),
	"bind-address-ipv4": cannot(addressByFlag, "use --listen-address"),
	"bind-address-ipv6": cannot(addressByFlag, "use --listen-address"),
	"enable-opentracing": cannot("spans are sent only by OpenTelemetry",
		"use enable-opentelemetry and otlp-collector-host", annotation.False...),
	"default-type": differs("a snippet's answer is text/plain unless the snippet has default_type", "text/plain"),
	"gzip-disable": cannot("compression is not turned off by User-Agent", remove),
}

func addUnusedKeys(all map[string]key) {
	for why, names := range unusedKeys {
		for name := range strings.FieldsSeq(names) {
			all[name] = unneeded(why)
		}
	}
}
