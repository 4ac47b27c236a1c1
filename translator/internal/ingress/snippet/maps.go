package snippet

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lintel-ingress/lintel/translator/internal/pattern"
)

// lookup is a map or a geo block of the ConfigMap's http-snippet. Like nginx, which works out such a
// variable only for a request that reads it, a snippet pays only for those that it names.
type lookup struct {
	// name is the variable that it defines, and source the text that a map looks up.
	name, source string
	// entries are a map's, in the order in which they are tried, and ranges a geo's, narrowest first.
	entries  []mapEntry
	ranges   []geoEntry
	fallback string
	isGeo    bool
	// err says why the variable cannot be read.
	err error
}

type mapEntry struct {
	// operator is ~ or ~*, as in an if.
	operator, expr, value string
	// rank orders entries as nginx does: whole texts, wildcards at the start, at the end, and then regexes.
	rank int
}

const (
	leadingWildcards  = 1 * pattern.MaxLength
	trailingWildcards = 2 * pattern.MaxLength
	regexes           = 3 * pattern.MaxLength
	// maxMerged keeps merged entries within the limits of one regex, in every spelling of a path.
	maxMerged = 1 << 10
)

// errLine quotes nothing, as tenants see it and a map may hold tokens.
var errLine = errors.New("a line of it is not a key and a value, such as include or ranges")

func parseMap(d directive) *lookup {
	l := &lookup{name: nameOf(d.args[1]), source: d.args[0]}
	hostnames := slices.ContainsFunc(d.block, func(e directive) bool {
		return e.name == "hostnames" && len(e.args) == 0
	})
	for _, e := range d.block {
		switch {
		case len(e.args) == 0 && !e.isBlock && (e.name == "hostnames" || e.name == "volatile"):
		case len(e.args) != 1 || e.isBlock || e.name == "include":
			l.err = errLine
		case e.name == "default":
			l.fallback = e.args[0]
		default:
			l.entries = append(l.entries, parseMapEntry(e.name, e.args[0], hostnames))
		}
	}
	// nginx tries no regex on an empty text.
	if slices.ContainsFunc(l.entries, mapEntry.takesEmpty) && !slices.ContainsFunc(l.entries, mapEntry.isEmpty) {
		l.entries = append(l.entries, parseMapEntry("", l.fallback, false))
	}
	slices.SortStableFunc(l.entries, func(a, b mapEntry) int {
		if a.rank == 0 && b.rank == 0 {
			return strings.Compare(a.value, b.value) // They exclude each other, so like values may go together.
		}
		return a.rank - b.rank
	})
	l.entries = merged(l.entries)
	return l
}

func parseMapEntry(key, value string, hostnames bool) mapEntry {
	for _, operator := range []string{"~*", "~"} {
		if expr, ok := strings.CutPrefix(key, operator); ok {
			return mapEntry{operator, expr, numberedGroups(value, expr), regexes}
		}
	}
	key = strings.TrimPrefix(key, `\`)
	e := mapEntry{operator: "~*", expr: "^" + regexp.QuoteMeta(key) + "$", value: value}
	switch {
	case !hostnames:
	case strings.HasPrefix(key, "*."):
		e.expr, e.rank = "."+regexp.QuoteMeta(key[1:])+"$", leadingWildcards-len(key[1:])
	case strings.HasPrefix(key, "."):
		e.expr, e.rank = `^(?:.+\.)?`+regexp.QuoteMeta(key[1:])+"$", leadingWildcards-len(key)
	case strings.HasSuffix(key, ".*"):
		e.expr, e.rank = "^"+regexp.QuoteMeta(key[:len(key)-1])+".", trailingWildcards-len(key)
	}
	return e
}

// numberedGroups gives the named groups in a value their numbers.
func numberedGroups(value, expr string) string {
	if !strings.Contains(value, "$") {
		return value
	}
	re, err := regexp.Compile(expr)
	if err != nil {
		return value // The test of the entry says what is wrong.
	}
	return reference.ReplaceAllStringFunc(value, func(ref string) string {
		i := slices.IndexFunc(re.SubexpNames(), func(name string) bool { return strings.EqualFold(name, nameOf(ref)) })
		if i < 1 || i > 9 {
			return ref
		}
		return "$" + strconv.Itoa(i)
	})
}

func (e mapEntry) isEmpty() bool { return e.rank == 0 && e.expr == "^$" }

func (e mapEntry) takesEmpty() bool {
	if e.rank != regexes {
		return false
	}
	matches, _ := pattern.Matches(e.expr, "", false)
	return matches
}

// merged makes one test, and so one route, of neighbours that have the same constant value.
func merged(entries []mapEntry) (fewer []mapEntry) {
	plain := func(e mapEntry) bool { return !strings.Contains(e.value, "$") && !strings.Contains(e.expr, "(?!") }
	for len(entries) > 0 {
		first, size := entries[0], 0
		var choices []string
		for _, e := range entries {
			if size += len(e.expr) + len("(?i:)|"); e.value != first.value || !plain(e) || size > maxMerged {
				break
			} else if e.operator == "~*" {
				choices = append(choices, "(?i:"+e.expr+")")
			} else {
				choices = append(choices, "(?:"+e.expr+")")
			}
		}
		if len(choices) > 1 {
			first.operator, first.expr = "~", strings.Join(choices, "|")
		}
		fewer, entries = append(fewer, first), entries[max(len(choices), 1):]
	}
	return fewer
}

// texts are all that the lookup may read variables from.
func (l *lookup) texts() []string {
	texts := []string{l.source, l.fallback}
	for _, e := range l.entries {
		texts = append(texts, e.value)
	}
	return texts
}

// withLookups works out each variable of a map or a geo just before the script first reads it. One
// that the edits read comes first of all, since any answer may carry them.
func (p *parser) withLookups(script, edits []directive) (longer []directive) {
	if len(p.lookups) == 0 {
		return script
	}
	done := map[string]bool{}
	var lookUp func(reader directive)
	lookUp = func(reader directive) {
		for _, ref := range reference.FindAllString(strings.Join(reader.args, " "), -1) {
			l := p.lookups[nameOf(ref)]
			if l == nil {
				continue
			}
			switch finished, begun := done[l.name]; {
			case reader.name == "set" && nameOf(reader.args[0]) == l.name:
				p.fail(reader, fmt.Errorf("$%.40s belongs to the ConfigMap's http-snippet", l.name))
			case !begun:
				done[l.name] = false
				d := directive{args: l.texts(), lookup: l, source: reader.source, at: reader.at, key: reader.key}
				lookUp(d)
				done[l.name], longer = true, append(longer, d)
			case !finished:
				p.fail(reader, l.unusable(errors.New("it depends on itself")))
			}
		}
	}
	walk(edits, lookUp)
	for _, d := range script {
		walk([]directive{d}, lookUp)
		longer = append(longer, d)
	}
	return longer
}

func (l *lookup) unusable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("$%.40s of the ConfigMap's http-snippet cannot be used, as %w", l.name, err)
}

// lookUp runs the rest of the script for each entry of a map. It returns the branch that none took.
func (r *runner) lookUp(d directive, rest []directive, b branch) branch {
	l := d.lookup
	if l.isGeo && l.err == nil {
		return r.lookUpAddress(d, rest, b)
	}
	source := r.expand(l.source, b)
	failed := l.err
	for _, e := range l.entries {
		if r.exhausted() {
			failed = errors.New("it has too many entries for this snippet")
		}
		if failed != nil {
			break
		}
		b.assign(l.name, source)
		test, reach, err := r.condition([]string{"($" + l.name, e.operator, e.expr, ")"}, b)
		if failed = err; err != nil || reach == pattern.Never {
			continue
		}
		held := b
		if failed = r.store(l.name, e.value, test.captures, &held); reach == pattern.Always || failed != nil {
			r.fail(d, l.unusable(failed))
			return held
		}
		if !r.answersAll(rest, held.and(test.Test)) {
			test.Invert = !test.Invert
			b = b.and(test.Test)
		}
	}
	r.fail(d, l.unusable(cmp.Or(failed, r.store(l.name, l.fallback, groups{}, &b))))
	return b
}

// answersAll runs a branch to its end. If each of its requests gets an answer, later steps need not exclude them.
func (r *runner) answersAll(script []directive, b branch) bool {
	before := len(r.steps)
	last, ended := r.run(script, b)
	if !ended {
		r.emit(Step{}, last)
	}
	lacksAnswer := func(s Step) bool { return s.Answer == nil }
	return ended && !last.stopped && !slices.ContainsFunc(r.steps[before:], lacksAnswer)
}
