package ingress

import (
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
)

// place is a rule, or else a location of the server snippet.
type place struct {
	rule  *rule
	block *snippet.Block
	// except keeps from a block the requests of the rules that nginx prefers to it.
	except []model.HeaderMatch
}

func (p place) match() model.Match {
	if p.rule != nil {
		return p.rule.match
	}
	return model.Match{Regex: p.block.Regex, Headers: slices.Concat(p.block.Except, p.except)}
}

func (p place) challenge() bool { return p.rule != nil && p.rule.challenge }

func (s *server) orderedPlaces() []place {
	var pending []place
	work := pattern.Work(maxOrderingWork)
	for i := range s.snippet.Locations {
		if b := &s.snippet.Locations[i]; b.Slashless == "" || !s.declares(b.Slashless) {
			pending = append(pending, place{block: b, except: preferredRules(b, s.rules, &work)})
		}
	}
	places := make([]place, 0, len(s.rules)+len(pending))
	for _, r := range s.rules {
		waiting := pending[:0]
		for _, p := range pending {
			if yields(p.block, r) {
				waiting = append(waiting, p)
			} else {
				places = append(places, p)
			}
		}
		places, pending = append(places, place{rule: r}), waiting
	}
	return append(places, pending...)
}

// yields reports whether a rule is tried before a location. One with a backend keeps to nginx's order, as it has
// none of the rule's guards. Any other also goes before a regex that might hide below it.
func yields(b *snippet.Block, r *rule) bool {
	switch {
	case r.challenge:
		return true
	case b.Prefix == "" || b.Early:
		return false
	case b.Own == nil:
		return !r.isRegex && !r.fallback && len(b.Prefix) < len(r.order)
	case r.isRegex:
		return !b.SkipsRegexes
	default:
		return len(b.Prefix) <= len(r.order)
	}
}

// maxOrderingWork bounds the regex instructions that are run to compare a host's locations with its rules.
const maxOrderingWork = 4 << 20

// preferredRules are tests that leave some requests to rules, for a location that is tried before all of them.
func preferredRules(b *snippet.Block, rules []*rule, work *pattern.Work) (except []model.HeaderMatch) {
	if !b.Early && (b.Own == nil || !b.IsRegex()) {
		return nil
	}
	program := pattern.NewProgram(b.Regex)
	for _, r := range rules {
		switch {
		case r.isRegex || r.challenge || r.order == "":
		case b.Early && strings.HasPrefix(r.order, b.Prefix):
			except = append(except, snippet.Outside(r.match.Regex))
		// ingress-nginx gives a rule's own path an exact location, which beats every regex.
		case !b.Early && (r.path.exact() || !strings.HasSuffix(r.path.text, "/")) &&
			program.Try(r.order, true, work) == pattern.Always:
			except = append(except, snippet.Outside(pattern.Exact(r.path.text)))
		}
	}
	return except
}
