package e2e

import (
	"fmt"
	"net/http"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// The nginx that other tests compare Lintel with serves its locations, snippets and log format.
func TestNginxOfTheHarness(t *testing.T) {
	t.Parallel()
	web := h.New(t, h.Options{Files: true}).App(t).Service("web")
	nginx := h.StartNginx(t, h.NginxOptions{
		LogFormat: `'$status $request_uri'`,
		Servers: []h.NginxServer{{Host: "shop.test", Locations: []h.NginxLocation{
			{Match: "/old/", Service: web, Rewrite: "rewrite ^/old(.*) /new$1 break;", RedirectToHTTPS: true},
			{Match: "= /tea", Service: web, Snippet: "return 418;"},
		}}},
	})
	expect := func(client h.Client, r h.Request, want h.Want) {
		t.Helper()
		_, err := client.Expect(r, want)
		testenv.Must(t, err)
	}
	expect(nginx.Client, h.Get("https://shop.test/old/a"), h.Want{Service: "web", Path: "/new/a"})
	expect(nginx.Client, h.Get("http://shop.test/old/a"), h.Want{Status: http.StatusPermanentRedirect})
	expect(nginx.H2C, h.Get("http://shop.test/tea").Over(h.HTTP2), h.Want{Status: http.StatusTeapot})
	testenv.Eventually(t, func() error {
		if got, want := nginx.AccessLog(t), "200 /old/a\n308 /old/a\n418 /tea\n"; got != want {
			return fmt.Errorf("the access log is %q, want %q", got, want)
		}
		return nil
	})
}
