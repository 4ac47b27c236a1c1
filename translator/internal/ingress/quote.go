package ingress

import (
	"cmp"
	"strings"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/limits"
)

// Quote gives each problem with an annotation the value as it was written. Most such problems arise
// from a parsed value, which no longer has its spelling. One that quotes a part of the text keeps that.
func Quote(view View, problems []problem.Problem) []problem.Problem {
	for i := range problems {
		p := &problems[i]
		if p.Annotation == "" || p.Object.Kind != object.Ingress || problem.Confidential(p.Annotation) {
			continue
		}
		written := problem.Quotable(strings.TrimSpace(writtenValue(view, p)))
		if len(written) > limits.MaxAnnotation {
			written = strings.ToValidUTF8(written[:200], "") + " ..."
		}
		if written != "" && (p.Value == "" || !strings.Contains(written, p.Value)) {
			p.Value = written
		}
	}
	return problems
}

// writtenValue looks in the ConfigMap for an annotation that the Ingress has only by default.
func writtenValue(view View, p *problem.Problem) string {
	if in := view.Ingress(p.Object); in != nil && in.Annotations[p.Annotation] != "" {
		return in.Annotations[p.Annotation]
	}
	if ref := view.Flags().ConfigMap; !ref.IsZero() && view.ConfigMap(ref) != nil {
		data := view.ConfigMap(ref).Data
		return cmp.Or(data["global-"+p.Setting()], data[p.Setting()])
	}
	return ""
}
