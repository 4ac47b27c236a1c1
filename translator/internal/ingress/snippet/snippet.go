// Package snippet translates the common idioms of nginx configuration snippets.
package snippet

import (
	"cmp"
	"errors"
	"fmt"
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
	// Variables names those that the snippet sets, and Growth is how many bytes they add to it.
	Variables []string
	Growth    int
	// Annotations are what the tuning directives amount to.
	Annotations []Annotation
	// Offending is the directive that Parse's error is about, and Idle the first one behind each of
	// Ignored, Uncached and Global. All are fit to be shown.
	Offending string
	Idle      struct{ Ignored, Uncached, Global string }
	// Ignored names the directives that tune something Envoy does not have.
	Ignored []string
	// Uncached is set when the snippet asks for a cache.
	Uncached bool
	// StillHidden is the first proxy_pass_header for one of model.HiddenHeaders, fit to be shown.
	StillHidden string
	// Global names the ConfigMap keys that stand for directives which cannot apply to one host.
	Global []string
}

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
	return slices.ContainsFunc(s.Addresses, narrow) || slices.ContainsFunc(s.allSteps(), func(step Step) bool {
		return step.Answer != nil && slices.ContainsFunc(step.Answer.Addresses, narrow)
	})
}

// parser holds what reading one snippet needs.
type parser struct {
	Snippet
	context Context
	// authVariables maps the variables of auth_request_set to what they hold.
	authVariables map[string]string
	// emitted and work count what the snippet has cost, in all of its locations and branches.
	emitted, work int
	err           error
}

// Parse translates what it understands. With an error, that is not the whole snippet.
func Parse(text string, context Context) (Snippet, error) {
	s := &scanner{rest: text}
	directives, err := s.block(0)
	p := &parser{context: context, authVariables: map[string]string{}, err: err}
	if err != nil {
		p.Offending = quoted(s.source)
	}
	// As in nginx, only the order of the script matters: settings hold wherever they stand.
	for _, d := range directives {
		if d.name == "auth_request_set" && context == Location {
			p.fail(d, p.authRequestSet(d))
		}
	}
	var script, edits, locations []directive
	for _, d := range directives {
		switch {
		case d.name == "auth_request_set" && context == Location:
		case d.scripted():
			script = append(script, d)
		case d.name == "location" && d.isBlock && context != Auth:
			locations = append(locations, d)
		case d.isEdit() && (context != Auth || d.name == "proxy_set_header"):
			edits = append(edits, d)
		default:
			p.fail(d, p.setting(d))
		}
	}
	p.declare(script, slices.Concat(script, edits))
	p.checkSavedPaths(script)
	p.runAll(script, edits, locations)
	if p.err != nil && context == Auth {
		p.Steps = nil // What is not understood may have narrowed them, and a waiver must not let more in.
	}
	return p.Snippet, p.err
}

func (p *parser) runAll(script, edits, locations []directive) {
	r := &runner{parser: p, outer: edits}
	last, _ := r.run(script, branch{})
	p.Edits = r.edits(last)
	p.Steps = slices.DeleteFunc(r.steps, func(s Step) bool {
		same := reflect.DeepEqual(s.Edits, p.Edits)
		if s.passes() && !same && p.context != Location {
			p.err = cmp.Or(p.err, errors.New("headers can depend on a condition only in a configuration-snippet"))
		}
		return s.passes() && (same || p.context != Location)
	})
	inherited := make([]directive, len(edits))
	for i, d := range edits {
		inherited[i] = p.expanded(d, last)
	}
	blocks := p.locations(locations, inherited)
	if p.context == Server {
		p.Locations = blocks
	} else {
		p.Steps = append(nested(blocks), p.Steps...)
	}
}

func (s Step) passes() bool { return s.Answer == nil && s.Rewrite == nil }

// errShape means a directive that we do not know, or one with arguments that we do not.
var errShape = errors.New("not understood")

// fail keeps the first error.
func (p *parser) fail(d directive, err error) {
	if err == nil || p.err != nil {
		return
	}
	p.Offending, p.err = cmp.Or(p.Offending, quoted(d.source)), fmt.Errorf("in %s, %w", d.name, err)
	if errors.Is(err, errShape) {
		p.err = notUnderstood(d)
	}
}

func (p *parser) setting(d directive) error {
	switch {
	case d.isBlock:
		return errShape
	case p.needless(d):
		return nil
	case p.context == Auth:
		return errShape
	case d.name == "allow" || d.name == "deny":
		return addressRule(d, &p.Addresses)
	case d.name == "proxy_cookie_flags":
		return p.cookieFlags(d.args)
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
	ranges := []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}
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
