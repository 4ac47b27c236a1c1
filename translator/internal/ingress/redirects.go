package ingress

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/options"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// fixedRedirect is one that an annotation gives to every request.
func fixedRedirect(l *location, base model.Route) (route model.Route, ok bool) {
	switch o := l.options.Redirects; {
	case l.challenge || l.path.standalone:
	case o.Temporal != nil:
		return base.Redirecting(o.TemporalStatus, l.variables.Bind(o.Temporal), "temporal-redirect"), true
	case o.Permanent != nil:
		return base.Redirecting(o.PermanentStatus, l.variables.Bind(o.Permanent), "permanent-redirect"), true
	case l.rewrites() && isURL(l.options.Rewriting.Target):
		location := l.variables.Bind(l.options.Rewriting.Target)
		if !strings.Contains(location.String(), "?") {
			location = append(location, model.Part{Variable: model.VarQuerySuffix})
		}
		base.Captures = l.captures.Regex
		return base.Redirecting(http.StatusFound, location, "rewrite-target is a URL"), true
	}
	return base, false
}

func redirectsToHTTPS(l *location) bool {
	o := l.options.Redirects
	return (o.ForceSSL || o.SSL && l.server.secure) && !l.challenge && !l.under(l.server.config.global.NoRedirect)
}

func secureLocation(s *server, ing *Ingress) model.Text {
	location := model.Text{{Literal: "https://"}, {Variable: model.VarHostname}}
	if ing.options.Redirects.UsePort {
		location = append(location, model.Part{Literal: ":" + strconv.Itoa(int(s.config.Edge.HTTPSPort))})
	}
	return s.variables(ing).Bind(append(location, requestURI(ing.options)))
}

func requestURI(o *options.Options) model.Part {
	if o.Redirects.PreserveSlash {
		return model.Part{Variable: model.VarURI}
	}
	return model.Part{Variable: model.VarTrimmedURI}
}

func slashRedirect(l *location) []model.Route {
	bare, slashed := strings.CutSuffix(l.path.text, "/")
	if !l.options.Quirks.SlashRedirect || !slashed || l.requests.Path != nil || bare == "" || l.isRegex || l.server.declares(bare) || syntax.CheckHeaderValue(bare) != nil {
		return nil
	}
	base := l.route()
	base.Match = model.Match{Regex: pattern.Exact(bare)}
	location := onThisHost(model.Text{{Literal: "/" + strings.TrimLeft(l.path.text, `/\`)}, {Variable: model.VarQuerySuffix}}, l.options)
	return []model.Route{base.Redirecting(http.StatusMovedPermanently, location, "only the path with a final slash is declared")}
}

// onThisHost makes a redirect to a path absolute, as nginx does unless told otherwise.
func onThisHost(location model.Text, o *options.Options) model.Text {
	if o.Redirects.Relative {
		return location
	}
	return syntax.Absolute(location)
}
