package convert

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/model"
)

const allowOrigin = "Access-Control-Allow-Origin"

func responseHeader(r *model.Route, name string) string {
	for _, h := range slices.Backward(r.Response.Set) {
		if h.Name == name {
			return h.Value.String()
		}
	}
	return ""
}

// isPreflight reports whether a route is the one with which enable-cors answers OPTIONS.
func isPreflight(r *model.Route) bool {
	return r.Respond != nil && r.Respond.Status == http.StatusNoContent && responseHeader(r, allowOrigin) != ""
}

func entries[T ~string](list string) (all []T) {
	for entry := range strings.FieldsFuncSeq(list, func(c rune) bool { return c == ',' || unicode.IsSpace(c) }) {
		if !slices.Contains(all, T(entry)) {
			all = append(all, T(entry))
		}
	}
	return all
}

// corsOf is the filter that takes the place of a preflight's route. origins are as the Ingress lists them.
func corsOf(preflight *model.Route, origins string) gatewayv1.HTTPRouteFilter {
	age, _ := strconv.ParseInt(responseHeader(preflight, "Access-Control-Max-Age"), 10, 32) // It is zero if absent.
	cors := &gatewayv1.HTTPCORSFilter{
		AllowOrigins:  []gatewayv1.CORSOrigin{"*"},
		AllowMethods:  entries[gatewayv1.HTTPMethodWithWildcard](responseHeader(preflight, "Access-Control-Allow-Methods")),
		AllowHeaders:  entries[gatewayv1.HTTPHeaderName](responseHeader(preflight, "Access-Control-Allow-Headers")),
		ExposeHeaders: entries[gatewayv1.HTTPHeaderName](responseHeader(preflight, "Access-Control-Expose-Headers")),
		MaxAge:        int32(age),
	}
	// Browsers send no credentials where the answer says "*". The filter echoes the origin, which would let them.
	if responseHeader(preflight, allowOrigin) != "*" {
		cors.AllowOrigins = entries[gatewayv1.CORSOrigin](origins)
		cors.AllowCredentials = new(responseHeader(preflight, "Access-Control-Allow-Credentials") != "")
	}
	return gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterCORS, CORS: cors}
}

// withoutCORS leaves out what the filter does itself. It is nil for the copy of a route for admitted origins.
func withoutCORS(r model.Route) *model.Route {
	if slices.ContainsFunc(r.Match.Headers, func(h model.HeaderMatch) bool { return h.Name == "origin" }) {
		return nil
	}
	r.Response.Set = slices.DeleteFunc(slices.Clone(r.Response.Set), func(h model.Header) bool {
		return strings.HasPrefix(h.Name, "Access-Control-")
	})
	return &r
}
