package rewrite

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/limits"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// knownPath is a whole path, or the text before its first capture. Every path starts with a slash.
type knownPath struct {
	text  string
	whole bool
}

func knownPart(path model.Text) knownPath {
	if text, whole := path.Constant(); whole {
		return knownPath{cmp.Or(text, "/"), true}
	}
	if len(path) > 1 && path[0].Variable == "" && path[1].Variable == model.VarPath {
		return knownPath{path[0].Literal + "/", false}
	}
	return knownPath{cmp.Or(path[0].Literal, "/"), false}
}

// matcher runs regexes on paths, at a budget's expense, and remembers the results.
// Its zero value is ready for use.
type matcher struct {
	locations    []Location
	sizes        memo[string, int]
	programs     memo[string, *pattern.Program]
	regexes      memo[string, *regexp.Regexp]
	reaches      memo[attempt, pattern.Reach]
	destinations memo[knownPath, destination]
	traversals   memo[[2]string, traversal]
}

type attempt struct {
	regex string
	path  knownPath
}

// reach says whether a test passes for all of the paths that a known part stands for, some or none.
func (m *matcher) reach(test model.HeaderMatch, path knownPath, payer *budget) pattern.Reach {
	const lookupWork = 20
	key := attempt{cmp.Or(test.Regex, ".*"), path}
	reach, ok := m.reaches[key]
	if payer.work.Spend(lookupWork); !ok {
		program := m.programs.get(key.regex, func() *pattern.Program { return pattern.NewProgram(key.regex) })
		if reach = program.Try(path.text, path.whole, &payer.work); payer.work >= 0 {
			m.reaches.put(key, reach)
		}
	}
	if test.Invert {
		return reach.Not()
	}
	return reach
}

// destination is the first location that may take a path, and whether it is certain to.
type destination struct {
	location int
	certain  bool
}

func (m *matcher) destination(host Host, path knownPath, payer *budget) destination {
	d, ok := m.destinations[path]
	if ok {
		return d
	}
	if m.locations == nil {
		m.locations = host.Locations()
	}
	// A path with one spelling can be told from most plain rules without running their regexes.
	oneSpelling := !strings.Contains(path.text, "%") && !strings.Contains(path.text, "//")
	for i := range m.locations {
		l := &m.locations[i]
		if !payer.work.Spend(1) {
			break
		} else if oneSpelling && l.Plain && !strings.HasPrefix(path.text, l.Prefix) && !strings.HasPrefix(l.Prefix, path.text) {
			continue
		}
		reach := m.reach(model.HeaderMatch{Regex: l.Match.Regex}, path, payer)
		for _, excluded := range l.Match.Headers {
			reach = min(reach, m.reach(excluded, path, payer))
		}
		if d = (destination{i, reach == pattern.Always}); d.certain || reach == pattern.Sometimes && !l.Temporary {
			break
		}
	}
	if payer.work < 0 {
		return destination{}
	}
	m.destinations.put(path, d)
	return d
}

func (m *matcher) size(regex string) int {
	return m.sizes.get(regex, func() int { return pattern.Size(regex) })
}

// groups are nil unless the regex matches the whole path, and the budget allows for finding that out.
func (m *matcher) groups(regex, path string, payer *budget) []string {
	const stepsPerInstruction = 8 // As a rule, few of a regex's instructions are in use at once.
	if !payer.work.Spend(m.size(regex) * len(path) / stepsPerInstruction) {
		return nil
	}
	compiled := m.regexes.get(regex, func() *regexp.Regexp { return regexp.MustCompile("^(?:" + regex + ")$") })
	return compiled.FindStringSubmatch(path)
}

// apply is what a target makes of a path that its rule matches. It is false if the budget runs out.
func (m *matcher) apply(target Target, path string, payer *budget) (text string, ok bool) {
	if target.Captures.Regex == "" {
		return path, true
	}
	groups := m.groups(target.Captures.Regex, path, payer)
	return "/" + strings.TrimPrefix(target.Text.Expand(func(p model.Part) string {
		if p.Variable != model.VarCapture || groups == nil {
			return ""
		}
		return groups[p.Group]
	}), "/"), payer.work >= 0
}

// rebase takes a text that refers to the rewritten path, and makes it refer to the client's path,
// which is the only one that the proxy sees. It returns the regex that the new text's captures need.
func (m *matcher) rebase(text model.Text, captures pattern.Pattern, r Requests) (model.Text, pattern.Pattern, bool) {
	if r.Path == nil {
		return text, captures, true
	}
	if r.lacksQuery() {
		text = slices.DeleteFunc(slices.Clone(text), model.Part.OfQuery)
	} else if !r.Query.IsZero() && slices.ContainsFunc(text, model.Part.OfQuery) {
		return nil, captures, false
	}
	isCapture := func(p model.Part) bool { return p.Variable == model.VarCapture && p.Regex == "" }
	if slices.ContainsFunc(text, func(p model.Part) bool { return isCapture(p) && p.Name != "" }) {
		// These captures are of a header, and a route has only one regex to capture with.
		return text, captures, !slices.Contains(text, model.Part{Variable: model.VarPath})
	}
	var groups []string
	if path := knownPart(r.Path); path.whole && slices.ContainsFunc(text, isCapture) {
		groups = m.groups(captures.Regex, path.text, r.budget)
	}
	var rebased model.Text
	for _, p := range text {
		switch {
		case p.Variable == model.VarPath:
			rebased = append(rebased, r.Path...)
		case !isCapture(p):
			rebased = append(rebased, p)
		case groups == nil:
			return nil, captures, false
		default:
			rebased = append(rebased, model.Part{Literal: groups[p.Group]})
		}
	}
	return rebased, r.Captures, syntax.Fits(rebased)
}

// traversal is a result of pattern.TraversalTests.
type traversal struct {
	tests []model.HeaderMatch
	ok    bool
}

func (m *matcher) traversal(r Requests) traversal {
	if slices.ContainsFunc(r.Path, func(p model.Part) bool { return p.Regex != "" }) {
		return traversal{} // Nothing is known of where a variable's capture was cut.
	}
	return m.traversals.get([2]string{r.Path.String(), r.Captures.Regex}, func() (found traversal) {
		found.tests, found.ok = pattern.TraversalTests(r.Path, r.Captures.Regex)
		return found
	})
}

// cost is what routes hold, apart from the settings of their Ingresses.
func (m *matcher) cost(routes []model.Route) (c limits.Cost) {
	for i := range routes {
		r := &routes[i]
		c.Instructions += m.size(r.Match.Regex) + m.size(r.Captures)
		for _, test := range r.Match.Headers {
			c.Instructions += m.size(test.Regex)
		}
		switch {
		case r.Forward != nil:
			c.Bytes += len(r.Forward.Rewrite.String()) + len(r.Forward.Query.Text.String())
			for _, p := range slices.Concat(r.Forward.Rewrite, r.Forward.Query.Text) {
				c.Instructions += m.size(p.Regex)
			}
		case r.Redirect != nil:
			c.Bytes += len(r.Redirect.Location.String())
		case r.Respond != nil:
			c.Bytes += len(r.Respond.Body)
		}
	}
	return c
}

// memo remembers results. Its zero value is ready for use.
type memo[K comparable, V memoised] map[K]V

type memoised interface {
	int | traversal | pattern.Reach | destination | *pattern.Program | *regexp.Regexp
}

func (m *memo[K, V]) get(key K, compute func() V) V {
	value, ok := (*m)[key]
	if !ok {
		value = compute()
		m.put(key, value)
	}
	return value
}

func (m *memo[K, V]) put(key K, value V) {
	if *m == nil {
		*m = memo[K, V]{}
	}
	(*m)[key] = value
}
