package ingress

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/lib/certs"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/limits"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// ownCertificate is the certificate that the host's Ingresses give it, and nil if it is no TLS host.
func ownCertificate(h *host) (chosen *model.Certificate) {
	if !h.hasSNI() {
		return nil
	}
	var owner *Ingress
	var secret object.Ref
	for _, ing := range h.ingresses {
		switch i := ing.tlsEntry(h.view, h.name); {
		case i < 0 && ing.unsearched:
			h.report.Add(ing.Ref, problem.Problem{Code: problem.TLSHostUnused, Field: "spec.tls", Value: h.name, Fix: "list the host in its entry",
				Message: fmt.Sprintf("no entry lists this host, and only the first %d Secrets are searched for a certificate that covers it", limits.MaxSearched),
				Instead: "the host gets none of them"})
		case i < 0:
		case owner == nil:
			owner, secret, chosen = ing, ing.tlsSecret(i), certificateOf(h, ing, i)
		case ing.tlsSecret(i) != secret && ing.tls[i].SecretName != "":
			field := fmt.Sprintf("spec.tls[%d].secretName", i)
			h.lose(ing, problem.Problem{Field: field, Value: ing.tls[i].SecretName}, "the certificate", owner)
		}
	}
	if chosen != nil || h.name != h.primary {
		return chosen
	}
	for _, ing := range h.ingresses {
		if len(ing.tls) > 0 && ing.options.Quirks.AnyTLSCounts {
			h.report.Add(ing.Ref, problem.Problem{Code: problem.TLSHostUnused, Field: ing.rulesFor(h.name).field, Value: h.name,
				Message: "no tls entry lists or covers this host, so it gets the default certificate", Fix: "list it in spec.tls",
				Absent: ing.absentSecret(h.view)})
			chosen = h.view.DefaultCertificate()
		}
	}
	return chosen
}

func certificateOf(h *host, ing *Ingress, entry int) *model.Certificate {
	ref := ing.tlsSecret(entry)
	if ref.Name == "" {
		return h.view.DefaultCertificate()
	}
	c := h.view.Certificate(ref)
	pair, fault := resolve.KeyPair(c)
	usable := false
	if fault == nil {
		usable, fault = c.Covers(h.name), c.Validity(h.view)
	}
	if pair != nil && !usable {
		fault = &problem.Problem{Code: problem.CertificateMismatch, Fix: "issue a certificate for " + h.name,
			Message: fmt.Sprintf("the certificate in %s is for %.200q and not for %s, which gets the default certificate",
				ref, strings.Join(pair.Names[:min(len(pair.Names), 50)], ", "), h.name)}
	}
	if fault != nil {
		told := fault.At(fmt.Sprintf("spec.tls[%d].secretName", entry), ref.Name)
		if pair == nil {
			told = told.Applying(resolve.DefaultCertificateInstead)
		}
		h.report.Add(ing.Ref, told)
	}
	if !usable {
		return h.view.DefaultCertificate()
	}
	reportOCSP(h, c, ing.Ref, fmt.Sprintf("spec.tls[%d].secretName", entry), ref.Name)
	return pair
}

// reportOCSP is silent for a certificate without a responder, for which ingress-nginx staples nothing either.
func reportOCSP(h *host, c resolve.Certificate, on object.Ref, field, value string) {
	if h.config.global.OCSP && c.NamesResponder() {
		h.report.Add(on, problem.Problem{Code: problem.OCSPNotStapled, Field: field, Value: value,
			Message: "the ConfigMap has enable-ocsp and the certificate names a responder, but nothing is stapled",
			Fix:     "nothing, unless the certificate is Must-Staple; in that case issue it again without"})
	}
}

// underWildcards looks at the wildcard hosts whose handshakes this one would get. It returns the
// certificate of the one that covers it, unless that is unfit to lend, and whether any has settings that must not spread.
func underWildcards(h *host) (borrowed *model.Certificate, apart bool) {
	_, parent, more := strings.Cut(strings.TrimPrefix(h.name, "*."), ".")
	for nearest := exactHost(h.name); more && h.hasSNI(); nearest = false {
		if above := findHost(h.view, "*."+parent, nil); above != nil {
			if nearest {
				borrowed = borrowCertificate(h, above)
			}
			apart = apart || above.clientAuthOwner() != nil || tlsOptions(above) != nil
		}
		_, parent, more = strings.Cut(parent, ".")
	}
	return borrowed, apart
}

// borrowCertificate is nil where another namespace's mistake would send the host's clients to a certificate that they refuse.
func borrowCertificate(h *host, wildcard *host) *model.Certificate {
	c := ownCertificate(wildcard)
	if c == nil || certs.Covers(c.Names, h.name) || len(h.ingresses) == 0 {
		return c
	}
	for _, lender := range wildcard.ingresses {
		if len(lender.tls) > 0 && slices.ContainsFunc(h.ingresses, func(ing *Ingress) bool { return ing.Ref.Namespace == lender.Ref.Namespace }) {
			return c
		}
	}
	for _, ing := range h.ingresses {
		h.report.Add(ing.Ref, problem.Problem{Code: problem.TLSHostUnused, Field: ing.rulesFor(h.primary).field, Value: h.name,
			Message: "another namespace's " + wildcard.name + " has no usable certificate to lend, so HTTP is not redirected to HTTPS",
			Fix:     "list the host in spec.tls, if it is meant to have TLS"})
	}
	return nil
}

func tlsOptions(h *host) *model.TLSOptions {
	own := h.config.Edge.TLS
	if ing := h.oldest("ssl-ciphers", func(ing *Ingress) string { return ing.options.TLS.Ciphers }); ing != nil {
		own.Ciphers = ing.options.TLS.Ciphers
	}
	preference := func(ing *Ingress) string {
		if ing.options.TLS.PreferServer == nil {
			return ""
		}
		return fmt.Sprint(*ing.options.TLS.PreferServer)
	}
	if ing := h.oldest("ssl-prefer-server-ciphers", preference); ing != nil {
		own.PreferClientCipher = !*ing.options.TLS.PreferServer
	}
	if own == h.config.Edge.TLS || !h.hasSNI() {
		return nil
	}
	return &own
}
