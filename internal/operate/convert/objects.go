package convert

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/translator"
)

// Manifest is an object as it is printed, without a status.
type Manifest[Spec gatewayv1.GatewaySpec | gatewayv1.HTTPRouteSpec] struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     Spec              `json:"spec"`
}

type (
	// Gateway has the listeners of one host, so that converting other Ingresses later overwrites nothing.
	Gateway = Manifest[gatewayv1.GatewaySpec]
	// Route is an HTTPRoute.
	Route = Manifest[gatewayv1.HTTPRouteSpec]
)

// Objects take the place of the Ingresses that are converted.
type Objects struct {
	Gateways []*Gateway `json:"gateways"`
	Routes   []*Route   `json:"routes"`
}

func (m *Manifest[Spec]) ref() object.Ref {
	return object.Ref{Kind: object.Kind(m.Kind), Namespace: m.Metadata.Namespace, Name: m.Metadata.Name}
}

func typeOf(kind object.Kind) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: gatewayv1.GroupVersion.String(), Kind: string(kind)}
}

const (
	annotationPrefix = "nginx.ingress.kubernetes.io/"
	// mostPerRoute is how many rules, and how many host names, the API allows a route.
	mostPerRoute = 16
)

func annotationsOf(ingress *networkingv1.Ingress, wanted func(key string) bool) map[string]string {
	kept := map[string]string{}
	for key, value := range ingress.Annotations {
		if wanted(key) {
			kept[key] = value
		}
	}
	return kept
}

// add gives the parts of one Ingress routes. Parts with the same rules share one.
func (d *draft) add(class string, ingress *networkingv1.Ingress, parts []part) {
	origin := object.Ref{Kind: object.Ingress, Namespace: ingress.Namespace, Name: ingress.Name}
	var routes []*Route
	for _, p := range parts {
		parent := d.listener(class, origin, ingress, p)
		annotations := routeAnnotations(ingress, p)
		for rules := range slices.Chunk(p.rules, mostPerRoute) {
			at := slices.IndexFunc(routes, func(r *Route) bool { return takes(r, p.host.Name, rules, annotations) })
			if at < 0 {
				route := &Route{TypeMeta: typeOf(object.HTTPRoute), Spec: gatewayv1.HTTPRouteSpec{Rules: rules}}
				route.Metadata = metav1.ObjectMeta{Namespace: origin.Namespace, Labels: ingress.Labels, Annotations: annotations}
				d.name(route, origin, p)
				at, routes = len(routes), append(routes, route)
			}
			spec := &routes[at].Spec
			spec.ParentRefs = append(spec.ParentRefs, parent)
			if name := gatewayv1.Hostname(p.host.Name); name != model.CatchAll && !slices.Contains(spec.Hostnames, name) {
				spec.Hostnames = append(spec.Hostnames, name)
			}
		}
	}
	d.Routes = append(d.Routes, routes...)
}

// takes reports whether a route has the same rules, and room for a host.
func takes(r *Route, host string, rules []gatewayv1.HTTPRouteRule, annotations map[string]string) bool {
	sameSort := (len(r.Spec.Hostnames) == 0) == (host == model.CatchAll)
	return sameSort && len(r.Spec.ParentRefs) < mostPerRoute &&
		reflect.DeepEqual(r.Spec.Rules, rules) && maps.Equal(r.Metadata.Annotations, annotations)
}

func routeAnnotations(ingress *networkingv1.Ingress, p part) map[string]string {
	annotations := annotationsOf(ingress, func(key string) bool {
		return p.forwards && translator.GuardsRoutes(key) || strings.HasPrefix(key, "external-dns.alpha.kubernetes.io/")
	})
	if p.maxBody > 0 {
		const key = annotationPrefix + "proxy-body-size"
		annotations[key] = cmp.Or(annotations[key], strconv.FormatUint(p.maxBody, 10))
	}
	return annotations
}

// name calls a route after its Ingress, with a number if that is taken.
func (d *draft) name(route *Route, origin object.Ref, p part) {
	base := origin.Name[:min(len(origin.Name), 230)]
	if !p.forwards {
		base += "-redirect"
	}
	route.Metadata.Name = base
	for n := 2; !d.origins[route.ref()].IsZero(); n++ {
		route.Metadata.Name = fmt.Sprint(base, "-", n)
	}
	d.origins[route.ref()] = origin
}

// listener finds or adds the listener for a part, and admits the Ingress's namespace to it.
func (d *draft) listener(class string, origin object.Ref, ingress *networkingv1.Ingress, p part) gatewayv1.ParentReference {
	name := gatewayName(p.host.Name)
	at := slices.IndexFunc(d.Gateways, func(g *Gateway) bool { return g.Metadata.Name == name })
	if at < 0 {
		gateway := newGateway(class, name, ingress, p.host)
		at, d.Gateways, d.origins[gateway.ref()] = len(d.Gateways), append(d.Gateways, gateway), origin
	}
	gateway := d.Gateways[at]
	parent := gatewayv1.ParentReference{Name: gatewayv1.ObjectName(name), SectionName: new(gatewayv1.SectionName(p.scheme))}
	if gateway.Metadata.Namespace != origin.Namespace {
		parent.Namespace = new(gatewayv1.Namespace(gateway.Metadata.Namespace))
		admit(gateway, origin.Namespace)
	}
	return parent
}

// gatewayName depends on the host alone. A host that is spelt like a wildcard's Gateway gets a suffix.
func gatewayName(host string) string {
	if first, _, _ := strings.Cut(host, "."); first == "any" {
		return host + "-host"
	}
	return strings.Replace(host, "*", "any", 1)
}

// newGateway lies in the namespace of the host's certificate, so that it needs no grant.
func newGateway(class, name string, ingress *networkingv1.Ingress, host *model.Host) *Gateway {
	g := &Gateway{TypeMeta: typeOf(object.Gateway), Metadata: metav1.ObjectMeta{Namespace: ingress.Namespace, Name: name}}
	tls := &gatewayv1.ListenerTLSConfig{Options: map[gatewayv1.AnnotationKey]gatewayv1.AnnotationValue{gatewayapi.DefaultCertificate: "true"}}
	if c := host.Certificate; c != nil && !c.Default {
		g.Metadata.Namespace = c.Source.Object.Namespace
		g.Metadata.Annotations = annotationsOf(ingress, func(key string) bool { return strings.HasPrefix(key, "cert-manager.io/") })
		tls = &gatewayv1.ListenerTLSConfig{CertificateRefs: []gatewayv1.SecretObjectReference{{Name: gatewayv1.ObjectName(c.Source.Object.Name)}}}
	}
	var hostname *gatewayv1.Hostname
	if host.Name != model.CatchAll {
		hostname = new(gatewayv1.Hostname(host.Name))
	}
	g.Spec = gatewayv1.GatewaySpec{GatewayClassName: gatewayv1.ObjectName(class), Listeners: []gatewayv1.Listener{
		{Name: gatewayv1.SectionName(model.HTTP), Protocol: gatewayv1.HTTPProtocolType, Port: 80, Hostname: hostname},
		{Name: gatewayv1.SectionName(model.HTTPS), Protocol: gatewayv1.HTTPSProtocolType, Port: 443, Hostname: hostname, TLS: tls},
	}}
	return g
}

func admit(g *Gateway, namespace string) {
	names := []string{g.Metadata.Namespace, namespace}
	if allowed := g.Spec.Listeners[0].AllowedRoutes; allowed != nil {
		names = append(names, allowed.Namespaces.Selector.MatchExpressions[0].Values...)
	}
	slices.Sort(names)
	selector := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: slices.Compact(names)},
	}}
	for i := range g.Spec.Listeners {
		g.Spec.Listeners[i].AllowedRoutes = &gatewayv1.AllowedRoutes{
			Namespaces: &gatewayv1.RouteNamespaces{From: new(gatewayv1.NamespacesFromSelector), Selector: selector},
		}
	}
}
