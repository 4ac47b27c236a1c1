package ingress

import (
	"net/http"
	"reflect"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/hosting"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/limits"
)

// operatorSnippet is the ConfigMap's server snippet, for a host on which no Ingress has one. Its owner
// stands for the ConfigMap, so that no tenant is charged for its routes or blamed for its problems.
func operatorSnippet(h *host) (*snippet.Snippet, *Ingress) {
	owner := &Ingress{Ref: h.view.Flags().ConfigMap, Names: []string{h.name}, tables: limits.Copies(h.name)}
	if len(h.ingresses) > 0 {
		owner.Nginx = h.ingresses[0].Nginx
		owner.options = h.config.global.Defaults(owner.Nginx)
	} else {
		owner.options = unclaimedOptions(h)
	}
	own := owner.options.ServerSnippet
	if own == own.OfIngress() {
		return &snippet.Snippet{}, nil
	}
	return own, owner
}

// withOperators is the whole of a snippet, where Snippet.OfIngress leaves out what the ConfigMap adds.
func withOperators(s *snippet.Snippet) *snippet.Snippet { return s }

// atOperatorsKey moves the problems of operatorSnippet's owner from an annotation to the key.
func atOperatorsKey(problems []problem.Problem) []problem.Problem {
	for i, p := range problems {
		if p.Object.Kind == object.ConfigMap && p.Key == "" && p.Annotation != "" {
			p.Annotation, p.Key = "", snippet.ServerKey
			problems[i] = p.On(p.Object)
		}
	}
	return problems
}

// guardsIn is the part of two snippets that covers routes which have no snippets, such as Gateway API's.
func guardsIn(server, location *snippet.Snippet) hosting.SnippetGuards {
	g := hosting.SnippetGuards{Present: restricts(server) || restricts(location), Addresses: server.Addresses}
	if len(location.Addresses) > 0 {
		g.Addresses = location.Addresses
	}
	g.Admit = func(routes []model.Route) { snippet.Admit(snippet.Admit(routes, server.Admitted), location.Admitted) }
	g.Refusals = refusals(model.Match{}, server.Steps, server.Admitted)
	for _, block := range server.Locations {
		match := model.Match{Regex: block.Regex, Headers: block.Except}
		g.Refusals = append(g.Refusals, refusals(match, block.Steps, nil)...)
	}
	g.Refusals = append(g.Refusals, refusals(model.Match{}, location.Steps, location.Admitted)...)
	return g
}

// refusals has a route for each step that keeps requests out. One that would admit some addresses admits
// none here, unless they are those that the whole snippet admits.
func refusals(match model.Match, steps []snippet.Step, admitted *model.AddressList) (routes []model.Route) {
	for _, step := range steps {
		if reflect.DeepEqual(step.Admitted, admitted) {
			step.Admitted = nil
		}
		if !step.Refuses() {
			continue
		}
		route, status := model.Route{Match: match}, http.StatusForbidden
		for _, test := range step.When {
			route = route.When(test.HeaderMatch)
		}
		if a := step.Answer; a != nil && a.Status >= http.StatusBadRequest && len(a.Addresses) == 0 {
			status = a.Status
		}
		routes = append(routes, route.Answering(status, "a snippet of the ConfigMap refuses the request"))
	}
	return routes
}
