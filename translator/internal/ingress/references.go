package ingress

import (
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/guard"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/options"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// references are the contents of the objects that annotations name. Each is empty unless usable.
type references struct {
	loaded         guard.Loaded
	clientTrust    *model.Authority
	upstreamSecret object.Ref
	customHeaders  []model.Header
	// referencedBytes is what they add to each route.
	referencedBytes int
	// upstreamTrustSize is what the CA of proxy-ssl-secret adds to each backend.
	upstreamTrustSize int
}

// readReferences reads the objects that an Ingress's annotations name.
func readReferences(view View, scope resolve.Scope, o *options.Options, global *options.Global) (references, []annotation.Finding) {
	var refs references
	var findings []annotation.Finding
	refs.loaded, findings = guard.Load(view, scope, &o.Settings)
	refs.referencedBytes = refs.loaded.Bytes
	follow := func(name string, kind object.Kind, value string, closes annotation.Reach, read func(object.Ref) *problem.Problem) {
		if fault := scope.Read(kind, value, read); fault != nil {
			findings = append(findings, annotation.Finding{Closes: closes, Problem: fault.AtAnnotation(annotation.Key(name), value)})
		}
	}
	note := func(name, value string, faults []problem.Problem) {
		for _, fault := range faults {
			findings = append(findings, annotation.Finding{Problem: fault.AtAnnotation(annotation.Key(name), value)})
		}
	}
	if o.Client.Enabled() {
		follow("auth-tls-secret", object.Secret, o.Client.Secret, annotation.Hosts, func(ref object.Ref) *problem.Problem {
			return refs.readClientTrust(view, ref, o.Client)
		})
		if refs.clientTrust != nil {
			note("auth-tls-secret", o.Client.Secret, resolve.TrustExpiry(view, refs.clientTrust, "client"))
		}
	}
	follow("proxy-ssl-secret", object.Secret, o.Upstream.TLS.Secret, annotation.Paths, func(ref object.Ref) *problem.Problem {
		expiring, fault := refs.readUpstreamSecret(view, ref, o.Upstream.TLS)
		note("proxy-ssl-secret", o.Upstream.TLS.Secret, expiring)
		return fault
	})
	follow("custom-headers", object.ConfigMap, o.CustomHeaders, annotation.Nothing, func(ref object.Ref) *problem.Problem {
		return refs.readCustomHeaders(view, ref, global.AllowedHeaders)
	})
	return refs, findings
}

func (r *references) readClientTrust(view View, ref object.Ref, client options.Client) (fault *problem.Problem) {
	if r.clientTrust, fault = resolve.Authority(view, ref); fault == nil {
		r.clientTrust.Depth = client.Depth + 1 // Envoy counts the root, and nginx does not.
	}
	return fault
}

// readUpstreamSecret also returns the problems that the Secret's content has with time.
func (r *references) readUpstreamSecret(
	view View, ref object.Ref, tls options.UpstreamTLS,
) (expiring []problem.Problem, fault *problem.Problem) {
	trust, client, fault := resolve.UpstreamSecret(view, ref, tls.Verify)
	if fault != nil {
		return nil, fault
	}
	r.upstreamSecret = ref
	if trust != nil {
		r.upstreamTrustSize, expiring = len(trust.CA)+len(trust.CRL), resolve.TrustExpiry(view, trust, "backend")
	}
	if client != nil {
		if late := view.Certificate(ref).Validity(view); late != nil {
			expiring = append(expiring, *late)
		}
	}
	return expiring, nil
}

func (r *references) readCustomHeaders(view View, ref object.Ref, allowed []string) *problem.Problem {
	literal := func(value string) (model.Text, error) { return model.Literal(value), syntax.CheckHeaderValue(value) }
	headers, faults := resolve.Headers(view, ref, literal, problem.AnnotationInvalid)
	r.referencedBytes += resolve.HeaderBytes(headers)
	for _, h := range headers {
		if slices.ContainsFunc(allowed, func(name string) bool { return strings.EqualFold(name, h.Name) }) {
			r.customHeaders = append(r.customHeaders, h)
		} else {
			faults = append(faults, problem.Problem{Code: problem.AnnotationInvalid,
				Message: "the header " + h.Name + " is not allowed",
				Fix:     "ask the operator to list it in the ConfigMap's global-allowed-response-headers"})
		}
	}
	if len(faults) > 0 {
		return new(faults[0].Applying(headersInstead(faults[0])))
	}
	return nil
}

// headersInstead says what comes of a fault in a ConfigMap of headers.
func headersInstead(fault problem.Problem) string {
	if fault.Code == problem.ConfigMapNotFound {
		return "its headers are not set"
	}
	return "that header is not set"
}
