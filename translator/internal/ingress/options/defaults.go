package options

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/lintel-ingress/lintel/internal/problem"
)

// A problem with a malformed value says what applies in its place. These tables hold that for the
// annotations and keys that are no guards; a test compares them with what the parsers do.

// defaultValues are what an annotation or a key amounts to when it is absent.
var defaultValues = map[string]string{
	"proxy-redirect-from": "off", "proxy-redirect-to": "off",
	"proxy-cookie-domain": "off", "proxy-cookie-path": "off",

	"ssl-redirect": "true", "force-ssl-redirect": "false", "preserve-trailing-slash": "true",
	"use-port-in-redirects": "false", "relative-redirects": "false", "permanent-redirect-code": "301",
	"temporal-redirect-code": "302", "from-to-www-redirect": "false", "http-redirect-code": "308",

	"service-upstream": "false", "proxy-body-size": "0", "proxy-connect-timeout": "5", "proxy-read-timeout": "60",
	"proxy-send-timeout": "60", "proxy-next-upstream": "error timeout", "proxy-next-upstream-tries": "3",
	"connection-proxy-header": "keep-alive", "proxy-ssl-server-name": "off",
	"disable-proxy-intercept-errors": "false", "retry-non-idempotent": "false",

	"satisfy": "all", "limit-burst-multiplier": "5", "auth-signin-redirect-param": "rd", "enable-global-auth": "true",
	"limit-req-status-code": "503", "limit-conn-zone-variable": "$binary_remote_addr",
	"auth-tls-verify-client": "on", "auth-tls-verify-depth": "1", "auth-tls-pass-certificate-to-upstream": "false",
	"ssl-passthrough": "false", "limit-conn-status-code": "503", "ssl-reject-handshake": "false", "enable-ocsp": "false",

	"enable-cors": "false", "cors-allow-methods": defaultCORS().Methods, "cors-allow-headers": defaultCORS().Headers,
	"cors-allow-credentials": "true", "cors-max-age": "1728000",

	"canary": "false", "canary-weight": "0", "canary-weight-total": "100", "affinity-canary-behavior": "sticky",
	"affinity-mode": "balanced", "session-cookie-name": "INGRESSCOOKIE", "session-cookie-secure": "false",
	"session-cookie-conditional-samesite-none": "false", "session-cookie-change-on-failure": "false",
	"load-balance": "round_robin", "enable-access-log": "true",

	"use-forwarded-headers": "false", "enable-real-ip": "false", "compute-full-forwarded-for": "false",
	"use-proxy-protocol": "false", "allow-cross-namespace-resources": "false", "strict-validate-path-type": "false",
	"no-tls-redirect-locations": ACMEPath, "no-auth-locations": ACMEPath,

	"hsts": "false", "hsts-max-age": "31536000", "hsts-include-subdomains": "true", "hsts-preload": "false",
	"ssl-protocols": "TLSv1.2 TLSv1.3", "ssl-session-cache": "true", "ssl-session-tickets": "true",

	"use-http2": "true", "http2-max-concurrent-streams": "128", "keep-alive": "75", "client-header-timeout": "60",
	"enable-underscores-in-headers": "false", "ignore-invalid-headers": "true", "generate-request-id": "true",
	"disable-ipv6": "false", "disable-ipv6-dns": "false", "proxy-stream-timeout": "600s",
	"proxy-stream-next-upstream": "true", "proxy-stream-next-upstream-timeout": "0",
	"allow-backend-server-header": "false", "server-tokens": "false", "proxy-add-original-uri-header": "false",

	"use-gzip": "false", "gzip-level": "1", "gzip-min-length": "256",
	"enable-brotli": "false", "brotli-level": "4", "brotli-min-length": "20",

	"log-format-escape-json": "false", "log-format-escape-none": "false",
	"disable-access-log": "false", "disable-http-access-log": "false", "enable-access-log-for-default-backend": "true",
	"otlp-collector-port": "4317", "otel-service-name": "lintel", "otel-sampler-ratio": "0.01",
	"otel-sampler-parent-based": "true", "opentelemetry-trust-incoming-span": "true",
}

// nginxDefaultValues are the ones that differ on a class of ingress-nginx.
var nginxDefaultValues = map[string]string{"preserve-trailing-slash": "false", "proxy-body-size": "1m", "hsts": "true"}

// defaultEffects are for those whose absence is not the same as any value.
var defaultEffects = map[string]string{
	"forwarded-host-header":            "X-Forwarded-Host is read",
	"proxy-protocol-header-timeout":    "the default timeout applies",
	"modsecurity-transaction-id":       "the audit record has a random id",
	"enable-owasp-modsecurity-crs":     "the Core Rule Set is not loaded",
	"rewrite-target":                   "the path is not rewritten",
	"proxy-request-buffering":          "a body without a length is buffered only on a class of ingress-nginx",
	"x-forwarded-prefix":               "X-Forwarded-Prefix is not set",
	"app-root":                         "requests are not redirected",
	"permanent-redirect":               "requests are not redirected",
	"temporal-redirect":                "requests are not redirected",
	"backend-protocol":                 "the backend's usual protocol is spoken",
	"upstream-vhost":                   "the backend gets the client's Host",
	"proxy-buffer-size":                "headers may take 60 KiB",
	"grpc-buffer-size-kb":              "headers may take 60 KiB",
	"client-header-buffer-size":        "headers may take 60 KiB",
	"large-client-header-buffers":      "headers may take 60 KiB",
	"custom-headers":                   "these headers are not set",
	"add-headers":                      "these headers are not set",
	"proxy-set-headers":                "these headers are not set",
	"log-format-upstream":              "the access log is Lintel's own JSON",
	"log-format-stream":                "TCP and UDP sessions are logged as if the key were absent",
	"disable-stream-access-log":        "TCP and UDP sessions are logged as if the key were absent",
	"skip-access-log-urls":             "no URL is left out of the log",
	"hide-headers":                     "no header is hidden",
	"global-allowed-response-headers":  "custom-headers may set no header",
	"proxy-ssl-name":                   "the Service's own name is used",
	"proxy-ssl-protocols":              "TLS 1.2 and 1.3 are offered",
	"proxy-ssl-ciphers":                "the default ciphers are offered",
	"ssl-ciphers":                      "the default ciphers are offered",
	"ssl-ecdh-curve":                   "the default curves are offered",
	"ssl-prefer-server-ciphers":        "the server's order of ciphers wins",
	"ssl-session-timeout":              "a session can be resumed for two hours",
	"default-backend":                  "no Service of the Ingress stands in",
	"custom-http-errors":               "error responses are passed on as they are",
	"mirror-target":                    "nothing is mirrored",
	"mirror-host":                      "the copy has the mirror's name as its Host",
	"limit-rps":                        "there is no such limit",
	"limit-rpm":                        "there is no such limit",
	"limit-connections":                "there is no such limit",
	"client-body-timeout":              "a stalled upload lasts for the larger of proxy-read-timeout and proxy-send-timeout",
	"limit-rate":                       "there is no such limit",
	"keep-alive-requests":              "there is no such limit",
	"upstream-keepalive-requests":      "there is no such limit",
	"upstream-keepalive-time":          "there is no such limit",
	"limit-allowlist":                  "no address is spared",
	"limit-whitelist":                  "no address is spared",
	"auth-realm":                       "the realm is empty",
	"auth-signin":                      "the client gets the 401",
	"auth-cache-key":                   "the auth server is asked about every request",
	"auth-tls-error-page":              "the client gets a 400",
	"cors-expose-headers":              "no header is exposed",
	"canary-by-header":                 "no header chooses the canary",
	"canary-by-header-value":           "the values always and never decide",
	"canary-by-header-pattern":         "the values always and never decide",
	"canary-by-cookie":                 "no cookie chooses the canary",
	"affinity":                         "any pod may get a client's request",
	"upstream-hash-by":                 "any pod may get a client's request",
	"session-cookie-path":              "the cookie has the rule's path",
	"session-cookie-domain":            "the cookie goes without this attribute",
	"session-cookie-max-age":           "the cookie goes without this attribute",
	"session-cookie-expires":           "the cookie goes without this attribute",
	"session-cookie-samesite":          "the cookie goes without this attribute",
	"enable-opentelemetry":             "tracing is as the other settings have it",
	"otlp-collector-host":              "tracing is as the other settings have it",
	"otel-sampler":                     "tracing is as the other settings have it",
	"opentelemetry-operation-name":     "spans have Envoy's own name",
	"gzip-types":                       "the default types are compressed",
	"brotli-types":                     "the default types are compressed",
	"upstream-keepalive-connections":   "an idle connection to a pod is kept for 60s",
	"upstream-keepalive-timeout":       "an idle connection to a pod is kept for 60s",
	"proxy-stream-next-upstream-tries": "a connection tries 3 pods",
}

// malformedEffects are for the parsers that make something of a malformed value.
var malformedEffects = map[string]string{
	"cors-allow-origin":         "only the other origins are admitted",
	"use-regex":                 "the paths are plain text, and regexes too if the Ingress has a guard",
	"server-alias":              "only the other names are served",
	"proxy-real-ip-cidr":        "only proxies in the other ranges are trusted",
	"forwarded-for-header":      "the client is read from X-Forwarded-For, and no address list relies on that",
	"allow-snippet-annotations": "snippets are refused",
	"annotations-risk-level":    "the level is Low, as under ingress-nginx",
}

// insteadOfAnnotation says what applies to an Ingress in place of a malformed annotation.
func (g *Global) insteadOfAnnotation(name string, nginxClass bool) string {
	if value := g.accepted[name]; value != "" && table.Row(name).Global {
		return fmt.Sprintf("the ConfigMap's %.80q applies", problem.Quotable(value))
	}
	if value := nginxDefaultValues[name]; value != "" && nginxClass {
		return defaultApplies(value)
	}
	return usualDefault(name)
}

// insteadOfKey says what applies in place of a malformed key.
func insteadOfKey(name string) string {
	if value := nginxDefaultValues[name]; value != "" {
		return fmt.Sprintf("%s on a class of ingress-nginx, and %q on others",
			defaultApplies(value), defaultValues[name])
	}
	return cmp.Or(usualDefault(name), usualDefault(strings.TrimPrefix(name, "global-")))
}

func usualDefault(name string) string {
	if value := defaultValues[name]; value != "" {
		return defaultApplies(value)
	}
	return cmp.Or(malformedEffects[name], defaultEffects[name])
}

func defaultApplies(value string) string { return fmt.Sprintf("the default %q applies", value) }
