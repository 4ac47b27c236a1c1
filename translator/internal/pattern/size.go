package pattern

import (
	"regexp/syntax"

	"github.com/lintel-ingress/lintel/internal/model"
)

// InstructionBytes is how much of a regex's automaton counts as one instruction.
const InstructionBytes = 128

const (
	// An automaton may take this much before it counts as one that grows with traffic.
	usualBytes, usualBytesPerInstruction = 512 << 10, 1 << 10
	// slowInstruction is the weight of each instruction of such a regex, as all run on every byte.
	slowInstruction = 256
)

// Size is what a regex can cost Envoy under any traffic, in instructions: those that RE2 makes of it, or
// the memory of its automaton if that is more. It is 0 for an empty or malformed regex.
func Size(regex string) int {
	tree, n := measured(regex)
	if n == 0 {
		return 0
	}
	if bytes, bounded := automatonBytes(tree, min(usualBytes+n*usualBytesPerInstruction, cacheBytes)); bounded {
		return max(n, bytes/InstructionBytes)
	}
	return max(cacheBytes/InstructionBytes, n*slowInstruction)
}

// programSize is about how many instructions RE2 makes of a regex, and 0 if it is empty or malformed.
func programSize(regex string) int {
	_, n := measured(regex)
	return n
}

func measured(regex string) (*syntax.Regexp, int) {
	if regex == "" {
		return nil, 0
	}
	tree, err := syntax.Parse(regex, syntax.Perl)
	if err != nil {
		return nil, 0
	}
	return tree, instructions(tree)
}

// instructions counts without compiling, which would cost what the limits are there to prevent.
func instructions(re *syntax.Regexp) int {
	n := 0
	for _, sub := range re.Sub {
		n += instructions(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpCharClass:
		return 1 + len(re.Rune)/16 // Each range makes it slower to compile.
	case syntax.OpConcat:
		return n
	case syntax.OpAlternate:
		return n + len(re.Sub) - 1
	case syntax.OpCapture:
		return n + 2
	case syntax.OpRepeat:
		return n*max(re.Min, re.Max, 1) + max(re.Max-re.Min, 1)
	default:
		return n + 1
	}
}

// PlainSize is about the Size of a path's Prefix, or of a regex's Covering, without building either.
func PlainSize(path string) int {
	// The instructions and the states of a character or its escape, and the classes of bytes in escapes.
	const spelt, speltStates, escapeClasses = 8, 3, 6
	n, states, classes := spelt, speltStates, escapeClasses
	var seen byteSet
	for _, c := range []byte(path) {
		if model.Unreserved(c) {
			n, states = n+1, states+1
		} else {
			n, states = n+spelt, states+speltStates
		}
		if !seen[c] {
			seen[c], classes = true, classes+1
		}
	}
	// A route's own count covers a short path. A long one is also in its twin, its name and its host's tree.
	const short, eachFurther = 32, 2
	further := max(len(path)-short, 0) * eachFurther
	return further + max(n, states*(stateBytes+classes*transitionBytes+threadBytes)/InstructionBytes)
}

// PathSize is about what a path costs where it is read as a regex.
func PathSize(path string) int {
	if LiteralPrefix(path) == path {
		return PlainSize(path)
	}
	compiled, excluded, _ := CompilePath(path) // One that fails is matched by its Covering.
	return max(Size(compiled.Regex)+Size(excluded), PlainSize(path))
}
