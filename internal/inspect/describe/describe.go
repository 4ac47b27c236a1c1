// Package describe puts parts of the model into words, so that explain, diff and the debug page
// speak of them alike. Nothing that it returns is secret.
package describe

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

// Fact is one named thing about a route.
type Fact struct {
	Name   string `json:"name"`
	Detail string `json:"detail"`
}

type facts []Fact

func (f *facts) add(when bool, name, format string, args ...any) {
	if when {
		*f = append(*f, Fact{name, fmt.Sprintf(format, args...)})
	}
}

// Status is a code with its text, such as "404 Not Found".
func Status(code int) string {
	return strings.TrimSpace(strconv.Itoa(code) + " " + http.StatusText(code))
}

// Rule is a route's path as it was declared, such as "Prefix /cart", or empty.
func Rule(r *model.Route) string { return strings.TrimSpace(r.PathType + " " + r.Path) }

// Backend names a Service port, or a host outside the cluster.
func Backend(id model.BackendID) string {
	name := cmp.Or(id.Host, id.Namespace+"/"+id.Service)
	if id.Port == 0 {
		return name // The Service, or its port, does not exist.
	}
	return fmt.Sprintf("%s:%d", name, id.Port)
}

// Protocol says how a backend is spoken to, and is empty for plain HTTP/1.1.
func Protocol(v model.Variant) string {
	var parts []string
	if v.Protocol == model.HTTP2 {
		parts = append(parts, "HTTP/2")
	}
	switch {
	case v.TLS.VerifyName != "":
		parts = append(parts, "TLS, verified as "+v.TLS.VerifyName)
	case v.TLS.Enabled:
		parts = append(parts, "TLS, not verified")
	}
	return strings.Join(parts, " over ")
}

// Percent is a target's share of a route's requests.
func Percent(t model.Target, all []model.Target) float64 {
	if len(all) == 1 {
		return 100
	}
	var total float64
	for _, other := range all {
		total += float64(other.Weight)
	}
	return 100 * float64(t.Weight) / max(total, 1)
}

// Action is what a route does with a request.
func Action(r *model.Route) string {
	switch {
	case r.Redirect != nil:
		return fmt.Sprintf("%d to %s", r.Redirect.Status, r.Redirect.Location)
	case r.Respond != nil:
		return Status(r.Respond.Status)
	}
	return Targets(r.Forward.Targets)
}

// Conditions are what a route asks of a request besides its path.
func Conditions(m model.Match) []string {
	var parts []string
	if scheme := cmp.Or(m.Scheme, m.Port); scheme != "" {
		parts = append(parts, "the request is "+strings.ToUpper(string(scheme)))
	}
	parts = append(parts, RequestConditions(m)...)
	if m.OtherHandshake != "" {
		parts = append(parts, "the SNI picked another listener than that of "+m.OtherHandshake)
	}
	if m.ClientCert != "" {
		parts = append(parts, "the client certificate is "+string(m.ClientCert))
	}
	return parts
}

// RequestConditions are those on the method, headers, query and cookies, and not on the connection.
func RequestConditions(m model.Match) (parts []string) {
	for _, h := range m.Headers {
		parts = append(parts, HeaderCondition(h))
	}
	for _, q := range m.Query {
		parts = append(parts, "the query parameter "+q.Name+" matches "+eitherSpelling.ReplaceAllString(q.Regex, "$1"))
	}
	if m.Cookie != nil {
		parts = append(parts, fmt.Sprintf("the cookie %s is %q", m.Cookie.Name, m.Cookie.Value))
	}
	return parts
}

// eitherSpelling is a regex's choice between a character and its escape, which only clutters.
var eitherSpelling = regexp.MustCompile(`\(\?:(\\?.)\|\(\?i:%[0-9a-f]{2}\)\)`)

// HeaderCondition is one test of a header.
func HeaderCondition(h model.HeaderMatch) string {
	subject := cmp.Or(map[string]string{":authority": "the host", ":method": "the method", ":path": "the URI"}[h.Name], "the header "+h.Name)
	h.Regex = strings.ReplaceAll(h.Regex, model.AnySlash+"+", "/") // Every spelling of a slash, which only clutters.
	switch {
	case h.Regex != "" && h.Invert:
		return subject + " does not match " + h.Regex
	case h.Regex != "":
		return subject + " matches " + h.Regex
	case h.Invert && h.Exact == "":
		return subject + " is present"
	case h.Invert:
		return fmt.Sprintf("%s is not %q", subject, h.Exact)
	default:
		return fmt.Sprintf("%s is %q", subject, h.Exact)
	}
}

// Certificate names a certificate by where it comes from.
func Certificate(c *model.Certificate) string {
	switch {
	case c.Source.Object.IsZero():
		return "the generated default certificate"
	case c.Default:
		return "the default certificate, " + c.Source.Object.String()
	default:
		return c.Source.Object.String()
	}
}

// Size is a number of bytes in the largest unit that divides it.
func Size(bytes uint64) string {
	for i, unit := range []string{"GiB", "MiB", "KiB"} {
		if size := uint64(1) << (30 - 10*i); bytes%size == 0 {
			return fmt.Sprintf("%d %s", bytes/size, unit)
		}
	}
	return fmt.Sprintf("%d bytes", bytes)
}
