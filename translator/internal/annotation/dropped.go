package annotation

import "strings"

// dropped are the annotations that ingress-nginx once had. Some are close to the name of another, and are no slip.
var dropped = strings.Fields(`
	add-base-url base-url-scheme enable-influxdb enable-opentracing global-rate-limit global-rate-limit-ignored-cidrs
	global-rate-limit-key global-rate-limit-window grpc-backend influxdb-host influxdb-measurement influxdb-port
	influxdb-server-name lua-resty-waf lua-resty-waf-allow-unknown-content-types lua-resty-waf-debug
	lua-resty-waf-extra-rules lua-resty-waf-ignore-rulesets lua-resty-waf-process-multipart-body
	lua-resty-waf-score-threshold mirror-uri opentracing-trust-incoming-span secure-backends secure-verify-ca-secret
	session-cookie-hash upstream-fail-timeout upstream-max-fails`)
