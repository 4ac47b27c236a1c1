package ingress

import (
	"fmt"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/options"
)

// ReadsAnnotation reports whether an annotation of an Ingress can change its translation.
func ReadsAnnotation(key string) bool {
	return key == object.ClassAnnotation || annotation.Relevant(key)
}

// Ownership says whose an Ingress is.
type Ownership struct {
	Ours bool
	// Nginx is set when the class takes ingress-nginx's defaults.
	Nginx bool
	// Class is empty for an Ingress that names none and is not ours.
	Class string
	// Reason says why an Ingress is not ours.
	Reason string
}

// Owner decides whether an Ingress is ours.
func Owner(view View, ing *networkingv1.Ingress) Ownership {
	flags := view.Flags()
	class := ing.Annotations[object.ClassAnnotation]
	if name := ing.Spec.IngressClassName; name != nil && *name != "" {
		class = *name
	}
	if len(flags.WatchNamespaces) > 0 && !slices.Contains(flags.WatchNamespaces, ing.Namespace) {
		return Ownership{Class: class, Reason: "its namespace is not in --watch-namespace"}
	}
	if class == "" {
		class = defaultClass(view)
	}
	served := strings.Join(flags.IngressClasses, ",")
	switch {
	case class == "":
		return Ownership{Reason: "it names no class, and none in --ingress-class (" + served + ") is the cluster's default"}
	case !slices.Contains(flags.IngressClasses, class):
		return Ownership{Class: class, Reason: fmt.Sprintf("its class %q is not in --ingress-class (%s)", class, served)}
	}
	return Ownership{Ours: true, Class: class, Nginx: isNginxClass(view, class)}
}

func isNginxClass(view View, class string) bool {
	found := view.IngressClass(class)
	return slices.Contains(view.Flags().NginxClasses, class) ||
		found != nil && found.Spec.Controller == object.NginxController
}

// unclaimedOptions are those of a request that no Ingress claims: the defaults of the first class that is served.
func unclaimedOptions(h *host) *options.Options {
	classes := h.view.Flags().IngressClasses
	// Other hosts do not read the class, so that a change to it does not rebuild them all.
	nginx := h.primary == model.CatchAll && len(classes) > 0 && isNginxClass(h.view, classes[0])
	return h.config.global.Defaults(nginx)
}

func defaultClass(view View) string {
	for _, name := range view.Flags().IngressClasses {
		class := view.IngressClass(name)
		if view.Flags().WithoutClass || class != nil && class.Annotations[networkingv1.AnnotationIsDefaultIngressClass] == "true" {
			return name
		}
	}
	return ""
}
