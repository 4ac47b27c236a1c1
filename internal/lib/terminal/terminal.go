// Package terminal prints what commands have to say: text for people, in colour only on a terminal,
// and JSON for scripts. Text from users' objects cannot move the cursor or forge a line.
package terminal

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"

	"github.com/lintel-ingress/lintel/internal/problem"
)

// Style is a colour or a weight.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "1;31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Span is an argument of Printf that is shown in a style.
type Span struct {
	style Style
	text  string
}

// Of gives text the style.
func (s Style) Of(text string) Span { return Span{s, text} }

// ForSeverity is the style in which a severity is shown.
func ForSeverity(s problem.Severity) Style {
	switch s {
	case problem.Error:
		return Red
	case problem.Warning:
		return Yellow
	default:
		return Cyan
	}
}

// Printer buffers output until Flush, which reports the first error.
type Printer struct {
	out    *bufio.Writer
	colour bool
}

// New prints to w, in colour if that is a terminal and NO_COLOR is not set.
func New(w io.Writer) *Printer {
	file, ok := w.(*os.File)
	colour := ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return &Printer{out: bufio.NewWriter(w), colour: colour}
}

// Printf formats as fmt does, and passes every argument through Clean. Only format is trusted.
func (p *Printer) Printf(format string, args ...any) {
	cleaned := make([]any, len(args))
	for i, arg := range args {
		cleaned[i] = argument{arg, p.colour}
	}
	_, _ = fmt.Fprintf(p.out, format, cleaned...) // The writer keeps its error for Flush.
}

// Flush writes what has been printed.
func (p *Printer) Flush() error { return p.out.Flush() }

type argument struct {
	value  any
	colour bool
}

func (a argument) Format(state fmt.State, verb rune) {
	span, styled := a.value.(Span)
	if styled {
		a.value = span.text
	}
	text := Clean(fmt.Sprintf(fmt.FormatString(state, verb), a.value))
	if a.colour && span.style != Plain {
		text = "\x1b[" + string(span.style) + "m" + text + "\x1b[0m"
	}
	_, _ = io.WriteString(state, text)
}

// Clean writes control characters, line breaks and invisible marks as escapes.
func Clean(text string) string {
	hidden := func(r rune) bool { return !unicode.IsGraphic(r) }
	text = strings.ToValidUTF8(text, "\ufffd")
	if !strings.ContainsFunc(text, hidden) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if hidden(r) {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Count is a number with its noun, such as "1 Ingress" or "2 Ingresses".
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// JSON writes one indented value.
func JSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
