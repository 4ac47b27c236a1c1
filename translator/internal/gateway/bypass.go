package gateway

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/problem"
)

// reportBypassed tells a rule that it has the very path of a later rule, and lacks that rule's guard. A longer path
// or a condition is how an exception is written, so neither is reported. The entries must be in their order.
func (b *hostBuilder) reportBypassed() {
	if !slices.ContainsFunc(b.entries, func(e entry) bool { return e.anySpelling() }) {
		return
	}
	earlier := takers{entries: b.entries, plain: map[takenPath]int{}, compiled: map[int]*regexp.Regexp{}}
	for i := range b.entries {
		if guarded := &b.entries[i]; guarded.anySpelling() {
			b.reportTaken(guarded, earlier.of(guarded))
		}
		earlier.add(i)
	}
}

func (b *hostBuilder) reportTaken(guarded, by *entry) {
	// Two routes for wider names are told on their own host, and not again on each that repeats them.
	if by == nil || by.Host.Name != b.name || by.route.guards.closed != "" || by.rule.failing ||
		by.rule.filters.redirect != nil {
		return
	}
	if lacks := missingGuard(guarded, by); lacks != "" {
		b.report.Add(by.route.Ref, problem.Problem{
			Code: problem.GuardBypassed, Field: by.rule.field, Value: by.match.declared,
			Message: "it takes requests from " + guarded.match.declared + " of " + guarded.route.Ref.String() +
				" on " + b.name + ", without its " + lacks,
			Fix: "narrow the match, or put the same guard on the route, unless these requests are meant to be open",
		})
	}
}

// missingGuard names a guard of one entry that another does not have in the same form.
func missingGuard(guarded, other *entry) string {
	if guarded.rule.filters.auth != nil && other.rule.filters.auth == nil {
		return "ExternalAuth filter"
	}
	return guarded.route.guards.settings.MissingFrom(&other.route.guards.settings)
}

// takers are entries that test only the path. They are indexed, as a host may have thousands.
type takers struct {
	entries  []entry
	plain    map[takenPath]int
	regexes  []int
	compiled map[int]*regexp.Regexp
}

type takenPath struct {
	socket, path string
	kind         pathKind
}

func (t *takers) add(i int) {
	m := t.entries[i].match
	key := takenPath{t.entries[i].listener.socket.name, m.path, m.kind}
	switch _, taken := t.plain[key]; {
	case m.method != "" || len(m.headers)+len(m.query) > 0:
	case m.kind == regexPath:
		t.regexes = append(t.regexes, i)
	case !taken:
		t.plain[key] = i
	}
}

// of is the first of them that takes an entry's own path, or nil. A regex stands for the text that it starts with.
func (t *takers) of(e *entry) *entry {
	socket, path, first := e.listener.socket.name, e.match.path, len(t.entries)
	if i, taken := t.plain[takenPath{socket, path, exactPath}]; taken && e.match.kind == exactPath {
		first = i
	}
	for end := len(path); end >= 0; end = strings.LastIndexByte(path[:end], '/') {
		if i, taken := t.plain[takenPath{socket, path[:end], prefixPath}]; taken {
			first = min(first, i)
		}
	}
	for _, i := range t.regexes {
		if i < first && t.entries[i].listener.socket.name == socket && t.regexTakes(i, e.match) {
			first = i
		}
	}
	if first == len(t.entries) {
		return nil
	}
	return &t.entries[first]
}

func (t *takers) regexTakes(i int, m *match) bool {
	own := t.entries[i].match
	if m.kind == regexPath {
		return m.regex == own.regex
	} else if !strings.HasPrefix(strings.ToLower(m.path)+"/", own.path) {
		return false
	}
	if t.compiled[i] == nil {
		t.compiled[i], _ = regexp.Compile("^(?:" + own.regex + ")$") // One that Go cannot read is passed over.
	}
	regex := t.compiled[i]
	return regex != nil && (regex.MatchString(cmp.Or(m.path, "/")) || m.kind == prefixPath && regex.MatchString(m.path+"/"))
}
