package snippet

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// groups is a regex over a header or, if that is empty, over the path.
type groups struct {
	pattern.Pattern
	header string
	// expr and mode are what the regex was compiled from.
	expr string
	mode pattern.Mode
	// ofField is set if expr is over a pattern.Field of the header.
	ofField bool
}

// capturesOf has no groups if the regex can only be tested, and a use of one is then refused.
func capturesOf(expr string, mode pattern.Mode, header string) groups {
	switch mode.Subject {
	case pattern.PathOfURI:
		mode.Subject, header = pattern.Path, ""
	case pattern.Hostname:
		mode.Subject = pattern.DNSName
	default:
	}
	captures, _ := pattern.Compile(expr, mode)
	return groups{Pattern: captures, header: header, expr: expr, mode: mode}
}

// savedCapture is a group that set has put into a variable, where it outlives its regex.
type savedCapture struct {
	groups
	number int
}

var captureReference = regexp.MustCompile(`\$([1-9])`)

// saveCaptures gives each capture in a value a name that no variable of nginx can have.
func (p *parser) saveCaptures(value string, from groups) string {
	return captureReference.ReplaceAllStringFunc(value, func(ref string) string {
		saved := savedCapture{from, int(ref[1] - '0')}
		if saved.number > from.Groups {
			return ref
		}
		i := slices.Index(p.saved, saved)
		if i < 0 {
			i, p.saved = len(p.saved), append(p.saved, saved)
		}
		return "${0" + strconv.Itoa(i) + "}"
	})
}

func (p *parser) savedAs(name string) (savedCapture, bool) {
	digits, ok := strings.CutPrefix(name, "0")
	i, err := strconv.Atoi(digits)
	if !ok || err != nil || i < 0 || i >= len(p.saved) {
		return savedCapture{}, false
	}
	return p.saved[i], true
}

// text is syntax.Text with the saved captures.
func (p *parser) text(s string, allowed ...model.Variable) (model.Text, error) {
	return syntax.TextWith(s, func(name string) (model.Part, bool) {
		c, ok := p.savedAs(name)
		p.Growth, p.work = p.Growth+len(c.Regex), p.work+len(c.Regex)
		return model.Part{Variable: model.VarCapture, Name: c.header, Group: c.number, Regex: c.Regex},
			ok && p.context != Auth // The agent has no captures.
	}, allowed...)
}

// test turns a test of the capture into one of the header that it was cut from.
func (c savedCapture) test(expr string, ignoreCase, invert bool) (condition, pattern.Reach, error) {
	if expr == "^$" && pattern.NeverEmpty(c.expr, c.number) {
		return condition{}, pattern.Certain(invert), nil
	}
	whole, ok := pattern.WithinGroup(c.expr, c.mode.IgnoreCase, expr, ignoreCase)
	if !ok || c.ofField || c.mode.Subject != pattern.URI && c.mode.Subject != pattern.Text {
		return condition{}, pattern.Never,
			errors.New("a capture can be tested only if it is all that follows a fixed start of $request_uri or a header")
	}
	// Other spellings would let through a capture that the test does not describe.
	regex, err := pattern.CompileTest(whole, pattern.Mode{Subject: pattern.Text})
	test := model.HeaderMatch{Name: c.header, Regex: regex, Invert: invert}
	return condition{Test: Test{HeaderMatch: test}}, pattern.Sometimes, err
}

// texts are all that a step fills in from the request.
func (s *Step) texts() []model.Text {
	texts := s.Edits.texts()
	if s.Answer != nil {
		texts = append(texts, s.Answer.Location)
	} else if s.Rewrite != nil {
		texts = append(texts, s.Rewrite.Target, s.Rewrite.Query.Text)
	}
	return texts
}

func (e *Edits) texts() []model.Text {
	texts := []model.Text{e.Host}
	for _, h := range slices.Concat(e.Request.Set, e.Request.Add, e.Response.Set, e.Response.Add, e.OnSuccess) {
		texts = append(texts, h.Value)
	}
	for _, pair := range e.SubFilter.Pairs {
		texts = append(texts, pair.From, pair.To)
	}
	return texts
}

// ReadsQuery reports whether a header or a replacement holds the query or a part of it.
func (e *Edits) ReadsQuery() bool {
	return slices.ContainsFunc(slices.Concat(e.texts()...), model.Part.OfQuery)
}

// Saves reports whether the step reads a capture that set took from a header or, if that is empty, from the path.
func (s *Step) Saves(header string) bool {
	return slices.ContainsFunc(slices.Concat(s.texts()...), func(p model.Part) bool {
		return p.Regex != "" && p.Name == header
	})
}
