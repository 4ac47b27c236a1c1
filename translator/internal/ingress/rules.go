package ingress

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/rewrite"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// rule is a path that has won its place on a host.
type rule struct {
	ing  *Ingress
	path *path

	match model.Match
	// captures is the path as a regex, where it is rewritten.
	captures pattern.Pattern
	// order is the text by whose length rules are tried.
	order string

	isRegex bool
	// broken, unless empty, is why a regex cannot be used. It holds its literal prefix closed.
	broken problem.Code
	// challenge is a path for ACME challenges.
	challenge bool
	// fallback takes what no rule matches.
	fallback bool
	// block, unless nil, is the server snippet's location that the rule stands for.
	block *snippet.Block
}

// location describes the rule to those who follow rewrites.
func (r *rule) location() rewrite.Location {
	return rewrite.Location{Owner: r.ing.owner(), Match: r.match, Plain: !r.isRegex, Prefix: r.order, Temporary: r.challenge}
}

// rewrites reports whether the rule's path is replaced. As in ingress-nginx, a target equal to the
// path is no rewrite, unless it is a Prefix that would have gained a final slash.
func (r *rule) rewrites() bool {
	o := r.ing.options.Rewriting
	if o.Target == nil || r.challenge || r.path.standalone {
		return false
	}
	target, constant := o.Target.Constant()
	return !constant || target != r.path.text || !o.UseRegex && !r.path.exact() && !strings.HasSuffix(target, "/")
}

func (r *rule) wantsRegex() bool { return r.ing.options.Rewriting.UseRegex || r.rewrites() }

// eitherWay reports whether a guarded path may have been meant as a regex. It then takes what either
// reading would, so that nothing falls through to an open rule.
func (r *rule) eitherWay() bool {
	return r.ing.options.Rewriting.Unclear && r.ing.hasGuard && !r.wantsRegex()
}

// orderedRules settles conflicts, and puts the winners in the order in which they are tried.
func orderedRules(h *host) []*rule {
	var all []*rule
	for _, ing := range h.ingresses {
		paths := ing.rulesFor(h.primary).paths
		for i := range paths {
			all = append(all, &rule{ing: ing, path: &paths[i], challenge: paths[i].challenge()})
		}
	}
	fallback := fallbackRule(h)
	if fallback.path.standalone && fallback.ing.options.Quirks.OldestFallback {
		all = slices.Insert(all, 0, fallback)
	}
	regexHost := slices.ContainsFunc(all, func(r *rule) bool { return r.wantsRegex() && !r.challenge }) || fallback.wantsRegex()

	type pathKey struct {
		order          string
		exact, isRegex bool
	}
	winners := make(map[pathKey]*rule, len(all))
	var rules []*rule
	for _, r := range all {
		r.compile(regexHost, h.report)
		key := pathKey{r.order, r.path.exact() && !r.isRegex, r.isRegex && r.match.Regex != ""}
		if winner := winners[key]; winner != nil {
			losePath(h, r, winner)
			continue
		}
		winners[key], rules = r, append(rules, r)
	}
	slices.SortStableFunc(rules, compareRules)
	reportCovered(h, rules)
	if winners[pathKey{}] == nil {
		fallback.compile(regexHost, h.report)
		rules = append(rules, fallback)
	}
	return rules
}

// reportCovered tells the Ingresses whose paths lie under what is closed in place of another's.
func reportCovered(h *host, rules []*rule) {
	var closing []*rule
	for _, r := range rules {
		if r.path.closedUnder != "" {
			closing = append(closing, r)
			continue
		}
		text := strings.ToLower(r.path.text)
		if i := slices.IndexFunc(closing, func(c *rule) bool { return c.ing != r.ing && strings.HasPrefix(text, c.path.closedUnder) }); i >= 0 {
			h.report.Add(r.ing.Ref, problem.Problem{Code: problem.PathConflict, Field: r.path.field + ".path", Value: r.path.text, Closed: true,
				Message: closing[i].ing.Ref.String() + " has guarded paths under " + closing[i].path.closedUnder + " that cannot be served", Fix: "correct that Ingress"})
		}
	}
}

// compareRules is longest first; then, as in ingress-nginx, the greater text; then Exact.
func compareRules(x, y *rule) int {
	first := func(a, b bool) int {
		if a == b {
			return 0
		} else if a {
			return -1
		}
		return 1
	}
	return cmp.Or(first(x.challenge, y.challenge), cmp.Compare(len(y.order), len(x.order)),
		strings.Compare(y.order, x.order), first(x.path.exact(), y.path.exact()))
}

// fallbackRule is the rule for what no other matches. It has the annotations of the Ingress that gives
// it a backend or, as in ingress-nginx, of the oldest one.
func fallbackRule(h *host) *rule {
	chosen := &rule{fallback: true, path: &path{text: "/"}, ing: &Ingress{options: unclaimedOptions(h)}}
	if len(h.ingresses) > 0 && h.primary != model.CatchAll {
		chosen.ing = h.ingresses[0]
		chosen.path.field = chosen.ing.rulesFor(h.primary).field
	}
	var owner *Ingress
	for i, ing := range h.ingresses {
		switch {
		case ing.fallback == nil:
		case owner != nil:
			h.lose(ing, problem.Problem{Field: ing.fallback.field}, "the default backend", owner)
		case i > 0 && ing.options.Quirks.OldestFallback && !ing.fallback.standalone:
			h.lose(ing, problem.Problem{Field: ing.fallback.field}, "the default backend", h.ingresses[0])
		default:
			owner, chosen.ing, chosen.path = ing, ing, ing.fallback
		}
	}
	return chosen
}

// compile decides how a rule's path is matched.
func (r *rule) compile(regexHost bool, report *resolve.Report) {
	text := r.path.text
	if prefix := r.path.closedUnder; prefix != "" {
		// Its order is that of no declared path, so it loses no conflict.
		r.isRegex, r.match.Regex, r.order = true, pattern.StartsWith(prefix), text+"\x00"
		if r.broken = problem.PathInvalid; r.ing.unsafe {
			r.broken = r.ing.closed.cause
		}
		return
	}
	r.isRegex = !r.challenge && (r.wantsRegex() || r.eitherWay() || regexHost && r.ing.options.Quirks.RegexSpreads)
	// As a regex, an Exact / would take every path.
	if r.isRegex && (text != "/" || !r.path.exact()) {
		if r.compileRegex(report) {
			if r.eitherWay() && r.match.Regex != "" {
				r.match.Regex = "(?:" + r.match.Regex + ")|" + pattern.Exact(text)
				if !r.path.exact() {
					r.match.Regex += "|" + pattern.Prefix(text)
				}
			}
			return
		}
	} else if pattern.LooksLikeRegex(text) {
		report.Add(r.ing.Ref, problem.Problem{Code: problem.PathLiteral, Field: r.path.field + ".path", Value: text,
			Message: "it is matched as plain text", Fix: "write a plain prefix, or add " + annotation.Prefix + `use-regex: "true"`})
	}
	r.isRegex, r.order = false, pattern.Tidy(text)
	if r.path.exact() {
		r.match.Regex = pattern.Exact(text)
	} else {
		r.match.Regex, r.order = pattern.Prefix(text), strings.TrimSuffix(r.order, "/")
	}
}

// compileRegex is false for a path that is to stay plain text.
func (r *rule) compileRegex(report *resolve.Report) bool {
	text := r.path.text
	fault := problem.Problem{Field: r.path.field + ".path", Value: text}
	compiled, excluded, err := pattern.CompilePath(text)
	r.order = text
	switch {
	case err != nil && !r.wantsRegex() && !r.eitherWay():
		return false // Another Ingress's regexes must not break a path that was never meant as one.
	case text == "/":
		r.captures, r.order = compiled, ""
	case err != nil || r.ing.unsafe:
		r.broken, r.match.Regex = r.ing.closed.cause, pattern.Covering(text)
		if err != nil {
			r.broken = problem.RegexInvalid
			fault.Code, fault.Fix = problem.RegexInvalid, "write it in RE2 syntax, with no lookaround or backreference"
			fault.Message = "the regex is unusable (" + err.Error() + "), so requests under " + pattern.LiteralPrefix(text) + " answer 503"
		}
	default:
		r.captures, r.match.Regex = compiled, compiled.Regex
		if excluded != "" {
			r.match.Headers = []model.HeaderMatch{{Name: ":path", Regex: excluded, Invert: true}}
			fault.Code, fault.Message = problem.RegexEmulated, "RE2 has no lookahead, so this one is emulated"
			fault.Fix = "check it with controlplane explain, or give the excluded paths a rule of their own"
		}
	}
	if fault.Code != "" {
		report.Add(r.ing.Ref, fault)
	}
	return true
}

func losePath(h *host, loser, winner *rule) {
	reason := winner.ing.Ref.String() + " is older, and has " + winner.path.text + " on " + h.name
	if winner.ing == loser.ing {
		reason = winner.path.field + " has the same path on " + h.name
	} else if winner.fallback {
		reason = "the defaultBackend of " + winner.ing.Ref.String() + " takes / of unclaimed hosts"
	}
	h.losers = append(h.losers, model.Loser{Source: loser.ing.source(loser.path.field), Path: loser.path.text, Regex: loser.match.Regex, Reason: reason})
	h.report.Add(loser.ing.Ref, problem.Problem{Code: problem.PathConflict, Field: loser.path.field + ".path", Value: loser.path.text,
		Message: reason, Fix: "remove one of the two, or change its host or path"})
}
