package pattern

import (
	"regexp/syntax"

	"github.com/lintel-ingress/lintel/internal/model"
)

// Size is about how many instructions RE2 makes of a regex, and 0 if it is empty or malformed.
func Size(regex string) int {
	if regex == "" {
		return 0
	}
	tree, err := syntax.Parse(regex, syntax.Perl)
	if err != nil {
		return 0
	}
	return instructions(tree)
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
	const spelt = 8 // A character or its escape.
	n := spelt
	for i := range len(path) {
		if n++; !model.Unreserved(path[i]) {
			n += spelt - 1
		}
	}
	return n
}

// PathSize is about what a path costs where it is read as a regex.
func PathSize(path string) int {
	if LiteralPrefix(path) == path {
		return PlainSize(path)
	}
	compiled, excluded, _ := CompilePath(path) // One that fails is matched by its Covering.
	return max(Size(compiled.Regex)+Size(excluded), PlainSize(path))
}
