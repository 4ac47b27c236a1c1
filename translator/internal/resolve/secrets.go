package resolve

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lintel-ingress/lintel/internal/lib/certs"
	"github.com/lintel-ingress/lintel/internal/lib/suggest"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

const (
	caKey  = "ca.crt"
	crlKey = "ca.crl"
)

// SecretData is what a Secret holds, unless it is missing, in quarantine or Lintel's own.
func SecretData(view View, ref object.Ref) (map[string][]byte, *problem.Problem) {
	secret := view.Secret(ref)
	if secret == nil {
		return nil, &problem.Problem{Code: problem.SecretNotFound, Absent: ref,
			Message: ref.String() + " does not exist", Fix: "create it in that namespace, or correct the name"}
	}
	if _, own := secret.Data[model.TicketKeysEntry]; own {
		return nil, &problem.Problem{Code: problem.ReferenceRefused,
			Message: ref.String() + " holds Lintel's session ticket keys", Fix: "name another Secret"}
	}
	if fault := Rejection(view, ref); fault != nil {
		return nil, fault
	}
	return secret.Data, nil
}

// InvalidSecret is the problem of a Secret whose content is unusable.
func InvalidSecret(ref object.Ref, why, fix string) *problem.Problem {
	return &problem.Problem{Code: problem.SecretInvalid, Message: ref.String() + " is unusable: " + why, Fix: fix}
}

// RequireKeys reports the first of the keys that a Secret lacks or has empty.
func RequireKeys(ref object.Ref, data map[string][]byte, keys ...string) *problem.Problem {
	for _, key := range keys {
		value, present := data[key]
		if len(value) > 0 {
			continue
		}
		if present {
			return InvalidSecret(ref, "its key "+key+" is empty", "fill in "+key)
		}
		has := slices.Sorted(maps.Keys(data))
		unknown := slices.DeleteFunc(slices.Clone(has), func(k string) bool {
			return k == corev1.TLSCertKey || k == corev1.TLSPrivateKeyKey || k == caKey
		})
		fix := "add the key " + key
		if nearest, slip := suggest.Nearest(key, unknown); slip {
			fix = "rename the key " + nearest + " to " + key
		}
		return InvalidSecret(ref, "it has no key "+key+", only ["+strings.Join(has[:min(len(has), 8)], " ")+"]", fix)
	}
	return nil
}

// Authority reads the CA certificates and revocation lists of a Secret.
func Authority(view View, ref object.Ref) (*model.Authority, *problem.Problem) {
	data, fault := SecretData(view, ref)
	if fault == nil {
		fault = RequireKeys(ref, data, caKey)
	}
	if fault != nil {
		return nil, fault
	}
	trust := &model.Authority{Source: model.Source{Object: ref, Field: problem.DataField(caKey)}}
	var err error
	if trust.CA, err = certs.ParseAuthority(data[caKey]); err != nil {
		return nil, InvalidSecret(ref, "in "+caKey+", "+err.Error(), "store the CA's PEM certificates in "+caKey)
	}
	if len(data[crlKey]) > 0 {
		if trust.CRL, err = certs.ParseRevocations(data[crlKey]); err != nil {
			return nil, InvalidSecret(ref, "in "+crlKey+", "+err.Error(), "store PEM revocation lists in "+crlKey+", or remove the key")
		}
	}
	return trust, nil
}

// UpstreamSecret reads the CA if the backend is to be verified, and the key pair if there is one.
func UpstreamSecret(view View, ref object.Ref, verify bool) (trust *model.Authority, client *model.Certificate, fault *problem.Problem) {
	data, fault := SecretData(view, ref)
	if fault == nil && verify {
		trust, fault = Authority(view, ref)
	}
	if fault == nil && len(data[corev1.TLSPrivateKeyKey]) > 0 {
		c := view.Certificate(ref)
		client, fault = c.pair, c.fault
	}
	return trust, client, fault
}
