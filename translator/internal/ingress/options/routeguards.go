package options

import (
	"maps"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/guard"
)

// onRoutes are the annotations that a route of another input may have.
var onRoutes = annotation.NewTable(slices.Concat(
	guard.AddressAnnotations, guard.PasswordAnnotations, guard.ExternalAnnotations,
	[]annotation.Row[guard.Settings]{guard.BodySize})...)

// AllowedOnRoutes reports whether a route may have the annotation with a name.
func AllowedOnRoutes(name string) bool {
	return onRoutes.Row(name) != nil || slices.Contains(modSecurityNames, name)
}

// ParseGuards applies the guards' annotations to the ConfigMap's defaults, for a route that is no
// Ingress. Any other annotation is refused, and closes the route if it asks for a guard.
func (g *Global) ParseGuards(annotations map[string]string) (guard.Settings, []annotation.Finding) {
	var refusals []annotation.Finding
	kept := maps.Clone(annotations)
	for key, value := range annotations {
		name, ours := strings.CutPrefix(key, annotation.Prefix)
		if row := table.Row(name); ours && row != nil && !AllowedOnRoutes(name) {
			delete(kept, key)
			refusal := annotation.Finding{Closes: row.Guard, Problem: problem.Problem{
				Code: problem.AnnotationRefused, Annotation: key, Message: "only an Ingress can have this annotation",
				Fix: "use the route's own fields and filters, or keep these paths in an Ingress",
			}}
			if row.Snippet {
				refusal.Closes = annotation.Paths // It is not read, and may hold a guard.
			} else if !problem.Confidential(key) {
				refusal.Value = problem.Quotable(value)
			}
			refusals = append(refusals, refusal)
		}
	}
	o, findings := g.Parse(false, kept)
	return o.Settings, append(findings, refusals...)
}
