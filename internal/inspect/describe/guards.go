package describe

import (
	"fmt"
	"strings"

	"github.com/lintel-ingress/lintel/internal/lib/terminal"
	"github.com/lintel-ingress/lintel/internal/model"
)

// The names of the guards.
const (
	BodyLimit    = "body limit"
	RateLimit    = "rate limit"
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
		if len(limit.Exempt) > 0 {
			rates = append(rates, fmt.Sprint("except ", limit.Exempt))
		}
		counted := "client"
		if len(limit.Key) > 0 {
			counted = "value of " + limit.Key.String()
		}
		f.add(true, RateLimit, "for each %s, %s", counted, strings.Join(rates, ", "))
	}
	f.add(g.Subject != "", Subject, "must match %s", g.Subject)
	if g.Addresses != nil {
		f.add(true, AddressList, "%s", addresses(g.Addresses))
	}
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
	return f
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
