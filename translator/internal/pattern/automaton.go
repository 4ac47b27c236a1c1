package pattern

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode"
)

// RE2 matches with a DFA, whose states it builds as traffic reaches them and then keeps. Most regexes
// have about one state for each character, but /.*a.{16} has one for each way to place an "a" among
// sixteen characters. Once they fill its cache, RE2 runs every instruction on every byte instead.
const (
	// cacheBytes is the most that RE2 keeps for one regex. Envoy has no setting for it.
	cacheBytes = 8 << 20
	// A state has a header, a pointer for each class of bytes, and a list of instructions.
	stateBytes, transitionBytes, threadBytes = 48, 8, 4
	// stepsPerByte prices the work of finding states, so that the limits bound that too.
	stepsPerByte = 2
)

// automaton finds the states of a regex's DFA.
type automaton struct {
	program *syntax.Prog
	// classes is how many sets of bytes the regex tells apart, and accepts has those of each instruction.
	classes int
	accepts [][]uint8

	// seen has the number of the last state in which each instruction was reached.
	seen []int
	// next has, for each class, the instructions that it leads to from the present state.
	next  [][]uint32
	steps int
}

// automatonBytes is the memory of all the states that traffic could reach. It gives up once they pass
// limit, or finding them costs as much as a full cache.
func automatonBytes(tree *syntax.Regexp, limit int) (bytes int, bounded bool) {
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return 0, false
	}
	a := &automaton{program: program, seen: make([]int, len(program.Inst))}
	a.classify()
	a.next = make([][]uint32, a.classes)

	states, known := [][]uint32{{uint32(program.Start)}}, map[string]bool{}
	var key []byte
	for i := 0; i < len(states); i++ {
		bytes += stateBytes + a.classes*transitionBytes + len(states[i])*threadBytes
		if bytes > limit || a.steps/stepsPerByte > cacheBytes {
			return 0, false
		}
		for _, pc := range states[i] {
			a.follow(pc, i+1)
		}
		for class, threads := range a.next {
			slices.Sort(threads)
			threads, key = slices.Compact(threads), key[:0]
			for _, pc := range threads {
				key = binary.LittleEndian.AppendUint32(key, pc)
			}
			if len(threads) > 0 && !known[string(key)] {
				known[string(key)], states = true, append(states, slices.Clone(threads))
			}
			a.next[class] = threads[:0]
		}
	}
	return max(bytes, a.steps/stepsPerByte), true
}

// follow adds to next whatever an instruction leads to with one byte. States are numbered from 1.
func (a *automaton) follow(pc uint32, state int) {
	for a.seen[pc] != state {
		a.seen[pc] = state
		a.steps += max(len(a.accepts[pc]), 1)
		inst := &a.program.Inst[pc]
		switch inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			a.follow(inst.Arg, state)
		case syntax.InstCapture, syntax.InstNop:
		case syntax.InstEmptyWidth:
			if op := syntax.EmptyOp(inst.Arg); op&syntax.EmptyEndText != 0 || op&syntax.EmptyBeginText != 0 && state > 1 {
				return
			}
		default:
			for _, class := range a.accepts[pc] {
				a.next[class] = append(a.next[class], inst.Out)
			}
			return
		}
		pc = inst.Out
	}
}

// classify puts two bytes in one class if no instruction tells them apart.
func (a *automaton) classify() {
	users := map[byteSet][]int{}
	for pc := range a.program.Inst {
		if inst := &a.program.Inst[pc]; len(inst.Rune) > 0 {
			set := bytesOf(inst)
			users[set] = append(users[set], pc)
		}
	}
	var classOf [256]uint8
	a.classes = 1
	for set := range users {
		a.classes = split(&classOf, &set)
	}
	a.accepts = make([][]uint8, len(a.program.Inst))
	for set, pcs := range users {
		var classes []uint8
		var listed byteSet
		for b, class := range classOf {
			if set[b] && !listed[class] {
				listed[class], classes = true, append(classes, class)
			}
		}
		for _, pc := range pcs {
			a.accepts[pc] = classes
		}
	}
}

// split divides each class into its bytes within a set and those outside, and returns the number of classes.
func split(classOf *[256]uint8, set *byteSet) (classes int) {
	var renumbered [2][256]uint16
	for b, class := range classOf {
		number := &renumbered[0][class]
		if set[b] {
			number = &renumbered[1][class]
		}
		if *number == 0 {
			classes++
			*number = uint16(classes)
		}
		classOf[b] = uint8(*number - 1)
	}
	return classes
}

func bytesOf(inst *syntax.Inst) (set byteSet) {
	ranges := inst.Rune
	if c := ranges[0]; len(ranges) == 1 && syntax.Flags(inst.Arg)&syntax.FoldCase != 0 {
		lower, upper := unicode.ToLower(c), unicode.ToUpper(c)
		ranges = []rune{lower, lower, upper, upper}
	} else if len(ranges) == 1 {
		ranges = []rune{c, c}
	}
	for i := 0; i < len(ranges); i += 2 {
		for c := ranges[i]; c <= min(ranges[i+1], 0xff); c++ {
			set[c] = true
		}
	}
	return set
}
