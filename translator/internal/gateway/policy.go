package gateway

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// PolicyTargets are the Services that a policy names.
func PolicyTargets(policy *gatewayv1.BackendTLSPolicy) (services []object.Ref) {
	for _, target := range policy.Spec.TargetRefs {
		ref := resolve.ServiceRef(policy.Namespace, string(target.Name))
		if target.Group == "" && object.Kind(target.Kind) == object.Service && !slices.Contains(services, ref) {
			services = append(services, ref)
		}
	}
	return services
}

// policyOn is the oldest policy for a port of a Service by its name, or for the whole Service if that is empty.
func policyOn(view View, service object.Ref, section string) *gatewayv1.BackendTLSPolicy {
	for _, policy := range view.Policies(service) {
		if slices.ContainsFunc(policy.Spec.TargetRefs, func(t gatewayv1.LocalPolicyTargetReferenceWithSectionName) bool {
			return object.Kind(t.Kind) == object.Service && string(t.Name) == service.Name && string(resolve.Or(t.SectionName, "")) == section
		}) {
			return policy
		}
	}
	return nil
}

// backendTLS is how a port of a Service is spoken to. A policy that is unusable still turns TLS on, with
// nothing to trust, so that the backend has no endpoints and nothing is sent in the clear.
func backendTLS(view View, service object.Ref, port string) model.BackendTLS {
	policy := cmp.Or(policyOn(view, service, port), policyOn(view, service, ""))
	if policy == nil {
		return model.BackendTLS{}
	}
	tls, _, _ := readPolicy(view, policy)
	return tls
}

func trusts(tls model.BackendTLS) bool { return tls.Authorities != "" || tls.SystemRoots }

// readPolicy also returns why the policy is not accepted, and the fault of its first unusable CA.
func readPolicy(view View, policy *gatewayv1.BackendTLSPolicy) (tls model.BackendTLS, refused, unresolved *fault) {
	in, self := policy.Spec.Validation, object.Ref{Kind: object.BackendTLSPolicy, Namespace: policy.Namespace, Name: policy.Name}
	closed := model.BackendTLS{Enabled: true, VerifyName: "invalid"}
	invalid := func(field, value, message, fix string) *fault {
		return newFault(gatewayv1.PolicyReasonInvalid, problem.PolicyInvalid, "spec."+field, value, message, fix)
	}
	name, ok := hostname(in.Hostname)
	if !ok || strings.HasPrefix(name, "*") {
		return closed, invalid("validation.hostname", string(in.Hostname), "it is not a DNS name", "write the backend's name in full"), nil
	} else if len(policy.Spec.Options) > 0 {
		return closed, invalid("options", "", "Lintel reads no options", "remove them"), nil
	}
	var altNames []string
	for i, alt := range in.SubjectAltNames {
		entry := "DNS:" + string(alt.Hostname)
		if alt.Type == gatewayv1.URISubjectAltNameType {
			entry = "URI:" + string(alt.URI)
		}
		if !altName.MatchString(entry) {
			return closed, invalid(fmt.Sprintf("validation.subjectAltNames[%d]", i), entry, "it is no host name or URI", "correct it"), nil
		}
		altNames = append(altNames, entry)
	}
	var usable []object.Ref
	for i, to := range in.CACertificateRefs {
		ref := coreRef(self, "", &to.Group, &to.Kind, nil, to.Name)
		field := fmt.Sprintf("spec.validation.caCertificateRefs[%d]", i)
		f := checkAuthority(view, self, ref, field, string(gatewayv1.BackendTLSPolicyReasonInvalidKind))
		if unresolved = cmp.Or(unresolved, f); f == nil {
			usable = append(usable, ref)
		}
	}
	tls = model.BackendTLS{
		Enabled: true, SNI: name, VerifyName: name, Options: model.TLSOptions{Max: model.TLS13},
		AltNames: strings.Join(altNames, " "), Authorities: resolve.JoinAuthorities(usable),
		SystemRoots: len(in.CACertificateRefs) == 0 && resolve.Or(in.WellKnownCACertificates, "") == gatewayv1.WellKnownCACertificatesSystem,
	}
	if !trusts(tls) {
		return closed, newFault(gatewayv1.BackendTLSPolicyReasonNoValidCACertificate, problem.PolicyInvalid, "spec.validation", "",
			"there is no usable CA to check the backend with", "name a ConfigMap that has the CA in ca.crt"), unresolved
	}
	return tls, nil, unresolved
}

var altName = regexp.MustCompile(`^(?:DNS|URI):[!-~]{1,253}$`)

// policyConflict is nil unless an older policy has one of the same targets.
func policyConflict(view View, policy *gatewayv1.BackendTLSPolicy) *fault {
	for i, target := range policy.Spec.TargetRefs {
		service := resolve.ServiceRef(policy.Namespace, string(target.Name))
		if winner := policyOn(view, service, string(resolve.Or(target.SectionName, ""))); winner != nil && winner.Name != policy.Name {
			f := newFault(gatewayv1.PolicyReasonConflicted, problem.PolicyInvalid, fmt.Sprintf("spec.targetRefs[%d]", i),
				service.Name, "the older policy "+winner.Name+" has this target", "keep one policy for each port")
			f.Instead = "that policy applies"
			return f
		}
	}
	return nil
}
