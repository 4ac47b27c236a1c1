package nginxlog

import (
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

// A format becomes a list of parts that is matched by backtracking. A regex would be shorter, but Go runs
// one as long as a JSON format with its slowest engine.

const (
	// maxSteps bounds the backtracking over one line.
	maxSteps = 5000
	// maxPrefixWords is how many words may come before a line, as the pod and time of kubectl logs do.
	maxPrefixWords = 6
)

// part is a literal, or a variable that ends where the next part begins.
type part struct {
	model.LogPart
	// fits tells the variable's values from other text, and slot is where its value is kept.
	fits func(string) bool
	slot int
}

// pattern reads the entries of one format.
type pattern struct {
	escape model.LogEscape
	// lines has the parts of each line of an entry, and next is the line that is expected.
	lines [][]part
	next  int
	slots map[string]int
	// values are those of the entry that is being read, as they were logged.
	values []string
	steps  int
}

func newPattern(format *model.LogFormat) *pattern {
	p := &pattern{escape: format.Escape, slots: map[string]int{}, lines: [][]part{nil}}
	add := func(next part) { p.lines[len(p.lines)-1] = append(p.lines[len(p.lines)-1], next) }
	for _, written := range format.Parts {
		if written.Variable != "" {
			p.slots[written.Variable] = len(p.values)
			add(part{LogPart: written, fits: formOf(written.Variable), slot: len(p.values)})
			p.values = append(p.values, "")
			continue
		}
		for i, text := range strings.Split(written.Literal, "\n") {
			if i > 0 {
				p.lines, text = append(p.lines, nil), strings.TrimLeft(text, " \t")
			}
			if text = strings.TrimSuffix(text, "\r"); text != "" {
				add(part{LogPart: model.LogPart{Literal: text}})
			}
		}
	}
	p.lines = slices.DeleteFunc(p.lines, func(parts []part) bool { return len(parts) == 0 })
	return p
}

// oneWord are the variables whose values have no space.
var oneWord = strings.Fields(`remote_addr proxy_protocol_addr host http_host best_http_host server_name scheme https
	request_method server_protocol namespace ingress_name service_name service_port proxy_upstream_name
	proxy_alternative_upstream_name time_iso8601 msec request_time request_length bytes_sent body_bytes_sent`)

func formOf(variable string) func(string) bool {
	switch {
	case variable == "status":
		return func(s string) bool { return len(s) == 3 && strings.Trim(s, "0123456789") == "" }
	case slices.Contains(oneWord, variable):
		return func(s string) bool { return !strings.ContainsAny(s, " \t") }
	case strings.HasPrefix(variable, "upstream_") && !strings.HasPrefix(variable, "upstream_http_"):
		return isAttemptList
	default:
		return func(string) bool { return true }
	}
}

// isAttemptList accepts a word for each attempt at a backend, parted as in "502, 502 : 200".
func isAttemptList(s string) bool {
	for group := range strings.SplitSeq(s, " : ") {
		for attempt := range strings.SplitSeq(group, ", ") {
			if attempt == ":" || strings.HasSuffix(attempt, ",") || strings.Contains(attempt, " ") {
				return false
			}
		}
	}
	return true
}

// read takes the next line of a log. It reports whether that belongs to an entry, and whether it ends one.
func (p *pattern) read(line string) (matched, complete bool) {
	if p.next > 0 && !p.matchLine(line) {
		p.next = 0
	}
	if p.next == 0 && !p.matchLine(line) {
		return false, false
	}
	p.next = (p.next + 1) % len(p.lines)
	return true, p.next == 0
}

func (p *pattern) matchLine(line string) bool {
	p.steps = 0
	for range maxPrefixWords + 1 {
		line = strings.TrimLeft(line, " \t")
		if p.match(p.lines[p.next], line) {
			return true
		}
		word := strings.IndexAny(line, " \t")
		if word < 0 {
			break
		}
		line = line[word:]
	}
	return false
}

func (p *pattern) match(parts []part, text string) bool {
	if len(parts) == 0 {
		return strings.TrimSpace(text) == ""
	}
	first, rest := parts[0], parts[1:]
	if first.Variable == "" {
		after, found := strings.CutPrefix(text, first.Literal)
		return found && p.match(rest, after)
	}
	endsAt := func(end int) bool {
		p.values[first.slot] = text[:end]
		return first.fits(text[:end]) && p.match(rest, text[end:])
	}
	switch {
	case len(rest) == 0:
		return endsAt(len(strings.TrimRight(text, " \t\r")))
	case rest[0].Variable != "":
		return endsAt(endBeforeVariable(first.Variable, text))
	}
	for end, limit := 0, p.extent(text); end <= limit && p.steps < maxSteps; end++ {
		p.steps++
		skipped := strings.Index(text[end:], rest[0].Literal)
		if end += skipped; skipped < 0 || end > limit {
			return false
		}
		if !p.withinEscape(text[:end]) && endsAt(end) {
			return true
		}
	}
	return false
}

// endBeforeVariable parts variables that stand side by side, as in $host$request_uri or $uri$is_args$args.
func endBeforeVariable(variable, text string) int {
	stops := " \"/?"
	switch variable {
	case "is_args":
		return len(text) - len(strings.TrimPrefix(text, "?"))
	case "uri", "document_uri":
		stops = " \"?"
	}
	if end := strings.IndexAny(text, stops); end >= 0 {
		return end
	}
	return len(text)
}

// extent is the most that a value can take of the text. It has no bare quote, unless nothing is escaped.
func (p *pattern) extent(text string) int {
	for end := 0; p.escape != model.EscapeNone; end++ {
		quote := strings.IndexByte(text[end:], '"')
		if quote < 0 {
			break
		}
		if end += quote; !p.withinEscape(text[:end]) {
			return end
		}
	}
	return len(text)
}

// withinEscape reports whether text ends in the backslash that begins an escape.
func (p *pattern) withinEscape(text string) bool {
	return p.escape != model.EscapeNone && (len(text)-len(strings.TrimRight(text, `\`)))%2 == 1
}
