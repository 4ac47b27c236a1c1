package ingress

import (
	"fmt"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/settings"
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

// reservedBy returns the pattern that keeps a namespace from a host, if any does.
func reservedBy(owners []settings.HostOwner, namespace, host string) (pattern string, reserved bool) {
	var best *settings.HostOwner
	for i, o := range owners {
		if covers(o.Pattern, host) && (best == nil || covers(best.Pattern, o.Pattern)) {
			best = &owners[i]
		}
	}
	if best != nil && (best.Pattern != model.CatchAll || !strings.HasSuffix(host, ".*")) {
		return best.Pattern, !slices.Contains(best.Namespaces, namespace)
	}
	// A wildcard that nobody owns must not take the hosts of others while they are unclaimed.
	for _, o := range owners {
		overlaps := host != model.CatchAll && covers(host, o.Pattern) || strings.HasSuffix(host, ".*")
		if overlaps && !slices.Contains(o.Namespaces, namespace) {
			return o.Pattern, true
		}
	}
	return "", false
}

func covers(pattern, host string) bool {
	suffix, wildcard := strings.CutPrefix(pattern, "*")
	return pattern == host || wildcard && strings.HasSuffix(host, suffix)
}
