package explain

import (
	"net/http"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
	"github.com/lintel-ingress/lintel/internal/model"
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
	case w.Outcome.Action == Forward && usesCaptures(x.Route.Forward.Rewrite) && undecoded(x.Path):
		text = "nginx decodes the captures of a rewrite and merges their slashes. Envoy leaves them as they are"
	case w.Outcome.Action == Forward && x.Route.Forward.Rewrite != nil && x.Query == "?":
		text = "nginx drops an empty query when it rewrites a path"
	default:
		return ""
	}
	return text + "; see " + differencesPage
}

func usesCaptures(text model.Text) bool {
	return slices.ContainsFunc(text, func(p model.Part) bool { return p.Variable == model.VarCapture })
}

func undecoded(path string) bool { return strings.Contains(path, "%") || strings.Contains(path, "//") }
