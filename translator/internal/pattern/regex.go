package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

// Limits on a user's regex.
const (
	MaxLength       = 4096
	MaxInstructions = 20000
)

// Subject is what a regex is tried on.
type Subject int

const (
	// Path is a path without its query.
	Path Subject = iota
	// PathOfURI is a path and query, of which the regex sees only the path.
	PathOfURI
	// URI is a path and query.
	URI
	// Hostname is a Host header, of which the regex does not see the port.
	Hostname
	// DNSName is a Hostname that is no IPv6 address, so that a capture can stop short of the port.
	DNSName
	// Text is a header, which has only one spelling.
	Text
	// speltPath is PathOfURI for a regex that has every spelling of a Path already.
	speltPath
)

func (s Subject) isPath() bool { return s < Hostname }

// Mode is how a regex is read.
type Mode struct {
	Subject    Subject
	IgnoreCase bool
	// Anchored matches only at the start. No regex is anchored at its end unless it says so.
	Anchored bool
}

// Pattern is a regex over the whole subject.
type Pattern struct {
	Regex  string
	Groups int
}

// Compile translates a user's regex, keeping the numbers of its groups.
func Compile(expr string, mode Mode) (Pattern, error) {
	tree, err := parse(expr, mode.IgnoreCase)
	if err != nil {
		return Pattern{}, err
	}
	p := &printer{subject: mode.Subject}
	p.WriteString("^")
	if !mode.Anchored {
		p.WriteString(p.anything() + "*?")
	}
	p.group(tree)
	p.WriteString(".*$")

	out, err := syntax.Parse(p.String(), syntax.Perl)
	if err != nil || instructions(out) > MaxInstructions {
		return Pattern{}, errTooLarge
	}
	return Pattern{Regex: p.String(), Groups: tree.MaxCap()}, nil
}

var errTooLarge = fmt.Errorf("it is over the limit of %d characters or %d instructions", MaxLength, MaxInstructions)

func parse(expr string, ignoreCase bool) (*syntax.Regexp, error) {
	if len(expr) > MaxLength {
		return nil, errTooLarge
	}
	flags := syntax.Perl &^ syntax.UnicodeGroups
	if ignoreCase {
		flags |= syntax.FoldCase
	}
	tree, err := syntax.Parse(expr, flags)
	if detail, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, fmt.Errorf("%s at %.40q", detail.Code, detail.Expr)
	}
	return tree, err
}

// CompilePath is Compile for a rule's path, with a leading negative lookahead allowed. Unless it is empty,
// excluded matches the URIs, queries and all, that the lookahead rules out.
func CompilePath(expr string) (p Pattern, excluded string, err error) {
	mode := Mode{IgnoreCase: true, Anchored: true}
	p, err = Compile(expr, mode)
	if err == nil {
		return p, "", nil
	}
	positive, negative, ok := splitLookahead(expr)
	if !ok {
		return p, "", err
	}
	if p, err = Compile(positive, mode); err != nil {
		return p, "", err
	}
	mode.Subject = PathOfURI
	unwanted, err := Compile(negative, mode)
	return p, unwanted.Regex, err
}

const marker = "lintel_lookahead"

// splitLookahead takes a regex in which only literal text comes before a negative lookahead, and
// returns it without that, and the regex of what the lookahead excludes.
func splitLookahead(expr string) (positive, negative string, ok bool) {
	before, excluded, after, ok := cutLookahead(expr)
	if !ok {
		return "", "", false
	}
	tree, err := parse(before+"(?P<"+marker+">)"+after, false)
	if err != nil {
		return "", "", false
	}
	var lead []*syntax.Regexp
	if found, _ := literalsBeforeMarker(tree, &lead); !found {
		return "", "", false
	}
	// The lookahead's own groups capture nothing, but they count.
	inner, _ := parse(excluded, false)
	positive = before + strings.Repeat("()", inner.MaxCap()) + after
	return positive, (&syntax.Regexp{Op: syntax.OpConcat, Sub: lead}).String() + "(?:" + excluded + ")", true
}

// cutLookahead finds the first negative lookahead, which ends at the first parenthesis that leaves
// its content a whole regex.
func cutLookahead(expr string) (before, excluded, after string, ok bool) {
	before, rest, _ := strings.Cut(expr, "(?!")
	const maxTries = 100 // Each parses the text again.
	for end, tries := 0, 0; end < min(len(rest), MaxLength) && tries < maxTries; end++ {
		if rest[end] != ')' {
			continue
		}
		tries++
		if _, err := parse(rest[:end], false); err == nil {
			return before, rest[:end], rest[end+1:], true
		}
	}
	return "", "", "", false
}

func literalsBeforeMarker(re *syntax.Regexp, lead *[]*syntax.Regexp) (found, literal bool) {
	switch {
	case re.Op == syntax.OpCapture && re.Name == marker:
		return true, true
	case re.Op == syntax.OpLiteral:
		*lead = append(*lead, re)
		return false, true
	case re.Op == syntax.OpCapture || re.Op == syntax.OpConcat:
		for _, sub := range re.Sub {
			if found, literal = literalsBeforeMarker(sub, lead); found || !literal {
				return found, literal
			}
		}
		return false, true
	default:
		return false, re.Op == syntax.OpBeginText
	}
}

// RootGroup changes a regex so that one of its groups is empty or starts with a slash, if it can.
func RootGroup(expr string, group int) (rooted string, ok bool) {
	tree, err := parse(expr, false)
	if err != nil {
		return expr, true // Compile says what is wrong.
	}
	capture := findGroup(tree, group)
	if capture == nil {
		return expr, false
	}
	first := capture.Sub[0]
	for first.Op == syntax.OpConcat {
		first = first.Sub[0]
	}
	if first.Op == syntax.OpLiteral && first.Rune[0] == '/' || opensPath(tree, capture) {
		return expr, true
	}
	if rest := capture.Sub[0]; rest.Op != syntax.OpStar || rest.Sub[0].Op != syntax.OpAnyCharNotNL {
		return expr, false
	}
	capture.Sub[0], err = parse(`(?:/.*)?`, false)
	return tree.String(), err == nil
}

// opensPath reports whether a group always takes the first character of a path, which is a slash.
func opensPath(tree, group *syntax.Regexp) bool {
	if tree.Op != syntax.OpConcat || tree.Sub[0].Op != syntax.OpBeginText || tree.Sub[1] != group {
		return false
	}
	mayBeEmpty, err := regexp.MatchString(group.String(), "")
	return err == nil && !mayBeEmpty
}

func findGroup(re *syntax.Regexp, group int) *syntax.Regexp {
	if re.Op == syntax.OpCapture && re.Cap == group {
		return re
	}
	for _, sub := range re.Sub {
		if found := findGroup(sub, group); found != nil {
			return found
		}
	}
	return nil
}
