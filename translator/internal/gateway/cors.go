package gateway

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// cors is a CORS filter, as routes: Envoy's own filter would answer a preflight only on a rule whose
// method and headers the preflight happens to match.
type cors struct {
	// allowed holds for the origins that are admitted.
	allowed []model.HeaderMatch
	// simple goes on every answer to such an origin, and preflight on the answer to its preflight too.
	simple, preflight []model.Header
}

var corsOrigin = regexp.MustCompile(`^(https?)://(\*|(?:\*\.)?[-\w.]{1,253})(?::([0-9]{1,5}))?$`)

func readCORS(in *gatewayv1.HTTPCORSFilter, field string) (*cors, *fault) {
	var origins []string
	for i, origin := range in.AllowOrigins {
		m := corsOrigin.FindStringSubmatch(strings.ToLower(string(origin)))
		switch {
		case origin == "*":
			origins = append(origins, ".+")
		case m == nil:
			return nil, unsupportedValue(fmt.Sprintf("%s.allowOrigins[%d]", field, i), string(origin),
				"it is not an origin", "write one such as https://app.example.com, with no final slash")
		default:
			// A browser leaves out the port that is usual for the scheme.
			usual := map[string]string{"http": "80", "https": "443"}[m[1]]
			port := ":" + m[3]
			if m[3] == "" || m[3] == usual {
				port = "(?::" + usual + ")?"
			}
			origins = append(origins, m[1]+"://"+strings.Replace(regexp.QuoteMeta(m[2]), `\*`, `[-\w.]+`, 1)+port)
		}
	}
	c := &cors{}
	if len(origins) > 0 {
		c.allowed = []model.HeaderMatch{{Name: "origin", Regex: "(?i:" + strings.Join(origins, "|") + ")"}}
	}
	credentials := resolve.Or(in.AllowCredentials, false)
	c.simple = []model.Header{{Name: "Access-Control-Allow-Origin", Value: echo("origin")}}
	if credentials {
		c.simple = append(c.simple, model.Header{Name: "Access-Control-Allow-Credentials",
			Value: model.Literal("true")})
	}
	c.simple = append(c.simple, corsList("Access-Control-Expose-Headers", in.ExposeHeaders, "")...)
	c.preflight = slices.Concat(
		corsList("Access-Control-Allow-Methods", in.AllowMethods, "access-control-request-method"),
		corsList("Access-Control-Allow-Headers", in.AllowHeaders, "access-control-request-headers"),
		[]model.Header{{Name: "Access-Control-Max-Age", Value: model.Literal(fmt.Sprint(cmp.Or(in.MaxAge, 5)))}})
	for _, h := range slices.Concat(c.simple, c.preflight) {
		if err := syntax.CheckHeaderValue(h.Value.String()); err != nil {
			return nil, unsupportedValue(field, h.Name, err.Error(), "list only names")
		}
	}
	return c, nil
}

func echo(header string) model.Text { return model.Text{{Variable: model.VarHeader, Name: header}} }

// corsList is a header that lists names. A wildcard echoes what was asked for, because a browser takes
// "*" literally on a request with credentials.
func corsList[T ~string](name string, entries []T, asked string) []model.Header {
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = string(entry)
	}
	switch {
	case len(names) == 0:
		return nil
	case asked != "" && slices.Contains(names, "*"):
		return []model.Header{{Name: name, Value: echo(asked)}}
	default:
		return []model.Header{{Name: name, Value: model.Literal(strings.Join(names, ", "))}}
	}
}

// preflights answers the preflights for a rule's path, ahead of its guards. method is the rule's, or empty.
func (c *cors) preflights(base model.Route, method string) []model.Route {
	// A preflight carries none of the headers that the request will.
	base.Match.Headers = []model.HeaderMatch{
		{Name: ":method", Exact: http.MethodOptions}, {Name: "origin", Invert: true},
		{Name: "access-control-request-method", Exact: method, Invert: method == ""},
	}
	refused := base.Answering(http.StatusNoContent, "the CORS filter answers a preflight from another origin")
	if c.allowed == nil {
		return []model.Route{refused}
	}
	admitted := c.admit(base.Answering(http.StatusNoContent, "the CORS filter answers a preflight"))
	admitted.Response.Set = slices.Concat(c.preflight, admitted.Response.Set)
	return []model.Route{admitted, refused}
}

// around puts a copy of each route ahead of them all, for the origins that are admitted.
func (c *cors) around(routes []model.Route) []model.Route {
	if c.allowed == nil {
		return routes
	}
	admitted := make([]model.Route, 0, 2*len(routes))
	for _, route := range routes {
		admitted = append(admitted, c.admit(route))
	}
	return append(admitted, routes...)
}

func (c *cors) admit(route model.Route) model.Route {
	route = route.When(c.allowed...)
	route.Response.Set = slices.Concat(c.simple, route.Response.Set)
	route.Response.Add = slices.Concat(route.Response.Add,
		[]model.Header{{Name: "Vary", Value: model.Literal("Origin")}})
	return route
}
