package snippet

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

// body is the directives of a location, by what they do.
type body struct {
	script, edits, locations, limits []directive
	addresses                        []model.AddressRule
	internal                         bool
	// passRewrite stands for the path of a proxy_pass.
	passRewrite []directive
	// passRedirect is what proxy_redirect does by default.
	passRedirect []Annotation
	// tryFiles, unless nil, takes the place of the backend.
	tryFiles *directive
}

// locationBody gives a block its steps. Unless it has addresses of its own, those of the enclosing one hold.
func (p *parser) locationBody(block *Block, directives, inherited []directive, addresses []model.AddressRule) {
	// The snippet's variables have no one value here.
	inner := &parser{context: p.context, shared: p.shared, inLocation: true}
	own := p.context == Server && !p.inLocation && proxies(directives)
	if own {
		inherited = nil // It is served as a rule is, and a rule's routes have the server's edits.
	}
	b := inner.sortBody(directives, block.path, own)
	if len(b.addresses) == 0 {
		b.addresses = addresses
	}
	if block.Internal = b.internal; b.internal && (p.context != Server || p.inLocation) {
		b = body{edits: slices.DeleteFunc(b.edits, isPass)}
	}
	b.script = inner.withLookups(b.script, inherit(inherited, b.edits))
	inner.declare(b.script, slices.Concat(b.script, b.edits))
	inner.checkSavedPaths(b.script)
	for _, name := range inner.Variables {
		if slices.Contains(p.Variables, name) {
			p.fail(directives[0], errors.New("$"+name+" is set both inside and outside a location"))
		}
	}
	r := &runner{parser: inner, outer: inherit(inherited, b.edits)}
	r.runBody(b, branch{captures: block.captures, addresses: b.addresses})
	children := inner.locations(b.locations, slices.DeleteFunc(slices.Clone(r.outer), isPass), b.addresses)
	block.children, block.Steps = children, append(nested(children), r.steps...)
	p.Growth += inner.Growth
	p.LocationVariables = slices.Concat(p.LocationVariables, inner.Variables, inner.LocationVariables)
	p.adopt(&inner.Snippet)
	if own {
		if !slices.ContainsFunc(directives, overridesRedirect) {
			inner.Annotations = append(inner.Annotations, b.passRedirect...)
		}
		block.Own = &Snippet{Steps: block.Steps, Annotations: inner.Annotations, SkipsAuth: inner.SkipsAuth,
			CookieFlags: inner.CookieFlags, Charset: inner.Charset,
			ErrorPages: inner.ErrorPages, Intercept: inner.Intercept}
	}
}

func isPass(d directive) bool { return d.name == "proxy_pass" }

func turnsAuthOff(d directive) bool {
	return (d.name == "auth_basic" || d.name == "auth_request") && slices.Equal(d.args, []string{"off"})
}

// sortBody also reads the settings. Only a location that is served as a rule can have a rule's.
func (p *parser) sortBody(directives []directive, prefix string, own bool) (b body) {
	for _, d := range directives {
		switch {
		case d.scripted():
			b.script = append(b.script, d)
		case d.name == "location" && d.isBlock:
			b.locations = append(b.locations, d)
		case d.name == "limit_except" && d.isBlock && b.limits == nil:
			b.limits = append(b.limits, d)
		case d.isBlock:
			p.fail(d, errShape)
		case isPass(d):
			b.passRedirect = defaultRedirect(d, prefix)
			d, b.passRewrite = splitPass(d, prefix)
			b.edits = append(b.edits, d)
		case d.isInnerEdit() || d.isEdit():
			b.edits = append(b.edits, d)
		case d.name == "allow" || d.name == "deny":
			p.fail(d, addressRule(d, &b.addresses))
		case d.name == "internal":
			b.internal = true
		case d.name == "try_files" && len(d.args) > 1:
			b.tryFiles = &d
		case turnsAuthOff(d) && (p.context == Server || !proxies(directives)):
			p.SkipsAuth = p.SkipsAuth || d.name == "auth_request"
		case own:
			p.fail(d, p.setting(d))
		case !p.needless(d):
			p.fail(d, errShape)
		}
	}
	return b
}

// runBody ends with a step that takes every request.
func (r *runner) runBody(b body, start branch) {
	if b.passRewrite != nil {
		walk(b.script, func(d directive) {
			if d.name == "break" || goesOn(d) {
				r.fail(d, errors.New("a proxy_pass with a path needs rewrites that end with a flag"))
			}
		})
	}
	script := slices.Concat(b.script, b.passRewrite)
	for _, d := range b.limits {
		r.fail(d, r.limitExcept(d, script, start))
	}
	if last, ended := r.run(script, start); !ended {
		if n := len(r.steps) - 1; n >= 0 && r.steps[n].Rewrite != nil && r.steps[n].Rewrite.Flag == Continue {
			r.steps[n].Rewrite.Flag = Last // Nothing follows it.
		}
		r.emit(Step{}, last)
	}
	for i := range r.steps {
		step := &r.steps[i]
		switch stays := step.passes() || step.Rewrite != nil && step.Rewrite.Flag == Break; {
		case !stays:
		case b.tryFiles != nil:
			r.fail(*b.tryFiles, r.lastOfFiles(step, b.tryFiles.args[len(b.tryFiles.args)-1]))
		case step.Edits.Upstream == Upstream{}:
			step.answerInstead(http.StatusNotFound) // nginx would look for a file, and ingress-nginx has none.
		default:
			r.passOn(step, b)
		}
	}
}

// passOn completes a step that has a backend.
func (r *runner) passOn(step *Step, b body) {
	// One proxy_set_header in a location displaces all those around it, such as ingress-nginx's for Host.
	ownHeaders := slices.ContainsFunc(b.edits, func(d directive) bool { return d.name == "proxy_set_header" })
	if step.Edits.Host == nil && (r.context == Server || ownHeaders) {
		step.Edits.Host = step.Edits.Upstream.defaultHost()
	}
	if step.Rewrite == nil && r.context == Location {
		step.Rewrite = stay() // The rewrite-target and redirects of the rule around it do not run.
	}
}

// lastOfFiles is what try_files comes to where no file exists.
func (r *runner) lastOfFiles(step *Step, last string) error {
	code, isCode := strings.CutPrefix(last, "=")
	if status, _ := strconv.Atoi(code); isCode && status >= http.StatusBadRequest && status <= 599 {
		step.answerInstead(status)
		return nil
	}
	step.answerInstead(http.StatusNotFound)
	return errors.New("the last choice must be an error such as =404, as Envoy serves no files")
}

// answerInstead gives an error to the requests that pass the step's addresses.
func (s *Step) answerInstead(status int) {
	s.Answer, s.Rewrite = &Answer{Status: status, Addresses: s.Edits.Only}, nil
	s.Edits = Edits{Response: s.Edits.Response, Quiet: s.Edits.Quiet}
}
