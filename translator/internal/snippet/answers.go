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
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// maxBody is the most that Envoy answers by itself.
const maxBody = 4096

// Answer is a return, or a rewrite that redirects.
type Answer struct {
	When     []model.HeaderMatch
	Captures pattern.Pattern
	Status   int
	// Location is set on a redirect, and may be only a path.
	Location model.Text
	Body     string
	Response model.HeaderEdits
}

// Block is a location of a server snippet. Without a backend, it can only answer or refuse.
type Block struct {
	// Prefix is set on a plain prefix, which competes with rules by its length.
	Prefix    string
	Exact     bool
	Regex     string
	Addresses []model.AddressRule
	Answer    Answer
}

func parseAnswer(d directive) (Answer, error) {
	if d.name == "rewrite" {
		return redirectingRewrite(d.args)
	}
	args := d.args
	if len(args) == 1 && absolute(args[0]) {
		args = []string{"302", args[0]}
	}
	if len(args) == 0 || len(args) > 2 {
		return Answer{}, errShape
	}
	status, err := strconv.Atoi(args[0])
	if err != nil || status < 200 || status > 599 {
		return Answer{}, errShape
	}
	answer := Answer{Status: status}
	switch {
	case len(args) == 1:
	case slices.Contains([]int{301, 302, 303, 307, 308}, status):
		answer.Location, err = syntax.Text(args[1])
	case len(args[1]) > maxBody || strings.Contains(args[1], "$") || !utf8.ValidString(args[1]):
		err = fmt.Errorf("a body must be text of at most %d bytes, with no variable", maxBody)
	default:
		answer.Body = args[1]
	}
	return answer, err
}

func absolute(target string) bool {
	return strings.HasPrefix(target, "http://") || strings.HasPrefix(target, "https://") || strings.HasPrefix(target, "$scheme")
}

var leadingCapture = regexp.MustCompile(`^\$([1-9])`)

func redirectingRewrite(args []string) (Answer, error) {
	answer := Answer{Status: http.StatusFound}
	switch {
	case len(args) == 3 && args[2] == "permanent":
		answer.Status = http.StatusMovedPermanently
	case len(args) == 3 && args[2] == "redirect", len(args) == 2 && absolute(args[1]):
	default:
		return Answer{}, errors.New("only permanent, redirect and one break are supported, as the others choose a rule again")
	}
	expr, rooted := args[0], true
	if m := leadingCapture.FindStringSubmatch(args[1]); m != nil {
		expr, rooted = pattern.RootGroup(expr, int(m[1][0]-'0'))
	}
	if !rooted {
		return Answer{}, errors.New("a target that starts with a capture could name another host, unless that group starts with /")
	}
	when, captures, err := pathTest(expr)
	if err != nil {
		return Answer{}, err
	}
	target, dropQuery := strings.CutSuffix(args[1], "?")
	if !dropQuery && strings.Contains(target, "?") {
		return Answer{}, errors.New("a target with a query must end in ?, as two queries cannot be joined")
	}
	answer.When, answer.Captures = []model.HeaderMatch{when}, captures
	answer.Location, err = syntax.Text(target, model.VarCapture)
	if !dropQuery {
		answer.Location = append(answer.Location, model.Part{Variable: model.VarQuerySuffix})
	}
	return answer, err
}

// pathTest compiles a rewrite's regex twice: to choose the request, and to capture from its path.
func pathTest(expr string) (model.HeaderMatch, pattern.Pattern, error) {
	test, err := pattern.Compile(expr, pattern.Mode{Subject: pattern.PathOfURI})
	captures, capturesErr := pattern.Compile(expr, pattern.Mode{Subject: pattern.Path})
	return model.HeaderMatch{Name: ":path", Regex: test.Regex}, captures, cmp.Or(err, capturesErr)
}

// body reads a block that may set response headers, and answers at most once.
func body(block []directive, other func(directive) error) (*Answer, error) {
	inner := Snippet{}
	var answer *Answer
	for _, d := range block {
		var err error
		switch {
		case d.isBlock:
			err = errShape
		case (d.name == "return" || d.name == "rewrite") && answer == nil:
			answer = new(Answer)
			*answer, err = parseAnswer(d)
		case d.name == "add_header" || d.name == "more_set_headers":
			// An answer's length is the proxy's to state.
			if len(d.args) == 0 || !strings.HasPrefix(strings.ToLower(d.args[0]), "content-length") {
				err = inner.header(d)
			}
		case d.name == "default_type" && len(d.args) == 1:
			err = set(&inner.Response, "Content-Type", d.args[0])
		default:
			err = other(d)
		}
		if errors.Is(err, errShape) {
			return nil, notUnderstood(d)
		} else if err != nil {
			return nil, err
		}
	}
	if answer != nil {
		answer.Response = inner.Response
		if answer.Status < http.StatusBadRequest {
			answer.Response.Set = append(answer.Response.Set, inner.OnSuccess...)
		}
	}
	return answer, nil
}

func (s *Snippet) conditional(d directive) error {
	when, err := condition(d.args)
	if err != nil {
		return err
	}
	answer, err := body(d.block, func(directive) error { return errShape })
	if err != nil {
		return err
	}
	if answer == nil || s.Rewrite != nil {
		return errors.New("only a block that returns or redirects, before any other rewrite, is supported")
	}
	answer.When = append(answer.When, when)
	s.Answers = append(s.Answers, *answer)
	return nil
}

// tested says where each variable that a condition may test is found.
var tested = map[string]struct {
	header  string
	subject pattern.Subject
}{
	"$host": {":authority", pattern.Hostname}, "$http_host": {":authority", pattern.Text},
	"$request_uri": {":path", pattern.URI}, "$uri": {":path", pattern.PathOfURI},
	"$request_method": {":method", pattern.Text}, "$scheme": {"x-forwarded-proto", pattern.Text},
}

var headerVariable = regexp.MustCompile(`^\$http_(\w+)$`)

func condition(args []string) (model.HeaderMatch, error) {
	args, ok := unwrap(args)
	if !ok {
		return model.HeaderMatch{}, errShape
	}
	where, ok := tested[args[0]]
	if m := headerVariable.FindStringSubmatch(args[0]); !ok && m != nil {
		where.header, where.subject = syntax.HeaderOfVariable(m[1]), pattern.Text
	} else if !ok {
		return model.HeaderMatch{}, fmt.Errorf("a test of %.40q is not supported", args[0])
	}
	if len(args) == 1 {
		return model.HeaderMatch{Name: where.header, Regex: "0?", Invert: true}, nil
	}
	operator, invert := strings.CutPrefix(args[1], "!")
	expr := args[2]
	if operator == "=" && !strings.Contains(expr, "$") {
		expr = "^" + regexp.QuoteMeta(expr) + "$"
	} else if operator != "~" && operator != "~*" {
		return model.HeaderMatch{}, errShape
	}
	test, err := pattern.Compile(expr, pattern.Mode{Subject: where.subject, IgnoreCase: operator == "~*" || where.subject == pattern.Hostname})
	return model.HeaderMatch{Name: where.header, Regex: test.Regex, Invert: invert}, err
}

// unwrap takes a condition of one or three words out of its parentheses.
func unwrap(args []string) ([]string, bool) {
	last := len(args) - 1
	if last < 0 || !strings.HasPrefix(args[0], "(") || !strings.HasSuffix(args[last], ")") {
		return nil, false
	}
	args = slices.Clone(args)
	args[last] = strings.TrimSuffix(args[last], ")")
	args[0] = strings.TrimPrefix(args[0], "(")
	if args[last] == "" {
		args = args[:last]
	}
	if len(args) > 0 && args[0] == "" {
		args = args[1:]
	}
	return args, len(args) == 1 || len(args) == 3
}

func (s *Snippet) location(d directive) error {
	block, err := locationPath(d.args)
	if err != nil {
		return err
	}
	internal := false
	answer, err := body(d.block, func(d directive) error {
		switch d.name {
		case "allow", "deny":
			return addressRule(d, &block.Addresses)
		case "internal":
			internal = true
			return nil
		case "access_log", "log_not_found":
			return nil
		default:
			return errShape
		}
	})
	if err != nil {
		return err
	}
	block.Answer = Answer{Status: http.StatusNotFound}
	if answer != nil && !internal {
		// nginx returns before it checks addresses.
		answered := block
		answered.Answer, answered.Addresses = *answer, nil
		if s.Locations = append(s.Locations, answered); len(answer.When) == 0 {
			return nil
		}
	}
	s.Locations = append(s.Locations, block)
	return nil
}

func locationPath(args []string) (Block, error) {
	if len(args) == 1 {
		args = []string{"", args[0]}
	}
	switch {
	case len(args) != 2:
	case args[0] == "~" || args[0] == "~*":
		p, err := pattern.Compile(args[1], pattern.Mode{IgnoreCase: args[0] == "~*"})
		return Block{Regex: p.Regex}, err
	case !strings.HasPrefix(args[1], "/") || len(args[1]) > pattern.MaxLength:
	case args[0] == "=":
		return Block{Exact: true, Regex: pattern.Exact(args[1])}, nil
	case args[0] == "" || args[0] == "^~":
		return Block{Prefix: args[1], Regex: pattern.StartsWith(args[1])}, nil
	}
	return Block{}, errShape
}
