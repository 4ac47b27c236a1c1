package translator

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/options"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/snippet"
)

// guards is false when one of them cannot be built, and the rule must be closed.
func (b *ruleBuilder) guards() (g model.Guards, ok bool) {
	g.RateLimit, g.Addresses = b.rateLimit(), b.addresses()
	if b.challenge || b.under(b.config.global.NoAuth) {
		return g, true
	}
	auth := &model.Auth{Owner: b.ing.Ref.Key(), Basic: b.basicAuth()}
	if b.options.External.Enabled() {
		var fault *problem.Problem
		if auth.External, fault = b.externalAuth(); fault != nil {
			fault.Waived = b.ing.waived(b.view.Flags(), fault.Code)
			fault.Closed = !fault.Waived
			b.report.add(b.ing.Ref, at(fault, options.Field("auth-url"), b.options.External.URL.String()))
			if fault.Closed {
				return g, false
			}
		}
	}
	if auth.Basic == nil && auth.External == nil {
		return g, true
	}
	if g.Auth = auth; b.options.Access.Any {
		auth.Any, auth.Addresses = true, g.Addresses
		g.Addresses = addressList(addressRules(b.config.global.BlockedRanges, false), true)
	}
	return g, true
}

func (b *ruleBuilder) basicAuth() *model.BasicAuth {
	headers := b.edits.UserHeaders
	keep := slices.ContainsFunc(b.edits.Request.Set, func(h model.Header) bool {
		return strings.EqualFold(h.Name, "authorization") && slices.Contains(h.Value, model.Part{Variable: model.VarHeader, Name: "authorization"})
	})
	if len(headers) == 0 && (!keep || b.ing.basic == nil) {
		return b.ing.basic
	}
	if b.ing.basic == nil {
		b.report.add(b.ing.Ref, problem.Problem{Code: problem.AnnotationInactive, Field: options.Field("configuration-snippet"),
			Message: "$remote_user is empty without a checked password, so " + headers[0] + " is not sent", Fix: "add " + options.Prefix + "auth-type"})
		return nil
	}
	basic := *b.ing.basic
	basic.UserHeaders, basic.KeepAuthorization = headers, keep
	return &basic
}

// unvouched are the headers that a snippet fills from a check that the route does not make.
// A client could otherwise supply them.
func (b *ruleBuilder) unvouched(auth *model.Auth) (edits model.HeaderEdits) {
	if auth == nil || auth.Basic == nil {
		edits.Remove = slices.Clone(b.edits.UserHeaders)
	}
	if auth == nil || auth.External == nil {
		for _, header := range b.edits.Copies {
			edits.Remove = append(edits.Remove, header.To)
		}
	}
	if b.exempt {
		edits.Remove = append(edits.Remove, b.options.External.ResponseHeaders...)
		if auth == nil && b.ing.basic != nil {
			edits.Remove = append(edits.Remove, "Authorization")
		}
	}
	return edits
}

// exemptRoutes are for the requests that the auth snippet admits in the auth server's place.
// Every other guard still holds, unless passing one is enough.
func (b *ruleBuilder) exemptRoutes(route model.Route) (routes []model.Route) {
	auth, steps := route.Guards.Auth, b.options.AuthSnippet.Steps
	if len(steps) == 0 || auth == nil || auth.External == nil {
		return nil
	}
	if route.Guards.Auth = nil; auth.Basic != nil && !auth.Any {
		route.Guards.Auth = &model.Auth{Owner: auth.Owner, Basic: auth.Basic}
	}
	route.Why = "the auth snippet admits the request"
	exempt := *b
	exempt.exempt = true
	for _, step := range steps {
		routes = append(routes, exempt.forwardRoutes(when(route, plainlySpelt(step.When)...))...)
	}
	return routes
}

// plainlySpelt narrows tests that admit. Matching every spelling suits a test that refuses, but the
// backend may take an odd one for another path, so the auth server is asked about those.
func plainlySpelt(tests []snippet.Test) (headers []model.HeaderMatch) {
	ofURI := false
	for _, t := range tests {
		if ofURI = ofURI || t.AsWritten != ""; t.AsWritten != "" && !t.Invert {
			t.Regex = t.AsWritten
		}
		headers = append(headers, t.HeaderMatch)
	}
	if ofURI {
		headers = append(headers, model.HeaderMatch{Name: ":path", Regex: pattern.OddSlash, Invert: true})
	}
	return headers
}

func addressRules(ranges []netip.Prefix, allow bool) []model.AddressRule {
	rules := make([]model.AddressRule, len(ranges))
	for i, r := range ranges {
		rules[i] = model.AddressRule{Range: r, Allow: allow}
	}
	return rules
}

func addressList(rules []model.AddressRule, otherwise bool) *model.AddressList {
	if len(rules) == 0 {
		return nil
	}
	return &model.AddressList{Rules: rules, Otherwise: otherwise}
}

// addresses follows nginx: the first rule that holds an address decides, and a path's own
// allow rules displace those of the server snippet. The blocked ranges are never displaced.
func (b *ruleBuilder) addresses() *model.AddressList {
	access := b.options.Access
	rules := append(addressRules(access.Deny, false), addressRules(access.Allow, true)...)
	if len(access.Allow) == 0 {
		rules = append(rules, b.options.Snippet.Addresses...)
	} else if len(b.options.Snippet.Addresses) > 0 {
		b.report.add(b.ing.Ref, problem.Problem{Code: problem.AnnotationInactive, Field: options.Field("configuration-snippet"),
			Message: "an allow list has decided every address before its allow and deny are read", Fix: "use denylist-source-range, or remove the allow list"})
	}
	if len(access.Allow) == 0 && len(b.options.Snippet.Addresses) == 0 {
		rules = append(rules, b.server.Addresses...)
	}
	return addressList(slices.Concat(addressRules(b.config.global.BlockedRanges, false), rules), len(access.Allow) == 0)
}

// checkClientKnown closes the address lists that might judge a proxy in front in the client's place.
func (p *ingressParser) checkClientKnown() {
	if !p.config.clientUnknown {
		return
	}
	fault := problem.Problem{Code: problem.SettingInvalid, Fix: "ask the operator to correct that key",
		Message: "its address list needs the client's address, and proxy-real-ip-cidr in the controller's ConfigMap is malformed"}
	o := p.options
	if o.ServerSnippet.TestsAddress() {
		p.fail(options.Hosts, fault)
	} else if len(o.Access.Allow)+len(o.Access.Deny)+len(p.config.global.BlockedRanges) > 0 || o.Snippet.TestsAddress() {
		p.fail(options.AllPaths, fault)
	}
}

func (b *ruleBuilder) rateLimit() *model.RateLimit {
	limits := b.options.Limits
	var rates []model.Rate
	for _, rate := range []model.Rate{{Requests: limits.PerSecond, Per: time.Second}, {Requests: limits.PerMinute, Per: time.Minute}} {
		if rate.Requests > 0 {
			rate.Burst = uint32(min(uint64(rate.Requests)*uint64(limits.BurstMultiplier), 1e9))
			rates = append(rates, rate)
		}
	}
	if rates == nil {
		return nil
	}
	return &model.RateLimit{Owner: b.ing.Ref.Key(), Rates: rates, Exempt: limits.Exempt}
}
