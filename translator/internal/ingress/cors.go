package ingress

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/options"
)

func hasCORS(c *options.CORS) bool {
	return c.Enabled && (c.AnyOrigin || c.Origins != "")
}

func preflight(l *location) []model.Route {
	if !hasCORS(&l.options.CORS) {
		return nil
	}
	asks := l.route().When(model.HeaderMatch{Name: ":method", Exact: http.MethodOptions})
	return withCORS(&l.options.CORS, asks.Answering(http.StatusNoContent, "enable-cors answers OPTIONS"))[:1]
}

// withCORS writes the headers literally. Envoy's own filter would echo any origin in place of "*",
// which lets every site send credentials.
func withCORS(c *options.CORS, routes ...model.Route) []model.Route {
	if !hasCORS(c) {
		return routes
	}
	origin, listed := model.Literal("*"), []model.HeaderMatch(nil)
	if !c.AnyOrigin {
		origin, listed = model.Text{{Variable: model.VarHeader, Name: "origin"}}, []model.HeaderMatch{{Name: "origin", Regex: c.Origins}}
	}
	headers := []model.Header{
		{Name: "Access-Control-Allow-Origin", Value: origin},
		{Name: "Access-Control-Allow-Methods", Value: model.Literal(c.Methods)},
		{Name: "Access-Control-Allow-Headers", Value: model.Literal(c.Headers)},
		{Name: "Access-Control-Max-Age", Value: model.Literal(strconv.FormatUint(uint64(c.MaxAge), 10))},
	}
	if c.Credentials {
		headers = append(headers, model.Header{Name: "Access-Control-Allow-Credentials", Value: model.Literal("true")})
	}
	if c.Exposed != "" {
		headers = append(headers, model.Header{Name: "Access-Control-Expose-Headers", Value: model.Literal(c.Exposed)})
	}

	admitted := slices.Clone(routes)
	for i := range admitted {
		admitted[i] = admitted[i].When(listed...)
		// A snippet's own CORS headers come later in nginx, and so win.
		admitted[i].Response.Set = slices.Concat(headers, admitted[i].Response.Set)
	}
	if c.AnyOrigin {
		return admitted
	}
	return append(admitted, routes...)
}
