package ingress

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/guard"
	"github.com/lintel-ingress/lintel/translator/internal/hosting"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
)

// Namespaces are those of the Ingresses that serve a host, sorted. One that only answers ACME
// challenges does not count, or it would take the host from the routes whose certificate it is for.
func Namespaces(view View, name string) (namespaces []string) {
	h := findHost(view, name, nil)
	if h == nil {
		return nil
	}
	for _, ing := range h.ingresses {
		paths := ing.rulesFor(h.primary).paths
		if len(paths) == 0 || slices.ContainsFunc(paths, func(p path) bool { return !p.challenge() }) {
			namespaces = append(namespaces, ing.Ref.Namespace)
		}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

// PolicyOf is what the ConfigMap asks of another input's routes.
func PolicyOf(config *Config) hosting.Policy {
	global, defaults := config.global, config.global.Defaults(false)
	guards := func(annotations map[string]string) (guard.Settings, []annotation.Finding) {
		settings, findings := global.ParseGuards(annotations)
		everywhere := len(global.BlockedRanges) > 0 || defaults.ServerSnippet.TestsAddress() ||
			defaults.Snippet.TestsAddress()
		if key := config.brokenClientKey; key != "" && (settings.TestsAddress() || everywhere) {
			findings = append(findings, annotation.Finding{Closes: annotation.AllPaths, Problem: clientUnknown(key)})
		}
		return settings, findings
	}
	return hosting.Policy{Guards: guards, AnyNamespace: global.CrossNamespace,
		BlockedRanges: global.BlockedRanges, BlockedHeaders: global.BlockedHeaders,
		Snippets: guardsIn(defaults.ServerSnippet, defaults.Snippet)}
}

// underGuestWildcard reports whether a guest's wildcard would get the host's handshakes, and must not.
func (h *host) underGuestWildcard() bool {
	return h.hasSNI() && h.guests.UnderWildcard != nil && h.guests.UnderWildcard()
}

// guestRoutes has, for each of the server's places, the routes of the guests that go ahead of it.
// Its last entry has those that go after them all.
func guestRoutes(s *server) [][]model.Route {
	ahead := make([][]model.Route, len(s.places)+1)
	if s.guests.Rules == nil {
		return ahead
	}
	// The server's steps and locations are on the host already.
	operators := guardsIn(&snippet.Snippet{Addresses: s.snippet.Addresses}, s.config.global.Defaults(false).Snippet)
	first := slices.IndexFunc(s.places, func(p place) bool { return !p.challenge() })
	ahead[first] = operators.Refusals
	above := wildcardAbove(s)
	latest := 0
	var regexes []placedGuest
	for _, guest := range s.guests.Rules(operators.Addresses) {
		operators.Admit(guest.Routes)
		at := placeOf(s, &guest, latest)
		if at < latest {
			reportOvertaken(s, placedGuest{guest, at}, regexes)
		}
		if latest = max(latest, at); guest.Regex {
			regexes = append(regexes, placedGuest{guest, at})
		}
		ahead[at] = append(ahead[at], guest.Routes...)
		reportShadowed(s, &guest, s.places[:at])
		reportBypassed(s, &guest, s.places[at:], "")
		if above != nil {
			reportBypassed(above, &guest, above.places, above.hostGuard())
		}
	}
	return ahead
}

// placedGuest goes ahead of the place with the index at.
type placedGuest struct {
	hosting.Rule
	at int
}

// placeOf is the index of the place that a guest goes ahead of. The guest stays behind the earlier guests, of
// which the last is at latest, unless it would have to pass a place that must yield to it.
func placeOf(s *server, guest *hosting.Rule, latest int) (at int) {
	for i, p := range s.places {
		if p.precedes(guest) {
			at = i + 1
		}
	}
	for ; at < latest; at++ {
		if r := s.places[at].rule; r != nil && startsWith(guest.Path, r.start()) {
			break
		}
	}
	return at
}

// reportOvertaken tells a guest that it has come ahead of an earlier one's guard. That happens to a regex,
// which yields to an Ingress's path, which in turn yields to the longer path of the guest.
func reportOvertaken(s *server, guest placedGuest, regexes []placedGuest) {
	for _, earlier := range regexes {
		if earlier.at <= guest.at || !startsWith(guest.Path, earlier.Path) {
			continue
		}
		lacks := earlier.Guards.MissingFrom(guest.Guards)
		if earlier.Checked && !guest.Checked {
			lacks = "ExternalAuth filter"
		}
		if lacks != "" {
			s.guestReport.Add(guest.Source.Object, problem.Problem{
				Code: problem.GuardBypassed, Field: guest.Source.Field, Value: cmp.Or(guest.Path, "/"),
				Message: "beside the Ingress's paths on " + s.name + " it goes ahead of a regex of " +
					earlier.Source.Object.String() + ", without its " + lacks,
				Fix: "start the regex with this path, or put the same guard on the route",
			})
			return
		}
	}
}

// start is the text with which every path of the rule starts, in the form of hosting.Rule.Path.
func (r *rule) start() string {
	if !r.isRegex {
		return r.order
	}
	return strings.TrimRight(cmp.Or(r.path.closedUnder, pattern.CommonPrefix([]string{r.path.text})), "/")
}

func (r *rule) exact() bool { return r.path.exact() && !r.isRegex }

// precedes reports whether a place must be tried before a guest. The longer path wins, and the Ingress
// wins a tie. A location of the server snippet may be a guard, so it keeps all that it can match.
func (p place) precedes(guest *hosting.Rule) bool {
	switch r := p.rule; {
	case r == nil:
		prefix := p.block.Prefix
		return startsWith(guest.Path, prefix) || startsWith(prefix, guest.Path)
	case r.challenge || r.fallback:
		return r.challenge
	case guest.Exact:
		return r.exact() && r.start() == guest.Path
	default:
		return startsWith(r.start(), guest.Path)
	}
}

// startsWith ignores case, as a regex of either input may.
func startsWith(path, start string) bool {
	return strings.HasPrefix(strings.ToLower(path), strings.ToLower(start))
}

func reportShadowed(s *server, guest *hosting.Rule, earlier []place) {
	for _, p := range earlier {
		if r := p.rule; r != nil && !r.isRegex && r.order == guest.Path && r.exact() == guest.Exact {
			reason := r.ing.Ref.String() + " has " + r.path.text + " on " + s.name
			loser := model.Loser{Source: guest.Source, Path: r.path.text, Regex: r.match.Regex, Reason: reason}
			if !slices.Contains(s.losers, loser) {
				s.losers = append(s.losers, loser)
			}
			s.guestReport.Add(guest.Source.Object, problem.Problem{
				Code: problem.RouteShadowed, Field: guest.Source.Field, Value: r.path.text, Message: reason,
				Instead: "the Ingress gets these requests",
				Fix:     "delete the path from the Ingress when the route is to take over",
			})
		}
	}
}

// wildcardAbove is the server of the Ingresses that would have a name but for its guests, or nil.
func wildcardAbove(s *server) *server {
	if len(s.ingresses) > 0 || !exactHost(s.name) {
		return nil
	}
	_, parent, _ := strings.Cut(s.name, ".")
	above := findHost(s.view, "*."+parent, nil)
	if above == nil {
		return nil
	}
	above.guestReport = s.guestReport
	return newServer(above, false)
}

// reportBypassed tells a guest of the guards that its requests would have met at the places that now yield to it.
// ofHost, unless empty, names a guard of the whole server that does not cover the guest either.
func reportBypassed(s *server, guest *hosting.Rule, later []place, ofHost string) {
	for _, p := range later {
		r := p.rule
		if r == nil || r.path.service == nil {
			continue
		}
		overlaps := r.overlaps(guest)
		if lacks := cmp.Or(ofHost, missingGuard(r, guest.Guards)); lacks != "" && (overlaps || p.precedes(guest)) {
			from := r.path.text + " of " + r.ing.Ref.String() + " on " + s.name
			s.guestReport.Add(guest.Source.Object, problem.Problem{
				Code: problem.GuardBypassed, Field: guest.Source.Field, Value: cmp.Or(guest.Path, "/"),
				Message: "it takes requests from " + from + ", without its " + lacks,
				Fix:     "put the same guard on the route, unless these requests are meant to be open",
			})
		}
		if overlaps && !r.isRegex && !r.exact() {
			return // No later rule would have had any of these requests.
		}
	}
}

// hostGuard names a guard that an Ingress puts on the whole server, or is empty.
func (s *server) hostGuard() string {
	switch {
	case s.clientAuth != nil:
		return "client certificates"
	case restricts(s.snippet.OfIngress()):
		return "server snippet"
	default:
		return ""
	}
}

// overlaps reports whether a rule that yields to a guest would otherwise get some of its requests.
func (r *rule) overlaps(guest *hosting.Rule) bool {
	switch {
	case r.isRegex:
		return startsWith(guest.Path, r.start())
	case r.exact():
		return false
	case guest.Regex:
		return startsWith(guest.Path+"/", r.order+"/")
	default:
		return strings.HasPrefix(guest.Path+"/", r.order+"/")
	}
}

// missingGuard names a guard of the rule that the settings do not have in the same form.
func missingGuard(r *rule, has *guard.Settings) string {
	if r.ing.closed.paths && r.ing.hasGuard {
		return "guards"
	}
	if lacks := r.ing.options.MissingFrom(has); lacks != "" || !restricts(r.ing.options.Snippet) {
		return lacks
	}
	return "snippet"
}
