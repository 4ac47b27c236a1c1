package describe

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/lintel-ingress/lintel/internal/lib/terminal"
	"github.com/lintel-ingress/lintel/internal/model"
)

// The names of the guards.
const (
	BodyLimit    = "body limit"
	RateLimit    = "rate limit"
	Concurrency  = "connection limit"
	Subject      = "certificate subject"
	AddressList  = "address list"
	BasicAuth    = "basic auth"
	ExternalAuth = "external auth"
)

// Guards lists what a request must pass on a route, in order.
func Guards(r *model.Route) []Fact {
	var f facts
	g := r.Guards
	if limit := g.RateLimit; limit != nil {
		var rates []string
		for _, rate := range limit.Rates {
			rates = append(rates, fmt.Sprintf("%d in %s with a burst of %d", rate.Requests, rate.Per, rate.Burst))
		}
		f.add(true, RateLimit, "%s", forEach(limit.Key, strings.Join(rates, ", "), limit.Exempt))
	}
	if limit := g.Concurrency; limit != nil {
		allowed := fmt.Sprintf("%d at once, and then %d", limit.Requests, limit.Status)
		f.add(true, Concurrency, "%s", forEach(limit.Key, allowed, limit.Exempt))
	}
	f.add(g.Subject != "", Subject, "must match %s", g.Subject)
	if g.Addresses != nil {
		f.add(true, AddressList, "%s", addresses(g.Addresses))
	}
	f.waf(g.WAF)
	if a := g.Auth; a != nil {
		suffix := ""
		if a.Any {
			suffix = " (any one guard suffices)"
		}
		if a.Addresses != nil {
			f.add(true, AddressList, "%s%s", addresses(a.Addresses), suffix)
		}
		if a.Basic != nil {
			f.add(true, BasicAuth, "%s, realm %q%s", terminal.Count(len(a.Basic.Users), "user"), a.Basic.Realm, suffix)
		}
		if a.External != nil {
			f.add(true, ExternalAuth, "%s%s", external(a.External), suffix)
		}
	}
	f.authFilter(g.Check)
	return f
}

// forEach says whom a limit counts.
func forEach(key model.Text, allowed string, exempt []netip.Prefix) string {
	counted := "client"
	if len(key) > 0 {
		counted = "value of " + key.String()
	}
	if len(exempt) > 0 {
		allowed += fmt.Sprint(", except ", exempt)
	}
	return "for each " + counted + ", " + allowed
}

func addresses(list *model.AddressList) string {
	verb := map[bool]string{true: "allow", false: "deny"}
	var b strings.Builder
	for i, rule := range list.Rules {
		if i == 0 || list.Rules[i-1].Allow != rule.Allow {
			b.WriteString(verb[rule.Allow] + " ")
		}
		b.WriteString(rule.Range.String() + ", ")
	}
	return b.String() + verb[list.Otherwise] + " the rest"
}

func external(e *model.ExternalAuth) string {
	text := e.URL.String()
	if e.Via != nil {
		text += " at " + Backend(*e.Via)
	}
	if len(e.SignIn) > 0 {
		text += ", sign-in at " + e.SignIn.String()
	}
	return text
}
