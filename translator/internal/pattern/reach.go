package pattern

import (
	"regexp/syntax"
	"slices"
)

// Reach is how many of a set of paths a regex matches.
type Reach int

// The reaches. Sometimes is also the answer where neither of the others can be shown.
const (
	Never Reach = iota
	Sometimes
	Always
)

// Certain is the Reach of a known verdict.
func Certain(matches bool) Reach {
	if matches {
		return Always
	}
	return Never
}

// Not is the Reach of the opposite test.
func (r Reach) Not() Reach { return Always - r }

// Under tries a regex of the model on every path that starts with a prefix, which is ASCII and not empty.
func Under(regex, prefix string) Reach {
	tree, err := syntax.Parse("^(?:"+regex+")$", syntax.Perl)
	if err != nil {
		return Sometimes
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return Sometimes
	}
	m := machine{program}
	threads, previous := []uint32{uint32(program.Start)}, rune(-1)
	for _, c := range prefix {
		var next []uint32
		for _, pc := range m.closure(threads, syntax.EmptyOpContext(previous, c), false) {
			if inst := &m.Inst[pc]; inst.Op != syntax.InstMatch && inst.MatchRune(c) {
				next = append(next, inst.Out)
			}
		}
		threads, previous = next, c
	}
	switch {
	case !m.accepts(m.closure(threads, ^syntax.EmptyBeginText, true)):
		return Never
	case m.accepts(m.closure(threads, syntax.EmptyEndText, false)) && slices.ContainsFunc(m.closure(threads, 0, false), m.takesAll):
		return Always
	default:
		return Sometimes
	}
}

type machine struct{ *syntax.Prog }

// closure lists the instructions that read or accept, and that threads reach where the given
// assertions hold. With anyText, they may read on the way.
func (m machine) closure(threads []uint32, holds syntax.EmptyOp, anyText bool) (reached []uint32) {
	seen := make([]bool, len(m.Inst))
	for stack := slices.Clone(threads); len(stack) > 0; {
		pc := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; seen[pc] {
			continue
		}
		seen[pc] = true
		switch inst := &m.Inst[pc]; inst.Op {
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			stack = append(stack, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			stack = append(stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds == 0 {
				stack = append(stack, inst.Out)
			}
		default:
			if reached = append(reached, pc); anyText && inst.Op != syntax.InstMatch {
				stack = append(stack, inst.Out)
			}
		}
	}
	return reached
}

func (m machine) accepts(reached []uint32) bool {
	return slices.ContainsFunc(reached, func(pc uint32) bool { return m.Inst[pc].Op == syntax.InstMatch })
}

// takesAll reports whether an instruction is the dot of a .* that may end the regex.
func (m machine) takesAll(pc uint32) bool {
	inst := &m.Inst[pc]
	after := []uint32{inst.Out}
	return (inst.Op == syntax.InstRuneAny || inst.Op == syntax.InstRuneAnyNotNL) &&
		slices.Contains(m.closure(after, 0, false), pc) && m.accepts(m.closure(after, syntax.EmptyEndText, false))
}
