package syntax

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/lintel-ingress/lintel/internal/model"
)

// Limits on a header value or URL. Within them, its format string fits the 16 KiB that Envoy takes,
// even if every variable stands for the longest name.
const (
	MaxText      = 8 << 10
	MaxVariables = 32
)

var errTooLong = fmt.Errorf("it is longer than %d bytes, with each %% counted twice", MaxText)

func tooLong(s string) bool { return len(s)+strings.Count(s, "%") > MaxText }

// Variables counts those of a text.
func Variables(text model.Text) (n int) {
	for _, p := range text {
		if p.Variable != "" {
			n++
		}
	}
	return n
}

// Fits reports whether a text that was made from others is within the limits.
func Fits(text model.Text) bool { return Variables(text) <= MaxVariables && !tooLong(text.String()) }

// These are known once the route is, so Bind replaces them and the model never holds one.
const (
	varNamespace   model.Variable = "$namespace"
	varIngress     model.Variable = "$ingress"
	varService     model.Variable = "$service"
	varServicePort model.Variable = "$servicePort"
	varVerified    model.Variable = "$verified"
)

var variables = map[string]model.Variable{
	"host": model.VarHostname, "server_name": model.VarHostname,
	"http_host": model.VarAuthority, "best_http_host": model.VarAuthority,
	"scheme": model.VarScheme, "pass_access_scheme": model.VarScheme,
	"request_method":      model.VarMethod,
	"request_uri":         model.VarURI,
	"escaped_request_uri": model.VarEscapedURI,
	"uri":                 model.VarPath, "document_uri": model.VarPath,
	"args": model.VarQuery, "query_string": model.VarQuery,
	"remote_addr": model.VarClient, "binary_remote_addr": model.VarClient,
	"the_real_ip": model.VarClient, "proxy_add_x_forwarded_for": model.VarClient,
	"req_id": model.VarRequestID, "request_id": model.VarRequestID,
	"ssl_client_s_dn": model.VarCertSubject, "ssl_client_i_dn": model.VarCertIssuer, "ssl_client_escaped_cert": model.VarCertPEM,
	"ssl_client_verify": varVerified, "ssl_client_fingerprint": model.VarCertSHA1, "ssl_protocol": model.VarTLSVersion,
	"msec": model.VarTime, "remote_port": model.VarClientPort, "upstream_addr": model.VarPod,
	"namespace": varNamespace, "ingress_name": varIngress, "service_name": varService, "service_port": varServicePort,
}

// ProxyOnly are the variables that the proxy has for a header, and that the agent lacks.
var ProxyOnly = []model.Variable{model.VarTime, model.VarClientPort, model.VarTLSVersion, model.VarCertSHA1}

var restricted = append([]model.Variable{model.VarCapture, model.VarEscapedURI, model.VarPod}, ProxyOnly...)

var querySuffix = strings.NewReplacer("$is_args$args", "${is_args_args}", "$is_args$query_string", "${is_args_args}", "${is_args}${args}", "${is_args_args}")

var reference = regexp.MustCompile(`\$(?:([1-9])|\{(\w+)\}|([A-Za-z_]\w*))`)

// Text reads a value with nginx variables. Of those that not every user of a Text can supply,
// it takes only the allowed.
func Text(s string, allowed ...model.Variable) (model.Text, error) {
	return TextWith(s, func(string) (model.Part, bool) { return model.Part{}, false }, allowed...)
}

// TextWith is Text with variables of the caller's own, which are looked up first.
func TextWith(s string, own func(name string) (model.Part, bool), allowed ...model.Variable) (model.Text, error) {
	if err := CheckHeaderValue(s); err != nil {
		return nil, err
	}
	s = querySuffix.Replace(s)
	var text model.Text
	for {
		m := reference.FindStringIndex(s)
		if m == nil {
			break
		}
		name := strings.Trim(s[m[0]:m[1]], "${}")
		part, ok := own(name)
		if !ok {
			part, ok = variable(name)
			ok = ok && (!slices.Contains(restricted, part.Variable) || slices.Contains(allowed, part.Variable))
		}
		if !ok {
			return nil, fmt.Errorf("the variable $%.80s is not available here", name)
		}
		if text = appendLiteral(text, s[:m[0]]); part.Variable != "" {
			text = append(text, part)
		}
		s = s[m[1]:]
	}
	if Variables(text) > MaxVariables {
		return nil, fmt.Errorf("it has over %d variables", MaxVariables)
	}
	return appendLiteral(text, s), nil
}

// CheckHeaderValue refuses what cannot be written into a header.
func CheckHeaderValue(s string) error {
	if tooLong(s) {
		return errTooLong
	}
	if !httpguts.ValidHeaderFieldValue(s) || !utf8.ValidString(s) {
		return errors.New("it holds a line break or another control character")
	}
	return nil
}

// IsVariable reports whether a name, without its dollar, is one that Text knows.
func IsVariable(name string) bool {
	_, ok := variable(name)
	return ok
}

func variable(name string) (model.Part, bool) {
	if len(name) == 1 && name[0] >= '1' && name[0] <= '9' {
		return model.Part{Variable: model.VarCapture, Group: int(name[0] - '0')}, true
	}
	if v, ok := variables[strings.ToLower(name)]; ok {
		return model.Part{Variable: v}, true
	}
	family, member, _ := strings.Cut(name, "_")
	switch {
	case name == "is_args_args":
		return model.Part{Variable: model.VarQuerySuffix}, true
	case name == "upstream_cache_status":
		return model.Part{}, true // It is empty where nothing is cached.
	case name == "server_port" || name == "pass_port" || name == "pass_server_port":
		return model.Part{Variable: model.VarHeader, Name: "x-forwarded-port"}, true
	case name == "content_type" || name == "content_length":
		return model.Part{Variable: model.VarHeader, Name: HeaderOfVariable(name)}, true
	case member == "":
		return model.Part{}, false
	case family == "http":
		return model.Part{Variable: model.VarHeader, Name: HeaderOfVariable(member)}, true
	case family == "cookie":
		return model.Part{Variable: model.VarCookie, Name: member}, true
	default:
		return model.Part{Variable: model.VarArgument, Name: member}, family == "arg"
	}
}

// HeaderOfVariable is the header that nginx reads for $http_NAME.
func HeaderOfVariable(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "-")) }

func appendLiteral(text model.Text, s string) model.Text {
	last := len(text) - 1
	switch {
	case s == "":
		return text
	case last >= 0 && text[last].Variable == "":
		text[last].Literal += s
		return text
	default:
		return append(text, model.Part{Literal: s})
	}
}

// VerifyHeader tells the backend what came of the client certificate.
const VerifyHeader = "ssl-client-verify"

// Route is what a Text can know without a request.
type Route struct {
	Namespace, Ingress, Service, ServicePort string
	// Host is empty on a wildcard.
	Host string
	// Groups is how many the route's regex has. Any other capture is empty.
	Groups int
	// ClientAuth is set where VerifyHeader is the proxy's word, and not the client's.
	ClientAuth bool
}

// Bind fills in what is known of the route.
func (r Route) Bind(text model.Text) model.Text {
	var bound model.Text
	for _, p := range text {
		switch {
		case p.Variable == "":
			bound = appendLiteral(bound, p.Literal)
		case p.Variable == varNamespace:
			bound = appendLiteral(bound, r.Namespace)
		case p.Variable == varIngress:
			bound = appendLiteral(bound, r.Ingress)
		case p.Variable == varService:
			bound = appendLiteral(bound, r.Service)
		case p.Variable == varServicePort:
			bound = appendLiteral(bound, r.ServicePort)
		case p.Variable == varVerified && r.ClientAuth:
			bound = append(bound, model.Part{Variable: model.VarHeader, Name: VerifyHeader})
		case p.Variable == varVerified:
			bound = appendLiteral(bound, "NONE")
		case p.Variable == model.VarHostname && r.Host != "":
			bound = appendLiteral(bound, r.Host)
		case p.Group <= r.Groups || p.Regex != "":
			bound = append(bound, p)
		}
	}
	return bound
}

// BindHeaders binds the value of each header.
func (r Route) BindHeaders(headers ...[]model.Header) []model.Header {
	bound := slices.Concat(headers...)
	for i, h := range bound {
		bound[i].Value = r.Bind(h.Value)
	}
	return bound
}

// Template is a kind of Text whose source fits a pattern.
func Template(accepts, pattern string, allowed ...model.Variable) Kind[model.Text] {
	shape := Matching(accepts, pattern)
	return Kind[model.Text]{accepts, func(s string) (model.Text, error) {
		if _, err := shape.Parse(s); err != nil {
			return nil, err
		}
		text, err := Text(s, allowed...)
		if err == nil && s != "" && len(text) == 0 {
			return nil, ErrMalformed
		}
		return text, err
	}}
}

// Absolute gives a Location that is only a path the request's scheme and host, as nginx does.
func Absolute(location model.Text) model.Text {
	onlyPath := len(location) > 0 && (strings.HasPrefix(location[0].Literal, "/") ||
		slices.Contains([]model.Variable{model.VarCapture, model.VarURI, model.VarPath}, location[0].Variable))
	if !onlyPath {
		return location
	}
	origin := model.Text{{Variable: model.VarScheme}, {Literal: "://"}, {Variable: model.VarAuthority}}
	return slices.Concat(origin, location)
}
