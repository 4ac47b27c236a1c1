package e2e

import (
	"net/http"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestToHTTPSPortRedirectsEverything(t *testing.T) {
	t.Parallel()
	port := h.Client{HTTPAddress: testenv.Address()}
	h.Start(t, h.Options{Files: true, BootstrapFlags: []string{"--to-https-address", port.HTTPAddress}})
	plain := h.Get("http://shop.test:80/a%2Fb?c=d")
	proxied := plain
	proxied.Preface = "PROXY TCP4 192.0.2.1 192.0.2.2 1000 80\r\n"
	want := h.Want{
		Status: http.StatusPermanentRedirect, ResponseHeader: h.Header{"Location": "https://shop.test/a%2Fb?c=d"},
	}
	for _, r := range []h.Request{
		plain, proxied, plain.Over(h.HTTP10), withBody(plain, 10, false), plain.With("X-Forwarded-Proto", "https"),
	} {
		if _, err := port.Expect(r, want); err != nil {
			t.Error(err)
		}
	}
}
