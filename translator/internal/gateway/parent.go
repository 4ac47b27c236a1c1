package gateway

import (
	"fmt"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// Parent is a Gateway or a ListenerSet of ours.
type Parent struct {
	Ref object.Ref
	// Gateway is the parent itself, or the one that a ListenerSet adds to.
	Gateway   object.Ref
	Listeners []*Listener

	age        age
	generation int64
	// refused is why no listener of the parent is served.
	refused *fault
	gateway gatewaySettings
}

// gatewaySettings hold for the listeners of a Gateway and of its ListenerSets.
type gatewaySettings struct {
	age      age
	shared   bool
	sets     namespaces
	frontend *gatewayv1.FrontendTLSConfig
	// clientCertificate is presented to backends, and clientFault says why one that is asked for is not.
	clientCertificate object.Ref
	clientFault       *fault
}

// classOf reports whether a class is ours, and whether it is unusable.
func classOf(view View, name string) (ours bool, refused *fault) {
	class := lookup[*gatewayv1.GatewayClass](view, object.Ref{Kind: object.GatewayClass, Name: name})
	if class == nil {
		// Files seldom hold the class that the chart installs.
		return view.Flags().Loopback && name != "" && name == view.Flags().SharedGatewayClass, nil
	}
	if p := class.Spec.ParametersRef; p != nil {
		refused = newFault(gatewayv1.GatewayClassReasonInvalidParameters, problem.GatewayInvalid, "spec.parametersRef",
			p.Name, "Lintel reads no parameters", "remove the reference")
	}
	return gatewayapi.Serves(*view.Flags(), class), refused
}

// ParseGateway is nil for a Gateway that is gone or not ours.
func ParseGateway(view View, ref object.Ref) (*Parent, []problem.Problem) {
	in := lookup[*gatewayv1.Gateway](view, ref)
	if in == nil {
		return nil, nil
	}
	class := string(in.Spec.GatewayClassName)
	ours, classFault := classOf(view, class)
	if !ours {
		return nil, nil
	}
	p := &Parent{Ref: ref, Gateway: ref, age: age{in.CreationTimestamp.Time, ref}, generation: in.Generation}
	p.gateway = readSettings(view, ref, &in.Spec)
	p.gateway.age = p.age
	if p.refused = checkGateway(view, ref, &in.Spec); classFault != nil {
		p.refused = newFault(classFault.reason, problem.GatewayInvalid, "spec.gatewayClassName", class,
			"the class has parameters, which Lintel does not read", "remove the class's parametersRef").indirect()
	}
	r := &resolve.Report{}
	reportMisplaced(r, ref, in.Annotations)
	p.Listeners = parseListeners(view, p, in.Spec.Listeners, r)
	report(r, ref, p.refused, p.gateway.clientFault)
	return p, r.Problems
}

func readSettings(view View, ref object.Ref, spec *gatewayv1.GatewaySpec) gatewaySettings {
	s := gatewaySettings{shared: string(spec.GatewayClassName) == view.Flags().SharedGatewayClass}
	if allowed := spec.AllowedListeners; allowed != nil && allowed.Namespaces != nil {
		s.sets = namespaces{resolve.Or(allowed.Namespaces.From, gatewayv1.NamespacesFromNone),
			allowed.Namespaces.Selector}
	}
	if spec.TLS == nil {
		return s
	}
	if s.frontend = spec.TLS.Frontend; spec.TLS.Backend != nil && spec.TLS.Backend.ClientCertificateRef != nil {
		s.clientCertificate, s.clientFault = keyPair(view, ref, *spec.TLS.Backend.ClientCertificateRef,
			"spec.tls.backend.clientCertificateRef", string(gatewayv1.GatewayReasonInvalidClientCertificateRef))
		if s.clientFault != nil {
			s.clientFault.Instead = "backends get no client certificate"
		}
	}
	return s
}

func checkGateway(view View, ref object.Ref, spec *gatewayv1.GatewaySpec) *fault {
	if infrastructure := spec.Infrastructure; infrastructure != nil && infrastructure.ParametersRef != nil {
		return newFault(gatewayv1.GatewayReasonInvalidParameters, problem.GatewayInvalid,
			"spec.infrastructure.parametersRef", infrastructure.ParametersRef.Name,
			"Lintel reads no parameters", "remove the reference, and use labels and annotations to shape the Service")
	}
	for i, address := range spec.Addresses {
		if kind := resolve.Or(address.Type, gatewayv1.IPAddressType); kind != gatewayv1.IPAddressType {
			return newFault(gatewayv1.GatewayReasonUnsupportedAddress, problem.GatewayInvalid,
				fmt.Sprintf("spec.addresses[%d].type", i), string(kind),
				"a Service can ask only for an IP address", "use the type IPAddress, or remove the entry")
		}
	}
	if p := resolve.Rejection(view, ref); p != nil {
		return because(gatewayv1.GatewayReasonInvalid, *p)
	}
	return nil
}

// ParseListenerSet is nil for a ListenerSet that is gone, or whose Gateway is not ours.
func ParseListenerSet(view View, ref object.Ref) (*Parent, []problem.Problem) {
	in := lookup[*gatewayv1.ListenerSet](view, ref)
	if in == nil {
		return nil, nil
	}
	to := in.Spec.ParentRef
	parentRef, ok := parentOf(ref, gatewayv1.ParentReference{Group: to.Group, Kind: to.Kind, Namespace: to.Namespace,
		Name: to.Name})
	if !ok || parentRef.Kind != object.Gateway {
		return nil, nil
	}
	gateway := view.Parent(parentRef)
	if gateway == nil {
		return nil, nil
	}
	p := &Parent{Ref: ref, Gateway: parentRef, age: age{in.CreationTimestamp.Time, ref}, generation: in.Generation}
	p.gateway = gateway.gateway
	switch rejection := resolve.Rejection(view, ref); {
	case !p.gateway.sets.admits(view, parentRef.Namespace, ref.Namespace):
		p.refused = newFault(gatewayv1.ListenerSetReasonNotAllowed, problem.GatewayInvalid, "spec.parentRef",
			parentRef.Key(), "the Gateway takes no ListenerSets from this namespace",
			"have its owner add the namespace to allowedListeners").indirect()
	case gateway.refused != nil:
		p.refused = newFault(gatewayv1.ListenerSetReasonParentNotAccepted, problem.GatewayInvalid, "spec.parentRef",
			parentRef.Key(), "the Gateway is not accepted", "correct the Gateway").indirect()
	case rejection != nil:
		p.refused = because(gatewayv1.ListenerSetReasonInvalid, *rejection)
	}
	r := &resolve.Report{}
	reportMisplaced(r, ref, in.Annotations)
	if p.refused == nil {
		entries := make([]gatewayv1.Listener, len(in.Spec.Listeners))
		for i, entry := range in.Spec.Listeners {
			entries[i] = gatewayv1.Listener(entry)
		}
		p.Listeners = parseListeners(view, p, entries, r)
	}
	report(r, ref, p.refused)
	return p, r.Problems
}

// parentOf is false for a parent that is neither a Gateway nor a ListenerSet.
func parentOf(from object.Ref, to gatewayv1.ParentReference) (object.Ref, bool) {
	ref := coreRef(from, object.Gateway, nil, to.Kind, to.Namespace, to.Name)
	return ref, resolve.Or(to.Group, gatewayv1.GroupName) == gatewayv1.GroupName &&
		(ref.Kind == object.Gateway || ref.Kind == object.ListenerSet)
}
