// Package snippet translates the common idioms of nginx configuration snippets.
package snippet

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Context is where nginx would have put a snippet.
type Context int

// The contexts.
const (
	Location Context = iota
	Server
	Auth
)

// Snippet is what a snippet asks for.
type Snippet struct {
	// Steps are tried in order. A request that none takes goes on with Edits.
	Steps []Step
	Edits
	Addresses []model.AddressRule
	// CookieFlags is nil, and Charset empty, unless the snippet says something of them. Either may be off.
	CookieFlags []model.CookieFlags
	Charset     string
	// Locations are a server snippet's, in the order in which nginx tries them.
	Locations []Block
	// Named are its locations that error_page can name.
	Named map[string][]Step
	// ErrorPages are for the proxy's own errors and, if Intercept is "on", for the backend's.
	ErrorPages []ErrorPage
	Intercept  string
	// SkipsAuth is set in a location that turns auth_request off.
	SkipsAuth bool
	// Variables names those that the snippet sets, and Growth is how many bytes they add to it.
	Variables []string
	Growth    int
	// LocationVariables are those that its locations set.
	LocationVariables []string
	// Annotations are what the tuning directives amount to.
	Annotations []Annotation
	// Offending is the first directive that Parse's error is about, fit to be shown.
	Offending string
	Notes
	// Admitted, unless nil, has the only clients that go on. A geo block gives the others 403.
	Admitted *model.AddressList
	// annotation, if the ConfigMap adds to the snippet, is the Ingress's part alone.
	annotation *Snippet
}

// Notes are the directives that are passed over.
type Notes struct {
	// Idle has the first directive behind each of Ignored and Uncached, fit to be shown.
	Idle struct{ Ignored, Uncached string }
	// Ignored names the directives that tune something Envoy does not have.
	Ignored []string
	// Uncached is set when the snippet asks for a cache.
	Uncached bool
	// StillHidden is the first proxy_pass_header for one of model.HiddenHeaders, fit to be shown.
	StillHidden string
	// Global has the directives which cannot apply to one host.
	Global []GlobalSetting
}

// GlobalSetting is the ConfigMap's key and value that stand for a directive, which Written has fit to be shown.
type GlobalSetting struct{ Key, Value, Written string }

// Annotation is a name, without its prefix, and a value.
type Annotation struct{ Name, Value string }

// Step takes the requests that pass all of its tests. With neither Answer nor Rewrite, it only
// gives them other Edits.
type Step struct {
	When []Test
	// Captures is the regex whose groups Answer or Rewrite may use.
	Captures pattern.Pattern
	Answer   *Answer
	Rewrite  *Rewrite
	// Edits stand in place of the snippet's.
	Edits Edits
	// Admitted is as in Snippet.
	Admitted *model.AddressList
}

// MaxRoutes is how many steps one snippet may have, those of its locations included.
const MaxRoutes = 200

// Routes counts them.
func (s *Snippet) Routes() int { return len(s.allSteps()) }

func (s *Snippet) allSteps() []Step {
	steps := slices.Clip(s.Steps)
	for _, l := range s.Locations {
		steps = append(steps, l.Steps...)
	}
	return steps
}

// TestsAddress reports whether an allow or deny tells one client from another.
func (s *Snippet) TestsAddress() bool {
	narrow := func(r model.AddressRule) bool { return r.Range.Bits() > 0 }
	if s.Admitted != nil || slices.ContainsFunc(s.Addresses, narrow) {
		return true
	}
	return slices.ContainsFunc(s.allSteps(), func(step Step) bool {
		return step.Admitted != nil || slices.ContainsFunc(step.Edits.Only, narrow) ||
			step.Answer != nil && slices.ContainsFunc(step.Answer.Addresses, narrow)
	})
}

// parser reads one snippet, or one of its locations.
type parser struct {
	Snippet
	*shared
	context    Context
	inLocation bool
}

// shared is what the parsers of a snippet and of its locations have in common.
type shared struct {
	// authVariables maps the variables of auth_request_set to what they hold.
	authVariables map[string]string
	saved         []savedCapture
	// lookups are the maps and geos of the ConfigMap, by their variables.
	lookups map[string]*lookup
	// emitted and work count what the snippet has cost, in all of its locations and branches.
	emitted, work int
	obstacles     []obstacle
	// failures counts the obstacles with their repeats, and failed has those of the ConfigMap's directives.
	failures int
	failed   map[position]bool
}

// Parse translates what it understands. With an error, which names every obstacle, that is not the whole snippet.
func Parse(text string, context Context) (Snippet, error) {
	p := newParser(context)
	return p.parseDirectives(p.scan(text))
}

func newParser(context Context) *parser {
	return &parser{context: context, shared: &shared{authVariables: map[string]string{}, failed: map[position]bool{}}}
}

// scan gives the directives up to the first fault of syntax.
func (p *parser) scan(text string) []directive {
	s := &scanner{rest: text, length: len(text)}
	directives, err := s.block(0)
	p.fail(directive{source: s.source, at: len(text)}, err)
	return directives
}

func (p *parser) parseDirectives(directives []directive) (Snippet, error) {
	context := p.context
	// As in nginx, only the order of the script matters: settings hold wherever they stand.
	for _, d := range directives {
		if d.name == "auth_request_set" && context == Location {
			p.fail(d, p.authRequestSet(d))
		}
	}
	var b body
	for _, d := range directives {
		switch {
		case d.name == "auth_request_set" && context == Location:
		case d.scripted():
			b.script = append(b.script, d)
		case d.name == "location" && d.isBlock && context != Auth:
			b.locations = append(b.locations, d)
		case d.name == "limit_except" && d.isBlock && context == Location && b.limits == nil:
			b.limits = append(b.limits, d)
		case d.isEdit() && (context != Auth || d.name == "proxy_set_header"):
			b.edits = append(b.edits, d)
		default:
			p.fail(d, p.setting(d))
		}
	}
	b.script = p.withLookups(b.script, b.edits)
	p.declare(b.script, slices.Concat(b.script, b.edits))
	p.checkSavedPaths(b.script)
	p.runAll(b)
	p.LocationVariables = slices.Compact(slices.Sorted(slices.Values(p.LocationVariables)))
	err := p.verdict()
	if err != nil && context == Auth {
		p.Steps = nil // What is not understood may have narrowed them, and a waiver must not let more in.
	}
	return p.Snippet, err
}

func (p *parser) runAll(b body) {
	r := &runner{parser: p, outer: b.edits}
	for _, d := range b.limits {
		p.fail(d, r.limitExcept(d, b.script, branch{}))
	}
	last, _ := r.run(b.script, branch{})
	p.Edits, p.Admitted = r.edits(last), last.admitted
	p.Steps = slices.DeleteFunc(r.steps, func(s Step) bool {
		same := reflect.DeepEqual(s.Edits, p.Edits) && reflect.DeepEqual(s.Admitted, p.Admitted)
		if s.passes() && !same && p.context != Location {
			p.fail(directive{}, errors.New("headers, backends and addresses can depend on a condition only in a location"))
		}
		return s.passes() && (same || p.context != Location)
	})
	// Each location looks these up for itself.
	last.variables = maps.Clone(last.variables)
	maps.DeleteFunc(last.variables, func(name, _ string) bool { return p.lookups[name] != nil })
	if p.context == Location {
		last = branch{} // A location's script does not run for the locations inside it.
	}
	inherited := make([]directive, len(b.edits))
	for i, d := range b.edits {
		inherited[i] = p.expanded(d, last)
	}
	blocks := p.locations(b.locations, inherited, nil)
	if p.context == Server {
		p.Locations = blocks
	} else {
		p.Steps = append(nested(blocks), p.Steps...)
	}
}

// Refuses reports whether the step can keep a request out.
func (s Step) Refuses() bool {
	return len(s.Edits.Only) > 0 || s.Admitted != nil || s.Answer != nil && s.Answer.Status >= http.StatusBadRequest
}

// EditsResponses reports whether the snippet replaces errors or text in bodies.
func (s *Snippet) EditsResponses() bool {
	return s.SubFilter.Size()+len(s.ErrorPages)+len(s.Named) > 0 || s.Intercept == "on"
}

func (s Step) passes() bool { return s.Answer == nil && s.Rewrite == nil }

func (p *parser) setting(d directive) error {
	switch {
	case d.isBlock:
		return errShape
	case d.name == "proxy_intercept_errors" && p.context != Auth && slices.Equal(d.args, []string{"on"}):
		p.Intercept = "on"
		return nil
	case p.context == Server && turnsAuthOff(d):
		return nil // ingress-nginx turns it on only in its own locations.
	case p.needless(d):
		if d.name == "proxy_intercept_errors" {
			p.Intercept = "off"
		}
		return nil
	case p.context == Auth:
		return errShape
	case d.name == "allow" || d.name == "deny":
		return addressRule(d, &p.Addresses)
	case d.name == "proxy_cookie_flags":
		return p.cookieFlags(d.args)
	case d.name == "error_page":
		return p.errorPage(d)
	case d.name == "charset":
		return p.charset(d.args)
	case d.name == luaBlock && len(d.args) == 1 && strings.HasPrefix(p.authVariables["$"+d.args[0]], "$upstream_cookie_"):
		return nil // Every cookie of the auth server is relayed anyway.
	default:
		return p.tune(d)
	}
}

func (p *parser) authRequestSet(d directive) error {
	if len(d.args) != 2 || d.isBlock {
		return errShape
	}
	if header, ok := strings.CutPrefix(d.args[1], upstreamHeader); ok {
		if _, err := syntax.Header.Parse(syntax.HeaderOfVariable(header)); err != nil {
			return err
		}
	} else if !strings.HasPrefix(d.args[1], "$upstream_") || syntax.IsVariable(strings.TrimPrefix(d.args[0], "$")) {
		return errShape
	}
	p.authVariables[d.args[0]] = d.args[1]
	return nil
}

const upstreamHeader = "$upstream_http_"

// authHeader is the header of the auth server's answer that a variable holds, or empty.
func (p *parser) authHeader(variable string) string {
	if header, ok := strings.CutPrefix(p.authVariables[variable], upstreamHeader); ok {
		return syntax.HeaderOfVariable(header)
	}
	return ""
}

func addressRule(d directive, rules *[]model.AddressRule) error {
	if len(d.args) != 1 {
		return errShape
	}
	ranges := everyAddress
	if d.args[0] != "all" {
		prefix, err := syntax.Range.Parse(d.args[0])
		if err != nil {
			return fmt.Errorf("%.80q is not %s", d.args[0], syntax.Range.Accepts)
		}
		ranges = []netip.Prefix{prefix}
	}
	for _, r := range ranges {
		*rules = append(*rules, model.AddressRule{Range: r, Allow: d.name == "allow"})
	}
	return nil
}
