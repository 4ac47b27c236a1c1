package explain

import (
	"net/http"
	"strings"

	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
)

const differencesPage = "docs/nginx-differences.md"

// escapedURI is the URI as a browser sends it.
func (r *Request) escapedURI() string {
	return simulate.EscapeBytes(r.URI, func(c byte) bool { return c > 0x7f })
}

func (r *Request) rawUTF8() bool { return r.escapedURI() != r.URI }

// unlikeNginx tells of the differences on differencesPage that a method and a URL alone can bring about.
func (w *explainer) unlikeNginx(r *Request) string {
	var text string
	switch x := w.x; {
	case x.PassedThrough():
		return ""
	case r.rawUTF8():
		text = "nginx accepts it, and so does Envoy over HTTP/2. Browsers send " + r.escapedURI() +
			", which works on both"
	case x.Refusal != nil && x.Refusal.Status == http.StatusBadRequest && r.Method == simulate.MethodQuery:
		text = "nginx asks for no Content-Type"
	case w.Path != "":
		text = "nginx passes a path on as it was sent, unless it rewrites it. Envoy makes " + x.Path + " of this one"
	case w.Outcome.Action == Forward && x.Route.Forward.DecodeCaptures && strings.Contains(x.ForwardedPath(x.Route), "%0A"):
		text = "nginx ends a capture such as (.*) at %0A. Envoy goes on"
	case w.Outcome.Action == Forward && x.Route.Forward.Rewrite != nil && x.Query == "?":
		text = "nginx drops an empty query when it rewrites a path"
	default:
		return ""
	}
	return text + "; see " + differencesPage
}
