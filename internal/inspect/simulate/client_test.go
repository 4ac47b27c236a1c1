package simulate

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/model"
)

// FuzzForwardedClient has the right answers as seeds. Whatever a client puts in front of them, the
// address that a proxy has added is still found.
func FuzzForwardedClient(f *testing.F) {
	proxies := []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}
	for list, want := range map[string]string{
		"192.0.2.1:80":                  "192.0.2.1",
		"[2001:db8::1]:80, 10.0.0.1":    "2001:db8::1",
		"2001:db8::1:80":                "2001:db8::1:80",
		"[::ffff:192.0.2.1]:1,10.0.0.1": "192.0.2.1",
		"10.0.0.2, 10.0.0.1":            "10.0.0.2",
		"unknown, 10.0.0.1":             model.UnknownClient,
		"192.0.2.1,,10.0.0.1":           model.UnknownClient,
		"::ffff:c000:201":               model.UnknownClient,

		"192.0.2.1" + strings.Repeat(",10.0.0.1", 9):     "192.0.2.1",
		"192.0.2.1" + strings.Repeat(",10.0.0.1", 10):    model.UnknownClient,
		"192.0.2.1:1" + strings.Repeat(",10.0.0.1:1", 3): "192.0.2.1",
		"192.0.2.1:1" + strings.Repeat(",10.0.0.1:1", 4): model.UnknownClient,
	} {
		if got := forwardedClient(list, proxies).String(); got != want {
			f.Errorf("%q names %s, want %s", list, got, want)
		}
		f.Add(list)
	}
	f.Fuzz(func(t *testing.T, claim string) {
		if got := forwardedClient(claim+", 198.51.100.7:1", proxies); got.String() != "198.51.100.7" {
			t.Errorf("after %q the client is %s", claim, got)
		}
		if !forwardedClient(claim, proxies).IsValid() {
			t.Errorf("%q names nobody", claim)
		}
	})
}
