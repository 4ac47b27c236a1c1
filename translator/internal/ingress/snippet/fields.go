package snippet

import (
	"regexp"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
)

// fieldVariable allows hyphens, as a condition's variable does in nginx.
var fieldVariable = regexp.MustCompile(`^\$\{?(?i:(args|query_string)|(arg|cookie)_([-\w]{1,64}))\}?$`)

// fieldOf finds a variable that holds the query, an argument or a cookie.
func (p *parser) fieldOf(variable string) (field pattern.Field, header string, ok bool) {
	switch m := fieldVariable.FindStringSubmatch(variable); {
	case m == nil:
		return field, "", false
	case strings.EqualFold(m[2], "cookie"):
		return pattern.Cookie(m[3]), "cookie", true
	case p.context == Auth: // There the query is that of nginx's own call.
		return field, "", false
	case m[1] != "":
		return pattern.Query(), ":path", true
	default:
		return pattern.Argument(m[3]), ":path", true
	}
}

// testing completes a condition with a test of a field.
func (c condition) testing(field pattern.Field, test model.HeaderMatch, ignoreCase bool) (condition, error) {
	expr := test.Regex
	compiled, err := field.Compile(expr, ignoreCase)
	c.HeaderMatch, c.OfQuery = test, test.Name == ":path"
	if c.Regex = compiled.Regex; !test.Invert {
		c.captures = groups{compiled, test.Name, expr, pattern.Mode{Subject: pattern.Text}, true}
	}
	return c, err
}
