package translator

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lintel-ingress/lintel/internal/lib/certs"
	"github.com/lintel-ingress/lintel/internal/lib/suggest"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/options"
)

const (
	caKey  = "ca.crt"
	crlKey = "ca.crl"
)

// Certificate is what a Secret offers as a key pair.
type Certificate struct {
	pair      *model.Certificate
	notBefore time.Time
	// names are those of pair, sorted.
	names []string
	// fault says why pair is nil.
	fault *problem.Problem
}

// ParseCertificate reads a Secret's key pair.
func ParseCertificate(view View, ref object.Ref) Certificate {
	data, fault := secretData(view, ref)
	if fault == nil {
		fault = requireKeys(ref, data, corev1.TLSCertKey, corev1.TLSPrivateKeyKey)
	}
	if fault != nil {
		return Certificate{fault: fault}
	}
	pair, err := certs.ParseKeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return Certificate{fault: invalidSecret(ref, err.Error(), "store a PEM certificate, leaf first, in tls.crt and its unencrypted key in tls.key")}
	}
	parsed := pair.Model()
	if len(parsed.Chain) > options.MaxChain {
		return Certificate{fault: invalidSecret(ref, fmt.Sprintf("its chain is over the limit of %d KiB", options.MaxChain>>10),
			"keep only the leaf and its intermediates in tls.crt, or issue several certificates with fewer names")}
	}
	parsed.Source = model.Source{Object: ref, Field: "data[" + corev1.TLSCertKey + "]"}
	return Certificate{pair: parsed, notBefore: pair.Leaf.NotBefore, names: slices.Sorted(slices.Values(parsed.Names))}
}

func (c Certificate) covers(host string) bool {
	_, named := slices.BinarySearch(c.names, host)
	_, wildcard := slices.BinarySearch(c.names, wildcardOver(host))
	return named || wildcard
}

// validity is the certificate's problem with time, if it has one. It is served regardless.
func (c Certificate) validity(view View) *problem.Problem {
	const layout, renew = "2006-01-02 15:04 UTC", "renew the certificate"
	owner, notAfter := "the certificate in "+c.pair.Source.Object.String(), c.pair.NotAfter
	// A short-lived certificate is always near its end, and is renewed before its last quarter.
	warning := min(14*24*time.Hour, notAfter.Sub(c.notBefore)/4)
	switch {
	case view.Reached(notAfter):
		return &problem.Problem{Code: problem.CertificateExpired, Message: owner + " expired on " + notAfter.UTC().Format(layout), Fix: renew}
	case view.Reached(notAfter.Add(-warning)):
		return &problem.Problem{Code: problem.CertificateExpiring, Message: owner + " expires on " + notAfter.UTC().Format(layout), Fix: renew}
	case !view.Reached(c.notBefore.Add(-10 * time.Minute)): // Our clock moves only once a minute.
		return &problem.Problem{Code: problem.CertificateExpired, Message: owner + " is not valid before " + c.notBefore.UTC().Format(layout),
			Fix: "check the issuer's clock"}
	}
	return nil
}

// ChooseDefaultCertificate takes --default-certificate if it is usable, and else the generated one.
func ChooseDefaultCertificate(view View) (*model.Certificate, []problem.Problem) {
	chosen, r := *view.GeneratedCertificate(), &report{}
	if ref := view.Flags().DefaultCertificate; !ref.IsZero() {
		c := view.Certificate(ref)
		fault := c.fault
		if fault == nil {
			chosen, fault = *c.pair, c.validity(view)
		}
		if fault != nil {
			r.add(ref, at(fault, "--default-certificate", ref.Key()))
		}
	}
	chosen.Default = true
	return &chosen, r.problems
}

func secretData(view View, ref object.Ref) (map[string][]byte, *problem.Problem) {
	secret := view.Secret(ref)
	if secret == nil {
		return nil, &problem.Problem{Code: problem.SecretNotFound, Absent: ref,
			Message: ref.String() + " does not exist", Fix: "create it in that namespace, or correct the name"}
	}
	if reason := view.Rejection(ref); reason != "" {
		return nil, rejected(ref, reason)
	}
	return secret.Data, nil
}

func invalidSecret(ref object.Ref, why, fix string) *problem.Problem {
	return &problem.Problem{Code: problem.SecretInvalid, Message: ref.String() + " is unusable: " + why, Fix: fix}
}

func requireKeys(ref object.Ref, data map[string][]byte, keys ...string) *problem.Problem {
	for _, key := range keys {
		value, present := data[key]
		if len(value) > 0 {
			continue
		}
		if present {
			return invalidSecret(ref, "its key "+key+" is empty", "fill in "+key)
		}
		has := slices.Sorted(maps.Keys(data))
		unclaimed := slices.DeleteFunc(slices.Clone(has), func(k string) bool {
			return k == corev1.TLSCertKey || k == corev1.TLSPrivateKeyKey || k == caKey
		})
		fix := "add the key " + key
		if nearest, slip := suggest.Nearest(key, unclaimed); slip {
			fix = "rename the key " + nearest + " to " + key
		}
		return invalidSecret(ref, "it has no key "+key+", only ["+strings.Join(has[:min(len(has), 8)], " ")+"]", fix)
	}
	return nil
}

func readAuthority(view View, ref object.Ref) (*model.Authority, *problem.Problem) {
	data, fault := secretData(view, ref)
	if fault == nil {
		fault = requireKeys(ref, data, caKey)
	}
	if fault != nil {
		return nil, fault
	}
	trust := &model.Authority{Source: model.Source{Object: ref, Field: "data[" + caKey + "]"}}
	var err error
	if trust.CA, err = certs.ParseAuthority(data[caKey]); err != nil {
		return nil, invalidSecret(ref, "in "+caKey+", "+err.Error(), "store the CA's PEM certificates in "+caKey)
	}
	if len(data[crlKey]) > 0 {
		if trust.CRL, err = certs.ParseRevocations(data[crlKey]); err != nil {
			return nil, invalidSecret(ref, "in "+crlKey+", "+err.Error(), "store PEM revocation lists in "+crlKey+", or remove the key")
		}
	}
	return trust, nil
}

// readUpstreamSecret reads the CA if the backend is to be verified, and the key pair if there is one.
func readUpstreamSecret(view View, ref object.Ref, verify bool) (trust *model.Authority, client *model.Certificate, fault *problem.Problem) {
	data, fault := secretData(view, ref)
	if fault == nil && verify {
		trust, fault = readAuthority(view, ref)
	}
	if fault == nil && len(data[corev1.TLSPrivateKeyKey]) > 0 {
		c := view.Certificate(ref)
		client, fault = c.pair, c.fault
	}
	return trust, client, fault
}
