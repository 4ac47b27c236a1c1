package gateway

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"time"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// rule is one rule of a route, with its references resolved.
type rule struct {
	field    string
	matches  []match
	filters  filters
	backends []backend
	// forward has the timeouts and the retries.
	forward model.Forward
	session *model.Affinity
	// invalid is set if the rule holds something unusable, and failing if its requests must get 500.
	invalid, failing bool
}

// ruleParser reads the rules of one route.
type ruleParser struct {
	view   View
	route  *Route
	report *resolve.Report
}

// unresolved notes a reference that leads nowhere.
func (p *ruleParser) unresolved(f *fault) {
	report(p.report, p.route.Ref, f)
	p.route.unresolved = cmp.Or(p.route.unresolved, f)
}

// invalid notes a part of a rule that cannot be used.
func (p *ruleParser) invalid(r *rule, f *fault) {
	if f != nil {
		p.partlyInvalid(f)
		r.invalid, r.failing = true, true
	}
}

// partlyInvalid notes a part of a rule without which the rest can still be served.
func (p *ruleParser) partlyInvalid(f *fault) {
	report(p.report, p.route.Ref, f)
	p.route.invalid = cmp.Or(p.route.invalid, f)
}

func (p *ruleParser) rule(spec *routeSpec, index int) rule {
	in, r := &spec.rules[index], rule{field: fmt.Sprintf("spec.rules[%d]", index)}
	p.readFilters(&r, &r.filters, in.Filters, r.field, false)
	for i := range in.BackendRefs {
		r.backends = append(r.backends, p.backend(&r, &in.BackendRefs[i],
			fmt.Sprintf("%s.backendRefs[%d]", r.field, i)))
	}
	if !speaksHTTP(p.route.Ref.Kind) {
		return r
	}
	p.readTimes(&r, in)
	p.readSession(&r, in.SessionPersistence, index)
	if spec.methods != nil {
		readMatches(p, &r, spec.methods[index], grpcMatch)
	} else {
		readMatches(p, &r, in.Matches, httpMatch)
	}
	if r.filters.replacesPrefix() && slices.ContainsFunc(r.matches,
		func(m match) bool { return m.kind != prefixPath }) {
		p.invalid(&r, unsupportedValue(r.field+".filters", "",
			"ReplacePrefixMatch needs a match of the type PathPrefix",
			"use that type, or ReplaceFullPath"))
	}
	return r
}

// readMatches leaves out a match that is unusable, so that it takes no other route's requests. On a
// guarded route it is widened and closed instead, or those requests could reach an open rule.
func readMatches[M gatewayv1.HTTPRouteMatch | gatewayv1.GRPCRouteMatch](
	p *ruleParser, r *rule, declared []M, read func(M, string) (match, *fault),
) {
	if len(declared) == 0 {
		declared = make([]M, 1)
	}
	for i, in := range declared {
		m, f := read(in, fmt.Sprintf("%s.matches[%d]", r.field, i))
		switch {
		case f == nil:
			r.matches = append(r.matches, m)
		case p.route.guards.any() || r.filters.auth != nil:
			r.matches = append(r.matches, m.widened())
			p.invalid(r, f)
		default:
			f.Instead = "the match is left out"
			p.partlyInvalid(f)
		}
	}
	r.invalid = r.invalid || len(r.matches) == 0
}

// defaultIdleTimeout ends an exchange in which nothing moves, unless the rule has a timeout of its own.
const defaultIdleTimeout = 5 * time.Minute

func (p *ruleParser) readTimes(r *rule, in *gatewayv1.HTTPRouteRule) {
	// A request that reached no pod is always safe to send to another.
	r.forward = model.Forward{IdleTimeout: defaultIdleTimeout, Retry: model.Retry{Retries: 2}}
	if t := in.Timeouts; t != nil {
		r.forward.Timeout = p.duration(r, t.Request, "timeouts.request")
		r.forward.TryTimeout = p.duration(r, t.BackendRequest, "timeouts.backendRequest")
		if r.forward.IdleTimeout = max(defaultIdleTimeout, r.forward.Timeout, r.forward.TryTimeout); t.Request != nil {
			r.forward.IdleTimeout = 0
		}
	}
	if in.Retry == nil {
		return
	}
	const mostRetries = 10
	r.forward.Retry = model.Retry{
		Retries: uint32(min(max(resolve.Or(in.Retry.Attempts, 2), 0), mostRetries)), Reset: true, AnyMethod: true,
		Backoff: p.duration(r, in.Retry.Backoff, "retry.backoff"),
	}
	for i, code := range in.Retry.Codes {
		if code < http.StatusBadRequest || code > 599 {
			p.invalid(r, unsupportedValue(fmt.Sprintf("%s.retry.codes[%d]", r.field, i), fmt.Sprint(code),
				"it is no status of an error", "write a number from 400 to 599"))
		}
		r.forward.Retry.Statuses = append(r.forward.Retry.Statuses, uint32(code))
	}
}

func (p *ruleParser) duration(r *rule, text *gatewayv1.Duration, field string) time.Duration {
	if text == nil {
		return 0
	}
	d, err := time.ParseDuration(string(*text))
	if err != nil || d < 0 || d%time.Millisecond != 0 {
		p.invalid(r, unsupportedValue(r.field+"."+field, string(*text), "it is not a duration",
			"write one such as 30s or 1h30m"))
	}
	return d
}

func (p *ruleParser) readSession(r *rule, in *gatewayv1.SessionPersistence, index int) {
	if in == nil {
		return
	}
	// Each rule has sessions of its own, so the name that is made up differs from rule to rule.
	sum := sha256.Sum256(fmt.Append(nil, p.route.Ref, index))
	r.session = &model.Affinity{Persistent: true, Path: "/",
		Name: resolve.Or(in.SessionName, fmt.Sprintf("session-%x", sum[:6]))}
	if _, err := syntax.Token.Parse(r.session.Name); err != nil {
		p.invalid(r, unsupportedValue(r.field+".sessionPersistence.sessionName", r.session.Name,
			"it is no name of a cookie or a header", "write "+syntax.Token.Accepts))
	}
	// Only Max-Age can end a session on time, so even a cookie of the type Session gets one.
	r.session.MaxAge = p.duration(r, in.AbsoluteTimeout, "sessionPersistence.absoluteTimeout")
	r.session.Header = resolve.Or(in.Type, "") == gatewayv1.HeaderBasedSessionPersistence
	if r.session.Header && (len(r.backends) > 1 || r.session.MaxAge > 0) {
		f := unsupportedValue(r.field+".sessionPersistence.type", string(*in.Type),
			"a session's header names only a pod, with no backend and no time", "write Cookie")
		f.Instead = "a session keeps its pod for as long as the weights choose that pod's backend"
		p.partlyInvalid(f)
	}
}
