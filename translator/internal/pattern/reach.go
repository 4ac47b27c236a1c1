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

// Work is how many more instructions may be run. Once it is negative, every trial gives Sometimes.
type Work int

// Spend reports whether there was enough.
func (w *Work) Spend(n int) bool {
	*w -= Work(n)
	return *w >= 0
}

// Program is a regex of the model, ready for trials. It is not safe for concurrent use.
type Program struct {
	prog *syntax.Prog
	// seen holds, for each instruction, the last round that reached it.
	seen           []int
	round          int
	stack, reached []uint32
}

// NewProgram gives one whose every trial is Sometimes if the regex is malformed.
func NewProgram(regex string) *Program {
	tree, err := syntax.Parse("^(?:"+regex+")$", syntax.Perl)
	if err != nil {
		return &Program{}
	}
	prog, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return &Program{}
	}
	return &Program{prog: prog, seen: make([]int, len(prog.Inst))}
}

// Try tries a text that is not empty or, unless it is whole, every path that starts with it.
func (m *Program) Try(text string, whole bool, work *Work) Reach {
	if m.prog == nil || *work < 0 {
		return Sometimes
	}
	threads, previous := []uint32{uint32(m.prog.Start)}, rune(-1)
	for _, c := range text {
		reached := m.closure(threads, syntax.EmptyOpContext(previous, c), false, work)
		threads, previous = threads[:0], c
		for _, pc := range reached {
			if inst := &m.prog.Inst[pc]; reads(inst, c) {
				threads = append(threads, inst.Out)
			}
		}
		if *work < 0 {
			return Sometimes
		} else if len(threads) == 0 {
			return Never
		}
	}
	if whole {
		return Certain(m.accepts(m.closure(threads, syntax.EmptyOpContext(previous, -1), false, work)))
	}
	takesAll := func(pc uint32) bool { return *work >= 0 && m.takesAll(pc, work) }
	switch {
	case !m.accepts(m.closure(threads, ^syntax.EmptyBeginText, true, work)):
		return Never
	case m.accepts(m.closure(threads, syntax.EmptyEndText, false, work)) &&
		slices.ContainsFunc(slices.Clone(m.closure(threads, 0, false, work)), takesAll):
		return Always
	default:
		return Sometimes
	}
}

func reads(inst *syntax.Inst, c rune) bool { return len(inst.Rune) > 0 && inst.MatchRune(c) }

// closure lists, until the next call, the instructions that read or accept, and that threads reach
// where the given assertions hold. With anyText, they may read on the way.
func (m *Program) closure(threads []uint32, holds syntax.EmptyOp, anyText bool, work *Work) []uint32 {
	m.round++
	m.stack = append(m.stack[:0], threads...)
	stack, reached := m.stack, m.reached[:0]
	for len(stack) > 0 {
		pc := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; m.seen[pc] == m.round {
			continue
		}
		m.seen[pc] = m.round
		*work--
		switch inst := &m.prog.Inst[pc]; inst.Op {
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
	m.stack, m.reached = stack, reached
	return reached
}

func (m *Program) accepts(reached []uint32) bool {
	return slices.ContainsFunc(reached, func(pc uint32) bool { return m.prog.Inst[pc].Op == syntax.InstMatch })
}

// takesAll reports whether an instruction is the dot of a .* that may end the regex.
func (m *Program) takesAll(pc uint32, work *Work) bool {
	inst := &m.prog.Inst[pc]
	after := []uint32{inst.Out}
	return (inst.Op == syntax.InstRuneAny || inst.Op == syntax.InstRuneAnyNotNL) &&
		slices.Contains(m.closure(after, 0, false, work), pc) && m.accepts(m.closure(after, syntax.EmptyEndText, false, work))
}
