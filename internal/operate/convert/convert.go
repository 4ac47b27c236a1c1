// Package convert writes Ingresses as Gateway API objects, and proves the result. It works from the
// model's routes, so it converts what an Ingress does and not how that was written.
package convert

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/inspect/diff"
	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
)

// Report is the objects, and what they would change.
type Report struct {
	Objects
	Ingresses []*Verdict `json:"ingresses"`
	// Settings are what changes besides the answer to any request, such as timeouts.
	Settings []diff.Change `json:"settings"`
}

// Verdict is what became of one Ingress.
type Verdict struct {
	Ingress object.Ref `json:"ingress"`
	// Stays, unless empty, is why it remains an Ingress.
	Stays       string       `json:"stays,omitempty"`
	Differences []Difference `json:"differences,omitempty"`
}

// Exact reports whether every Ingress converts with no difference.
func (r *Report) Exact() bool {
	return !slices.ContainsFunc(r.Ingresses, func(v *Verdict) bool { return v.Stays != "" || len(v.Differences) > 0 })
}

// Run converts the Ingresses that a translation serves, for the shared class of that name.
func Run(source *oneshot.Translation, class string) (*Report, error) {
	before, err := withClass(source, class)
	if err != nil {
		return nil, err
	}
	verdicts := map[object.Ref]*Verdict{}
	for ref := range before.Objects(object.Ingress) {
		if before.Served(ref) != nil {
			verdicts[ref] = &Verdict{Ingress: ref, Stays: unknownPort(source, ref)}
		}
	}
	if len(verdicts) == 0 {
		return nil, errors.New("no Ingress is served, so there is nothing to convert: is --ingress-class right?")
	}
	for _, p := range before.Problems() {
		if v := verdicts[p.Object]; v != nil && p.Severity == problem.Error && p.Code != problem.NoEndpoints {
			v.Stays = cmp.Or(v.Stays, "it has a problem to mend first: "+p.Text())
		}
	}
	// An Ingress that has to stay can keep others from converting, so the rest are tried again without it.
	for {
		d := draftOf(before, class, verdicts)
		after, err := withClass(source, class, d.changes()...)
		if err != nil {
			return nil, err
		}
		p := &proof{before: before, after: after, draft: d, verdicts: verdicts}
		if settings, holds := p.run(); holds {
			byName := func(a, b *Verdict) int { return a.Ingress.Compare(b.Ingress) }
			return &Report{d.Objects, slices.SortedFunc(maps.Values(verdicts), byName), settings}, nil
		}
	}
}

// unknownPort says so if an Ingress names a port of a Service that the files lack. A route needs its number.
func unknownPort(source *oneshot.Translation, ref object.Ref) string {
	spec := source.Object(ref).(*networkingv1.Ingress).Spec
	backends := []networkingv1.IngressBackend{*cmp.Or(spec.DefaultBackend, &networkingv1.IngressBackend{})}
	for _, rule := range spec.Rules {
		for _, path := range cmp.Or(rule.HTTP, &networkingv1.HTTPIngressRuleValue{}).Paths {
			backends = append(backends, path.Backend)
		}
	}
	for _, b := range backends {
		if source.Files == nil || b.Service == nil || b.Service.Port.Name == "" {
			continue
		}
		service := object.Ref{Kind: object.Service, Namespace: ref.Namespace, Name: b.Service.Name}
		if file, _ := source.Files.Position(service, ""); file == "" {
			return "a route needs the number of the port " + b.Service.Port.Name + "; add " + service.String() + " to the files"
		}
	}
	return ""
}

// withClass translates the source again as if Gateway API were on, with some objects changed.
func withClass(source *oneshot.Translation, name string, changes ...object.Change) (*oneshot.Translation, error) {
	flags := source.Flags
	if flags.SharedGatewayClass = name; flags.GatewayAPI == settings.GatewaysOff {
		flags.GatewayAPI = settings.GatewaysShared
	}
	class := &gatewayv1.GatewayClass{Spec: gatewayv1.GatewayClassSpec{ControllerName: gatewayapi.Controller}}
	class.Name = name
	all := []object.Change{{Ref: object.Ref{Kind: object.GatewayClass, Name: name}, Object: class}}
	for _, kind := range kinds.All() {
		for ref, held := range source.Objects(kind.Name) {
			all = append(all, object.Change{Ref: ref, Object: held})
		}
	}
	return oneshot.FromObjects(flags, append(all, changes...)...)
}
