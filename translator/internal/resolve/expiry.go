package resolve

import (
	"fmt"
	"time"

	"github.com/lintel-ingress/lintel/internal/lib/certs"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// expiry is the problem that something has with time, if it has one.
func expiry(view View, what string, life certs.Lifetime, renew string) *problem.Problem {
	const layout = "2006-01-02 15:04 UTC"
	start, end := life.NotBefore.UTC().Format(layout), life.NotAfter.UTC().Format(layout)
	// What is short-lived is always near its end, and is renewed before its last quarter.
	warning := min(14*24*time.Hour, life.NotAfter.Sub(life.NotBefore)/4)
	switch {
	case view.Reached(life.NotAfter):
		return &problem.Problem{Code: problem.CertificateExpired, Message: what + " expired on " + end, Fix: renew}
	case view.Reached(life.NotAfter.Add(-warning)):
		return &problem.Problem{Code: problem.CertificateExpiring, Message: what + " expires on " + end, Fix: renew}
	case !view.Reached(life.NotBefore.Add(-10 * time.Minute)): // Our clock moves only once a minute.
		return &problem.Problem{Code: problem.CertificateExpired, Message: what + " is not valid before " + start,
			Fix: "check the issuer's clock"}
	}
	return nil
}

// TrustExpiry lists the problems that CAs and revocation lists have with time. The peer is "client"
// or "backend". They close nothing, as Envoy itself refuses the peers that are concerned.
func TrustExpiry(view View, trust *model.Authority, peer string) (problems []problem.Problem) {
	judge := func(kind, key string, life certs.Lifetime) *problem.Problem {
		what := fmt.Sprintf("the %s %.200q in %s", kind, life.Name, trust.Source.Object)
		fault := expiry(view, what, life, "store a current one in "+key)
		if fault != nil {
			fault.Instead = "without a valid one, every " + peer + " certificate from that CA is refused"
		}
		return fault
	}
	// A bundle can outlive a CA that nobody uses, so that is only a warning while another is valid.
	authorities := certs.AuthorityLifetimes(trust.CA)
	for i, life := range authorities {
		if fault := judge("CA", caKey, life); fault != nil {
			last := authorities[len(authorities)-1]
			if i < len(authorities)-1 && !view.Reached(last.NotAfter) {
				fault.Code, fault.Fix = problem.CertificateExpiring, "renew that CA in "+caKey+", or remove it"
			}
			problems = append(problems, *fault)
			break
		}
	}
	for _, life := range certs.RevocationLifetimes(trust.CRL) {
		if fault := judge("revocation list of", crlKey, life); fault != nil {
			return append(problems, *fault)
		}
	}
	return problems
}
