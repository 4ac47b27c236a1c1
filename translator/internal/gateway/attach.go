package gateway

import (
	"cmp"
	"fmt"
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/hosting"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// Place is a host name under one listener.
type Place struct {
	Host     model.HostID
	Listener ListenerID
}

// Attachment is a route on one host name of one listener.
type Attachment struct {
	Place
	route    *Route
	listener *Listener
	// declared is the route's own host name, which may be wider than the listener's.
	declared string
}

// Route names the attachment's route.
func (a *Attachment) Route() object.Ref { return a.route.Ref }

// Compare puts the older route first.
func (a *Attachment) Compare(other *Attachment) int {
	return cmp.Or(a.route.age.compare(other.route.age), a.listener.Compare(other.listener))
}

// parentVerdict is what became of one parentRef that names a parent of ours.
type parentVerdict struct {
	ref     gatewayv1.ParentReference
	field   string
	gateway object.Ref
	// attachments may repeat those of the route's other references.
	attachments []*Attachment
	refused     *fault
}

func attach(view View, route *Route, spec *routeSpec, r *resolve.Report) {
	var names []string
	for i, to := range spec.parents {
		ref, ok := parentOf(route.Ref, to)
		if !ok {
			continue
		}
		parent := view.Parent(ref)
		if parent == nil {
			continue
		}
		if len(route.parents) == 0 {
			names = routeNames(route.Ref, spec.hostnames, r)
		}
		verdict := parentVerdict{ref: to, field: fmt.Sprintf("spec.parentRefs[%d]", i), gateway: parent.Gateway}
		var listeners []*Listener
		if listeners, verdict.refused = listenersFor(view, route.Ref, parent, &verdict); verdict.refused == nil {
			attachToListeners(view, route, listeners, names, &verdict, r)
		}
		report(r, route.Ref, verdict.refused)
		route.parents = append(route.parents, verdict)
	}
}

// routeNames are a route's host names, the most specific first.
func routeNames(ref object.Ref, declared []gatewayv1.Hostname, r *resolve.Report) (names []string) {
	if len(declared) == 0 {
		return []string{model.CatchAll}
	}
	for i, text := range declared {
		if name, ok := hostname(text); ok {
			names = append(names, name)
		} else {
			r.Add(ref, problem.Problem{Code: problem.HostInvalid, Field: fmt.Sprintf("spec.hostnames[%d]", i),
				Value: string(text), Message: "it is not a DNS name", Instead: "the name is left out",
				Fix: hostnameFix})
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return specificity(b) - specificity(a) })
	return names
}

func (v *parentVerdict) fault(reason gatewayv1.RouteConditionReason, message, fix string) *fault {
	return newFault(reason, problem.RouteUnattached, v.field, string(v.ref.Name), message, fix)
}

// listenersFor narrows a parent's listeners by the reference, and then by what they allow.
func listenersFor(view View, route object.Ref, parent *Parent, v *parentVerdict) ([]*Listener, *fault) {
	if parent.refused != nil {
		return nil, v.fault(gatewayv1.RouteReasonNoMatchingParent, parent.Ref.String()+" is not accepted", "correct it")
	}
	listeners := slices.DeleteFunc(slices.Clone(parent.Listeners), func(l *Listener) bool {
		return resolve.Or(v.ref.SectionName, l.ID.Name) != l.ID.Name ||
			v.ref.Port != nil && *v.ref.Port != int32(l.socket.port)
	})
	if len(listeners) == 0 {
		return nil, v.fault(gatewayv1.RouteReasonNoMatchingParent,
			parent.Ref.String()+" has no listener with this sectionName and port",
			"name one of its listeners, or leave both out")
	}
	listeners = slices.DeleteFunc(listeners, func(l *Listener) bool {
		return !slices.Contains(l.kinds, route.Kind) || !l.routes.admits(view, parent.Ref.Namespace, route.Namespace)
	})
	if len(listeners) == 0 {
		return nil, v.fault(gatewayv1.RouteReasonNotAllowedByListeners,
			fmt.Sprintf("no such listener of %s takes a %s from this namespace", parent.Ref, route.Kind),
			"have its owner change allowedRoutes, or name another listener")
	}
	listeners = slices.DeleteFunc(listeners, func(l *Listener) bool {
		return l.refused != nil || conflictOf(view, l) != nil
	})
	if len(listeners) == 0 {
		return nil, v.fault(gatewayv1.RouteReasonNoMatchingParent,
			"no such listener of "+parent.Ref.String()+" is accepted", "correct the listener")
	}
	return listeners, nil
}

func attachToListeners(
	view View, route *Route, listeners []*Listener, names []string, v *parentVerdict, r *resolve.Report,
) {
	var barred *fault
	for _, l := range listeners {
		for _, declared := range names {
			name, meet := intersection(declared, l.Host.Name)
			if !meet {
				continue
			}
			if message, fix := barredFrom(view, route.Ref, l, declared, name); message != "" {
				barred = v.fault(gatewayv1.RouteReasonNotAllowedByListeners, message, fix)
				barred.Code, barred.Instead = problem.HostNotAllowed, "the route gets no traffic for "+name
				report(r, route.Ref, barred)
				continue
			}
			a := &Attachment{Place{model.HostID{Set: l.Host.Set, Name: name}, l.ID}, route, l, declared}
			if v.attachments = append(v.attachments, a); !route.places[a.Place] {
				route.places[a.Place], route.Attachments = true, append(route.Attachments, a)
			}
		}
	}
	if len(v.attachments) == 0 {
		v.refused = cmp.Or(barred, v.fault(gatewayv1.RouteReasonNoMatchingListenerHostname,
			"no host name of the route meets one of those listeners'",
			"give the route a host name that a listener covers"))
	}
}

// barredFrom says why a route may not have a name on the installed address, which it shares with every Ingress.
func barredFrom(view View, route object.Ref, l *Listener, declared, name string) (message, fix string) {
	if !l.socket.shared || l.socket.protocol == model.ListenTCP || l.socket.udp() {
		return "", ""
	}
	pattern, reserved := hosting.ReservedBy(view.Flags().HostOwners, route.Namespace, name)
	if reserved {
		return pattern + " is reserved for other namespaces",
			"use another host, or ask the operator to add this namespace to --host-owner"
	}
	if !l.socket.ofIngress() {
		return "", ""
	}
	owners := view.IngressNamespaces(name)
	switch {
	case route.Kind == object.TLSRoute && name == model.CatchAll:
		return "a TLSRoute for every name would take the connections of Ingresses", "give the route a host name"
	case len(owners) == 0:
		return "", ""
	case route.Kind == object.TLSRoute:
		return "an Ingress serves " + name, "delete the Ingress, and the route takes over"
	case declared != name:
		return "an Ingress serves " + name + ", and only a route that names it can join",
			"add " + name + " to hostnames"
	case pattern == "" && !slices.Contains(owners, route.Namespace):
		return "an Ingress of another namespace serves " + name,
			"move the route to that namespace, or ask the operator to give the host to both with --host-owner"
	default:
		return "", ""
	}
}
