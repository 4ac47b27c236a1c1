package gateway

import (
	"cmp"
	"fmt"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// listenerCertificate is the first of a listener's certificates. Every one must be usable.
func listenerCertificate(
	view View, parent object.Ref, refs []gatewayv1.SecretObjectReference, field string, r *resolve.Report,
) (first object.Ref, f *fault) {
	const invalid = gatewayv1.ListenerReasonInvalidCertificateRef
	if len(refs) == 0 {
		return first, newFault(invalid, problem.ListenerInvalid, field, "", "there is no certificate",
			"name a TLS Secret")
	}
	for i, to := range refs {
		at := fmt.Sprintf("%s[%d]", field, i)
		ref, f := keyPair(view, parent, to, at, string(invalid))
		switch {
		case f != nil:
			return object.Ref{}, f
		case i > 0:
			r.Add(parent, problem.Problem{Code: problem.TLSHostUnused, Field: at, Value: string(to.Name),
				Message: "a listener serves one certificate", Instead: "the first is served",
				Fix: "give each certificate a listener with its own host name"})
		default:
			first = ref
			if p := view.Certificate(ref).Validity(view); p != nil {
				r.Add(parent, p.At(at, string(to.Name)))
			}
		}
	}
	return first, nil
}

// validationFor is how the clients of a port are checked, and the Gateway's field that says so.
func validationFor(frontend *gatewayv1.FrontendTLSConfig, port uint16) (*gatewayv1.FrontendTLSValidation, string) {
	if frontend == nil {
		return nil, ""
	}
	for i, own := range frontend.PerPort {
		if own.Port == int32(port) {
			return own.TLS.Validation, fmt.Sprintf("spec.tls.frontend.perPort[%d].tls.validation", i)
		}
	}
	return frontend.Default.Validation, "spec.tls.frontend.default.validation"
}

// clientValidation trusts the CAs that are usable, and is nil if none is. The fault is that of the first other.
func clientValidation(
	view View, gateway object.Ref, in *gatewayv1.FrontendTLSValidation, field string,
) (validation *model.ClientValidation, first *fault) {
	var usable []object.Ref
	for i, to := range in.CACertificateRefs {
		at := fmt.Sprintf("%s.caCertificateRefs[%d]", field, i)
		ref := coreRef(gateway, "", &to.Group, &to.Kind, to.Namespace, to.Name)
		f := checkAuthority(view, gateway, ref, at, string(gatewayv1.ListenerReasonInvalidCACertificateKind))
		if first = cmp.Or(first, f); f == nil {
			usable = append(usable, ref)
		}
	}
	trust, p := resolve.Authorities(view, usable)
	if p != nil {
		return nil, cmp.Or(first, because(gatewayv1.ListenerReasonInvalidCACertificateRef, p.At(field, "")))
	}
	return &model.ClientValidation{Trust: *trust, Optional: in.Mode == gatewayv1.AllowInsecureFallback}, first
}

// checkAuthority checks one reference to a CA. wrongKind is the reason for a kind that holds none.
func checkAuthority(view View, from, ref object.Ref, field, wrongKind string) *fault {
	if ref.Kind != object.ConfigMap && ref.Kind != object.Secret {
		return newFault(wrongKind, problem.PolicyInvalid, field, ref.Name,
			"it is neither a ConfigMap nor a Secret", "name a ConfigMap that has the CA in ca.crt")
	}
	if f := granted(view, from, ref, field); f != nil {
		return f
	}
	if _, p := resolve.Authorities(view, []object.Ref{ref}); p != nil {
		return because(gatewayv1.ListenerReasonInvalidCACertificateRef,
			p.At(field, ref.Name).Applying("this CA is not trusted"))
	}
	return nil
}
