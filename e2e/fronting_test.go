package e2e

import (
	"net/http"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
)

// These have the flags of deploy/values/cloudflare.yaml and aws-nlb.yaml, with a range of their own.
const (
	frontingRange = "--trusted-proxies=127.7.0.0/16"
	frontingProxy = "127.7.0.1"
	frontingOther = "127.8.0.1"
	visitor       = "198.51.100.7"
)

// frontedHosts makes a host with TLS, and one that admits only the visitor.
func frontedHosts(app *h.App) (secure, guarded string) {
	secure, guarded = app.Host("secure"), app.Host("guarded")
	app.Service("web")
	app.Ingress("secure").Prefix(secure, "/", "web").Secure(secure).Apply()
	app.Ingress("guarded").Annotate("whitelist-source-range", visitor).Prefix(guarded, "/", "web").Apply()
	return secure, guarded
}

func TestBehindAProxyThatEndsTLS(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		app := h.Start(t, h.Options{Layout: layout}, frontingRange, "--use-forwarded-headers=true").App(t)
		secure, guarded := frontedHosts(app)
		from := func(source, url, forwardedFor, scheme string) h.Request {
			return h.Request{URL: url, Source: source, Header: h.Header{"X-Forwarded-For": forwardedFor, "X-Forwarded-Proto": scheme}}
		}
		served := h.Want{Service: "web", RequestHeader: h.Header{"X-Real-IP": visitor, "X-Forwarded-Proto": "https"}}
		redirected, refused := h.Want{Status: http.StatusPermanentRedirect}, h.Want{Status: http.StatusForbidden}

		app.Await(from(frontingProxy, "http://"+secure+"/", visitor, "https"), served)
		app.Await(from(frontingProxy, "https://"+secure+"/", visitor, "https"), served)
		app.Check(from(frontingProxy, "http://"+secure+"/", visitor, "http"), redirected)
		app.Check(from(frontingOther, "http://"+secure+"/", visitor, "https"), redirected)
		for _, url := range []string{"http://" + guarded + "/", "https://" + guarded + "/"} {
			app.Await(from(frontingProxy, url, visitor, "https"), served)
			app.Check(from(frontingOther, url, visitor, "https"), refused)
			// The proxy appends the true client to whatever that client claimed.
			app.Check(from(frontingProxy, url, visitor+", 203.0.113.9", "https"), refused)
		}
	})
}

func TestBehindALoadBalancerWithTheProxyProtocol(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		app := h.Start(t, h.Options{Layout: layout}, frontingRange, "--use-proxy-protocol=true", "--use-forwarded-headers=false").App(t)
		secure, guarded := frontedHosts(app)
		from := func(source, url, client string) h.Request {
			return h.Request{URL: url, Source: source, Preface: "PROXY TCP4 " + client + " 192.0.2.1 50000 80\r\n"}
		}
		served := h.Want{Service: "web", RequestHeader: h.Header{"X-Real-IP": visitor}}

		app.Await(from(frontingProxy, "https://"+secure+"/", visitor), served)
		app.Await(from(frontingProxy, "http://"+secure+"/", visitor), h.Want{Status: http.StatusPermanentRedirect})
		for _, url := range []string{"http://" + guarded + "/", "https://" + guarded + "/"} {
			app.Await(from(frontingProxy, url, visitor), served)
			app.Check(from(frontingProxy, url, "203.0.113.9").With("X-Forwarded-For", visitor), h.Want{Status: http.StatusForbidden})
			for name, request := range map[string]h.Request{
				"another peer's header": from(frontingOther, url, visitor), "no header": {URL: url, Source: frontingProxy},
			} {
				if got, err := app.Stack.Do(request); err == nil {
					t.Errorf("%s with %s got the status %d, want a closed connection", url, name, got.Status)
				}
			}
		}
	})
}
