package e2e

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"net/http"
	"strings"
	"testing"
	"time"

	networking "k8s.io/api/networking/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// caseApps are a case's namespaces: "a", the default, and "b".
type caseApps [2]*h.App

func (a caseApps) in(namespace string) *h.App {
	if namespace == "b" {
		return a[1]
	}
	return a[0]
}

type caseService struct {
	Name, Namespace string
	Ports           []h.Port
	Pods            *int
	// Replies let it play an auth server or a failing application. The first that fits is used.
	Replies []struct {
		Path                            string
		Status                          int
		RequestHeaders, ResponseHeaders h.Header
	}
}

type caseSecret struct {
	Name, Namespace string
	// Data makes it an Opaque Secret. Otherwise it holds a certificate that has its name.
	Data       map[string]string
	Hosts      []string
	Key, Fault string
}

// caseIngress may have ${pod:NAME} in an annotation, for the address of that Service's first pod.
type caseIngress struct {
	Name, Namespace string
	Annotations     map[string]string
	Spec            networking.IngressSpec
}

func (c testCase) create(t *testing.T, apps caseApps) {
	var addresses []string
	for _, s := range c.Services {
		backend := h.Backend{Ports: s.Ports, Handler: s.reply}
		if s.Pods != nil {
			backend.Pods = cmp.Or(*s.Pods, h.NoPods)
		}
		if pods := apps.in(s.Namespace).ServiceWith(s.Name, backend).Pods; len(pods) > 0 {
			addresses = append(addresses, "${pod:"+s.Name+"}", pods[0].Address)
		}
	}
	for _, s := range c.Secrets {
		if s.Data != nil {
			apps.in(s.Namespace).Secret(s.Name, s.Data)
		} else {
			apps.in(s.Namespace).TLSSecret(s.Name, s.certificate(t))
		}
	}
	hosts := map[string]bool{}
	for _, i := range c.Ingresses {
		ingress := apps.in(i.Namespace).Ingress(i.Name)
		if c.Needs == "nginx" {
			ingress.Nginx()
		}
		i.Spec.IngressClassName = ingress.Spec.IngressClassName
		ingress.Spec = i.Spec
		for name, value := range i.Annotations {
			ingress.Annotate(name, strings.NewReplacer(addresses...).Replace(value))
		}
		awaitSeniority(hosts, i.Spec.Rules)
		ingress.Apply()
	}
}

// awaitSeniority waits for the next second, the unit of creation times, if an Ingress made in this
// one has any of the same hosts. A wildcard counts as every host.
func awaitSeniority(hosts map[string]bool, rules []networking.IngressRule) {
	for _, rule := range rules {
		if hosts[rule.Host] || hosts["*"] {
			time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
			clear(hosts)
		}
	}
	for _, rule := range rules {
		hosts[rule.Host] = true
		hosts["*"] = hosts["*"] || strings.HasPrefix(rule.Host, "*")
	}
}

func (s caseService) reply(w http.ResponseWriter, r *http.Request) {
	for _, reply := range s.Replies {
		if (reply.Path == "" || reply.Path == r.RequestURI) && reply.RequestHeaders.Match("request", r.Header) == nil {
			for name, value := range reply.ResponseHeaders {
				w.Header().Set(name, value)
			}
			h.EchoStatus(w, r, cmp.Or(reply.Status, http.StatusOK))
			return
		}
	}
	h.EchoStatus(w, r, http.StatusOK)
}

func (s caseSecret) certificate(t *testing.T) *testenv.Certificate {
	spec := testenv.CertificateSpec{Name: s.Name, Hosts: s.Hosts}
	if s.Key != "ecdsa" {
		spec.Key = testenv.RSAKey()
	}
	switch s.Fault {
	case "":
	case "garbage":
		return &testenv.Certificate{CertPEM: []byte("not a certificate"), KeyPEM: []byte("not a key")}
	case "empty":
		return &testenv.Certificate{CertPEM: []byte{}, KeyPEM: []byte{}}
	case "mismatched-key":
		return &testenv.Certificate{CertPEM: testenv.NewCertificate(spec).CertPEM, KeyPEM: testenv.SelfSigned("other").KeyPEM}
	case "expired":
		spec.NotAfter = time.Now().Add(-time.Hour)
	case "rsa1024":
		key, err := rsa.GenerateKey(rand.Reader, 1024)
		testenv.Must(t, err)
		spec.Key = key
	default:
		t.Fatalf("Secret %s has the unknown fault %q", s.Name, s.Fault)
	}
	return testenv.NewCertificate(spec)
}
