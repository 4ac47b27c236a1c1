package resolve

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lintel-ingress/lintel/internal/lib/certs"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/limits"
)

// Certificate is what a Secret offers as a key pair.
type Certificate struct {
	pair      *model.Certificate
	notBefore time.Time
	// names are those of pair, sorted.
	names []string
	// responder is set when the certificate names an OCSP server.
	responder bool
	// fault says why pair is nil.
	fault *problem.Problem
}

// ParseCertificate reads a Secret's key pair.
func ParseCertificate(view View, ref object.Ref) Certificate {
	data, fault := SecretData(view, ref)
	if fault == nil {
		fault = RequireKeys(ref, data, corev1.TLSCertKey, corev1.TLSPrivateKeyKey)
	}
	if fault != nil {
		return Certificate{fault: fault}
	}
	pair, err := certs.ParseKeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return Certificate{fault: InvalidSecret(ref, err.Error(), "store a PEM certificate, leaf first, in tls.crt and its unencrypted key in tls.key")}
	}
	parsed := pair.Model()
	if len(parsed.Chain) > limits.MaxChain {
		return Certificate{fault: InvalidSecret(ref, fmt.Sprintf("its chain is over the limit of %d KiB", limits.MaxChain>>10),
			"keep only the leaf and its intermediates in tls.crt, or issue several certificates with fewer names")}
	}
	parsed.Source = model.Source{Object: ref, Field: problem.DataField(corev1.TLSCertKey)}
	return Certificate{pair: parsed, notBefore: pair.Leaf.NotBefore, names: slices.Sorted(slices.Values(parsed.Names)),
		responder: len(pair.Leaf.OCSPServer) > 0}
}

// UnusableCertificate is a Certificate that offers nothing, for the given reason.
func UnusableCertificate(fault problem.Problem) Certificate { return Certificate{fault: &fault} }

// KeyPair is the certificate and its key, or else what is wrong with the Secret.
func KeyPair(c Certificate) (*model.Certificate, *problem.Problem) { return c.pair, c.fault }

// NamesResponder reports whether the certificate says where to ask for its status by OCSP.
func (c Certificate) NamesResponder() bool { return c.responder }

// Covers reports whether the certificate is good for a host.
func (c Certificate) Covers(host string) bool {
	_, named := slices.BinarySearch(c.names, host)
	_, wildcard := slices.BinarySearch(c.names, WildcardOver(host))
	return named || wildcard
}

// Validity is the certificate's problem with time, if it has one. It is served regardless.
func (c Certificate) Validity(view View) *problem.Problem {
	life := certs.Lifetime{NotBefore: c.notBefore, NotAfter: c.pair.NotAfter}
	return expiry(view, "the certificate in "+c.pair.Source.Object.String(), life, "renew the certificate")
}

// DefaultCertificateInstead is what applies to a host whose Secret is unusable.
const DefaultCertificateInstead = "the host gets the default certificate"

// ChooseDefaultCertificate takes --default-certificate if it is usable, and else the generated one.
func ChooseDefaultCertificate(view View) (*model.Certificate, []problem.Problem) {
	chosen, r := *view.GeneratedCertificate(), &Report{}
	if ref := view.Flags().DefaultCertificate; !ref.IsZero() {
		c := view.Certificate(ref)
		fault := c.fault
		if fault == nil {
			chosen, fault = *c.pair, c.Validity(view)
		} else {
			fault = new(fault.Applying("a generated certificate is served"))
		}
		if fault != nil {
			r.Add(ref, fault.At("--default-certificate", ref.Key()))
		}
	}
	chosen.Default = true
	return &chosen, r.Problems
}

// WildcardOver is the wildcard that stands for a name's first label.
func WildcardOver(name string) string {
	_, parent, _ := strings.Cut(name, ".")
	return "*." + parent
}
