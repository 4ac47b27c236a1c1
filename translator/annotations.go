package translator

import "github.com/lintel-ingress/lintel/translator/internal/options"

//go:generate go run ./internal/reference ../docs

// AnnotationInfo is what Lintel does with one of ingress-nginx's annotations.
type AnnotationInfo struct {
	// Name lacks the prefix.
	Name string
	// Outcome is "honoured", "differs", "not needed" or "refused".
	Outcome string
}

// Annotations lists them all.
func Annotations() (all []AnnotationInfo) {
	for _, family := range options.Families {
		for _, a := range family.Annotations {
			all = append(all, AnnotationInfo{Name: a.Name, Outcome: string(a.Outcome())})
		}
	}
	return all
}
