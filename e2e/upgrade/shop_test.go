package upgrade

import (
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// shop is a tenant with every kind of guard and session that the released commit has.
type shop struct {
	*h.App
	t          *testing.T
	host, mtls string
	clientCert *testenv.Certificate
	// guest is the user who was added last.
	guest string

	// sessions and defaultCert are what clients were given by the released commit.
	sessions    []exchange
	defaultCert *x509.Certificate
}

type exchange struct {
	request h.Request
	want    h.Want
}

func newShop(t *testing.T, app *h.App) *shop {
	ca := testenv.NewCA("clients")
	s := &shop{App: app, t: t, host: app.Host("www"), mtls: app.Host("mtls"), clientCert: ca.Issue("ann")}
	s.ConfigMap("settings", map[string]string{"limit-conn-zone-variable": "$http_x_token"})
	s.Secret("ca", map[string]string{"ca.crt": string(ca.CertPEM)})
	s.invite("first")
	s.ServiceWith("web", h.Backend{Pods: 3})
	s.ServiceWith("stable", h.Backend{Pods: 2})
	s.ServiceWith("beta", h.Backend{Pods: 2})
	s.ServiceWith("login", h.Backend{Handler: func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-User", "ann")
		if r.Header.Get("X-Token") != "good" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}})
	for name, annotations := range map[string][]string{
		"open":     nil,
		"password": {"auth-type", "basic", "auth-secret", "users"},
		"sso":      {"auth-url", "http://login." + s.Namespace + ".svc/", "auth-response-headers", "X-User"},
		"inside":   {"allowlist-source-range", "10.245.0.0/16"},
		"outside":  {"allowlist-source-range", "192.0.2.0/24"},
		"either": {"satisfy", "any", "allowlist-source-range", "192.0.2.0/24",
			"auth-type", "basic", "auth-secret", "users"},
		"roomy":      {"limit-rps", "1000"},
		"limited":    {"limit-rpm", "1"},
		"balanced":   {"affinity", "cookie"},
		"persistent": {"affinity", "cookie", "affinity-mode", "persistent"},
	} {
		s.Ingress(name).Nginx().Prefix(s.host, "/"+name, "web").Annotate(annotations...).Apply()
	}
	// A canary takes its share of every path of the Service, so this one has its own.
	s.Ingress("split").Nginx().Prefix(s.host, "/split", "stable").Annotate("affinity", "cookie").Apply()
	s.Ingress("canary").Nginx().Prefix(s.host, "/split", "beta").Annotate("canary", "true", "canary-weight", "50").Apply()
	s.Ingress("site").Nginx().Prefix(s.host, "/", "web").Secure(s.host).Apply()
	s.Ingress("mtls").Nginx().Prefix(s.mtls, "/", "web").Secure(s.mtls).
		Annotate("auth-tls-secret", s.Namespace+"/ca").Apply()
	// With these the present commit splits each port's routes into several tables.
	others := s.Ingress("others").Nginx()
	for n := range 100 {
		others.Prefix(s.Host(fmt.Sprint("other", n)), "/", "web")
	}
	others.Apply()
	return s
}

// invite replaces the guest. Every user's password is apple.
func (s *shop) invite(guest string) {
	s.guest = guest
	s.Secret("users", map[string]string{"auth": "ann:{PLAIN}apple\n" + guest + ":{PLAIN}apple"})
}

func (s *shop) get(path string) h.Request { return h.Get("https://" + s.host + path) }

func (s *shop) as(user, path string) h.Request {
	return s.get(path).With("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user+":apple")))
}

// meetClients collects what clients keep: cookies, and the default certificate.
func (s *shop) meetClients() {
	s.defaultCert = s.Await(h.Get("https://unknown.test/"), h.Want{Status: http.StatusNotFound}).Cert
	for _, path := range []string{"/balanced", "/persistent", "/split"} {
		for range 4 {
			got := s.Await(s.get(path), h.Want{Status: http.StatusOK, ResponseHeader: h.Header{"Set-Cookie": "~="}})
			var cookies []string
			for _, line := range got.Header.Values("Set-Cookie") {
				pair, _, _ := strings.Cut(line, ";")
				cookies = append(cookies, pair)
			}
			s.sessions = append(s.sessions, exchange{
				s.get(path).With("Cookie", strings.Join(cookies, "; ")), h.Want{Service: got.Echo.Service, Pod: got.Echo.Pod},
			})
		}
	}
}

// guarded has, for each guard, a request that it admits and one that it refuses.
func (s *shop) guarded() []exchange {
	web, certified := h.Want{Service: "web"}, h.Get("https://"+s.mtls+"/")
	certified.ClientCert = s.clientCert
	return []exchange{
		{s.as("ann", "/password"), web},
		{s.as("eve", "/password"), h.Want{Status: http.StatusUnauthorized}},
		{s.get("/sso").With("X-Token", "good"), h.Want{Service: "web", RequestHeader: h.Header{"X-User": "ann"}}},
		{s.get("/sso").With("X-Token", "bad"), h.Want{Status: http.StatusUnauthorized}},
		{s.get("/inside"), web},
		{s.get("/outside"), h.Want{Status: http.StatusForbidden}},
		{s.as("ann", "/either"), web},
		{s.get("/either"), h.Want{Status: http.StatusUnauthorized}},
		{s.get("/roomy").With("X-Token", "good"), web},
		{certified, web},
		{h.Get("https://" + s.mtls + "/"), h.Want{Status: http.StatusBadRequest}},
	}
}

// addLoad keeps clients on one Envoy, none of which may ever get another answer.
func (s *shop) addLoad(load *h.Load, client h.Client) {
	upload := s.get("/open")
	upload.Method, upload.Body, upload.Chunked = http.MethodPost, []byte("an order"), true
	load.Hold(client, upload, h.Want{Service: "web"})
	load.Fresh(client, s.get("/open").Over(h.HTTP2), h.Want{Service: "web", Cert: "site"})
	for _, e := range s.guarded() {
		load.Hold(client, e.request, e.want)
	}
}

// verify checks on every Envoy that a changed guard arrives, and what the load does not check.
func (s *shop) verify(phase string) {
	previous := s.guest
	s.invite(phase)
	s.Await(s.as(phase, "/password"), h.Want{Service: "web"})
	s.Await(s.as(previous, "/password"), h.Want{Status: http.StatusUnauthorized})
	s.Await(s.get("/limited").With("X-Token", "good"), h.Want{Status: http.StatusServiceUnavailable})
	for n, proxy := range s.Stack.Proxies {
		for _, session := range s.sessions {
			if _, err := proxy.Expect(session.request, session.want); err != nil {
				s.t.Errorf("%s, pod %d: a session has moved: %v", phase, n, err)
			}
		}
		if got, err := proxy.Do(h.Get("https://unknown.test/")); err != nil || !got.Cert.Equal(s.defaultCert) {
			s.t.Errorf("%s, pod %d: the default certificate has changed (%v)", phase, n, err)
		}
	}
}
