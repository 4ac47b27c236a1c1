package snippet

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Test is a condition on a request.
type Test struct {
	model.HeaderMatch
	// OfPath is set on a test of the path as rewritten so far, where the proxy sees only the client's.
	OfPath bool
	// OfQuery is set on a test of the query, which a rewrite may have changed too.
	OfQuery bool
	// AsWritten is set on an auth snippet's test of the URI, to its Regex without the other spellings.
	AsWritten string
}

// OfTarget reports whether a rewrite can change the outcome.
func (t Test) OfTarget() bool { return t.OfPath || t.OfQuery }

func pathTest(regex string) Test {
	return Test{HeaderMatch: model.HeaderMatch{Name: ":path", Regex: regex}, OfPath: true}
}

type source struct {
	header  string
	subject pattern.Subject
}

// tested says where each variable that a condition may test is found.
var tested = map[string]source{
	"host": {":authority", pattern.Hostname}, "http_host": {":authority", pattern.Text}, "best_http_host": {":authority", pattern.Text},
	"request_uri": {":path", pattern.URI}, "uri": {":path", pattern.PathOfURI}, "request_method": {":method", pattern.Text},
	"scheme": {"x-forwarded-proto", pattern.Text}, "pass_access_scheme": {"x-forwarded-proto", pattern.Text},
}

// condition is a Test, and the groups that it leaves for a return.
type condition struct {
	Test
	captures groups
	implies  []equality
}

type equality struct{ variable, value string }

// condition needs no test if the snippet's own variables decide it.
func (p *parser) condition(args []string, b branch) (c condition, reach pattern.Reach, err error) {
	args, ok := unwrap(args)
	if !ok || args[0] == "" || reference.FindString(args[0]) != args[0] && !fieldVariable.MatchString(args[0]) {
		return c, reach, errShape
	}
	// On its own, a variable holds unless it is empty or 0.
	operator, invert, expr := "~", true, "^0?$"
	if len(args) == 3 {
		operator, invert = strings.CutPrefix(args[1], "!")
		expr = args[2]
	}
	p.work += len(expr)
	subject := p.expand(args[0], b)
	if value := p.expand(expr, b); operator == "=" && !strings.Contains(value, "$") {
		// A path has many spellings, so a test does not show which it is.
		if expr = "^" + regexp.QuoteMeta(value) + "$"; !invert && !strings.HasSuffix(nameOf(subject), "uri") {
			c.implies = []equality{{subject, value}}
		}
	} else if operator != "~" && operator != "~*" {
		return c, reach, errShape
	}
	ignoreCase := operator == "~*" || subject == "$host" || subject == "${host}"
	if i := slices.IndexFunc(b.equal, func(e equality) bool { return e.variable == subject }); i >= 0 {
		subject = b.equal[i].value
	}
	if !strings.Contains(subject, "$") {
		p.work += pattern.Size(expr)
		matches, err := pattern.Matches(expr, subject, ignoreCase)
		return c, pattern.Certain(matches != invert), err
	}
	fixed := reference.ReplaceAllString(fieldVariable.ReplaceAllString(subject, ""), "")
	if (expr == "^$" || expr == "^0?$") && fixed != "" && fixed != "0" {
		return c, pattern.Certain(invert), nil // Whatever its variables hold, it is neither empty nor 0.
	}
	if saved, ok := p.savedAs(nameOf(subject)); ok {
		return saved.test(expr, ignoreCase, invert)
	}
	if wanted, unwanted := pattern.WithoutLookahead(expr); wanted == "^" && unwanted != "" {
		expr, invert = unwanted, !invert
	}
	if field, header, ok := p.fieldOf(subject); ok {
		c, err = c.testing(field, model.HeaderMatch{Name: header, Regex: expr, Invert: invert}, ignoreCase)
		p.work += len(c.Regex)
		return c, pattern.Sometimes, err
	}
	where, err := p.sourceOf(subject)
	if err != nil {
		return c, reach, err
	}
	mode := pattern.Mode{Subject: where.subject, IgnoreCase: ignoreCase || where.subject == pattern.Hostname}
	c.Name, c.Invert, c.OfPath = where.header, invert, where.subject == pattern.PathOfURI
	if c.Regex, err = pattern.CompileTest(expr, mode); !invert {
		c.captures = capturesOf(expr, mode, where.header)
	}
	if p.context == Auth && where.subject == pattern.URI && err == nil {
		c.AsWritten, err = pattern.CompileTest(expr, pattern.Mode{Subject: pattern.Text, IgnoreCase: ignoreCase})
	}
	p.work += len(c.Regex)
	return c, pattern.Sometimes, err
}

func (p *parser) sourceOf(variable string) (source, error) {
	name := nameOf(variable)
	where, known := tested[name]
	header, isHeader := strings.CutPrefix(name, "http_")
	switch {
	case reference.FindString(variable) != variable:
	case name == "uri" && p.context == Auth: // There it is the path of nginx's own call.
	case known:
		return where, nil
	case isHeader && header != "":
		return source{syntax.HeaderOfVariable(header), pattern.Text}, nil
	}
	return source{}, fmt.Errorf("a test of %.40q is not supported", variable)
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
