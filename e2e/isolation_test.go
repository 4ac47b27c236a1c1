package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
	"time"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestAddressListOfAnyShapeKeepsItsOrder(t *testing.T) {
	h.OnShared(t, func(t *testing.T, app *h.App) {
		app.Service("web")
		long := h.Get("http://" + app.Host("long") + "/")
		app.Ingress("long").Prefix(app.Host("long"), "/", "web").Annotate("configuration-snippet", alternatingRules(500)+"deny all;").Apply()
		app.Await(withSource(long, "127.0.200.8"), h.Want{Service: "web"})
		app.Check(withSource(long, "127.0.200.9"), h.Want{Status: 403})
		app.Check(withSource(long, "127.0.0.9"), h.Want{Status: 403})
		app.Check(withSource(long, "127.2.0.8"), h.Want{Status: 403})

		random := h.Random(t)
		for i := range 12 {
			host, list, snippet := app.Host(fmt.Sprint("mixed", i)), model.AddressList{Otherwise: true}, "allow 127.0.0.1;"
			for range 10 {
				rule := overlappingRule(random)
				list.Rules = append(list.Rules, rule)
				snippet += fmt.Sprintf("%s %s;", map[bool]string{true: "allow", false: "deny"}[rule.Allow], rule.Range)
			}
			app.Ingress(fmt.Sprint("mixed", i)).Prefix(host, "/", "web").Annotate("configuration-snippet", snippet).Apply()
			app.Await(withSource(h.Get("http://"+host+"/"), "127.0.0.1"), h.Want{Service: "web"})
			for last := range byte(17) {
				client := netip.AddrFrom4([4]byte{127, 0, 0, 16 + last})
				want := map[bool]int{true: 200, false: 403}[list.Admits(client)]
				app.Check(withSource(h.Get("http://"+host+"/"), client.String()), h.Want{Status: want})
			}
		}
	})
}

func overlappingRule(random *rand.Rand) model.AddressRule {
	address := netip.AddrFrom4([4]byte{127, 0, 0, byte(16 + random.IntN(16))})
	return model.AddressRule{Range: netip.PrefixFrom(address, 28+random.IntN(5)).Masked(), Allow: random.IntN(2) == 0}
}

func TestLongestHeaderValueIsServed(t *testing.T) {
	h.OnShared(t, func(_ *testing.T, app *h.App) {
		app.Service("web")
		name, percents := strings.Repeat("n", 253), strings.Repeat("%", 3888)
		snippet := `proxy_set_header X-Long "` + strings.Repeat("$ingress_name", 32) + percents + `";`
		app.Ingress(name).Prefix(app.Host("app"), "/", "web").Annotate("configuration-snippet", snippet).Apply()
		app.Await(h.Get("http://"+app.Host("app")+"/"), h.Want{Service: "web", RequestHeader: h.Header{"X-Long": strings.Repeat(name, 32) + percents}})
	})
}

func TestMirrorBackToTheProxyMakesOneCopy(t *testing.T) {
	app := h.Start(t, h.Options{Files: true}).App(t)
	log, host := &podLog{}, app.Host("app")
	app.ServiceWith("web", h.Backend{Handler: log.handle})
	app.Ingress("web").Prefix(host, "/", "web").Annotate("mirror-target", "http://"+app.Stack.HTTPAddress+"$request_uri", "mirror-host", host).Apply()
	app.Await(h.Get("http://"+host+"/"), h.Want{Service: "web"})
	app.Stack.AwaitCurrent(t)
	app.Check(h.Get("http://"+host+"/").With("X-Id", "once"), h.Want{Service: "web"})
	testenv.Eventually(t, func() error {
		if len(log.with("once")) < 2 {
			return errors.New("nothing is mirrored")
		}
		return nil
	})
	time.Sleep(300 * time.Millisecond) // Long enough for a loop to show.
	if n := len(log.with("once")); n != 2 {
		t.Errorf("the backend had %d requests, want the original and one copy", n)
	}
}

func TestMalformedTrustedRangeAdmitsNoPeer(t *testing.T) {
	stack := h.New(t, h.Options{Files: true})
	app := stack.App(t)
	trust := func(ranges string) {
		app.ConfigMap("config", map[string]string{"use-proxy-protocol": "true", "proxy-real-ip-cidr": ranges})
	}
	trust("127.0.0.0/8")
	stack.Start("--configmap", app.Namespace+"/config")
	app.Service("web")
	app.Ingress("web").Prefix(app.Host("app"), "/", "web").Apply()
	request := h.Request{URL: "http://" + app.Host("app") + "/", Preface: "PROXY TCP4 192.0.2.7 192.0.2.1 50000 80\r\n"}
	app.Await(request, h.Want{Service: "web"})

	trust("10.0.0.0/33")
	testenv.Eventually(t, func() error {
		if got, err := stack.Do(request); err == nil {
			return fmt.Errorf("an unlisted peer got %d", got.Status)
		}
		return nil
	})
	stack.WantNoRejection(t)
	trust("10.0.0.0/33,127.0.0.0/8")
	app.Await(request, h.Want{Service: "web"})
}

func TestClientOfTheOlderCAReachesNoPathOfTheNewer(t *testing.T) {
	h.OnShared(t, func(_ *testing.T, app *h.App) {
		app.Service("web")
		host, guests := app.Host("app"), testenv.NewCA("guests")
		app.Secret("guests", map[string]string{"ca.crt": string(guests.CertPEM)})
		app.Secret("admins", map[string]string{"ca.crt": string(testenv.NewCA("admins").CertPEM)})
		// Within one second, the greater name is the older.
		app.Ingress("site").Prefix(host, "/", "web").Annotate("auth-tls-secret", "guests").Apply()
		app.Ingress("admin").Prefix(host, "/admin", "web").Annotate("auth-tls-secret", "admins").Apply()
		guest := guests.Issue("guest")
		app.Await(withCert(h.Get("https://"+host+"/"), guest), h.Want{Service: "web"})
		app.Await(withCert(h.Get("https://"+host+"/admin"), guest), h.Want{Status: 503})
	})
}
