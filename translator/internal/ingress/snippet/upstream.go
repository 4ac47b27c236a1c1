package snippet

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

// Upstream is a backend that a snippet chooses. The zero value is the rule's own.
type Upstream struct {
	// Origin is the scheme, host and port of a proxy_pass.
	Origin string
	// Name is ingress-nginx's NAMESPACE-SERVICE-PORT, and counts only without an Origin.
	Name string
	// ByOperator is set on an Origin that the ConfigMap spells out, which may be in any namespace.
	ByOperator bool
}

// upstreamVariable is what ingress-nginx's balancer reads.
const upstreamVariable = "proxy_upstream_name"

// maxHyphens bounds the ways in which a name can be split, each of which is looked up.
const maxHyphens = 20

var (
	passTarget   = regexp.MustCompile(`^(https?://[-\w.]+(?::\d+)?)(/[-\w./~]*)?$`)
	upstreamName = regexp.MustCompile(`^[a-z0-9][-a-z0-9]{3,142}$`)
)

// proxyPass takes a target from which splitPass has cut the path.
func (e *editor) proxyPass(d directive) error {
	if len(d.args) != 1 {
		return errShape
	}
	m := passTarget.FindStringSubmatch(d.args[0])
	switch {
	case m == nil:
		return errors.New("the target must be the URL of a Service, with no variable or query")
	case m[2] != "":
		return errors.New("the target can have a path only directly in a location that is no regex")
	case strings.HasSuffix(m[1], "://upstream_balancer"):
		e.Upstream = Upstream{Name: e.Upstream.Name}
	default:
		// A tenant's snippet can set the variables that the operator's reads.
		e.Upstream.Origin, e.Upstream.ByOperator = m[1], d.key != "" && !strings.Contains(d.source, "$")
	}
	return nil
}

// splitPass turns the path of a proxy_pass into the rewrite that replaces the location's prefix with it.
func splitPass(d directive, prefix string) (pass directive, rewrites []directive) {
	m := passTarget.FindStringSubmatch(strings.Join(d.args, " "))
	if m == nil || m[2] == "" || prefix == "" {
		return d, nil
	}
	rewrite := d
	rewrite.name, rewrite.args = "rewrite", []string{"^" + regexp.QuoteMeta(prefix) + "(.*)", m[2] + "$1", string(Break)}
	d.args = m[1:2]
	return d, []directive{rewrite}
}

// defaultRedirect takes the target of a proxy_pass out of the backend's redirects, as nginx does.
func defaultRedirect(d directive, prefix string) []Annotation {
	m := passTarget.FindStringSubmatch(strings.Join(d.args, " "))
	switch {
	case m == nil:
		return nil
	case m[2] == "" || !PlainPath(prefix):
		return []Annotation{{"proxy-redirect-from", m[1] + "/"}, {"proxy-redirect-to", "/"}}
	default:
		return []Annotation{{"proxy-redirect-from", m[0]}, {"proxy-redirect-to", prefix}}
	}
}

func overridesRedirect(d directive) bool {
	return d.name == "proxy_redirect" && !slices.Equal(d.args, []string{"default"})
}

// defaultHost is the Host header that nginx sends from a location that sets none.
func (u Upstream) defaultHost() model.Text {
	scheme, authority, ok := strings.Cut(u.Origin, "://")
	if !ok {
		return nil
	}
	if scheme == "https" {
		return model.Literal(strings.TrimSuffix(authority, ":443"))
	}
	return model.Literal(strings.TrimSuffix(authority, ":80"))
}

func proxies(body []directive) (found bool) {
	walk(body, func(d directive) { found = found || d.name == "proxy_pass" })
	return found
}

// choosesUpstream reports whether a set is for the balancer, or is the copy that usually goes with that.
func (p *parser) choosesUpstream(d directive) bool {
	if len(d.args) != 2 || p.context != Location && !p.inLocation {
		return false
	}
	return d.args[0] == "$"+upstreamVariable || slices.Equal(d.args, []string{"$proxy_host", "$" + upstreamVariable})
}

func (p *parser) setUpstream(d directive, b *branch) error {
	if d.args[0] != "$"+upstreamVariable {
		return nil
	}
	name := p.expand(d.args[1], *b)
	if !upstreamName.MatchString(name) || strings.Count(name, "-") < 2 || strings.Count(name, "-") > maxHyphens {
		return errors.New("$" + upstreamVariable + " must be NAMESPACE-SERVICE-PORT, with no part of the request")
	}
	b.assign(upstreamVariable, name)
	return nil
}
