package pattern

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

// printer writes a parsed regex in ASCII alone, as Envoy reads regexes as Latin-1.
type printer struct {
	strings.Builder
	subject Subject
}

// unseen is what may follow the part of a subject that a regex sees.
var unseen = map[Subject]string{PathOfURI: `(?:\?.*)?`, speltPath: `(?:\?.*)?`, Hostname: `(?::.*)?`, DNSName: `(?::.*)?`}

func (p *printer) anything() string {
	switch p.subject {
	case PathOfURI, speltPath:
		return `[^?]`
	case DNSName:
		return `[^:]`
	default:
		return `.`
	}
}

func (p *printer) group(re *syntax.Regexp) {
	p.WriteString("(?:")
	p.print(re)
	p.WriteString(")")
}

func (p *printer) print(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpLiteral:
		p.literal(re)
	case syntax.OpCharClass, syntax.OpNoMatch:
		p.class(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		p.class([]rune{0, 0xff})
	case syntax.OpBeginLine, syntax.OpBeginText:
		p.WriteString("^")
	case syntax.OpEndLine, syntax.OpEndText:
		p.WriteString(unseen[p.subject] + "$")
	case syntax.OpCapture:
		p.WriteString("(")
		p.print(re.Sub[0])
		p.WriteString(")")
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		p.repeat(re)
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			p.print(sub)
		}
	case syntax.OpAlternate:
		separator := "(?:"
		for _, sub := range re.Sub {
			p.WriteString(separator)
			p.print(sub)
			separator = "|"
		}
		p.WriteString(")")
	default:
		p.WriteString(re.String())
	}
}

func (p *printer) literal(re *syntax.Regexp) {
	text, fold := string(re.Rune), re.Flags&syntax.FoldCase != 0
	if fold {
		text = strings.ToLower(text)
		p.WriteString("(?i:")
		defer p.WriteString(")")
	}
	if p.subject == URI {
		// nginx tests this one undecoded, so a percent sign starts an escape.
		p.WriteString(strings.ReplaceAll(spell(text), escapeOf('%'), "%"))
		return
	}
	if p.subject.isPath() {
		p.WriteString(spell(text))
		return
	}
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' {
			fmt.Fprintf(p, `\x%02x`, c)
		} else {
			p.WriteString(regexp.QuoteMeta(string(c)))
		}
	}
}

func (p *printer) repeat(re *syntax.Regexp) {
	sub := re.Sub[0]
	anyChar := sub.Op == syntax.OpAnyChar || sub.Op == syntax.OpAnyCharNotNL
	if anyChar && (re.Op == syntax.OpStar || re.Op == syntax.OpPlus) {
		p.WriteString(p.anything()) // A run of anything already holds every spelling.
	} else {
		p.group(sub)
	}
	switch {
	case re.Op == syntax.OpStar:
		p.WriteString("*")
	case re.Op == syntax.OpPlus:
		p.WriteString("+")
	case re.Op == syntax.OpQuest:
		p.WriteString("?")
	case re.Max < 0:
		fmt.Fprintf(p, "{%d,}", re.Min)
	default:
		fmt.Fprintf(p, "{%d,%d}", re.Min, re.Max)
	}
	if re.Flags&syntax.NonGreedy != 0 {
		p.WriteString("?")
	}
}

type byteSet [256]bool

// class matches one member in any of its spellings, and no spelling of anything else.
func (p *printer) class(ranges []rune) {
	var raw, escaped byteSet
	for i := 0; i < len(ranges); i += 2 {
		for c := ranges[i]; c <= min(ranges[i+1], 0xff); c++ {
			raw[c], escaped[c] = true, !model.Unreserved(byte(c))
		}
	}
	raw[':'] = raw[':'] && p.subject != DNSName
	raw['?'] = raw['?'] && p.subject != PathOfURI && p.subject != speltPath
	var spellings []string
	if p.subject.isPath() {
		if raw['/'] {
			spellings = append(spellings, slash+"+")
		}
		raw['/'], escaped['/'], raw['%'] = false, false, raw['%'] && p.subject == URI
		if digits := escaped.hex(); digits != "" {
			spellings = append(spellings, "%(?i:"+digits+")")
		}
	}
	if members := raw.ranges(); members != "" {
		spellings = append(spellings, "["+members+"]")
	}
	if len(spellings) == 0 {
		spellings = []string{`\b\B`}
	}
	p.WriteString("(?:" + strings.Join(spellings, "|") + ")")
}

func (s *byteSet) ranges() string {
	var b strings.Builder
	for low := 0; low < len(s); low++ {
		if !s[low] {
			continue
		}
		high := low
		for high+1 < len(s) && s[high+1] {
			high++
		}
		fmt.Fprintf(&b, `\x%02x-\x%02x`, low, high)
		low = high
	}
	return b.String()
}

// hex matches the two hexadecimal digits of any member.
func (s *byteSet) hex() string {
	const digits = "0123456789abcdef"
	var whole string
	var partial []string
	for high := range len(digits) {
		var lows string
		for low := range len(digits) {
			if s[high<<4|low] {
				lows += digits[low : low+1]
			}
		}
		if lows == digits {
			whole += digits[high : high+1]
		} else if lows != "" {
			partial = append(partial, digits[high:high+1]+"["+lows+"]")
		}
	}
	if whole != "" {
		partial = append(partial, "["+whole+"][0-9a-f]")
	}
	return strings.Join(partial, "|")
}
