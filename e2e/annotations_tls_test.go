package e2e

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"net/url"
	"slices"
	"time"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// clientCA applies the Secret ca.
func (s *site) clientCA() *testenv.Certificate {
	s.t.Helper()
	ca := testenv.NewCA("clients")
	s.Secret("ca", map[string]string{"ca.crt": string(ca.CertPEM)})
	return ca
}

// serveMutual serves the subject behind a new CA, and returns a certificate of it for CN=api.
func (s *site) serveMutual() (ca, good *testenv.Certificate) {
	s.t.Helper()
	ca = s.clientCA()
	good = ca.Issue("api")
	s.serveTLS("/")
	s.Await(withCert(s.https("/"), good), h.Want{Service: "web", Cert: "web", RequestHeader: h.Header{"Ssl-Client-Verify": "SUCCESS"}})
	return ca, good
}

// withIntermediates issues a leaf under intermediates, and returns it as it is presented.
func withIntermediates(root *testenv.Certificate, n int, hosts ...string) tls.Certificate {
	var above [][]byte
	for i := range n {
		root = testenv.NewCertificate(testenv.CertificateSpec{Name: fmt.Sprint("intermediate", i), CA: true, Issuer: root})
		above = slices.Insert(above, 0, root.Leaf.Raw)
	}
	leaf := root.Issue("leaf", hosts...).TLS()
	leaf.Certificate = append(leaf.Certificate, above...)
	return leaf
}

// handshake is for what the harness's client does not set: chains, ciphers and sessions.
func (s *site) handshake(config *tls.Config) (*tls.Conn, error) {
	config.InsecureSkipVerify = true
	if config.ServerName == "" {
		config.ServerName = s.host
	}
	conn, err := tls.DialWithDialer(&net.Dialer{Timeout: testenv.Patience}, "tcp", s.Stack.HTTPSAddress, config)
	if err == nil {
		s.t.Cleanup(func() { conn.Close() })
		err = conn.SetDeadline(time.Now().Add(testenv.Patience))
	}
	return conn, err
}

func (s *site) wantStatusWith(config *tls.Config, statuses ...int) {
	s.t.Helper()
	conn, err := s.handshake(config)
	testenv.Must(s.t, err)
	fmt.Fprintf(conn, "GET / HTTP/1.1\r\nHost: %s\r\n\r\n", s.host)
	s.wantStatusLine(conn, statuses...)
}

const (
	ecdsaAES128 = tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256
	ecdsaAES256 = tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384
	ecdsaChaCha = tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256
)

// wantCipher offers ciphers over TLS 1.2. Zero wants the handshake to fail.
func (s *site) wantCipher(want uint16, offered ...uint16) {
	s.t.Helper()
	testenv.Eventually(s.t, func() error {
		var got uint16
		if conn, err := s.handshake(&tls.Config{MaxVersion: tls.VersionTLS12, CipherSuites: offered}); err == nil {
			got = conn.ConnectionState().CipherSuite
		}
		if got != want {
			return fmt.Errorf("got %s, want %s", tls.CipherSuiteName(got), tls.CipherSuiteName(want))
		}
		return nil
	})
}

var clientCertScenarios = []scenario{
	{"client certificate required", notes{"auth-tls-secret": "<ns>/ca", "auth-tls-verify-client": "on", "ssl-redirect": "false"}, func(s *site) {
		other := s.Host("other")
		s.rule("regex", "/v[0-9]+/.*", "open", notes{"use-regex": "true"}).Prefix(other, "/", "open").Prefix("*."+s.Namespace+".test", "/", "open").Apply()
		s.Ingress("other").Nginx().Prefix(other, "/x", "open").Secure(other).Apply()
		_, good := s.serveMutual()
		s.Await(h.Get("https://"+other+"/"), h.Want{Service: "open", Cert: "other"})
		s.wantStatus(s.http("/v1/x"), 308)
		s.wantStatus(withSNI(s.https("/"), h.None), 421)
		forged := h.Header{"Ssl-Client-Verify": "SUCCESS", "Ssl-Client-Subject-Dn": "CN=root", "Ssl-Client-Cert": "forged"}
		for target, service := range map[string]string{"/": "web", "/v1/x": "open"} {
			for _, protocol := range []h.Protocol{h.HTTP1, h.HTTP2, h.WebSocket} {
				r := h.Request{URL: "https://" + s.host + target, Protocol: protocol, Header: forged}
				s.Await(withCert(r, good), h.Want{Service: service, RequestHeader: h.Header{
					"Ssl-Client-Verify": "SUCCESS", "Ssl-Client-Subject-Dn": "CN=api", "Ssl-Client-Issuer-Dn": "CN=clients", "Ssl-Client-Cert": "",
				}})
				s.Check(r, h.Want{Status: 400})
				s.Check(withCert(r, testenv.NewCA("clients").Issue("api")), h.Want{Status: 400})
				for _, sni := range []string{h.None, other, "unknown.test"} {
					s.Check(withSNI(withCert(r, good), sni), h.Want{Status: 421})
				}
				s.Check(s.http(target).Over(protocol).With("X-Forwarded-Proto", "https"), h.Want{Status: 308})
			}
		}
		s.Check(withSNI(withCert(h.Get("https://"+other+"/"), good), s.host), h.Want{Status: 421})
		// Envoy never counts a resumed session as validated.
		sessions := &tls.Config{Certificates: []tls.Certificate{good.TLS()}, ClientSessionCache: tls.NewLRUClientSessionCache(1)}
		s.wantStatusWith(sessions, 200)
		s.wantStatusWith(sessions, 200)
	}},
	{"client certificate optional", notes{"auth-tls-secret": "<ns>/ca", "auth-tls-verify-client": "optional", "auth-tls-pass-certificate-to-upstream": "true"}, func(s *site) {
		_, good := s.serveMutual()
		passed, _ := url.PathUnescape(s.Check(withCert(s.https("/"), good), h.Want{Service: "web"}).Echo.Header.Get("Ssl-Client-Cert"))
		if passed != string(good.CertPEM) {
			s.t.Errorf("the backend got the certificate %q", passed)
		}
		s.Check(s.https("/").With("Ssl-Client-Cert", "forged").With("Ssl-Client-Subject-Dn", "CN=root"),
			h.Want{Service: "web", RequestHeader: h.Header{"Ssl-Client-Verify": "NONE", "Ssl-Client-Cert": "", "Ssl-Client-Subject-Dn": ""}})
		s.Check(withCert(s.https("/"), testenv.SelfSigned("api")), h.Want{Status: 400})
	}},
	{"client certificate of any CA", notes{"auth-tls-secret": "<ns>/ca", "auth-tls-verify-client": "optional_no_ca"}, func(s *site) {
		s.serveMutual()
		s.Check(withCert(s.https("/"), testenv.SelfSigned("stranger")),
			h.Want{Service: "web", RequestHeader: h.Header{"Ssl-Client-Verify": "~^FAILED", "Ssl-Client-Subject-Dn": "CN=stranger"}})
	}},
	{"client certificate by name", notes{"auth-tls-secret": "<ns>/ca", "auth-tls-match-cn": "CN=(api|cron)"}, func(s *site) {
		ca, _ := s.serveMutual()
		s.Check(withCert(s.https("/"), ca.Issue("cron-2", "san.test")), h.Want{Service: "web"})
		for _, protocol := range []h.Protocol{h.HTTP1, h.WebSocket} {
			s.Check(withCert(s.https("/").Over(protocol), ca.Issue("guest", "api")).With("Ssl-Client-Subject-Dn", "CN=api"), h.Want{Status: 403})
		}
	}},
	{"client certificate error page", notes{"auth-tls-secret": "<ns>/ca", "auth-tls-error-page": "https://help.test/certs"}, func(s *site) {
		s.serveMutual()
		s.wantRedirect(s.https("/x"), 302, "https://help.test/certs")
		s.wantRedirect(withCert(s.https("/x"), testenv.SelfSigned("api")), 302, "https://help.test/certs")
	}},
	{"client certificate depth", notes{"auth-tls-secret": "<ns>/ca", "auth-tls-verify-depth": "2"}, func(s *site) {
		ca, _ := s.serveMutual()
		s.wantStatusWith(&tls.Config{Certificates: []tls.Certificate{withIntermediates(ca, 2)}}, 200)
		s.wantStatusWith(&tls.Config{Certificates: []tls.Certificate{withIntermediates(ca, 3)}}, 400)
	}},
	{"client certificate revoked, then its CA gone", notes{"auth-tls-secret": "<ns>/ca"}, func(s *site) {
		ca, revoked := s.serveMutual()
		list, err := x509.CreateRevocationList(rand.Reader, &x509.RevocationList{
			Number: big.NewInt(1), ThisUpdate: time.Now().Add(-time.Hour), NextUpdate: time.Now().Add(time.Hour),
			RevokedCertificateEntries: []x509.RevocationListEntry{{SerialNumber: revoked.Leaf.SerialNumber, RevocationTime: time.Now()}},
		}, ca.Leaf, ca.Key)
		testenv.Must(s.t, err)
		s.Secret("ca", map[string]string{"ca.crt": string(ca.CertPEM), "ca.crl": string(pem.EncodeToMemory(&pem.Block{Type: "X509 CRL", Bytes: list}))})
		s.wantStatus(withCert(s.https("/"), revoked), 400)
		good := withCert(s.https("/"), ca.Issue("api"))
		s.wantService(good, "web")
		s.Secret("ca", map[string]string{"tls.crt": string(ca.CertPEM), "tls.key": string(ca.KeyPEM)})
		s.wantClosed(good, 503, "ca.crt")
		s.wantStatus(s.https("/"), 503)
	}},
	{"client certificate reaches the auth server", notes{"auth-tls-secret": "<ns>/ca", "auth-url": "http://<pod:login>/"}, func(s *site) {
		log := &podLog{}
		s.service("login", h.Backend{Handler: log.handle})
		_, good := s.serveMutual()
		s.Check(withCert(s.https("/"), good).With("X-Id", "call").With("Ssl-Client-Subject-Dn", "CN=root"), h.Want{Service: "web"})
		log.await(s.t, "call", h.Want{RequestHeader: h.Header{"Ssl-Client-Verify": "SUCCESS", "Ssl-Client-Subject-Dn": "CN=api", "Ssl-Client-Issuer-Dn": "CN=clients"}})
	}},
	{"ciphers", notes{"ssl-ciphers": "ECDHE-ECDSA-AES256-GCM-SHA384:DHE-RSA-AES128-GCM-SHA256:ECDHE-ECDSA-AES128-GCM-SHA256:!aNULL"}, func(s *site) {
		s.serveTLS("/")
		s.Await(s.https("/"), h.Want{Service: "web", Cert: "web"})
		s.wantCipher(ecdsaAES256, ecdsaAES128, ecdsaAES256)
		s.wantCipher(0, ecdsaChaCha)
	}},
	{"client's order of ciphers", notes{"ssl-ciphers": "ECDHE-ECDSA-AES256-GCM-SHA384:ECDHE-ECDSA-AES128-GCM-SHA256", "ssl-prefer-server-ciphers": "false"}, func(s *site) {
		s.serveTLS("/")
		s.Await(s.https("/"), h.Want{Service: "web", Cert: "web"})
		s.wantCipher(ecdsaAES128, ecdsaAES128, ecdsaAES256) // Go always puts AES-128 first.
	}},
	{"passthrough", notes{"ssl-passthrough": "true"}, func(s *site) {
		config := h.ServerTLS(testenv.SelfSigned("backend"))
		config.ClientAuth = tls.RequestClientCert
		s.service("web", h.Backend{TLS: config})
		s.listenOnClusterIP("web", config)
		s.serveTLS("/")
		got := s.Await(withCert(s.https("/"), testenv.SelfSigned("api")), h.Want{Status: 200, Cert: "backend", RequestHeader: h.Header{"X-Real-Ip": ""}})
		if got.Echo.SNI != s.host || got.Echo.ClientCert != "api" {
			s.t.Errorf("the backend saw the SNI %q and the client %q", got.Echo.SNI, got.Echo.ClientCert)
		}
		s.wantRedirect(s.http("/x"), 308, "https://<host>/x")
	}},
	{"passthrough on a guarded host is refused", notes{"ssl-passthrough": "true", "allowlist-source-range": "127.0.0.9"}, func(s *site) {
		s.serveTLS("/")
		s.AwaitWarning("web", "ssl-passthrough")
		testenv.Eventually(s.t, func() error {
			got, err := s.Stack.Expect(s.https("/"), h.Want{Cert: "web"})
			if err == nil && got.Status != 403 && got.Status != 503 {
				err = fmt.Errorf("status %d, want a refusal", got.Status)
			}
			return err
		})
	}},
}

// backendTrust applies the Secret backend, with a CA and a client certificate for CN=proxy.
func (s *site) backendTrust() *testenv.Certificate {
	s.t.Helper()
	ca := testenv.NewCA("backends")
	proxy := ca.Issue("proxy")
	s.Secret("backend", map[string]string{"ca.crt": string(ca.CertPEM), "tls.crt": string(proxy.CertPEM), "tls.key": string(proxy.KeyPEM)})
	return ca
}

// wantBackends serves each TLS configuration under a path of its own, and wants its status.
func (s *site) wantBackends(statuses map[*tls.Config]int) {
	s.t.Helper()
	wants := map[string]int{}
	for config, status := range statuses {
		name := fmt.Sprint("web", len(wants))
		s.service(name, h.Backend{TLS: config})
		s.subject("/"+name, name).Apply()
		wants[name] = status
	}
	for name, status := range wants {
		s.wantStatus(s.http("/"+name), status)
	}
}

var backendTLSScenarios = []scenario{
	{"HTTPS backend", notes{"backend-protocol": "HTTPS"}, func(s *site) {
		s.service("web", h.Backend{TLS: h.ServerTLS(testenv.SelfSigned("anything"))})
		s.serve("/")
		if got := s.wantService(s.http("/"), "web").Echo; !got.TLS || got.SNI != "" || got.Proto != "HTTP/1.1" {
			s.t.Errorf("the backend got %s with TLS %t and SNI %q", got.Proto, got.TLS, got.SNI)
		}
		s.wantService(s.https("/").Over(h.WebSocket), "web")
	}},
	{"gRPC backend over TLS", notes{"backend-protocol": "GRPCS"}, func(s *site) {
		s.service("web", h.Backend{TLS: h.ServerTLS(testenv.SelfSigned("anything"))})
		s.serve("/")
		s.wantService(s.https("/echo.Echo/Say").Over(h.GRPC), "web")
	}},
	{"backend follows the client's scheme", notes{"backend-protocol": "AUTO_HTTP"}, func(s *site) {
		s.service("secure", h.Backend{TLS: h.ServerTLS(testenv.SelfSigned("anything"))})
		s.subject("/plain", "web").Prefix(s.host, "/secure", "secure").Apply()
		s.wantService(s.http("/plain"), "web")
		s.wantService(s.https("/secure"), "secure")
	}},
	{"backend verified, with a client certificate", notes{
		"backend-protocol": "HTTPS", "proxy-ssl-secret": "<ns>/backend", "proxy-ssl-verify": "on", "proxy-ssl-name": "web.internal", "proxy-ssl-server-name": "on",
	}, func(s *site) {
		ca := s.backendTrust()
		mutual := h.ServerTLS(ca.Issue("web", "web.internal"))
		mutual.ClientAuth, mutual.ClientCAs = tls.RequireAndVerifyClientCert, ca.Pool()
		s.service("web", h.Backend{TLS: mutual})
		s.serve("/")
		if got := s.wantService(s.http("/"), "web").Echo; got.SNI != "web.internal" || got.ClientCert != "proxy" {
			s.t.Errorf("the backend saw the SNI %q and the client %q", got.SNI, got.ClientCert)
		}
		s.wantBackends(map[*tls.Config]int{
			h.ServerTLS(ca.Issue("web", "other.internal")):         502,
			h.ServerTLS(testenv.SelfSigned("web", "web.internal")): 502,
		})
	}},
	{"backend chain depth", notes{
		"backend-protocol": "HTTPS", "proxy-ssl-secret": "<ns>/backend", "proxy-ssl-verify": "on", "proxy-ssl-name": "web.internal", "proxy-ssl-verify-depth": "2",
	}, func(s *site) {
		ca := s.backendTrust()
		s.wantBackends(map[*tls.Config]int{
			{Certificates: []tls.Certificate{withIntermediates(ca, 2, "web.internal")}}:                        200,
			{Certificates: []tls.Certificate{withIntermediates(testenv.NewCA("backends"), 2, "web.internal")}}: 502,
		})
	}},
	{"backend TLS version", notes{"backend-protocol": "HTTPS", "proxy-ssl-secret": "<ns>/backend", "proxy-ssl-protocols": "TLSv1.3"}, func(s *site) {
		certs := []tls.Certificate{s.backendTrust().Issue("web").TLS()}
		s.wantBackends(map[*tls.Config]int{
			{Certificates: certs, MinVersion: tls.VersionTLS13}: 200,
			{Certificates: certs, MaxVersion: tls.VersionTLS12}: 502,
		})
	}},
	{"backend ciphers", notes{"backend-protocol": "HTTPS", "proxy-ssl-secret": "<ns>/backend", "proxy-ssl-ciphers": "ECDHE-ECDSA-AES256-GCM-SHA384"}, func(s *site) {
		certs := []tls.Certificate{s.backendTrust().Issue("web").TLS()}
		s.wantBackends(map[*tls.Config]int{
			{Certificates: certs, MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{ecdsaAES128, ecdsaAES256}}: 200,
			{Certificates: certs, MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{ecdsaAES128}}:              502,
		})
	}},
}
