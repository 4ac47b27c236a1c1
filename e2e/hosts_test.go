package e2e

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestEverySpellingOfAHostIsThatHost(t *testing.T) {
	h.OnShared(t, func(_ *testing.T, app *h.App) {
		app.Service("web")
		exact, wildcard := app.Host("www"), app.Host("*.tenants")
		app.Ingress("site").Secure(exact, wildcard).Prefix(exact, "/", "web").Prefix(wildcard, "/", "web").Apply()

		for _, host := range []string{exact, app.Host("one.tenants")} {
			secure, want := h.Get("https://"+host+"/"), h.Want{Service: "web", Cert: "site"}
			app.Await(secure, want)
			app.Await(h.Get("http://"+host+"/"), h.Want{Status: 308})
			upper := strings.ToUpper(host)
			for _, spelling := range []string{upper, host + ":443", host + ":8443", host + ".", upper + ".:1"} {
				app.Check(secure.With("Host", spelling), want)
				app.Check(secure.With("Host", spelling).Over(h.HTTP2), want)
				app.Check(h.Get("http://"+spelling+"/"), h.Want{Status: 308})
			}
			app.Check(h.Request{URL: secure.URL, SNI: upper}, want)
		}
	})
}

func TestSNIPicksTheCertificateAndHostTheRoute(t *testing.T) {
	h.OnShared(t, func(_ *testing.T, app *h.App) {
		for _, name := range []string{"a", "b"} {
			app.Service(name)
			app.Ingress(name).Secure(app.Host(name)).Prefix(app.Host(name), "/", name).Apply()
			app.Await(h.Get("https://"+app.Host(name)+"/"), h.Want{Service: name, Cert: name})
		}
		url := "https://" + app.Host("b") + "/"
		app.Check(h.Request{URL: url, SNI: app.Host("a")}, h.Want{Service: "b", Cert: "a"})
		app.Check(h.Request{URL: url, SNI: h.None}, h.Want{Service: "b"})
		app.Check(h.Request{URL: "https://" + app.Host("unknown") + "/", SNI: app.Host("a")}, h.Want{Status: 404, Cert: "a"})
	})
}

func TestLintelsOwnDefaults(t *testing.T) {
	h.OnShared(t, func(_ *testing.T, app *h.App) {
		plain, secure := app.Host("plain"), app.Host("secure")
		app.Service("web")
		app.Ingress("site").Secure(secure).Prefix(plain, "/docs/", "web").Prefix(secure, "/", "web").
			Prefix(secure, "/.well-known/acme-challenge", "web").Apply()

		app.Await(h.Get("https://"+secure+"/"), h.Want{Service: "web", Cert: "site", ResponseHeader: h.Header{"Strict-Transport-Security": ""}})
		app.Await(h.Get("http://"+secure+"/a?b"), h.Want{Status: 308, ResponseHeader: h.Header{"Location": "https://" + secure + "/a?b"}})
		app.Check(h.Get("http://"+secure+"/.well-known/acme-challenge/token"), h.Want{Service: "web"})
		app.Check(h.Get("http://"+plain+"/docs"), h.Want{Service: "web"})
		app.Check(h.Get("https://"+plain+"/docs"), h.Want{Service: "web"})
		app.Check(h.Get("http://"+plain+"/x/../docs/a%2Fb//c"), h.Want{Service: "web", Path: "/docs/a%2Fb//c"})
		app.Check(h.Get("http://"+plain+"/healthz"), h.Want{Status: 404})
		app.Check(h.Get("http://"+app.Host("unknown")+"/healthz"), h.Want{Status: 200})
		app.Check(h.Get("http://"+app.Host("unknown")+"/"), h.Want{Status: 404})
	})
}

func TestDefaultCertificateAndRulesWithoutAHost(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		stack := h.New(t, h.Options{Layout: layout})
		app := stack.App(t)
		own, broken, unknown := app.Host("own"), app.Host("broken"), app.Host("unknown")
		app.Service("web")
		app.Service("any")
		app.Ingress("own").Secure(own).Prefix(own, "/", "web").Apply()
		app.Ingress("broken").TLS("missing", broken).Prefix(broken, "/", "web").Apply()
		app.Ingress("any").Prefix("", "/any", "any").Apply()
		stack.Start("--default-certificate", app.Namespace+"/default")

		generated := app.Check(h.Get("https://"+broken+"/"), h.Want{Service: "web"}).Cert
		for _, name := range []string{"first", "renewed"} {
			secret := app.TLSSecret("default", testenv.SelfSigned(name, "*.test"))
			app.Await(h.Get("https://"+broken+"/"), h.Want{Service: "web", Cert: name})
			app.Await(h.Get("https://"+unknown+"/any"), h.Want{Service: "any", Cert: name})
			app.Await(h.Request{URL: "https://" + own + "/", SNI: h.None}, h.Want{Service: "web", Cert: name})
			app.Check(h.Get("https://"+own+"/any"), h.Want{Service: "web", Cert: "own"})
			app.Check(h.Get("http://"+unknown+"/other"), h.Want{Status: 404})
			if name == "renewed" {
				app.Delete(secret)
			}
		}
		testenv.Eventually(t, func() error {
			got, err := stack.Do(h.Get("https://" + broken + "/"))
			if err == nil && !bytes.Equal(got.Cert.Raw, generated.Raw) {
				err = errors.New("the generated certificate has not come back")
			}
			return err
		})
	})
}
