package snippet

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
)

// maxBody is the most that Envoy answers by itself.
const maxBody = 4096

// Answer is a return, a rewrite that redirects, or the end of a location.
type Answer struct {
	Status int
	// Location is set on a redirect, and may be only a path.
	Location model.Text
	Body     string
	// Addresses are those of a location, which nginx checks only if nothing has returned.
	Addresses []model.AddressRule
	// Key is the ConfigMap's key that holds the directive, and empty for an annotation.
	Key string
}

// Rewrite changes the path.
type Rewrite struct {
	Target model.Text
	Query  model.Query
	Flag   Flag
	// Written is the directive, for a problem to show.
	Written string
}

// Flag says what follows a rewrite.
type Flag string

// The flags.
const (
	// Continue runs the rest of the script on the new path, and then chooses a rule again.
	Continue Flag = ""
	// Last chooses a rule again.
	Last Flag = "last"
	// Break stays with the rule.
	Break Flag = "break"
)

var errLeadingCapture = errors.New("a target that starts with a capture could name another host, unless that group starts with /")

var redirects = []int{301, 302, 303, 307, 308}

func (p *parser) parseReturn(args []string, captures groups) ([]Step, error) {
	if len(args) == 1 && absolute(args[0]) {
		args = []string{"302", args[0]}
	}
	if len(args) == 0 || len(args) > 2 {
		return nil, errShape
	}
	status, err := strconv.Atoi(args[0])
	if err != nil || status < 200 || status > 599 {
		return nil, errShape
	}
	step := Step{Answer: &Answer{Status: status}}
	switch {
	case len(args) == 1:
	case !slices.Contains(redirects, status):
		if step.Answer.Body = args[1]; len(args[1]) > maxBody || strings.Contains(args[1], "$") || !utf8.ValidString(args[1]) {
			err = fmt.Errorf("a body must be text of at most %d bytes, with no variable", maxBody)
		}
	case leadingSaved.MatchString(args[1]) || leadingCapture.MatchString(args[1]):
		err = errors.New("a target that starts with a capture could name another host")
	case captures.Groups == 0 || captures.mode.Subject == pattern.Text:
		step.Answer.Location, err = p.text(p.saveCaptures(args[1], captures))
	default:
		step.Captures = captures.Pattern
		step.Answer.Location, err = p.text(args[1], model.VarCapture)
		for i, part := range step.Answer.Location {
			if part.Variable == model.VarCapture && part.Regex == "" {
				step.Answer.Location[i].Name = captures.header
			}
		}
	}
	return []Step{step}, err
}

func absolute(target string) bool {
	return strings.HasPrefix(target, "http://") || strings.HasPrefix(target, "https://") || strings.HasPrefix(target, "$scheme")
}

var (
	leadingCapture = regexp.MustCompile(`^\$\{?([1-9])`)
	leadingSaved   = regexp.MustCompile(`^\$\{0`)
	leadingPath    = regexp.MustCompile(`^(?:/|\$\{?uri\b)`)
)

func (p *parser) parseRewrite(args []string) ([]Step, error) {
	if len(args) == 2 {
		args = []string{args[0], args[1], ""}
	}
	if len(args) != 3 || !slices.Contains([]string{"", "last", "break", "redirect", "permanent"}, args[2]) {
		return nil, errShape
	}
	target, flag := args[1], args[2]
	expr, unwanted := pattern.WithoutLookahead(args[0])
	if leadingSaved.MatchString(target) {
		return nil, errLeadingCapture
	} else if expr == "^" && unwanted != "" && captureReference.MatchString(target) {
		return nil, errors.New("a group that repeats a lookahead cannot be captured")
	}
	leaves := flag == "redirect" || flag == "permanent" || absolute(target)
	if m := leadingCapture.FindStringSubmatch(target); m != nil {
		rooted, ok := pattern.RootGroup(expr, int(m[1][0]-'0'))
		if !ok {
			return nil, errLeadingCapture
		}
		expr = rooted
	} else if !leaves && !leadingPath.MatchString(target) {
		return nil, errShape
	}
	// The regex is compiled twice: to choose the request, and to capture from its path.
	test, err := pattern.Compile(expr, pattern.Mode{Subject: pattern.PathOfURI})
	captures, capturesErr := pattern.Compile(expr, pattern.Mode{Subject: pattern.Path})
	if err = cmp.Or(err, capturesErr); err != nil {
		return nil, err
	}
	step := Step{When: []Test{pathTest(test.Regex)}, Captures: captures}
	if unwanted != "" {
		regex, err := pattern.CompileTest(unwanted, pattern.Mode{Subject: pattern.PathOfURI})
		if err != nil {
			return nil, err
		}
		step.When = append(step.When, pathTest(regex))
		step.When[1].Invert = true
	}
	switch {
	case flag == "permanent":
		return p.redirecting(step, http.StatusMovedPermanently, target)
	case leaves:
		return p.redirecting(step, http.StatusFound, target)
	default:
		step.Rewrite, err = p.rewriteTo(target, Flag(flag))
		return []Step{step}, err
	}
}

// redirecting keeps the client's query, unless the target ends in a question mark.
func (p *parser) redirecting(step Step, status int, target string) ([]Step, error) {
	target, dropQuery := strings.CutSuffix(target, "?")
	location, err := p.text(target, model.VarCapture)
	to := func(rest ...model.Part) Step {
		step.Answer = &Answer{Status: status, Location: slices.Concat(location, rest)}
		return step
	}
	switch {
	case dropQuery:
		return []Step{to()}, err
	case !strings.Contains(target, "?"):
		return []Step{to(model.Part{Variable: model.VarQuerySuffix})}, err
	default:
		joined := to(model.Part{Literal: "&"}, model.Part{Variable: model.VarQuery})
		joined.When = append(slices.Clone(joined.When), Test{HeaderMatch: model.HeaderMatch{Name: ":path", Regex: `[^?]*\?.+`},
			OfQuery: true})
		return []Step{joined, to()}, err
	}
}

var printable = regexp.MustCompile(`^[!"$-~]*$`)

// rewriteTo puts the target's query before the client's, or in its place if a question mark ends the target.
func (p *parser) rewriteTo(target string, flag Flag) (*Rewrite, error) {
	r := &Rewrite{Flag: flag}
	target, r.Query.Replaces = strings.CutSuffix(target, "?")
	path, query, _ := strings.Cut(target, "?")
	if strings.Contains(path, " ") || !printable.MatchString(query) {
		return nil, errors.New("a target cannot hold a space, and its query must be printable ASCII without #")
	}
	var pathErr, queryErr error
	r.Target, pathErr = p.text(path, model.VarCapture)
	r.Query.Text, queryErr = p.text(query, model.VarCapture)
	return r, cmp.Or(pathErr, queryErr)
}

var plainPath = regexp.MustCompile(`^[-\w./~]*$`)

// PlainPath reports whether a text has only characters with one spelling, and no two dots in a row.
func PlainPath(text string) bool { return plainPath.MatchString(text) && !strings.Contains(text, "..") }

// followable refuses a target whose rule could not be told from its text.
func (r *Rewrite) followable() error {
	for _, p := range r.Target {
		if p.Variable != "" && p.Variable != model.VarCapture && p.Variable != model.VarPath || !PlainPath(p.Literal) {
			return errors.New("a target for which a rule is chosen again may hold only a plain path and captures, or $uri")
		}
	}
	return nil
}
