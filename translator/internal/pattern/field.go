package pattern

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
)

// Field is a part of a header that a variable of nginx holds. It is empty where the header lacks it.
type Field struct {
	// before and after match what surrounds the field, and absent a header without it.
	before, after, absent string
	// separator ends the field. It is 0 for one that goes on to the end.
	separator rune
}

// Query is the query of a URI.
func Query() Field { return Field{before: `[^?]*\?`, absent: `[^?]*`} }

// Argument is the first of a URI's arguments to have a name, whatever its case.
func Argument(name string) Field {
	other := notStarting(name+"=", "&")
	return Field{before: `[^?]*\?(?:` + other + `&)*(?i:` + name + `)=`, after: `(?:&.*)?`,
		absent: `[^?]*(?:\?` + other + `(?:&` + other + `)*)?`, separator: '&'}
}

// Cookie is the first cookie of a Cookie header to have a name, whatever its case.
func Cookie(name string) Field {
	other := ` *` + strings.Replace(notStarting(name+"=", ";"), "[^", "[^ ", 1)
	return Field{before: `(?:` + other + `;)* *(?i:` + name + `)=`, after: `(?:;.*)?`,
		absent: other + `(?:;` + other + `)*`, separator: ';'}
}

// notStarting matches any text without the separator that does not start with a word.
func notStarting(word, separator string) (regex string) {
	for _, c := range slices.Backward([]byte(word)) {
		if regex != "" {
			regex = fmt.Sprintf(`|\x%02x%s`, c, regex)
		}
		regex = fmt.Sprintf(`(?:[^\x%02x%s][^%[2]s]*%s)?`, c, separator, regex)
	}
	return "(?i:" + regex + ")"
}

// Compile translates a user's regex over the field into one over its whole header, with the same groups.
func (f Field) Compile(expr string, ignoreCase bool) (Pattern, error) {
	tree, err := parse(expr, ignoreCase)
	if err != nil {
		return Pattern{}, err
	}
	groups, branches := tree.MaxCap(), []*syntax.Regexp{tree}
	if tree.Op == syntax.OpAlternate {
		branches = tree.Sub
	}
	ways := make([]string, len(branches))
	for i, branch := range branches {
		if ways[i], err = f.whole(branch); err != nil {
			return Pattern{}, err
		}
	}
	regex := f.before + "(?:" + strings.Join(ways, "|") + ")" + f.after
	if empty, _ := Matches(expr, "", ignoreCase); empty {
		regex += "|" + f.absent
	}
	regex = "^(?:" + regex + ")$"
	if out, err := syntax.Parse(regex, syntax.Perl); err != nil || instructions(out) > MaxInstructions {
		return Pattern{}, errTooLarge
	}
	return Pattern{Regex: regex, Groups: groups}, nil
}

// whole matches all of a field in which a regex finds a match.
func (f Field) whole(re *syntax.Regexp) (string, error) {
	parts := []*syntax.Regexp{re}
	if re.Op == syntax.OpConcat {
		parts = re.Sub
	}
	anything := fmt.Sprintf(`[^\x%02x]*`, f.separator)
	start, end := anything+"?", anything
	if parts[0].Op == syntax.OpBeginText {
		start, parts = "", parts[1:]
	}
	if last := len(parts) - 1; last >= 0 && parts[last].Op == syntax.OpEndText {
		end, parts = "", parts[:last]
	}
	p := &printer{subject: Text}
	for _, part := range parts {
		if !f.confine(part) {
			return "", errors.New("a test of the query or of a cookie can have ^ and $ only at the ends of its regex")
		}
		p.print(part)
	}
	return start + p.String() + end, nil
}

// confine keeps a regex from reading the separator. It is false if the regex looks at the ends of the text.
func (f Field) confine(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpBeginText, syntax.OpBeginLine, syntax.OpEndText, syntax.OpEndLine:
		return false
	case syntax.OpLiteral:
		if slices.Contains(re.Rune, f.separator) {
			re.Op, re.Rune = syntax.OpNoMatch, nil
		}
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		re.Op, re.Rune = syntax.OpCharClass, without([]rune{0, 0xff}, f.separator)
	case syntax.OpCharClass:
		re.Rune = without(re.Rune, f.separator)
	default:
	}
	return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !f.confine(sub) })
}

// without takes a character out of the ranges of a class.
func without(ranges []rune, c rune) (kept []rune) {
	for r := range slices.Chunk(ranges, 2) {
		if r[0] < c {
			kept = append(kept, r[0], min(r[1], c-1))
		}
		if r[1] > c {
			kept = append(kept, max(r[0], c+1), r[1])
		}
	}
	return kept
}
