package guard

import (
	"net/netip"
	"slices"
	"time"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Route is what an input knows of the guards of one route, beyond its object's Settings.
type Route struct {
	// Owner is the object that has the annotations.
	Owner object.Ref
	// Variables fill in the key of a rate limit.
	Variables syntax.Route
	// Blocked are the ranges that the operator refuses everywhere. Passing another guard does not admit them.
	Blocked []netip.Prefix
	// MoreAddresses are tried after the deny list. An allow list leaves no address for them to judge.
	MoreAddresses []model.AddressRule
	// Basic is from Load, and External from Settings.Call. Either may be nil.
	Basic    *model.BasicAuth
	External *model.ExternalAuth
}

// Build puts a route's guards together.
func (s *Settings) Build(r Route) model.Guards {
	g := model.Guards{RateLimit: s.rateLimit(r), Concurrency: s.concurrency(r), Addresses: s.addresses(r)}
	if s.WAF != nil {
		g.WAF = new(*s.WAF)
		g.WAF.Owner, g.WAF.TransactionID = r.Owner.Key(), r.Variables.Bind(s.WAF.TransactionID)
	}
	if r.Basic == nil && r.External == nil {
		return g
	}
	g.Auth = &model.Auth{Owner: r.Owner.Key(), Basic: r.Basic, External: r.External}
	if s.Access.Any {
		// The agent judges the address lists, because passing them makes the other checks needless.
		g.Auth.Any, g.Auth.Addresses = true, g.Addresses
		g.Addresses = addressList(addressRules(r.Blocked, false), true)
	}
	return g
}

// addresses follows nginx: the first rule that holds an address decides.
func (s *Settings) addresses(r Route) *model.AddressList {
	a := s.Access
	rules := slices.Concat(addressRules(r.Blocked, false), addressRules(a.Deny, false), addressRules(a.Allow, true))
	if len(a.Allow) == 0 {
		rules = append(rules, r.MoreAddresses...)
	}
	return addressList(rules, len(a.Allow) == 0)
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

func (s *Settings) concurrency(r Route) *model.ConcurrencyLimit {
	l := s.Limits
	if l.Connections == 0 {
		return nil
	}
	return &model.ConcurrencyLimit{Owner: r.Owner.Key(), Requests: l.Connections,
		Status: l.ConnectionStatus, Exempt: l.Exempt, Key: r.Variables.Bind(l.Key)}
}

func (s *Settings) rateLimit(r Route) *model.RateLimit {
	l := s.Limits
	var rates []model.Rate
	for _, rate := range []model.Rate{{Requests: l.PerSecond, Per: time.Second}, {Requests: l.PerMinute, Per: time.Minute}} {
		if rate.Requests > 0 {
			rate.Burst = uint32(min(uint64(rate.Requests)*uint64(l.BurstMultiplier), 1e9))
			rates = append(rates, rate)
		}
	}
	if rates == nil {
		return nil
	}
	return &model.RateLimit{Owner: r.Owner.Key(), Rates: rates, Exempt: l.Exempt, Key: r.Variables.Bind(l.Key)}
}
