package gateway

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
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
		if slices.ContainsFunc(policy.Spec.TargetRefs,
			func(t gatewayv1.LocalPolicyTargetReferenceWithSectionName) bool {
				return object.Kind(t.Kind) == object.Service && string(t.Name) == service.Name &&
					string(resolve.Or(t.SectionName, "")) == section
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
	in := policy.Spec.Validation
	self := object.Ref{Kind: object.BackendTLSPolicy, Namespace: policy.Namespace, Name: policy.Name}
	closed := model.BackendTLS{Enabled: true, VerifyName: "invalid"}
	invalid := func(field, value, message, fix string) *fault {
		return newFault(gatewayv1.PolicyReasonInvalid, problem.PolicyInvalid, "spec."+field, value, message, fix)
	}
	name, ok := hostname(in.Hostname)
	if !ok || strings.HasPrefix(name, "*") {
		return closed, invalid("validation.hostname", string(in.Hostname), "it is not a DNS name",
			"write the backend's name in full"), nil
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
			return closed, invalid(fmt.Sprintf("validation.subjectAltNames[%d]", i), entry, "it is no host name or URI",
				"correct it"), nil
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
		SystemRoots: len(in.CACertificateRefs) == 0 &&
			resolve.Or(in.WellKnownCACertificates, "") == gatewayv1.WellKnownCACertificatesSystem,
	}
	if !trusts(tls) {
		return closed, newFault(gatewayv1.BackendTLSPolicyReasonNoValidCACertificate, problem.PolicyInvalid,
			"spec.validation", "",
			"there is no usable CA to check the backend with", "name a ConfigMap that has the CA in ca.crt"), unresolved
	}
	return tls, nil, unresolved
}

var altName = regexp.MustCompile(`^(?:DNS|URI):[!-~]{1,253}$`)

// policyConflict is nil unless an older policy has one of the same targets.
func policyConflict(view View, policy *gatewayv1.BackendTLSPolicy) *fault {
	for i, target := range policy.Spec.TargetRefs {
		service := resolve.ServiceRef(policy.Namespace, string(target.Name))
		winner := policyOn(view, service, string(resolve.Or(target.SectionName, "")))
		if winner != nil && winner.Name != policy.Name {
			f := newFault(gatewayv1.PolicyReasonConflicted, problem.PolicyInvalid,
				fmt.Sprintf("spec.targetRefs[%d]", i),
				service.Name, "the older policy "+winner.Name+" has this target", "keep one policy for each port")
			f.Instead = "that policy applies"
			return f
		}
	}
	return nil
}

// missingPort is nil unless a policy names a port that its Service lacks. The port that was meant gets no TLS.
func missingPort(view View, policy *gatewayv1.BackendTLSPolicy) *fault {
	for i, target := range policy.Spec.TargetRefs {
		ref := resolve.ServiceRef(policy.Namespace, string(target.Name))
		name := string(resolve.Or(target.SectionName, ""))
		named := func(p corev1.ServicePort) bool { return p.Name == name }
		if service := view.Service(ref); name != "" && service != nil &&
			!slices.ContainsFunc(service.Spec.Ports, named) {
			f := newFault(gatewayv1.PolicyReasonTargetNotFound, problem.PolicyInvalid,
				fmt.Sprintf("spec.targetRefs[%d].sectionName", i), name, ref.String()+" has no port of this name",
				"write the name of one of its ports, or leave sectionName out")
			f.Instead = "this entry turns TLS on for no port"
			return f.indirect()
		}
	}
	return nil
}

// mostAncestors is what a policy's status has room for.
const mostAncestors = 16

func policyStatus(view View, ref object.Ref, r *resolve.Report) *gatewayapi.Status {
	policy := lookup[*gatewayv1.BackendTLSPolicy](view, ref)
	if policy == nil {
		return nil
	}
	var gateways []object.Ref
	for _, service := range PolicyTargets(policy) {
		for _, user := range view.RoutesUsing(service) {
			for _, v := range view.Route(user).parents {
				if v.refused == nil {
					gateways = append(gateways, v.gateway)
				}
			}
		}
	}
	if len(gateways) == 0 {
		return nil // It may be meant for another controller's routes.
	}
	_, refused, unresolved := readPolicy(view, policy)
	refused = cmp.Or(policyConflict(view, policy), refused, missingPort(view, policy))
	report(r, ref, refused, unresolved)
	slices.SortFunc(gateways, object.Ref.Compare)
	gateways = slices.Compact(gateways)
	status := &gatewayapi.Status{}
	for _, gateway := range gateways[:min(len(gateways), mostAncestors)] {
		c := conditions{generation: policy.Generation}
		c.good(accepted, refused)
		c.good(resolvedRefs, unresolved)
		status.Ancestors = append(status.Ancestors, gatewayv1.PolicyAncestorStatus{
			AncestorRef: gatewayv1.ParentReference{
				Group: new(gatewayv1.Group(gatewayv1.GroupName)), Kind: new(gatewayv1.Kind(object.Gateway)),
				Namespace: new(gatewayv1.Namespace(gateway.Namespace)), Name: gatewayv1.ObjectName(gateway.Name),
			},
			ControllerName: gatewayapi.Controller, Conditions: c.list,
		})
	}
	return status
}
