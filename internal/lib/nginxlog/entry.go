package nginxlog

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

// Entry is what a log says of one request. A field is empty if the format or the line lacks it.
type Entry struct {
	Position
	// URI is empty if the request was not HTTP, or its host was malformed.
	Method, URI, Protocol string
	// MayBeRewritten is set if URI comes from $uri, which nginx logs after any rewrite.
	MayBeRewritten bool
	// Host is in lower case, and has no port.
	Host   string
	Scheme model.Scheme
	Client netip.Addr
	// Header has a key for each header that the format logs, with no value if the request lacked it.
	Header http.Header

	Status   int
	Answerer Answerer
	// Upstream and Canary are ingress-nginx's names for the rule's Service port and for the canary that got the request.
	Upstream, Canary   string
	Namespace, Service string
}

// Position is a line of a file.
type Position struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (p Position) String() string { return p.File + ":" + strconv.Itoa(p.Line) }

// Answerer is who answered a request.
type Answerer int

// The answerers. A format without a variable of the upstream does not tell.
const (
	Unknown Answerer = iota
	Nginx
	Backend
)

var (
	uriVariables     = []string{"request", "request_uri", "uri", "document_uri"}
	attemptVariables = []string{"upstream_addr", "upstream_status", "upstream_response_time", "upstream_response_length"}
)

// entry interprets the values that were last read.
func (p *pattern) entry() *Entry {
	e := &Entry{
		Host: p.value("host", "best_http_host", "http_host"), Scheme: p.scheme(), Header: http.Header{},
		Upstream: p.value("proxy_upstream_name"), Canary: p.value("proxy_alternative_upstream_name"),
		Namespace: p.value("namespace"), Service: p.value("service_name"),
	}
	p.request(e)
	if name := p.value("server_name"); e.Host == "" && name != "_" && !strings.ContainsAny(name, "~*") {
		e.Host = name
	}
	e.Host = strings.ToLower(strings.TrimSuffix((&url.URL{Host: e.Host}).Hostname(), "."))
	if ip, err := netip.ParseAddr(e.Host); err == nil && ip.Is6() && ip.Zone() == "" {
		e.Host = "[" + e.Host + "]"
	} else if strings.ContainsAny(e.Host, ":/?#@[]") {
		e.Host, e.URI = "", "" // In a URL, this client's text could name another port or path.
	}
	e.Status, _ = strconv.Atoi(p.value("status"))         // The pattern has checked its digits.
	e.Client, _ = netip.ParseAddr(p.value("remote_addr")) // It stays invalid if there is none.
	if p.value(attemptVariables...) != "" {
		e.Answerer = Backend
	} else if p.has(attemptVariables...) {
		e.Answerer = Nginx
	}
	for variable := range p.slots {
		if name, ok := strings.CutPrefix(variable, "http_"); ok && name != "host" {
			name = http.CanonicalHeaderKey(strings.ReplaceAll(name, "_", "-"))
			e.Header[name] = slices.DeleteFunc([]string{p.value(variable)}, func(s string) bool { return s == "" })
		}
	}
	return e
}

var absoluteURL = regexp.MustCompile(`^(?i:https?)://([^/?]+)/?(.*)`)

func (p *pattern) request(e *Entry) {
	method, target, _ := strings.Cut(p.value("request"), " ")
	target, protocol, _ := strings.Cut(target, " ")
	e.Method = cmp.Or(p.value("request_method"), method, http.MethodGet)
	e.URI, e.Protocol = cmp.Or(p.value("request_uri"), target), cmp.Or(p.value("server_protocol"), protocol)
	if !p.has("request", "request_uri") {
		path := &url.URL{Path: p.value("uri", "document_uri"), RawQuery: p.value("args", "query_string")}
		if e.MayBeRewritten = true; path.Path != "" {
			e.URI = path.RequestURI()
		}
	}
	if !strings.HasPrefix(e.URI, "/") {
		parts := absoluteURL.FindStringSubmatch(e.URI)
		if e.URI = ""; parts != nil {
			e.Host, e.URI = cmp.Or(e.Host, parts[1]), "/"+parts[2]
		}
	}
}

func (p *pattern) scheme() model.Scheme {
	switch scheme := model.Scheme(p.value("scheme")); {
	case scheme == model.HTTP || scheme == model.HTTPS:
		return scheme
	case p.value("https", "ssl_protocol", "ssl_cipher") != "":
		return model.HTTPS
	case p.has("https", "ssl_protocol", "ssl_cipher"):
		return model.HTTP
	default:
		return ""
	}
}

func (p *pattern) has(variables ...string) bool {
	return slices.ContainsFunc(variables, func(variable string) bool { _, ok := p.slots[variable]; return ok })
}

// value is that of the first of the variables that has one.
func (p *pattern) value(variables ...string) string {
	for _, variable := range variables {
		slot, ok := p.slots[variable]
		if !ok || p.values[slot] == "" || p.values[slot] == "-" {
			continue
		}
		text := p.values[slot]
		if p.escape != model.EscapeNone && strings.Contains(text, `\`) {
			return escapeSequence.ReplaceAllStringFunc(text, unescape)
		}
		return text
	}
	return ""
}

// escapeSequence has those of nginx's default escaping and those of its JSON, which cannot be confused.
var escapeSequence = regexp.MustCompile(`\\(?:x[[:xdigit:]]{2}|u00[[:xdigit:]]{2}|["\\bfnrt])`)

func unescape(sequence string) string {
	text, _ := strconv.Unquote(`"` + sequence + `"`) // Go has each of them.
	return text
}
