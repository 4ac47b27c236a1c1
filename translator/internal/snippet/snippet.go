// Package snippet translates the common idioms of nginx configuration snippets.
package snippet

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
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
	Request, Response model.HeaderEdits
	// OnSuccess are response headers for successes and redirects only.
	OnSuccess []model.Header
	// Host replaces the Host header.
	Host      model.Text
	Addresses []model.AddressRule
	Answers   []Answer
	Locations []Block
	Rewrite   *Rewrite
	// Reroutes are a server snippet's rewrites to a constant, which can be followed at build time.
	Reroutes []Reroute
	// Copies take headers of the auth server's answer to the backend.
	Copies []model.HeaderCopy
	// UserHeaders take the name whose password matched to the backend.
	UserHeaders []string
	// Annotations are what the tuning directives amount to.
	Annotations []Annotation
	// Ignored names the directives that tune something Envoy does not have.
	Ignored []string
	// Global names the ConfigMap keys that stand for directives which cannot apply to one host.
	Global []string

	context Context
	// carriesOn is set after a reroute that nginx would follow with the next directive.
	carriesOn bool
	// authVariables maps the variables of auth_request_set to the headers they hold.
	authVariables map[string]string
}

// Annotation is a name, without its prefix, and a value.
type Annotation struct{ Name, Value string }

// Rewrite changes the path of the requests that meet When.
type Rewrite struct {
	When     model.HeaderMatch
	Captures pattern.Pattern
	Target   model.Text
}

// Reroute serves the paths that match a regex as though Target had been asked for.
type Reroute struct{ Regex, Target string }

// MaxRoutes is how many answers, locations and rewrites one snippet may have.
const MaxRoutes = 200

// Routes counts them.
func (s *Snippet) Routes() int { return len(s.Answers) + len(s.Locations) + len(s.Reroutes) }

// Parse translates what it understands. With an error, that is not the whole snippet.
func Parse(text string, context Context) (Snippet, error) {
	directives, err := (&scanner{rest: text}).block(0)
	s := Snippet{context: context, authVariables: map[string]string{}}
	// nginx sets these variables before it reads any header, wherever they stand.
	isSet := func(d directive) bool { return d.name == "auth_request_set" }
	for _, first := range []bool{true, false} {
		for _, d := range directives {
			if isSet(d) == first {
				err = cmp.Or(err, s.apply(d))
			}
		}
	}
	return s, err
}

func (s *Snippet) apply(d directive) error {
	var err error
	switch {
	case s.Routes() >= MaxRoutes:
		return fmt.Errorf("it has more than %d answers, locations and rewrites", MaxRoutes)
	case s.carriesOn && (d.name == "if" || d.name == "return"):
		return fmt.Errorf("%q after a rewrite with no flag would test the new path", d.name)
	case d.name == "if" && d.isBlock && s.context != Auth:
		err = s.conditional(d)
	case d.name == "location" && d.isBlock && s.context == Server:
		err = s.location(d)
	case d.isBlock:
		return notUnderstood(d)
	case d.name == "underscores_in_headers":
		s.Global = append(s.Global, "enable-underscores-in-headers")
	case s.ignorable(d):
		s.Ignored = append(s.Ignored, d.name)
	case s.context == Auth && d.name != "proxy_set_header":
		return notUnderstood(d)
	default:
		err = s.simple(d)
	}
	if errors.Is(err, errShape) {
		return notUnderstood(d)
	} else if err != nil {
		return fmt.Errorf("in %s, %w", d.name, err)
	}
	return nil
}

// errShape means a directive that we do not know, or one with arguments that we do not.
var errShape = errors.New("not understood")

func (s *Snippet) simple(d directive) error {
	switch d.name {
	case "allow", "deny":
		return addressRule(d, &s.Addresses)
	case "return", "rewrite":
		if d.name == "rewrite" && len(d.args) == 3 && d.args[2] == "break" {
			return s.rewrite(d)
		}
		if d.name == "rewrite" && s.context == Server && constantTarget(d.args) {
			return s.reroute(d)
		}
		if s.Rewrite != nil {
			return errors.New("what follows a rewrite with break applies to only some requests")
		}
		answer, err := parseAnswer(d)
		if err == nil {
			s.Answers = append(s.Answers, answer)
		}
		return err
	case "auth_request_set":
		if len(d.args) != 2 || s.context != Location {
			return errShape
		}
		header, ok := strings.CutPrefix(d.args[1], "$upstream_http_")
		if !ok {
			return errShape
		}
		header, err := syntax.Header.Parse(syntax.HeaderOfVariable(header))
		if err == nil {
			s.authVariables[d.args[0]] = header
		}
		return err
	}
	if tuned, err := s.tune(d); tuned {
		return err
	}
	return s.header(d)
}

func (s *Snippet) rewrite(d directive) error {
	if s.Rewrite != nil || s.context != Location || strings.ContainsAny(d.args[1], "? ") || !strings.HasPrefix(d.args[1], "/") {
		return errShape
	}
	when, captures, err := pathTest(d.args[0])
	if err != nil {
		return err
	}
	target, err := syntax.Text(d.args[1], model.VarCapture)
	if err == nil {
		s.Rewrite = &Rewrite{When: when, Captures: captures, Target: target}
	}
	return err
}

var plainTarget = syntax.Matching("", `/[-\w./~]*(?:\?[-\w.=&]+)?`)

func constantTarget(args []string) bool {
	if len(args) != 2 && (len(args) != 3 || args[2] != "last") {
		return false
	}
	_, err := plainTarget.Parse(args[1])
	return err == nil && !strings.Contains(args[1], "..")
}

func (s *Snippet) reroute(d directive) error {
	s.carriesOn = s.carriesOn || len(d.args) == 2
	p, err := pattern.Compile(d.args[0], pattern.Mode{})
	if err == nil {
		s.Reroutes = append(s.Reroutes, Reroute{Regex: p.Regex, Target: d.args[1]})
	}
	return err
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
