package options

import (
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// requestKeys change what is done to each request of an Ingress.
var requestKeys = map[string]key{
	"no-tls-redirect-locations": exempting("ACME challenges are never redirected, even if the list leaves them out",
		func(g *Global) *[]string { return &g.NoRedirect }),
	"no-auth-locations": exempting("ACME challenges need no password or auth server, even if the list leaves them out",
		func(g *Global) *[]string { return &g.NoAuth }),
	"limit-conn-zone-variable": everyClass(annotation.Store(limitKey,
		func(o *Options) *model.Text { return &o.Limits.Key })),

	"proxy-add-original-uri-header": flag(func(g *Global) *bool { return &g.originalURI }),
	"allow-backend-server-header":   flag(func(g *Global) *bool { return &g.backendServerHeader }),
	"server-tokens":                 flag(func(g *Global) *bool { return &g.serverTokens }),
}

// exempting reads the prefixes of the paths that are spared something.
func exempting(difference string, field func(*Global) *[]string) key {
	list := syntax.Entries(syntax.Matching("a path", `/[!-~]*`))
	k := setting(offOr(list, ""), field)
	k.readsEmpty = true
	return k.differing(difference, func(g *Global, _ string) bool {
		return !slices.ContainsFunc(*field(g), func(prefix string) bool { return strings.HasPrefix(ACMEPath, prefix) })
	})
}

// SetHeaderEdits gives every Ingress the headers that keys ask for, and those of the ConfigMaps that
// AddHeaders and SetHeaders name.
func (g *Global) SetHeaderEdits(request, response []model.Header) {
	if g.originalURI {
		request = slices.Insert(request, 0, model.Header{Name: "X-Original-URI", Value: model.Var(model.VarURI)})
	}
	if g.serverTokens && !g.backendServerHeader {
		// nginx then names itself, and still does not tell what the backend runs.
		response = slices.Insert(response, 0, model.Header{Name: "Server", Value: model.Literal("envoy")})
	}
	for _, o := range g.classes() {
		o.Request.Set, o.Response.Set = request, response
	}
}

// limitKey is empty for the client's address, by which the agent counts anyway.
var limitKey = syntax.Map(syntax.Template("variables, such as $http_x_api_key", `[!-~]+`, syntax.ProxyOnly...),
	func(key model.Text) model.Text {
		if slices.Equal(key, model.Var(model.VarClient)) {
			return nil
		}
		return key
	})
