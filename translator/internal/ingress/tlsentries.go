package ingress

import (
	"fmt"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/limits"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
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
			if _, known := index.listing[resolve.CanonicalHost(listed)]; !known {
				index.listing[resolve.CanonicalHost(listed)] = i
			}
		}
		sameSecret := func(j int) bool { return entries[j].SecretName == entry.SecretName }
		switch {
		case entry.SecretName == "" || index.unsearched || slices.ContainsFunc(index.searched, sameSecret):
		case len(index.searched) == limits.MaxSearched:
			index.unsearched = true
		default:
			index.searched = append(index.searched, i)
		}
	}
	return index
}

// tlsEntry finds the entry for a host: one that lists it, else one whose certificate covers it,
// else one that lists a wildcard over it. It is negative if there is none.
func (ing *Ingress) tlsEntry(view View, host string) int {
	if i, ok := ing.listing[host]; ok {
		return i
	}
	for _, i := range ing.searched {
		if view.Certificate(ing.tlsSecret(i)).Covers(host) {
			return i
		}
	}
	if i, ok := ing.listing[resolve.WildcardOver(host)]; ok {
		return i
	}
	return -1
}

// absentSecret is the first of the searched Secrets that does not exist, and might cover any host.
func (ing *Ingress) absentSecret(view View) object.Ref {
	for _, i := range ing.searched {
		if _, fault := resolve.KeyPair(view.Certificate(ing.tlsSecret(i))); fault != nil && !fault.Absent.IsZero() {
			return fault.Absent
		}
	}
	return object.Ref{}
}

// checkTLSHosts reports the entries that can serve no host, whose Secret would otherwise be
// ignored without a word.
func checkTLSHosts(view View, ing *Ingress, report *resolve.Report) {
	if len(ing.tls) == 0 {
		return
	}
	useful, usefulSecrets := map[string]bool{}, map[string]bool{}
	for _, name := range ing.Names {
		useful[name], useful[resolve.WildcardOver(name)] = true, true
	}
	for i, entry := range ing.tls {
		field := fmt.Sprintf("spec.tls[%d]", i)
		for j, listed := range entry.Hosts {
			if !useful[resolve.CanonicalHost(listed)] {
				report.Add(ing.Ref, problem.Problem{Code: problem.TLSHostUnused, Field: fmt.Sprintf("%s.hosts[%d]", field, j), Value: listed,
					Message: "no rule of this Ingress has this host, so the certificate is not served for it", Fix: "add a rule for the host, or remove it here"})
			}
		}
		if len(entry.Hosts) > 0 || entry.SecretName == "" {
			continue
		}
		pair, fault := resolve.KeyPair(view.Certificate(ing.tlsSecret(i)))
		if _, known := usefulSecrets[entry.SecretName]; !known && fault == nil {
			usefulSecrets[entry.SecretName] = slices.ContainsFunc(pair.Names, func(name string) bool { return useful[name] })
		}
		if fault != nil {
			told := fault.At(field+".secretName", entry.SecretName)
			report.Add(ing.Ref, told.Applying(resolve.DefaultCertificateInstead))
		} else if !usefulSecrets[entry.SecretName] {
			report.Add(ing.Ref, problem.Problem{Code: problem.TLSHostUnused, Field: field + ".secretName", Value: entry.SecretName,
				Message: "the certificate covers no host of this Ingress's rules", Instead: "it is not served",
				Fix: "add a rule for one of its hosts; rules without a host get --default-certificate"})
		}
	}
}
