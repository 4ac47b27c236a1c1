package oneshot

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
)

// parentStandIns are the Gateways that were invented, and the problems that they have ended.
type parentStandIns struct {
	gateways map[object.Ref]*gatewayv1.Gateway
	lacking  []problem.Problem
}

// IsStandIn reports whether CompleteParents has invented a Gateway.
func (t *Translation) IsStandIn(ref object.Ref) bool { return t.parents.gateways[ref] != nil }

// CompleteParents invents the Gateways that files name but do not hold, as an application's files seldom
// do. Without one, a route is not even read. A stand-in admits every route, and has an address of its own,
// so that it makes up no conflict. There is none if only the shared class is served.
func (t *Translation) CompleteParents() error {
	if t.Files == nil || t.Flags.GatewayAPI == settings.GatewaysShared || t.parents.gateways != nil {
		return nil
	}
	t.parents.gateways = map[object.Ref]*gatewayv1.Gateway{}
	var changes []object.Change
	refs := t.GatewayObjects()
	for _, ref := range refs {
		lacking := slices.DeleteFunc(t.missingParents(ref, refs), func(p problem.Problem) bool { return !t.Lacks(p) })
		if len(lacking) > 0 {
			t.parents.lacking = append(t.parents.lacking, lacking...)
			changes = append(changes, object.Change{Ref: ref, Object: t.parents.adopt(ref, t.Object(ref), lacking)})
		}
	}
	if len(changes) == 0 {
		return nil
	}
	pair, err := selfSigned(nil)
	if err != nil {
		return err
	}
	changes = append(changes, ourClass(StandIn))
	for ref, gateway := range t.parents.gateways {
		changes = append(changes, object.Change{Ref: ref, Object: gateway}, object.Change{
			Ref:    object.Ref{Kind: object.Secret, Namespace: ref.Namespace, Name: StandIn},
			Object: &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: StandIn}, Data: pair},
		})
	}
	t.Apply(changes...)
	t.Settle(nil)
	return nil
}

func ourClass(name string) object.Change {
	return object.Change{Ref: object.Ref{Kind: object.GatewayClass, Name: name}, Object: &gatewayv1.GatewayClass{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: gatewayv1.GatewayClassSpec{ControllerName: gatewayapi.Controller},
	}}
}

// adopt returns a copy of an object whose references to absent parents lead to the listeners of stand-ins.
func (s *parentStandIns) adopt(ref object.Ref, o object.Object, lacking []problem.Problem) object.Object {
	copied := o.(runtime.Object).DeepCopyObject().(object.Object)
	references := gatewayapi.ParentRefs(copied)
	for i := range references {
		to := &references[i]
		parent := gatewayapi.Parent(ref.Namespace, *to)
		if !slices.ContainsFunc(lacking, func(p problem.Problem) bool { return p.Absent == parent }) {
			continue
		}
		if parent.Kind == object.ListenerSet {
			parent.Kind, parent.Name = object.Gateway, parent.Name+StandIn
		}
		spec := &s.gateway(parent).Spec
		wanted := listenersFor(ref.Kind, *to)
		for _, l := range wanted {
			if !slices.ContainsFunc(spec.Listeners, func(has gatewayv1.Listener) bool { return has.Name == l.Name }) {
				spec.Listeners = append(spec.Listeners, l)
			}
		}
		to.Kind, to.Name, to.SectionName, to.Port = nil, gatewayv1.ObjectName(parent.Name), nil, nil
		if len(wanted) == 1 {
			to.SectionName = &wanted[0].Name
		}
	}
	return copied
}

func (s *parentStandIns) gateway(ref object.Ref) *gatewayv1.Gateway {
	if s.gateways[ref] == nil {
		s.gateways[ref] = &gatewayv1.Gateway{
			ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name},
			Spec: gatewayv1.GatewaySpec{GatewayClassName: StandIn, AllowedListeners: &gatewayv1.AllowedListeners{
				Namespaces: &gatewayv1.ListenerNamespaces{From: new(gatewayv1.NamespacesFromAll)},
			}},
		}
	}
	return s.gateways[ref]
}

// listenersFor guesses the listeners that a reference means. One with a port or a name means HTTPS
// if that looks like it, and otherwise HTTP.
func listenersFor(kind object.Kind, to gatewayv1.ParentReference) []gatewayv1.Listener {
	listener := func(protocol gatewayv1.ProtocolType, port int32, tls *gatewayv1.ListenerTLSConfig) gatewayv1.Listener {
		anywhere := &gatewayv1.RouteNamespaces{From: new(gatewayv1.NamespacesFromAll)}
		return gatewayv1.Listener{Name: gatewayv1.SectionName(strings.ToLower(string(protocol))),
			Protocol: protocol, Port: port, TLS: tls, AllowedRoutes: &gatewayv1.AllowedRoutes{Namespaces: anywhere}}
	}
	plain := listener(gatewayv1.HTTPProtocolType, 80, nil)
	secure := listener(gatewayv1.HTTPSProtocolType, 443,
		&gatewayv1.ListenerTLSConfig{CertificateRefs: []gatewayv1.SecretObjectReference{{Name: StandIn}}})
	section, port := string(*cmp.Or(to.SectionName, new(gatewayv1.SectionName))), *cmp.Or(to.Port, new(int32))
	switch {
	case kind == object.ListenerSet:
		return nil
	case kind == object.TLSRoute:
		unopened := &gatewayv1.ListenerTLSConfig{Mode: new(gatewayv1.TLSModePassthrough)}
		return []gatewayv1.Listener{listener(gatewayv1.TLSProtocolType, 9443, unopened)}
	case kind == object.TCPRoute:
		return []gatewayv1.Listener{listener(gatewayv1.TCPProtocolType, 9000, nil)}
	case kind == object.UDPRoute:
		return []gatewayv1.Listener{listener(gatewayv1.UDPProtocolType, 9000, nil)}
	case section == "" && port == 0:
		return []gatewayv1.Listener{plain, secure}
	case port%1000 == 443 || strings.Contains(section, "https") || strings.Contains(section, "secure"):
		return []gatewayv1.Listener{secure}
	default:
		return []gatewayv1.Listener{plain}
	}
}
