package options

import (
	"slices"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/problem"
)

// upstreamKeys names every key that ingress-nginx 1.15 reads, or that its user guide describes.
var upstreamKeys = strings.Fields(`
	access-log-params access-log-path add-headers allow-backend-server-header allow-cross-namespace-resources
	allow-snippet-annotations annotation-value-word-blocklist annotations-risk-level app-root bind-address
	bind-address-ipv4 bind-address-ipv6 block-cidrs block-referers block-user-agents brotli-level brotli-min-length
	brotli-types client-body-buffer-size client-body-timeout client-header-buffer-size client-header-timeout
	compute-full-forwarded-for custom-http-errors debug-connections default-type denylist-source-range
	disable-access-log disable-http-access-log disable-ipv6 disable-ipv6-dns disable-proxy-intercept-errors
	disable-stream-access-log enable-access-log-for-default-backend enable-aio-write enable-auth-access-log
	enable-brotli enable-modsecurity enable-multi-accept enable-ocsp enable-opentelemetry
	enable-owasp-modsecurity-crs enable-real-ip enable-serial-reloads enable-syslog enable-underscores-in-headers
	error-log-level error-log-path force-ssl-redirect forwarded-for-header forwarded-for-proxy-protocol-header
	forwarded-host-header generate-request-id geoip2-autoreload-in-minutes global-allowed-response-headers
	global-auth-always-set-cookie global-auth-cache-duration global-auth-cache-key global-auth-method
	global-auth-request-redirect global-auth-response-headers global-auth-signin global-auth-signin-redirect-param
	global-auth-snippet global-auth-url global-external-auth grpc-buffer-size-kb gzip-disable gzip-level
	gzip-min-length gzip-types hide-headers hsts hsts-include-subdomains hsts-max-age hsts-preload
	http-access-log-path http-redirect-code http-snippet http2-max-concurrent-streams http2-max-field-size
	http2-max-header-size http2-max-requests ignore-invalid-headers jaeger-baggage-header jaeger-collector-host
	jaeger-collector-port jaeger-debug-header jaeger-endpoint jaeger-propagation-format jaeger-sampler-host
	jaeger-sampler-param jaeger-sampler-port jaeger-sampler-type jaeger-service-name
	jaeger-trace-context-header-name jaeger-tracer-baggage-header-prefix keep-alive keep-alive-requests
	large-client-header-buffers limit-conn-status-code limit-conn-zone-variable limit-rate limit-rate-after
	limit-req-status-code load-balance location-snippet log-format-escape-json log-format-escape-none
	log-format-stream log-format-upstream lua-shared-dicts main-snippet map-hash-bucket-size max-worker-connections
	max-worker-open-files modsecurity-snippet nginx-status-ipv4-whitelist nginx-status-ipv6-whitelist
	no-auth-locations no-tls-redirect-locations opentelemetry-config opentelemetry-operation-name
	opentelemetry-trust-incoming-span otel-max-export-batch-size otel-max-queuesize otel-sampler
	otel-sampler-parent-based otel-sampler-ratio otel-schedule-delay-millis otel-service-name otlp-collector-host
	otlp-collector-port preserve-trailing-slash proxy-add-original-uri-header proxy-body-size proxy-buffer-size
	proxy-buffering proxy-buffers-number proxy-busy-buffers-size proxy-connect-timeout proxy-cookie-domain
	proxy-cookie-path proxy-headers-hash-bucket-size proxy-headers-hash-max-size proxy-http-version
	proxy-max-temp-file-size proxy-next-upstream proxy-next-upstream-timeout proxy-next-upstream-tries
	proxy-protocol-header-timeout proxy-read-timeout proxy-real-ip-cidr proxy-redirect-from proxy-redirect-to
	proxy-request-buffering proxy-send-timeout proxy-set-headers proxy-ssl-location-only proxy-stream-next-upstream
	proxy-stream-next-upstream-timeout proxy-stream-next-upstream-tries proxy-stream-responses proxy-stream-timeout
	relative-redirects resolver retry-non-idempotent reuse-port server-name-hash-bucket-size
	server-name-hash-max-size server-snippet server-tokens service-upstream skip-access-log-urls ssl-buffer-size
	ssl-ciphers ssl-dh-param ssl-early-data ssl-ecdh-curve ssl-protocols ssl-redirect ssl-reject-handshake
	ssl-session-cache ssl-session-cache-size ssl-session-ticket-key ssl-session-tickets ssl-session-timeout
	stream-access-log-path stream-snippet strict-validate-path-type syslog-host syslog-port upstream-hash-by
	upstream-hash-by-subset upstream-hash-by-subset-size upstream-keepalive-connections upstream-keepalive-requests
	upstream-keepalive-time upstream-keepalive-timeout use-forwarded-headers use-geoip use-geoip2 use-gzip use-http2
	use-port-in-redirects use-proxy-protocol variables-hash-bucket-size variables-hash-max-size
	whitelist-source-range worker-cpu-affinity worker-processes worker-shutdown-timeout`)

func TestNoKeyOfIngressNginxIsUnknown(t *testing.T) {
	for _, name := range upstreamKeys {
		if _, known := keys[name]; !known {
			t.Errorf("%s is unknown", name)
		}
	}
}

func TestAKeyIsReportedOnlyForAValueAtWhichSomethingIsLost(t *testing.T) {
	for _, tt := range []struct {
		key, harmless, lossy string
		want                 problem.Code
	}{
		{"access-log-path", "/dev/stdout", "/logs/access.log", problem.SettingRefused},
		{"http-access-log-path", "/dev/null", "/logs/access.log", problem.SettingRefused},
		{"error-log-path", "/var/log/nginx/error.log", "/logs/error.log", problem.SettingRefused},
		{"stream-access-log-path", "/dev/stdout", "/logs/tcp.log", problem.SettingRefused},
		{"enable-syslog", "false", "true", problem.SettingRefused},
		{"enable-auth-access-log", "false", "true", problem.SettingRefused},
		{"enable-opentracing", "false", "true", problem.SettingRefused},
		{"nginx-status-ipv4-whitelist", "127.0.0.1", "10.0.0.0/8", problem.SettingRefused},
		{"disable-ipv6-dns", "false", "true", problem.SettingDiffers},
		{"default-type", "text/plain", "application/json", problem.SettingDiffers},
		{"grpc-buffer-size-kb", "16", "128", problem.SettingDiffers},
		{"ssl-session-tickets", "true", "false", problem.SettingDiffers},
		{"strict-validate-path-type", "false", "true", problem.SettingDiffers},
		{"proxy-stream-next-upstream-timeout", "600s", "3s", problem.SettingDiffers},
		{"no-auth-locations", "/open," + ACMEPath, "/open", problem.SettingDiffers},
		{"no-auth-locations", "/.well-known", "", problem.SettingDiffers},
		{"no-tls-redirect-locations", ACMEPath, "/open", problem.SettingDiffers},
	} {
		if _, problems := ParseGlobal(map[string]string{tt.key: tt.harmless}); len(problems) > 0 {
			t.Errorf("%s: %q gives %+v", tt.key, tt.harmless, problems)
		}
		_, problems := ParseGlobal(map[string]string{tt.key: tt.lossy})
		if len(problems) != 1 || problems[0].Code != tt.want || problems[0].Value != tt.lossy {
			t.Errorf("%s: %q gives %+v, want %s", tt.key, tt.lossy, problems, tt.want)
		}
	}
}

func TestSampling(t *testing.T) {
	for settings, want := range map[string]float64{
		"":                          0.01,
		"otel-sampler-ratio 0.5":    0.5,
		"enable-opentelemetry true": 1,
		"otlp-collector-host otel.test otel-sampler-ratio 0.5":                            1,
		"enable-opentelemetry true otel-sampler AlwaysOff":                                0,
		"enable-opentelemetry true otel-sampler TraceIdRatioBased":                        0.01,
		"enable-opentelemetry true otel-sampler TraceIdRatioBased otel-sampler-ratio 0.5": 0.5,
		"otel-sampler AlwaysOn otel-sampler-ratio 0.5":                                    1,
	} {
		data := map[string]string{}
		for pair := range slices.Chunk(strings.Fields(settings), 2) {
			data[pair[0]] = pair[1]
		}
		if g, problems := ParseGlobal(data); g.Tracing.Ratio() != want || len(problems) > 0 {
			t.Errorf("%q gives the ratio %g and %+v, want %g", settings, g.Tracing.Ratio(), problems, want)
		}
	}
}

func TestKeysThatDecideTogether(t *testing.T) {
	for _, tt := range []struct {
		data     map[string]string
		logged   bool
		attempts uint32
	}{
		{map[string]string{"disable-http-access-log": "true", "disable-access-log": "false"}, false, 0},
		{map[string]string{"access-log-path": "/dev/null"}, false, 0},
		{map[string]string{"access-log-path": "/dev/null", "http-access-log-path": "/dev/stdout"}, true, 0},
		{map[string]string{"proxy-stream-next-upstream-tries": "0"}, true, 10},
		{map[string]string{"proxy-stream-next-upstream-tries": "5", "proxy-stream-next-upstream": "false"}, true, 1},
	} {
		if g, _ := ParseGlobal(tt.data); g.Edge.AccessLog != tt.logged || g.Edge.StreamAttempts != tt.attempts {
			t.Errorf("%v gives the log %t and %d attempts", tt.data, g.Edge.AccessLog, g.Edge.StreamAttempts)
		}
	}
}

func TestEveryRiskyAnnotationExists(t *testing.T) {
	for level, names := range risky {
		for _, name := range names {
			if table.Row(name) == nil {
				t.Errorf("%s, of the risk %s, is no annotation", name, level)
			}
		}
	}
}
