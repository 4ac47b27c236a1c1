package snippet

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/lib/suggest"
)

// obstacle is one reason why a snippet cannot be served.
type obstacle struct {
	// at is the directive's offset in the snippet, and quote its text, fit to be shown.
	at         int
	quote, why string
}

// maxObstacles keeps a problem's message short enough for an Event.
const maxObstacles = 10

// errShape means a directive that we do not know, or one with arguments that we do not.
var errShape = errors.New("not understood")

// fail notes an obstacle, once however many branches or directives meet it.
func (p *parser) fail(d directive, err error) {
	if err == nil {
		return
	}
	if d.key != "" {
		p.failed[position{d.key, d.at}] = true
	}
	switch p.failures++; {
	case len(p.obstacles) > maxObstacles:
		return
	case errors.Is(err, errShape):
		err = notUnderstood(d)
	case d.name != "":
		err = fmt.Errorf("in %s, %w", d.name, err)
	}
	why := err.Error()
	if !slices.ContainsFunc(p.obstacles, func(o obstacle) bool { return o.why == why }) {
		p.obstacles = append(p.obstacles, obstacle{d.at, quoted(d.source), why})
	}
}

// verdict lists the obstacles in the order of the text, and quotes the first.
func (p *parser) verdict() error {
	if len(p.obstacles) == 0 {
		return nil
	}
	slices.SortStableFunc(p.obstacles, func(a, b obstacle) int { return a.at - b.at })
	var reasons []string
	for _, o := range p.obstacles[:min(len(p.obstacles), maxObstacles)] {
		p.Offending, reasons = cmp.Or(p.Offending, o.quote), append(reasons, o.why)
	}
	if len(p.obstacles) > maxObstacles {
		reasons = append(reasons, "there are more")
	}
	return errors.New(strings.Join(reasons, "; also, "))
}

// unsupported say why a well-known directive, or family of them, has no translation.
var unsupported = []struct{ part, why string }{
	{"_by_lua", "tenants' scripts are not run"},
	{"fastcgi_", "Envoy does not speak FastCGI"},
	{"limit_req", "rates are limited with limit-rps and limit-rpm"},
	{"real_ip", "the client's address is settled for all hosts, by use-forwarded-headers and proxy-real-ip-cidr"},
}

// translated are the directives that are served in some place and form.
var translated = slices.Concat(innerEdits, outerEdits, tuning, slices.Sorted(maps.Keys(annotationOf)), strings.Fields(`
	absolute_redirect access_log allow auth_basic auth_request auth_request_set break charset deny error_page if
	internal limit_except location proxy_cookie_flags proxy_intercept_errors proxy_pass proxy_redirect return rewrite
	set try_files`))

func notUnderstood(d directive) error {
	for _, o := range unsupported {
		if strings.Contains(d.name, o.part) {
			return fmt.Errorf("the directive %.40q is not supported, as %s", d.name, o.why)
		}
	}
	switch nearest, slip := suggest.Nearest(d.name, translated); {
	case nearest == d.name:
		return fmt.Errorf("the directive %.40q is not understood in this place or with these arguments", d.name)
	case slip:
		return fmt.Errorf("the directive %.40q is not understood (the nearest is %s)", d.name, nearest)
	default:
		return fmt.Errorf("the directive %.40q is not understood", d.name)
	}
}
