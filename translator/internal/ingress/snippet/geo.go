package snippet

import (
	"cmp"
	"errors"
	"net/http"
	"net/netip"
	"reflect"
	"slices"
	"sync"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Envoy cannot choose a route by the client's address, but a route can refuse one. So the variable of
// a geo block may decide who gets 403, and nothing else.

type geoEntry struct {
	prefix netip.Prefix
	value  string
}

var everyAddress = []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}

func parseGeo(d directive) *lookup {
	l := &lookup{name: nameOf(d.args[len(d.args)-1]), isGeo: true}
	if len(d.args) == 2 && nameOf(d.args[0]) != "remote_addr" {
		l.err = errors.New("it looks up another address than $remote_addr")
	}
	// Of two entries for one range, nginx keeps the later.
	for _, e := range slices.Backward(d.block) {
		prefix, err := syntax.Range.Parse(e.name)
		switch {
		case len(e.args) != 1 || e.isBlock || err != nil && e.name != "default":
			l.err = errLine
		case e.name == "default":
			l.fallback = cmp.Or(l.fallback, e.args[0])
		default:
			l.ranges = append(l.ranges, geoEntry{prefix.Masked(), e.args[0]})
		}
	}
	slices.SortStableFunc(l.ranges, func(a, b geoEntry) int { return b.prefix.Bits() - a.prefix.Bits() })
	return l
}

// lookUpAddress tries the rest of the script with each value. Those that only lead to 403 become
// refused addresses, and the branch goes on with any of the others, which must all lead to the same.
func (r *runner) lookUpAddress(d directive, rest []directive, b branch) branch {
	l := d.lookup
	if slices.ContainsFunc(r.steps, func(s Step) bool { return s.Rewrite != nil && s.Rewrite.Flag == Continue }) {
		r.fail(d, l.unusable(errors.New("a rewrite before it has no flag")))
	}
	admits := map[string]bool{}
	var outcome []Step
	chosen := l.fallback
	try := func(value string) bool {
		if admitted, tried := admits[value]; tried {
			return admitted
		}
		held, trial, emitted := b, &runner{parser: r.parser, outer: r.outer}, r.emitted
		held.assign(l.name, value)
		trial.answersAll(rest, held)
		r.emitted, r.work = emitted, r.work+trialWork
		switch admits[value] = !refusesAll(trial.steps, b); {
		case !admits[value]:
		case outcome == nil:
			outcome, chosen = trial.steps, value
		case !reflect.DeepEqual(outcome, trial.steps):
			r.fail(d, l.unusable(errors.New("an address can only decide a return 403, in the first if that reads it")))
		}
		return admits[value]
	}
	list := &model.AddressList{Otherwise: try(l.fallback)}
	for _, e := range l.ranges {
		list.Rules = append(list.Rules, model.AddressRule{Range: e.prefix, Allow: try(e.value)})
	}
	r.work += len(list.Rules) * entryBytes
	refuses := !list.Otherwise || slices.ContainsFunc(list.Rules, func(r model.AddressRule) bool { return !r.Allow })
	if b.assign(l.name, chosen); outcome != nil && refuses {
		b.admitted = narrowed(b.admitted, refusedBy(list), list)
	}
	return b
}

// trialWork is charged for each trial, as the steps of one do not count.
const trialWork = 4 << 10

// refusesAll reports whether the steps give a bare 403 to every request of the branch.
func refusesAll(steps []Step, b branch) bool {
	if len(steps) != 1 || steps[0].Answer == nil || len(steps[0].When) > len(b.when) {
		return false
	}
	return steps[0].Answer.Status == http.StatusForbidden
}

// Admit has the routes refuse, besides those that they do already, the clients that a list does not admit.
func Admit(routes []model.Route, list *model.AddressList) []model.Route {
	if list == nil {
		return routes
	}
	refused := refusedBy(list)
	for i := range routes {
		routes[i].Guards.Addresses = narrowed(routes[i].Guards.Addresses, refused, list)
	}
	return routes
}

// narrowed admits what both own, which may be nil, and the list admit. refused is refusedBy of the list.
func narrowed(own *model.AddressList, refused func() []model.AddressRule, list *model.AddressList) *model.AddressList {
	if own == nil {
		return list
	}
	return &model.AddressList{Rules: slices.Concat(refused(), own.Rules), Otherwise: own.Otherwise}
}

// refusedBy gives, when first asked, the ranges that a list refuses. Another list's rules can follow these.
func refusedBy(list *model.AddressList) func() []model.AddressRule {
	return sync.OnceValue(func() (refused []model.AddressRule) {
		for _, all := range everyAddress {
			refused = appendRefused(refused, all, list.Rules, list.Otherwise)
		}
		return refused
	})
}

// appendRefused halves a range until the rules treat all of each part alike.
func appendRefused(
	refused []model.AddressRule, within netip.Prefix, rules []model.AddressRule, otherwise bool,
) []model.AddressRule {
	var inside []model.AddressRule
	for _, r := range rules {
		if !r.Range.Overlaps(within) {
			continue
		} else if r.Range.Bits() <= within.Bits() {
			otherwise = r.Allow
			break
		}
		inside = append(inside, r)
	}
	if !slices.ContainsFunc(inside, func(r model.AddressRule) bool { return r.Allow != otherwise }) {
		if otherwise {
			return refused
		}
		return append(refused, model.AddressRule{Range: within})
	}
	bytes, bit := within.Addr().AsSlice(), within.Bits()
	bytes[bit/8] |= 0x80 >> (bit % 8)
	upper, _ := netip.AddrFromSlice(bytes)
	refused = appendRefused(refused, netip.PrefixFrom(within.Addr(), bit+1), inside, otherwise)
	return appendRefused(refused, netip.PrefixFrom(upper, bit+1), inside, otherwise)
}
