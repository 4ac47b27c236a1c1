package simulate

import (
	"net/http"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

// ForwardedQuery is the query that a route's backend gets, with its question mark.
func (x *Exchange) ForwardedQuery(route *model.Route) string {
	q := route.Forward.Query
	if q.IsZero() {
		return x.Query
	}
	query := q.Text.Expand(func(p model.Part) string {
		// nginx escapes a capture of the path only if that had an escape or a plus.
		separators := p.CapturesPath() && strings.ContainsAny(x.Path, "%+")
		return EscapeBytes(x.variable(p, route), func(c byte) bool {
			return c <= ' ' || c > '~' || c == '#' || separators && strings.IndexByte("+&;", c) >= 0
		})
	})
	switch own := strings.TrimPrefix(x.Query, "?"); {
	case own == "" || q.Replaces:
	case query == "":
		query = own
	default:
		query += "&" + own
	}
	if query == "" {
		return ""
	}
	return "?" + query
}

// Page is what takes the place of an error of the proxy's own on a route, or nil.
func (x *Exchange) Page(route *model.Route, status int) *model.Page {
	for i := range route.Pages {
		page := &route.Pages[i]
		applies := x.Upgrade() == "" && (page.Fetch == nil || x.Request.Method == http.MethodGet)
		if applies && slices.Contains(page.ProxyStatuses, status) {
			return page
		}
	}
	return nil
}
