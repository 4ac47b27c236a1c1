package e2e

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

var everyCurve = []tls.CurveID{tls.X25519MLKEM768, tls.X25519, tls.CurveP256, tls.CurveP384, tls.CurveP521}

// everyKey has a key of each type that nginx takes, by a name that can be a DNS label.
func everyKey(t *testing.T) map[string]crypto.Signer {
	_, edwards, err := ed25519.GenerateKey(rand.Reader)
	testenv.Must(t, err)
	keys := map[string]crypto.Signer{"ed25519": edwards, "rsa": testenv.RSAKey()}
	for name, curve := range map[string]elliptic.Curve{"p384": elliptic.P384(), "p521": elliptic.P521()} {
		keys[name], err = ecdsa.GenerateKey(curve, rand.Reader)
		testenv.Must(t, err)
	}
	return keys
}

func TestBackendsWithUnusualTLSAreReached(t *testing.T) {
	presenting := func(key crypto.Signer) *tls.Config {
		return h.ServerTLS(testenv.NewCertificate(testenv.CertificateSpec{Name: "pod", Key: key}))
	}
	configs := map[string]*tls.Config{}
	for name, key := range everyKey(t) {
		configs[name] = presenting(key)
	}
	for _, curve := range everyCurve {
		config := presenting(nil)
		config.CurvePreferences, configs[fmt.Sprint("curve", uint16(curve))] = []tls.CurveID{curve}, config
	}
	for _, suite := range []uint16{
		tls.TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA, tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256,
		tls.TLS_RSA_WITH_AES_256_GCM_SHA384, tls.TLS_RSA_WITH_AES_128_CBC_SHA,
	} {
		config := presenting(testenv.RSAKey())
		config.MaxVersion, config.CipherSuites, config.NextProtos = tls.VersionTLS12, []uint16{suite}, nil
		configs[fmt.Sprint("suite", suite)] = config
	}
	h.OnShared(t, func(_ *testing.T, app *h.App) {
		ingress := app.Ingress("site").Annotate("backend-protocol", "HTTPS")
		for name, config := range configs {
			app.ServiceWith(name, h.Backend{TLS: config})
			ingress.Prefix(app.Host("www"), "/"+name, name)
		}
		ingress.Apply()
		for name := range configs {
			app.Await(h.Get("http://"+app.Host("www")+"/"+name), h.Want{Service: name})
		}
	})
}

func TestClientsMayUseAnyCurveAndKeyType(t *testing.T) {
	h.OnShared(t, func(t *testing.T, app *h.App) {
		s := newSite(t, app.Stack)
		s.notes = notes{"auth-tls-secret": "<ns>/ca"}
		ca, _ := s.serveMutual()
		for name, key := range everyKey(t) {
			client := testenv.NewCertificate(testenv.CertificateSpec{Name: name, Key: key, Issuer: ca})
			s.Check(withCert(s.https("/"), client), h.Want{Service: "web"})

			host := s.Host(name)
			spec := testenv.CertificateSpec{Name: name, Key: key, Hosts: []string{host}}
			s.TLSSecret(name, testenv.NewCertificate(spec))
			s.Ingress(name).Prefix(host, "/", "web").TLS(name, host).Apply()
			s.Await(h.Get("https://"+host+"/"), h.Want{Service: "web", Cert: name})
			if _, err := s.handshake(&tls.Config{ServerName: host, MaxVersion: tls.VersionTLS12}); err != nil {
				t.Errorf("a %s certificate over TLS 1.2: %v", name, err)
			}
		}
		for _, curve := range everyCurve {
			config := &tls.Config{ServerName: s.Host("rsa"), CurvePreferences: []tls.CurveID{curve}}
			if _, err := s.handshake(config); err != nil {
				t.Errorf("a client with only %s: %v", curve, err)
			}
		}
	})
}

func TestTheConfigMapChoosesTheCurves(t *testing.T) {
	t.Parallel()
	stack := h.New(t, h.Options{Files: true})
	s := newSite(t, stack)
	s.ConfigMap("settings", map[string]string{"ssl-ecdh-curve": "X448:secp384r1:prime256v1"})
	stack.Start("--configmap", s.Namespace+"/settings")
	for _, curve := range everyCurve {
		_, err := s.handshake(&tls.Config{CurvePreferences: []tls.CurveID{curve}})
		if want := curve == tls.CurveP256 || curve == tls.CurveP384; want != (err == nil) {
			t.Errorf("a client with only %s: %v", curve, err)
		}
	}
}
