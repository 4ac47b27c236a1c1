package pattern

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// NeverEmpty reports whether every match of a regex is sure to give a group some text.
func NeverEmpty(expr string, group int) bool {
	tree, err := parse(expr, false)
	if err != nil {
		return false
	}
	parts := []*syntax.Regexp{tree}
	if tree.Op == syntax.OpConcat {
		parts = tree.Sub
	}
	return slices.ContainsFunc(parts, func(re *syntax.Regexp) bool {
		return re.Op == syntax.OpCapture && re.Cap == group && consumes(re)
	})
}

func consumes(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return true
	case syntax.OpCapture, syntax.OpPlus, syntax.OpConcat:
		return slices.ContainsFunc(re.Sub, consumes)
	case syntax.OpAlternate:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !consumes(sub) })
	default:
		return false
	}
}

var fixedStart = regexp.MustCompile(`^(\^(?:[-\w/:=]|\\[-./?])*)\(\.\*\)\$?$`)

// WithinGroup takes a regex whose one group is all that follows a fixed start, and a test of that group.
// It gives the same test of the whole subject.
func WithinGroup(expr string, exprIgnoresCase bool, test string, testIgnoresCase bool) (string, bool) {
	m := fixedStart.FindStringSubmatch(expr)
	start, startErr := parse(strings.TrimSuffix(strings.TrimSuffix(expr, "$"), "(.*)"), exprIgnoresCase)
	tree, err := parse(test, testIgnoresCase)
	if m == nil || startErr != nil || err != nil {
		return "", false
	}
	gap := ".*"
	if tree.Op == syntax.OpConcat && tree.Sub[0].Op == syntax.OpBeginText {
		gap, tree.Sub = "", tree.Sub[1:]
	}
	return start.String() + gap + "(?:" + tree.String() + ")", !looksBack(tree)
}

func looksBack(re *syntax.Regexp) bool {
	back := []syntax.Op{syntax.OpBeginText, syntax.OpBeginLine, syntax.OpWordBoundary, syntax.OpNoWordBoundary}
	return slices.Contains(back, re.Op) || slices.ContainsFunc(re.Sub, looksBack)
}

// nowhere is the idiom for a text in which something occurs nowhere.
var nowhere = regexp.MustCompile(`^\^\((?:\?:)?\(\?!(.+)\)\.\)\*\$$`)

// WithoutLookahead splits a regex into one that a subject must match, and one that it must not, which
// is empty if there was nothing to split. The lookahead must follow a fixed start, or have the form
// ^((?!x).)*$, which keeps no group.
func WithoutLookahead(expr string) (wanted, unwanted string) {
	if m := nowhere.FindStringSubmatch(expr); m != nil {
		return "^", m[1]
	}
	if positive, negative, ok := splitLookahead(expr); ok && strings.HasPrefix(expr, "^") {
		return positive, "^" + negative
	}
	return expr, ""
}
