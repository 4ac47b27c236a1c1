package explain

import (
	"cmp"
	"net/http"
	"net/netip"
	"slices"
	"strconv"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
	"github.com/lintel-ingress/lintel/internal/lib/htpasswd"
	"github.com/lintel-ingress/lintel/internal/model"
)

// guards judges the request in Envoy's order. If it is refused, the outcome is set.
func (w *explainer) guards(route *model.Route) (admitted bool) {
	x, g := w.x, route.Guards
	for _, fact := range describe.Guards(route) {
		w.Guards = append(w.Guards, Guard{Fact: fact, Verdict: Skipped})
	}
	length, _ := strconv.ParseUint(x.Field("content-length"), 10, 64) // Zero if none is declared.
	if x.Upgrade() != "" && (length > 0 || x.Field("transfer-encoding") != "") {
		w.respond(http.StatusRequestEntityTooLarge, "a request for an upgrade may have no body")
		return false
	}
	if route.MaxBody > 0 && length > route.MaxBody {
		w.respond(http.StatusRequestEntityTooLarge, "the body is over the limit of "+describe.Size(route.MaxBody))
		return false
	}
	if g.RateLimit != nil {
		w.limit(describe.RateLimit, g.RateLimit.Exempt, w.model.Edge().RateLimitStatus)
	}
	if g.Concurrency != nil {
		w.limit(describe.Concurrency, g.Concurrency.Exempt, g.Concurrency.Status)
	}
	if g.Subject != "" && !w.require(describe.Subject, simulate.Whole(g.Subject, x.Subject()), "the subject "+strconv.Quote(x.Subject())) {
		return false
	}
	if g.Addresses != nil && !w.require(describe.AddressList, g.Addresses.Admits(x.Client), "the client "+w.Client) {
		return false
	}
	if g.WAF != nil && g.WAF.Blocks {
		w.judge(describe.Blocking, Depends, "a rule that matches may refuse the request, and the agent then logs which")
	} else if g.WAF != nil {
		w.judge(describe.Detecting, Passes, "a rule that matches is only logged")
	}
	return (g.Auth == nil || w.authorise(g.Auth, route)) && (g.Check == nil || w.askFilter(g.Check, length))
}

// askFilter judges a request with a body of that length as a route's ExternalAuth filter does.
func (w *explainer) askFilter(check *model.AuthCheck, length uint64) bool {
	status, why := http.StatusInternalServerError, "the auth server has no ready pod"
	switch {
	case check.MaxBody > 0 && length > uint64(check.MaxBody):
		status = http.StatusRequestEntityTooLarge
		why = "the body is over the " + describe.Size(uint64(check.MaxBody)) + " that the auth server is sent"
	case w.backend(check.Backend, 100).reachable():
		w.Outcome.UnlessApproved = cmp.Or(w.Outcome.UnlessApproved, http.StatusUnauthorized)
		w.judge(describe.AuthFilter, Depends, "the server's refusal reaches the client, and its failure gives 500")
		return true
	}
	w.judge(describe.AuthFilter, Refuses, why)
	w.respond(status, why)
	return false
}

// judge gives its verdict to the first guard of that name that has none.
func (w *explainer) judge(name string, verdict Verdict, why string) {
	i := slices.IndexFunc(w.Guards, func(g Guard) bool { return g.Name == name && g.Why == "" })
	w.Guards[i].Verdict, w.Guards[i].Why = verdict, why
}

func (w *explainer) limit(name string, exempt []netip.Prefix, status int) {
	if simulate.Within(exempt, w.x.Client) {
		w.judge(name, Passes, w.Client+" is exempt")
	} else {
		w.judge(name, Depends, "a client over the limit gets "+strconv.Itoa(status))
	}
}

func (w *explainer) require(name string, passed bool, who string) bool {
	if passed {
		w.judge(name, Passes, who+" is allowed")
	} else {
		w.judge(name, Refuses, who+" is not allowed")
		w.respond(http.StatusForbidden, who+" is not allowed")
	}
	return passed
}

// authorise decides as the agent does: with Any the first approval stands, and otherwise the first refusal.
func (w *explainer) authorise(auth *model.Auth, route *model.Route) bool {
	status, why := http.StatusOK, ""
	if list := auth.Addresses; list != nil {
		switch {
		case !list.Admits(w.x.Client):
			status, why = http.StatusForbidden, "the client "+w.Client+" is not allowed"
			w.judge(describe.AddressList, Refuses, why)
		case (&model.AddressList{Rules: list.Rules}).Admits(w.x.Client):
			w.judge(describe.AddressList, Passes, "the client "+w.Client+" is allowed")
			return true
		default:
			w.judge(describe.AddressList, Skipped, "no range names the client "+w.Client)
		}
	}
	if auth.Basic != nil {
		passed, reason := w.password(auth.Basic)
		if passed && auth.Any {
			return true
		}
		if !passed {
			status, why = http.StatusUnauthorized, reason
		}
	}
	external := auth.External
	signIn := external != nil && len(external.SignIn) > 0
	switch {
	case external != nil && (auth.Any || status == http.StatusOK):
		w.Outcome.UnlessApproved = http.StatusUnauthorized
		refusal := "401 and 403 reach the client"
		if signIn {
			w.Outcome.UnlessApproved, refusal = http.StatusFound, "401 redirects to the sign-in page, 403 reaches the client"
		}
		w.judge(describe.ExternalAuth, Depends, "2xx from "+w.x.Expand(external.URL, route)+" approves, "+refusal+", and anything else gives 500")
		return true
	case status == http.StatusOK:
		return true
	case status == http.StatusUnauthorized && signIn:
		w.respond(http.StatusFound, why+", so the client is sent to sign in")
	default:
		w.respond(status, why)
	}
	return false
}

func (w *explainer) password(basic *model.BasicAuth) (passed bool, why string) {
	name, password, given := (&http.Request{Header: w.x.Header}).BasicAuth()
	i := slices.IndexFunc(basic.Users, func(u model.User) bool { return u.Name == name })
	switch {
	case !given:
		why = "the request has no password"
	case i < 0:
		why = "the Secret has no user " + strconv.Quote(name)
	case !htpasswd.Matches(basic.Users[i].Hash, password):
		why = "the password of " + strconv.Quote(name) + " is wrong"
	default:
		w.judge(describe.BasicAuth, Passes, "the password of "+strconv.Quote(name)+" is right")
		return true, ""
	}
	w.judge(describe.BasicAuth, Refuses, why)
	return false, why
}
