package logformat

import (
	"cmp"
	"maps"
	"strconv"
	"strings"

	accesslogv3 "github.com/envoyproxy/go-control-plane/envoy/config/accesslog/v3"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/model"
)

// Requests logs a listener's requests in the Edge's format.
func Requests(edge *model.Edge, listener *model.Listener) *accesslogv3.AccessLog {
	return stdout(edge.LogFormat, requestOperator(edge, listener))
}

const (
	proxied = "has(upstream.address)"
	// status is nginx's 499 where the client left before the answer.
	status = "(has(response.code) && response.code != 0 ? response.code : 499)"
)

var (
	uri       = routing.LoggedPathCEL
	authority = routing.LoggedHostCEL
	protocol  = pack.CEL("request.protocol == 'HTTP/2' ? 'HTTP/2.0' : request.protocol")
)

// texts are the expressions of the variables that need escaping.
var texts = map[string]string{
	"request_method": "request.method",
	"request_uri":    uri,
	"uri":            "request.url_path",
	"document_uri":   "request.url_path",
	"args":           when("request.query != ''", "request.query"),
	"query_string":   when("request.query != ''", "request.query"),
	"host": "(" + authority + ".startsWith('[') ? " + authority + ".split(']')[0] + ']' : " +
		authority + ".split(':')[0]).lowerAscii()",
	"http_host":      authority,
	"best_http_host": authority,
	"content_type":   header("content-type"),
	"content_length": header("content-length"),
	"req_id":         header("x-request-id"),
	"request_id":     header("x-request-id"),
	"remote_user":    printable(credentials + ".split(':')[0]"),
	"location_path":  printable(routing.LoggedLocationCEL),

	// By the time of the log, these headers are the ones that the backend got.
	"http_x_forwarded_for":  header(originalFor),
	"http_x_forwarded_host": header("x-original-forwarded-host"),
	"http_upgrade": "'" + routing.UpgradeHeader + "' in request.headers ? " + header(routing.UpgradeHeader) + " : " +
		header("upgrade"),
	"pass_access_scheme": header("x-forwarded-proto"),
	"pass_port":          header("x-forwarded-port"),

	"ssl_server_name": printable("connection.requested_server_name"),
	"ssl_client_s_dn": printable("connection.subject_peer_certificate"),
}

const originalFor = "x-original-forwarded-for"

func header(name string) string { return "request.headers['" + name + "']" }

// named is the expression of a variable that names a header, a cookie or an argument. A variable's name has
// only letters, digits and underscores.
func named(variable string) string {
	for _, prefix := range model.LogVariablePrefixes {
		name, ok := strings.CutPrefix(variable, prefix)
		if !ok || name == "" {
			continue
		}
		dashed := strings.ReplaceAll(name, "_", "-")
		switch prefix {
		case "http_":
			return header(dashed)
		case "sent_http_":
			return "response.headers['" + dashed + "']"
		case "upstream_http_":
			return when(proxied, "response.headers['"+dashed+"']")
		case "cookie_":
			return valueIn(header("cookie")+".replace('; ', ';')", ";", name)
		default:
			return valueIn("request.query", "&", name)
		}
	}
	return ""
}

// valueIn finds the first value of a name, in any case, in a list of pairs.
func valueIn(list, separator, name string) string {
	list, key := "('"+separator+"' + "+list+")", separator+name+"="
	start := list + ".lowerAscii().indexOf('" + key + "')"
	return when(start+" >= 0", list+".substring("+start+" + "+strconv.Itoa(len(key))+").split('"+separator+"')[0]")
}

// plain are the operators of the variables whose values Envoy itself makes.
var plain = map[string]string{
	"server_protocol": protocol,
	"is_args":         pack.CEL("has(request.query) && request.query != '' ? '?' : ''"),
	"status":          pack.CEL(status),
	"bytes_sent":      "%DOWNSTREAM_WIRE_BYTES_SENT%",
	"body_bytes_sent": "%BYTES_SENT%",
	"request_length":  "%DOWNSTREAM_WIRE_BYTES_RECEIVED%",
	"request_time":    seconds("request.duration"),

	"proxy_alternative_upstream_name": pack.CEL(routing.CanaryCEL),
	"upstream_status":                 pack.CEL(when(proxied+" && "+status+" != 499", "response.code")),
	"upstream_connect_time":           seconds("upstream.cx_pool_ready_duration"),
	// A backend that never finished its answer took the rest of the request's time.
	"upstream_response_time": seconds(
		when(proxied, "(has(response.backend_latency) ? response.backend_latency : request.duration)")),
	"upstream_response_length": pack.CEL(when(proxied, "(response.code_details == 'via_upstream' ? response.size : 0)")),
	"upstream_bytes_sent":      "%UPSTREAM_WIRE_BYTES_SENT%",
	"upstream_bytes_received":  "%UPSTREAM_WIRE_BYTES_RECEIVED%",

	"ssl_protocol":           "%DOWNSTREAM_TLS_VERSION%",
	"ssl_cipher":             "%DOWNSTREAM_TLS_CIPHER%",
	"ssl_session_id":         "%DOWNSTREAM_TLS_SESSION_ID%",
	"ssl_client_serial":      "%DOWNSTREAM_PEER_SERIAL%",
	"ssl_client_fingerprint": "%DOWNSTREAM_PEER_FINGERPRINT_1%",
	"opentelemetry_trace_id": "%TRACE_ID%",
}

// requestOperator looks up the tables above, and the variables that depend on the Edge or the listener.
func requestOperator(edge *model.Edge, listener *model.Listener) func(variable string) string {
	escape, client, port := edge.LogFormat.Escape, routing.LoggedClient(edge), strconv.Itoa(int(listener.PublicPort))
	operators := maps.Clone(common)
	maps.Copy(operators, plain)
	maps.Copy(operators, routing.LoggedRuleOperators)
	maps.Copy(operators, map[string]string{
		"remote_addr": client, "server_port": port, "pass_server_port": port, "scheme": string(listener.Scheme()),
		"https":   pack.CEL("has(connection.tls_version) ? 'on' : ''"),
		"request": escaped("request.method + ' ' + "+uri, escape) + " " + protocol,
		"proxy_add_x_forwarded_for": escaped(
			"'"+originalFor+"' in request.headers ? "+header(originalFor)+" + ', ' : ''", escape) + client,
	})
	if edge.ProxyProtocol {
		operators["proxy_protocol_addr"] = client
	}
	return func(variable string) string {
		if expression := cmp.Or(texts[variable], named(variable)); expression != "" {
			return escaped(expression, escape)
		}
		return operators[variable]
	}
}
