package model

import (
	"fmt"
	"slices"
	"strings"
)

// LogFormat is a log_format of nginx.
type LogFormat struct {
	Parts  []LogPart
	Escape LogEscape
}

// LogPart is literal text, or one of nginx's variables in lower case and without its dollar.
type LogPart struct {
	Literal  string
	Variable string
}

// LogEscape is how the values of variables are written.
type LogEscape string

// The values of nginx's escape parameter.
const (
	// EscapeDefault writes a quote as \x22, and a variable without a value as a dash.
	EscapeDefault LogEscape = "default"
	// EscapeJSON writes a quote as \", and nothing for a variable without a value.
	EscapeJSON LogEscape = "json"
	// EscapeNone leaves values as they are, and writes nothing for a variable without one.
	EscapeNone LogEscape = "none"
)

// Absent is what stands in the log for a variable without a value.
func (e LogEscape) Absent() string {
	if e == EscapeDefault {
		return "-"
	}
	return ""
}

// Uses reports whether the format, which may be nil, has any of the variables.
func (f *LogFormat) Uses(variables ...string) bool {
	return f != nil && slices.ContainsFunc(f.Parts, func(p LogPart) bool { return slices.Contains(variables, p.Variable) })
}

// MarshalText shows the format to people, with each variable in braces.
func (f *LogFormat) MarshalText() ([]byte, error) {
	text := []byte("escape=" + f.Escape + " ")
	for _, p := range f.Parts {
		text = append(text, p.Literal...)
		if p.Variable != "" {
			text = append(text, "${"+p.Variable+"}"...)
		}
	}
	return text, nil
}

// DefaultUpstream is ingress-nginx's name for what answers the requests that no rule takes.
const DefaultUpstream = "upstream-default-backend"

// Upstream is the name that ingress-nginx logs for the route's rule: NAMESPACE-SERVICE-PORT, whether or not
// the route sends anything there. It is empty for an answer that belongs to no rule.
func (r *Route) Upstream() string {
	switch {
	case r.Unmatched || r.Source.Object.IsZero():
		return DefaultUpstream
	case r.Service != "" && r.ServicePort != "":
		return r.Source.Object.Namespace + "-" + r.Service + "-" + r.ServicePort
	case r.Forward != nil && r.Forward.Targets[0].Backend.Service != "":
		return r.Forward.Targets[0].Backend.Upstream()
	default:
		return ""
	}
}

// Upstream is the name that ingress-nginx has for a Service port that a rule names by its number.
func (id BackendID) Upstream() string {
	return fmt.Sprintf("%s-%s-%d", id.Namespace, id.Service, id.Port)
}

// LogStandIns are logged for variables that the proxy lacks, but that always have a value in nginx.
// A format may rely on that, as JSON does where it has one without quotes.
var LogStandIns = map[string]string{"pid": "0", "connection_requests": "0", "pipe": "."}

// The variables that the proxy can log. Any other is logged as one without a value, or by LogStandIns.
var (
	// RuleLogVariables name a request's rule. Routes state them only while a format has one, as that makes tables larger.
	RuleLogVariables = strings.Fields(`proxy_upstream_name proxy_host namespace ingress_name service_name service_port
		location_path server_name`)
	// StreamLogVariables are those of a TCP or UDP session.
	StreamLogVariables = slices.Concat(connectionLogVariables, strings.Fields(`protocol status bytes_sent
		bytes_received session_time upstream_bytes_sent upstream_bytes_received`))
	// RequestLogVariables are those of a request, beside the ones that start with one of LogVariablePrefixes.
	RequestLogVariables = slices.Concat(connectionLogVariables, RuleLogVariables, strings.Fields(`remote_user request
		request_method request_uri uri document_uri args query_string is_args host best_http_host scheme https
		pass_access_scheme pass_port pass_server_port server_protocol content_type content_length req_id request_id
		proxy_add_x_forwarded_for proxy_protocol_addr status bytes_sent body_bytes_sent request_length request_time
		proxy_alternative_upstream_name upstream_status upstream_response_time upstream_connect_time
		upstream_response_length upstream_bytes_sent upstream_bytes_received ssl_protocol ssl_cipher ssl_server_name
		ssl_session_id ssl_client_s_dn ssl_client_serial ssl_client_fingerprint
		opentelemetry_trace_id`))
	// LogVariablePrefixes come before the name of a header, a cookie or an argument.
	LogVariablePrefixes = []string{"http_", "sent_http_", "upstream_http_", "cookie_", "arg_"}

	connectionLogVariables = strings.Fields(`time_local time_iso8601 msec remote_addr remote_port server_addr
		server_port connection hostname upstream_addr`)
)
