package ingress

import (
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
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
	onlyGateways := len(h.ingresses) == 0 && h.name != model.CatchAll
	if own == own.OfIngress() || onlyGateways {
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
