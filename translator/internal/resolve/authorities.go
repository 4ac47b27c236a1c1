package resolve

import (
	"strings"

	"github.com/lintel-ingress/lintel/internal/lib/certs"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// Authorities joins the CAs of ConfigMaps and Secrets, each of which has them in ca.crt. It fails
// unless there is at least one, and all are usable.
func Authorities(view View, refs []object.Ref) (*model.Authority, *problem.Problem) {
	if len(refs) == 0 {
		return nil, &problem.Problem{Code: problem.PolicyInvalid, Message: "it names no usable CA",
			Fix: "name a ConfigMap that has the CA in " + caKey}
	}
	joined := &model.Authority{Source: model.Source{Object: refs[0], Field: problem.DataField(caKey)}}
	for _, ref := range refs {
		read := Authority
		if ref.Kind == object.ConfigMap {
			read = configMapAuthority
		}
		trust, fault := read(view, ref)
		if fault != nil {
			return nil, fault
		}
		joined.CA, joined.CRL = append(joined.CA, trust.CA...), append(joined.CRL, trust.CRL...)
	}
	return joined, nil
}

func configMapAuthority(view View, ref object.Ref) (*model.Authority, *problem.Problem) {
	configMap := view.ConfigMap(ref)
	if configMap == nil {
		return nil, &problem.Problem{Code: problem.ConfigMapNotFound, Absent: ref, Wants: problem.Wants{Authority: true},
			Message: ref.String() + " does not exist", Fix: "create it, or correct the name"}
	}
	if fault := Rejection(view, ref); fault != nil {
		return nil, fault
	}
	ca, err := certs.ParseAuthority([]byte(configMap.Data[caKey]))
	if err != nil {
		return nil, &problem.Problem{Code: problem.PolicyInvalid,
			Message: ref.String() + " is unusable: in " + caKey + ", " + err.Error(),
			Fix:     "store the CA's PEM certificates in " + caKey}
	}
	return &model.Authority{CA: ca}, nil
}

// JoinAuthorities is the text of model.BackendTLS.Authorities.
func JoinAuthorities(refs []object.Ref) string {
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = string(ref.Kind) + "/" + ref.Name
	}
	return strings.Join(names, " ")
}

func splitAuthorities(namespace, text string) (refs []object.Ref) {
	for entry := range strings.FieldsSeq(text) {
		kind, name, _ := strings.Cut(entry, "/")
		refs = append(refs, object.Ref{Kind: object.Kind(kind), Namespace: namespace, Name: name})
	}
	return refs
}

// secure gives a backend the CAs and the client certificate that its ID names. It is false if one is
// unusable, and the backend must then have no endpoints.
func secure(view View, backend *model.Backend) bool {
	tls := backend.ID.Variant.TLS
	ownAuthority := tls.Authorities != "" || tls.SystemRoots
	if !tls.Secret.IsZero() {
		trust, client, fault := UpstreamSecret(view, tls.Secret, tls.VerifyName != "" && !ownAuthority)
		if fault != nil {
			return false
		}
		backend.Source.Object, backend.Trust, backend.ClientCertificate = tls.Secret, trust, client
	}
	if tls.Authorities != "" {
		backend.Trust, _ = Authorities(view, splitAuthorities(backend.ID.Namespace, tls.Authorities))
	}
	return tls.VerifyName == "" || tls.SystemRoots || backend.Trust != nil
}
