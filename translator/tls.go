package translator

import (
	"fmt"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/lib/certs"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/options"
)

func (ing *Ingress) tlsSecret(entry int) object.Ref {
	return object.Ref{Kind: object.Secret, Namespace: ing.Ref.Namespace, Name: ing.tls[entry].SecretName}
}

// tlsIndex spares each host a search of all the tls entries.
type tlsIndex struct {
	// listing has the first entry for each host.
	listing map[string]int
	// searched has the first entry for each Secret, as far as the limit.
	searched []int
	// unsearched is set when there are more Secrets.
	unsearched bool
}

func indexTLS(entries []networkingv1.IngressTLS) (index tlsIndex) {
	if len(entries) > 0 {
		index.listing = map[string]int{}
	}
	for i, entry := range entries {
		for _, listed := range entry.Hosts {
			if _, known := index.listing[canonicalHost(listed)]; !known {
				index.listing[canonicalHost(listed)] = i
			}
		}
		sameSecret := func(j int) bool { return entries[j].SecretName == entry.SecretName }
		switch {
		case entry.SecretName == "" || index.unsearched || slices.ContainsFunc(index.searched, sameSecret):
		case len(index.searched) == options.MaxSearched:
			index.unsearched = true
		default:
			index.searched = append(index.searched, i)
		}
	}
	return index
}

// wildcardOver is the wildcard that stands for a name's first label.
func wildcardOver(name string) string {
	_, parent, _ := strings.Cut(name, ".")
	return "*." + parent
}

// tlsEntry finds the entry for a host: one that lists it, else one whose certificate covers it,
// else one that lists a wildcard over it. It is negative if there is none.
func (ing *Ingress) tlsEntry(view View, host string) int {
	if i, ok := ing.listing[host]; ok {
		return i
	}
	for _, i := range ing.searched {
		if view.Certificate(ing.tlsSecret(i)).covers(host) {
			return i
		}
	}
	if i, ok := ing.listing[wildcardOver(host)]; ok {
		return i
	}
	return -1
}

// checkTLSHosts reports the entries that can serve no host, whose Secret would otherwise be
// ignored without a word.
func (p *ingressParser) checkTLSHosts() {
	if len(p.tls) == 0 {
		return
	}
	useful, usefulSecrets := map[string]bool{}, map[string]bool{}
	for _, name := range p.Names {
		useful[name], useful[wildcardOver(name)] = true, true
	}
	for i, entry := range p.tls {
		field := fmt.Sprintf("spec.tls[%d]", i)
		for j, listed := range entry.Hosts {
			if !useful[canonicalHost(listed)] {
				p.report.add(p.Ref, problem.Problem{Code: problem.TLSHostUnused, Field: fmt.Sprintf("%s.hosts[%d]", field, j), Value: listed,
					Message: "no rule of this Ingress has this host, so the certificate is not served for it", Fix: "add a rule for the host, or remove it here"})
			}
		}
		if len(entry.Hosts) > 0 || entry.SecretName == "" {
			continue
		}
		c := p.view.Certificate(p.tlsSecret(i))
		if _, known := usefulSecrets[entry.SecretName]; !known {
			usefulSecrets[entry.SecretName] = slices.ContainsFunc(c.names, func(name string) bool { return useful[name] })
		}
		if c.fault != nil {
			p.report.add(p.Ref, at(c.fault, field+".secretName", entry.SecretName))
		} else if !usefulSecrets[entry.SecretName] {
			p.report.add(p.Ref, problem.Problem{Code: problem.TLSHostUnused, Field: field + ".secretName", Value: entry.SecretName,
				Message: "the certificate covers no host of this Ingress's rules", Fix: "add a rule for one of its hosts; rules without a host get --default-certificate"})
		}
	}
}

// ownCertificate is the certificate that the host's Ingresses give it, and nil if it is no TLS host.
func (b *hostBuilder) ownCertificate() (chosen *model.Certificate) {
	if !b.hasSNI() {
		return nil
	}
	var owner *Ingress
	var secret object.Ref
	for _, ing := range b.ingresses {
		switch i := ing.tlsEntry(b.view, b.name); {
		case i < 0 && ing.unsearched:
			b.report.add(ing.Ref, problem.Problem{Code: problem.TLSHostUnused, Field: "spec.tls", Value: b.name, Fix: "list the host in its entry",
				Message: fmt.Sprintf("no entry lists this host, and only the first %d Secrets are searched for a certificate that covers it", options.MaxSearched)})
		case i < 0:
		case owner == nil:
			owner, secret, chosen = ing, ing.tlsSecret(i), b.certificateOf(ing, i)
		case ing.tlsSecret(i) != secret && ing.tls[i].SecretName != "":
			b.lose(ing, fmt.Sprintf("spec.tls[%d].secretName", i), ing.tls[i].SecretName, "the certificate", owner)
		}
	}
	if chosen != nil || b.name != b.primary {
		return chosen
	}
	for _, ing := range b.ingresses {
		if len(ing.tls) > 0 && ing.options.Quirks.AnyTLSCounts {
			b.report.add(ing.Ref, problem.Problem{Code: problem.TLSHostUnused, Field: ing.rulesFor(b.name).field, Value: b.name,
				Message: "no tls entry lists or covers this host, so it gets the default certificate", Fix: "list it in spec.tls"})
			chosen = b.view.DefaultCertificate()
		}
	}
	return chosen
}

func (b *hostBuilder) certificateOf(ing *Ingress, entry int) *model.Certificate {
	ref := ing.tlsSecret(entry)
	if ref.Name == "" {
		return b.view.DefaultCertificate()
	}
	c := b.view.Certificate(ref)
	usable, fault := false, c.fault
	if fault == nil {
		usable, fault = c.covers(b.name), c.validity(b.view)
	}
	if c.pair != nil && !usable {
		fault = &problem.Problem{Code: problem.CertificateMismatch, Fix: "issue a certificate for " + b.name,
			Message: fmt.Sprintf("the certificate in %s is for %.200q and not for %s, which gets the default certificate",
				ref, strings.Join(c.pair.Names[:min(len(c.pair.Names), 50)], ", "), b.name)}
	}
	if fault != nil {
		b.report.add(ing.Ref, at(fault, fmt.Sprintf("spec.tls[%d].secretName", entry), ref.Name))
	}
	if !usable {
		return b.view.DefaultCertificate()
	}
	return c.pair
}

// hasSNI reports whether a handshake can be told apart by the host's name.
func (b *hostBuilder) hasSNI() bool {
	return b.name != model.CatchAll && !strings.HasSuffix(b.name, ".*")
}

// underWildcards looks at the wildcard hosts whose handshakes this one would get. It returns the
// certificate of the one that covers it, unless that is unfit to lend, and whether any has settings that must not spread.
func (b *hostBuilder) underWildcards() (borrowed *model.Certificate, apart bool) {
	_, parent, more := strings.Cut(strings.TrimPrefix(b.name, "*."), ".")
	for nearest := exactHost(b.name); more && b.hasSNI(); nearest = false {
		if above := newHostBuilder(b.view, "*."+parent, nil); above != nil {
			if nearest {
				borrowed = b.borrow(above)
			}
			apart = apart || above.clientAuthOwner() != nil || above.tlsOptions() != nil
		}
		_, parent, more = strings.Cut(parent, ".")
	}
	return borrowed, apart
}

// borrow is nil where another namespace's mistake would send the host's clients to a certificate that they refuse.
func (b *hostBuilder) borrow(wildcard *hostBuilder) *model.Certificate {
	c := wildcard.ownCertificate()
	if c == nil || certs.Covers(c.Names, b.name) || len(b.ingresses) == 0 {
		return c
	}
	for _, lender := range wildcard.ingresses {
		if len(lender.tls) > 0 && slices.ContainsFunc(b.ingresses, func(ing *Ingress) bool { return ing.Ref.Namespace == lender.Ref.Namespace }) {
			return c
		}
	}
	for _, ing := range b.ingresses {
		b.report.add(ing.Ref, problem.Problem{Code: problem.TLSHostUnused, Field: ing.rulesFor(b.primary).field, Value: b.name,
			Message: "another namespace's " + wildcard.name + " has no usable certificate to lend, so HTTP is not redirected to HTTPS",
			Fix:     "list the host in spec.tls, if it is meant to have TLS"})
	}
	return nil
}

func (b *hostBuilder) tlsOptions() *model.TLSOptions {
	own := b.config.Edge.TLS
	if ing := b.oldest("ssl-ciphers", func(ing *Ingress) string { return ing.options.TLS.Ciphers }); ing != nil {
		own.Ciphers = ing.options.TLS.Ciphers
	}
	preference := func(ing *Ingress) string {
		if ing.options.TLS.PreferServer == nil {
			return ""
		}
		return fmt.Sprint(*ing.options.TLS.PreferServer)
	}
	if ing := b.oldest("ssl-prefer-server-ciphers", preference); ing != nil {
		own.PreferClientCipher = !*ing.options.TLS.PreferServer
	}
	if own == b.config.Edge.TLS || !b.hasSNI() {
		return nil
	}
	return &own
}
