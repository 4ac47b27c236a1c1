package translator

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/options"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// ruleBuilder holds what building one rule's routes needs.
type ruleBuilder struct {
	*hostBuilder
	*rule
	options *options.Options
	// bound fills in the variables of the rule's texts.
	bound syntax.Route
}

func (b *hostBuilder) ruleBuilder(r *rule) *ruleBuilder {
	rb := &ruleBuilder{hostBuilder: b, rule: r, options: r.ing.options, bound: b.known(r.ing)}
	if s := r.path.service; s != nil {
		rb.bound.Service, rb.bound.ServicePort = s.Name, portText(s.Port)
	}
	rb.bound.Groups = r.captures.Groups
	return rb
}

// ruleRoutes are a rule's answers, in nginx's order: whatever redirects comes before every guard.
func (b *hostBuilder) ruleRoutes(r *rule) []model.Route {
	rb := b.ruleBuilder(r)
	base := model.Route{Source: r.ing.source(r.path.field), Service: rb.bound.Service, Match: r.match}
	if !r.fallback {
		base.Path, base.PathType = r.path.text, r.path.pathType
	}
	if r.broken || r.ing.closed.challenges || (r.ing.closed.paths || slices.Contains(b.shut, r.ing)) && !r.challenge {
		return closed(base)
	}
	open := rb.decorate(base)
	routes, final := rb.redirects(open)
	if !final {
		if rb.redirectsToHTTPS() {
			plain := open
			plain.Match.Scheme, open.Match.Scheme = model.HTTP, model.HTTPS
			routes = append(routes, redirect(plain, rb.options.Redirects.Status, b.secureLocation(r.ing), "HTTP is redirected to HTTPS"))
		}
		guards, ok := rb.guards()
		if !ok {
			return closed(base)
		}
		open.Guards = guards
		routes = append(routes, rb.forwardRoutes(open)...)
	}
	return append(rb.slashRedirect(open), rb.withCORS(open, routes)...)
}

func closed(route model.Route) []model.Route {
	return []model.Route{answer(route, http.StatusServiceUnavailable, "the path is closed by a problem with its Ingress")}
}

// decorate adds what every answer of the rule carries.
func (b *ruleBuilder) decorate(route model.Route) model.Route {
	o := b.options
	route.Response = mergeEdits(b.bound, o.Response, b.server.Response, model.HeaderEdits{Set: b.ing.customHeaders}, o.Snippet.Response)
	ownHSTS := func(h model.Header) bool { return strings.EqualFold(h.Name, "Strict-Transport-Security") }
	if !slices.ContainsFunc(route.Response.Set, ownHSTS) {
		route.HSTS = o.HSTS
	}
	route.NoAccessLog = !o.Telemetry.AccessLog
	if t := o.Telemetry; b.config.Edge.Tracing != nil && (t.Trace != nil || t.Operation != "") {
		route.Trace = &model.Trace{Operation: t.Operation}
		if t.Trace != nil && *t.Trace {
			route.Trace.Ratio = &b.config.traceRatio
		} else if t.Trace != nil {
			route.Trace.Ratio = new(0.0)
		}
	}
	return route
}

// redirects are the rule's own answers. When they are final, nothing reaches its backend.
func (b *ruleBuilder) redirects(base model.Route) (routes []model.Route, final bool) {
	if b.challenge || b.path.standalone {
		return nil, false
	}
	for _, a := range b.options.Snippet.Answers {
		if routes = append(routes, snippetAnswer(base, a, b.bound, b.options)); len(a.When) == 0 {
			return routes, true
		}
	}
	switch o := b.options.Redirects; {
	case o.Temporal != nil:
		return append(routes, redirect(base, o.TemporalStatus, b.bound.Bind(o.Temporal), "temporal-redirect")), true
	case o.Permanent != nil:
		return append(routes, redirect(base, o.PermanentStatus, b.bound.Bind(o.Permanent), "permanent-redirect")), true
	case b.rewrites() && isURL(b.options.Rewriting.Target):
		location := b.bound.Bind(b.options.Rewriting.Target)
		if !strings.Contains(location.String(), "?") {
			location = append(location, model.Part{Variable: model.VarQuerySuffix})
		}
		base.Captures = b.captures.Regex
		return append(routes, redirect(base, http.StatusFound, location, "rewrite-target is a URL")), true
	}
	return routes, false
}

func isURL(t model.Text) bool {
	return t[0].Variable == model.VarScheme || strings.HasPrefix(t[0].Literal, "http://") || strings.HasPrefix(t[0].Literal, "https://")
}

func (b *ruleBuilder) under(prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		// Only a true challenge counts: a regex under that prefix could match anything.
		return strings.HasPrefix(b.path.text, prefix) && (prefix != options.ACMEPath || b.challenge)
	})
}

func (b *ruleBuilder) redirectsToHTTPS() bool {
	o := b.options.Redirects
	return (o.ForceSSL || o.SSL && b.secure) && !b.challenge && !b.under(b.config.global.NoRedirect)
}

func (b *hostBuilder) secureLocation(ing *Ingress) model.Text {
	location := model.Text{{Literal: "https://"}, {Variable: model.VarHostname}}
	if ing.options.Redirects.UsePort {
		location = append(location, model.Part{Literal: ":" + strconv.Itoa(int(b.config.Edge.HTTPSPort))})
	}
	return b.known(ing).Bind(append(location, requestURI(ing.options)))
}

func requestURI(o *options.Options) model.Part {
	if o.Redirects.PreserveSlash {
		return model.Part{Variable: model.VarURI}
	}
	return model.Part{Variable: model.VarTrimmedURI}
}

func (b *ruleBuilder) slashRedirect(base model.Route) []model.Route {
	bare, slashed := strings.CutSuffix(b.path.text, "/")
	if !b.options.Quirks.SlashRedirect || !slashed || bare == "" || b.isRegex || b.declares(bare) || syntax.CheckHeaderValue(bare) != nil {
		return nil
	}
	base.Match, base.Guards = model.Match{Regex: pattern.Exact(bare)}, model.Guards{}
	location := onThisHost(model.Text{{Literal: "/" + strings.TrimLeft(b.path.text, `/\`)}, {Variable: model.VarQuerySuffix}}, b.options)
	return []model.Route{redirect(base, http.StatusMovedPermanently, location, "only the path with a final slash is declared")}
}

// onThisHost makes a path absolute, as nginx does unless told otherwise.
func onThisHost(location model.Text, o *options.Options) model.Text {
	onlyPath := len(location) > 0 && (strings.HasPrefix(location[0].Literal, "/") ||
		slices.Contains([]model.Variable{model.VarCapture, model.VarURI, model.VarPath}, location[0].Variable))
	if !onlyPath || o.Redirects.Relative {
		return location
	}
	return slices.Concat(model.Text{{Variable: model.VarScheme}, {Literal: "://"}, {Variable: model.VarAuthority}}, location)
}

func snippetAnswer(route model.Route, a snippet.Answer, bound syntax.Route, o *options.Options) model.Route {
	route = when(route, a.When...)
	route.Response = mergeEdits(bound, route.Response, a.Response)
	if a.Location == nil {
		route = answer(route, a.Status, "a snippet answers")
		route.Respond.Body = a.Body
		return route
	}
	route.Captures, bound.Groups = a.Captures.Regex, a.Captures.Groups
	return redirect(route, uint32(a.Status), onThisHost(bound.Bind(a.Location), o), "a snippet redirects")
}

func mergeEdits(bound syntax.Route, all ...model.HeaderEdits) (merged model.HeaderEdits) {
	for _, e := range all {
		// A later removal undoes an earlier setting, though a proxy removes first.
		merged.Set = slices.DeleteFunc(merged.Set, func(h model.Header) bool {
			return slices.ContainsFunc(e.Remove, func(name string) bool { return strings.EqualFold(name, h.Name) })
		})
		merged.Remove = append(merged.Remove, e.Remove...)
		merged.Set = append(merged.Set, bound.BindHeaders(e.Set)...)
		merged.Add = append(merged.Add, bound.BindHeaders(e.Add)...)
	}
	return merged
}

// when narrows a route.
func when(route model.Route, headers ...model.HeaderMatch) model.Route {
	route.Match.Headers = slices.Concat(route.Match.Headers, headers)
	return route
}

func answer(route model.Route, status int, why string) model.Route {
	route.Respond, route.Redirect, route.Why = &model.Respond{Status: status}, nil, why
	return route
}

func redirect(route model.Route, status uint32, location model.Text, why string) model.Route {
	route.Respond, route.Redirect, route.Why = nil, &model.Redirect{Status: int(status), Location: location}, why
	return route
}
