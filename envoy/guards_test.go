package envoy_test

import (
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// openButFor has an open catch-all behind guarded paths, so a request that misses its route is let in.
// The paths are many enough for a tree, and alike enough to be joined and to share the host's filters.
func openButFor(name string, to *model.Backend, guards model.Guards) *model.Host {
	host := site(name, to)
	var guarded []model.Route
	for i := range 100 {
		route := forward("admin", below(fmt.Sprint("/admin", i)), to)
		route.Guards, route.Forward.Retry = guards, model.Retry{Retries: 2, Reset: true}
		route.Forward.AddLength = true
		guarded = append(guarded, route)
	}
	host.Routes = append(guarded, host.Routes...)
	return host
}

func TestNoSpellingOfARequestMissesItsGuard(t *testing.T) {
	t.Parallel()
	r := newRig(t, settings.Standard)
	blue := r.backend("blue")
	// No agent runs, so a request that meets the password gets 500.
	password := &model.Auth{Basic: &model.BasicAuth{}}
	r.put(openButFor("list", blue, model.Guards{Addresses: &model.AddressList{}}),
		openButFor("password", blue, model.Guards{Auth: password}), ballast(8))
	r.readyEnvoy()

	// Envoy keeps these in fixed places, and joins their repeats.
	forged := http.Header{
		routing.ShardHeader: {"https@0", "https@1"}, routing.ErrorBackendHeader: {blue.ID.Name(), blue.ID.Name()},
		routing.UpgradeHeader: {"websocket", "h2c"}, rundir.BodyHeader: {routing.BodyPending, routing.BodyPending},
	}
	// Only HTTP/2 lets raw bytes through. A regex that took them for UTF-8 would not match them.
	client := r.visitor(true)
	for name, refusal := range map[string]string{"list": "403", "password": "500"} {
		for target, want := range map[string]string{
			"/admin7": refusal, "/admin42?q=\xff": refusal, "//admin99/x?\xc3": refusal, "/admin0%2f?\x80\xff": refusal,
			"/x/../admin13": refusal, "/%61dmin64/": refusal, "/admin7x": "200", "/?q=/admin7": "200",
		} {
			for _, host := range []string{name + ".test", strings.ToUpper(name) + ".test.", name + ".test:8443"} {
				for _, method := range []string{http.MethodGet, http.MethodPost} {
					request, err := http.NewRequest(method, "https://"+name+".test"+target, nil)
					testenv.Must(t, err)
					request.Host, request.Header = host, forged
					if got := answerTo(client, request); !strings.HasPrefix(got, want) {
						t.Errorf("%s %s %q: got %q, want %s", method, host, target, got, want)
					}
				}
			}
		}
	}
}

// A proxy may add its header behind the client's own. The bootstrap has Envoy join the repeats of only some.
func TestTheLastCopyOfAHeaderNamesTheClient(t *testing.T) {
	t.Parallel()
	const inside, outside = "192.0.2.1", "198.51.100.7"
	office := &model.AddressList{Rules: []model.AddressRule{{Range: netip.MustParsePrefix("192.0.2.0/24"), Allow: true}}}
	for _, header := range []string{"cf-connecting-ip", "x-real-ip", "x-original-forwarded-for"} {
		r := newRig(t, settings.Standard)
		edge, d := *r.edge, delta([]*model.Host{guardedBy("office.test", r.backend("blue"), office)})
		edge.Forwarded = &model.Forwarded{From: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}
		edge.ForwardedForHeader, d.Edge = header, &edge
		r.apply(d)
		r.readyEnvoy()

		for _, copies := range [][]string{{inside, outside}, {outside, inside}, {"\xff", inside}, {inside, "\xff"}} {
			request, err := http.NewRequest(http.MethodGet, "http://office.test/p0", nil)
			testenv.Must(t, err)
			request.Header[http.CanonicalHeaderKey(header)] = copies
			want := map[string]string{inside: "200 blue", outside: "403", "\xff": "403"}[copies[1]]
			if got := answerTo(r.client(nil), request); got != want {
				t.Errorf("%s %q: got %q, want %q", header, copies, got, want)
			}
		}
	}
}
