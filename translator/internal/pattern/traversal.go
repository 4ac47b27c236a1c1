package pattern

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

// The proxy resolves the dot segments of a client's path, but a rewrite can make a new one: by cutting
// it out of a longer name, or by joining dots from several places.

const (
	// segmentEnd is the rest of a URI from where a segment's name ends.
	segmentEnd = `(?:(?:` + slash + `|[;?]).*)?`
	// Stand-ins for a target's variables: one that may be empty, and one that may not.
	vanishing, lasting = "\x00", "\x01"
)

var (
	opensLeft  = regexp.MustCompile(`(?:^|` + slash + `|[\x00\x01])\.?$`)
	opensRight = regexp.MustCompile(`^\.?(?:$|` + slash + `|[;\x00\x01])`)
	// endsEscape may turn a "%" or "%2" before it into a dot or a slash.
	endsEscape = regexp.MustCompile(`^(?:2?[eE](\.)?|2?[fF]|2?[\x00\x01])`)
	// ownDots is a dot segment for which the variables need supply no dot.
	ownDots = regexp.MustCompile(`(?:^|` + slash + `|[\x00\x01])\.\x00*\.(?:$|` + slash + `|[;\x00\x01])`)
)

// TraversalTests has tests of which a request passes at least one if the target would give it a ".." segment,
// and which few other requests pass. It is false if there are no such tests of a reasonable size.
func TraversalTests(target model.Text, captures string) (tests []model.HeaderMatch, ok bool) {
	target = withoutQuery(target)
	groups, marks := cutsOf(captures, target), make([]string, len(target))
	for i, p := range target {
		if marks[i] = p.Literal; p.Variable != "" {
			marks[i] = vanishing
		}
		if p.Variable == model.VarCapture && !groups[p.Group].mayBeEmpty {
			marks[i] = lasting
		}
	}
	if slices.ContainsFunc(ownDots.FindAllString(strings.Join(marks, ""), -1), func(s string) bool { return strings.ContainsAny(s, vanishing+lasting) }) {
		return nil, false
	}
	var ways []string
	for i, p := range target {
		if p.Variable == "" {
			continue
		}
		rest := strings.Join(marks[i+1:], "")
		left, right := opensLeft.MatchString(strings.Join(marks[:i], "")), opensRight.MatchString(rest)
		count := "{2}"
		if lendsDot(target, i, -1, groups) || lendsDot(target, i, 1, groups) {
			count = "{1,2}"
		}
		if p.Variable == model.VarCapture {
			ways = slices.Concat(ways, groups[p.Group].ways(`\.`+count, left, right), groups[p.Group].splitEscapes(left, rest))
		} else if test, chosen := dotsIn(p, count); chosen && !slices.Contains(tests, test) {
			tests = append(tests, test)
		}
	}
	// Each test is a route that the Ingress's limits have not counted.
	const maxTests, growth, slack = 3, 8, 500
	if len(ways) == 0 || len(tests) > maxTests {
		return tests, len(tests) <= maxTests
	}
	regex := strings.Join(slices.Compact(slices.Sorted(slices.Values(ways))), "|")
	size := programSize(regex)
	return append(tests, model.HeaderMatch{Name: ":path", Regex: regex}), size > 0 && size <= min(growth*programSize(captures)+slack, MaxInstructions)
}

func withoutQuery(target model.Text) model.Text {
	for i, p := range target {
		if path, _, found := strings.Cut(p.Literal, "?"); found || p.Variable == model.VarQuerySuffix {
			return slices.Concat(target[:i], model.Literal(path))
		}
	}
	return target
}

// dotsIn finds dots between separators in a part of the request that, unlike the path, nothing has resolved.
func dotsIn(p model.Part, count string) (test model.HeaderMatch, chosenByClient bool) {
	dots := `(?:\.|%2[eE])` + count + `(?:(?:` + slash + `|[;&:"\\]).*)?`
	value := `(?:.*(?:` + slash + `|[="\\]))?` + dots
	switch p.Variable {
	case model.VarHeader:
		return model.HeaderMatch{Name: p.Name, Regex: value}, true
	case model.VarCookie:
		return model.HeaderMatch{Name: "cookie", Regex: value}, true
	case model.VarHostname, model.VarAuthority:
		return model.HeaderMatch{Name: ":authority", Regex: value}, true
	case model.VarArgument, model.VarQuery:
		return model.HeaderMatch{Name: ":path", Regex: `[^?]*\?` + value}, true
	default:
		return test, false
	}
}

// lendsDot reports whether the parts on one side of a target's variable may put a dot next to it.
func lendsDot(target model.Text, at, side int, groups map[int]cuts) bool {
	for i := at + side; i >= 0 && i < len(target); i += side {
		switch p := target[i]; {
		case p.Variable == "" && side < 0:
			return strings.HasSuffix(p.Literal, ".")
		case p.Variable == "":
			return strings.HasPrefix(p.Literal, ".")
		case p.Variable != model.VarCapture || groups[p.Group].start || groups[p.Group].end:
			return true
		}
	}
	return false
}

// cuts is how a group may divide a path.
type cuts struct {
	// start and end are set if the group may have a dot there, in the middle of a segment.
	start, end bool
	mayBeEmpty bool
	// before and after match the URI on either side of it.
	before, after string
}

// ways match the URIs whose capture has dots at an edge where the target may complete a segment.
func (c cuts) ways(dots string, left, right bool) (ways []string) {
	if c.start && left {
		ways = append(ways, c.before+dots+segmentEnd)
	}
	if c.end && right {
		ways = append(ways, `[^?]*`+slash+dots+c.after)
	}
	if c.start && left && c.end && right {
		ways = append(ways, c.before+dots+c.after)
	}
	return ways
}

// splitEscapes match the URIs whose capture ends with dots and half an escape, which the rest of the target completes.
func (c cuts) splitEscapes(left bool, rest string) []string {
	end := endsEscape.FindStringSubmatch(rest)
	if end == nil || !c.end {
		return nil
	}
	if ownDot := end[1] != ""; ownDot {
		return c.ways(`%2?`, left, true)
	}
	return c.ways(`\.{1,2}%2?`, left, true)
}

func cutsOf(captures string, target model.Text) map[int]cuts {
	groups := map[int]cuts{}
	tree, err := syntax.Parse(captures, syntax.Perl)
	m := NewProgram(strings.ReplaceAll(captures, slash, "/"))
	for _, p := range target {
		if _, done := groups[p.Group]; done || p.Variable != model.VarCapture {
			continue
		}
		c := cuts{mayBeEmpty: true}
		if err == nil && m.prog != nil && findGroup(tree, p.Group) != nil {
			before, after, optional := around(tree, p.Group)
			c = m.cuts(p.Group)
			c.before, c.after, c.mayBeEmpty = overURI(before), overURI(after), c.mayBeEmpty || optional
		}
		groups[p.Group] = c
	}
	return groups
}

func (m *Program) cuts(group int) (c cuts) {
	var opens, closes, afterName, afterDot []uint32
	work := new(Work) // Each of these few passes is linear.
	for pc := range uint32(len(m.prog.Inst)) {
		inst := &m.prog.Inst[pc]
		if inst.Op == syntax.InstCapture && int(inst.Arg) == 2*group {
			opens = append(opens, pc)
		} else if inst.Op == syntax.InstCapture && int(inst.Arg) == 2*group+1 {
			closes = append(closes, pc)
		}
		if readsName(inst) {
			afterName = append(afterName, inst.Out)
		}
		if reads(inst, '.') {
			afterDot = append(afterDot, inst.Out)
		}
	}
	const inside = syntax.EmptyWordBoundary | syntax.EmptyNoWordBoundary
	meets := func(from, to []uint32, holds syntax.EmptyOp) bool {
		m.closure(from, holds, false, work)
		return slices.ContainsFunc(to, func(pc uint32) bool { return m.seen[pc] == m.round })
	}
	next := func(from []uint32, test func(*syntax.Inst) bool) bool {
		return slices.ContainsFunc(m.closure(from, inside, false, work), func(pc uint32) bool { return test(&m.prog.Inst[pc]) })
	}
	if len(closes) == 1 && m.accepts(m.closure(closes, syntax.EmptyEndText, false, work)) {
		// A greedy .* that ends the group leaves nothing for what follows.
		afterDot = slices.DeleteFunc(afterDot, func(pc uint32) bool { return m.greedyBefore(pc, closes[0]) })
	}
	c.start = meets(afterName, opens, inside) && next(opens, func(inst *syntax.Inst) bool { return reads(inst, '.') })
	c.end = meets(afterDot, closes, inside) && next(closes, readsName)
	c.mayBeEmpty = meets(opens, closes, ^syntax.EmptyOp(0))
	return c
}

// greedyBefore reports whether an instruction prefers to read anything and come back, and otherwise goes to exit.
func (m *Program) greedyBefore(pc, exit uint32) bool {
	loop := &m.prog.Inst[pc]
	if loop.Op != syntax.InstAlt || loop.Arg != exit {
		return false
	}
	body := &m.prog.Inst[loop.Out]
	return body.Op == syntax.InstRuneAnyNotNL && body.Out == pc
}

func readsName(inst *syntax.Inst) bool {
	return slices.ContainsFunc(inst.Rune, func(c rune) bool { return c != '/' })
}

// around is what a match that passes through a group reads before and after it.
func around(re *syntax.Regexp, group int) (before, after []*syntax.Regexp, optional bool) {
	if re.Op == syntax.OpCapture && re.Cap == group {
		return nil, nil, false
	}
	i := slices.IndexFunc(re.Sub, func(sub *syntax.Regexp) bool { return findGroup(sub, group) != nil })
	before, after, optional = around(re.Sub[i], group)
	switch re.Op {
	case syntax.OpConcat:
		return slices.Concat(re.Sub[:i], before), slices.Concat(after, re.Sub[i+1:]), optional
	case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		others := []*syntax.Regexp{{Op: syntax.OpStar, Sub: re.Sub}}
		return slices.Concat(others, before), slices.Concat(after, others), true
	default:
		return before, after, optional || re.Op != syntax.OpCapture
	}
}

func overURI(parts []*syntax.Regexp) string {
	p := &printer{subject: speltPath}
	p.print(&syntax.Regexp{Op: syntax.OpConcat, Sub: parts})
	return p.String()
}
