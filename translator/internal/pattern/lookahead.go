package pattern

import (
	"fmt"
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// Matches tries a user's regex on a value that is known already.
func Matches(expr, value string, ignoreCase bool) (bool, error) {
	regex, err := CompileTest(expr, Mode{Subject: Text, IgnoreCase: ignoreCase})
	if err != nil {
		return false, err
	}
	// The regex reads bytes, as Envoy's do.
	latin1 := make([]rune, len(value))
	for i := range len(value) {
		latin1[i] = rune(value[i])
	}
	return regexp.MatchString(regex, string(latin1))
}

// CompileTest is Compile for a regex whose groups are not needed. That lets it end in a negative
// lookahead of a few words, which is spelt out as the ways in which text can differ from them.
func CompileTest(expr string, mode Mode) (string, error) {
	p, err := Compile(expr, mode)
	before, excluded, after, found := cutLookahead(expr)
	lead := plainEnd.FindStringSubmatch(before)
	if err == nil || !found || lead == nil || !anyRest.MatchString(after) || strings.Contains(before+excluded, "(?i") {
		return p.Regex, err
	}
	if mode.IgnoreCase && strings.Contains(strings.NewReplacer(`\.`, "", `\/`, "", `\-`, "").Replace(excluded), `\`) {
		return "", err // An escape may change its meaning with its case.
	} else if mode.IgnoreCase {
		excluded = strings.ToLower(excluded)
	}
	tree, parseErr := parse(excluded, false)
	if parseErr != nil {
		return "", err
	}
	list, finite := words(tree, true)
	if !finite || slices.Contains(list, "") {
		return "", err
	}
	p, err = Compile(before+noneOf(list, mode.Subject, lead[1] == "/")+after, mode)
	return p.Regex, err
}

// anyRest matches the ends of a regex that take whatever is left, however much has gone before.
var anyRest = regexp.MustCompile(`^(?:\)*|(?:\.\*|\(\.\*\))\)*\$?)$`)

// plainEnd matches the starts of a regex of which it is known whether they end in a slash.
var plainEnd = regexp.MustCompile(`(?:^|\^|(/)|\\\.|[^\\][-\w])(?:\(|\(\?:)*$`)

const (
	maxWords = 64
	// end stands for the end of the text in a word.
	end = '\n'
)

// words lists the texts that a regex matches. If it is final, nothing after a word matters.
func words(re *syntax.Regexp, final bool) (list []string, finite bool) {
	switch re.Op {
	case syntax.OpEmptyMatch:
		return []string{""}, true
	case syntax.OpEndText:
		return []string{string(end)}, final
	case syntax.OpStar:
		return []string{""}, final
	case syntax.OpLiteral:
		return []string{string(re.Rune)}, re.Flags&syntax.FoldCase == 0 && !slices.ContainsFunc(re.Rune, unprintable)
	case syntax.OpCharClass:
		for i := 0; i < len(re.Rune); i += 2 {
			for c := re.Rune[i]; c <= re.Rune[i+1]; c++ {
				if list = append(list, string(c)); unprintable(c) {
					return nil, false
				}
			}
		}
		return list, true
	case syntax.OpCapture:
		return words(re.Sub[0], final)
	case syntax.OpQuest:
		list, finite = words(re.Sub[0], final)
		return append(list, ""), finite
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			more, finite := words(sub, final)
			if list = append(list, more...); !finite || len(list) > maxWords {
				return nil, false
			}
		}
		return list, true
	case syntax.OpConcat:
		return joinedWords(re.Sub, final)
	default:
		return nil, false
	}
}

func unprintable(c rune) bool { return c <= ' ' || c > '~' || c == '%' }

func joinedWords(parts []*syntax.Regexp, final bool) ([]string, bool) {
	list := []string{""}
	for i, part := range parts {
		tails, finite := words(part, final && i == len(parts)-1)
		if !finite || len(list)*len(tails) > maxWords {
			return nil, false
		}
		var longer []string
		for _, head := range list {
			for _, tail := range tails {
				longer = append(longer, head+tail)
			}
		}
		list = longer
	}
	return list, true
}

// noneOf matches the start of any text that starts with none of the words, of which none is empty.
func noneOf(list []string, subject Subject, afterSlash bool) string {
	tails := map[byte][]string{}
	for _, word := range list {
		tails[word[0]] = append(tails[word[0]], word[1:])
	}
	var ways []string
	if tails[end] == nil {
		ways = append(ways, "$")
	}
	var others strings.Builder
	if afterSlash && subject.isPath() {
		others.WriteString("/") // A second slash is no difference.
	}
	if afterSlash && subject == URI {
		// Nor is an escaped one, whose percent sign would count as a character here.
		others.WriteString("%")
		ways = append(ways, `%(?:$|[^2]|2(?:$|[^fF]))`)
	}
	for _, c := range slices.Sorted(maps.Keys(tails)) {
		escaped := fmt.Sprintf(`\x%02x`, c)
		if others.WriteString(escaped); !slices.Contains(tails[c], "") {
			ways = append(ways, escaped+noneOf(tails[c], subject, c == '/'))
		}
	}
	return "(?:" + strings.Join(append(ways, "[^"+others.String()+"]"), "|") + ")"
}
