package envoy_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/envoy"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/xds"
)

// spelt is the regex of a rule's path, as the translator writes it.
func spelt(path string) string { return strings.ReplaceAll(path, "/", model.AnySlash+"+") }

func below(path string) string { return spelt(path) + "(?:" + model.AnySlash + ".*)?" }

func randomPath(dice *rand.Rand) string {
	var path string
	for range 1 + dice.IntN(3) {
		path += "/" + []string{"a", "ab", "b", "B", "c-1", "f2", "v_1"}[dice.IntN(7)]
	}
	return path
}

// manyRoutes have every kind of path, in no order. Each answers with its number, or shares a backend.
func manyRoutes(dice *rand.Rand, to *model.Backend) (routes []model.Route) {
	for i := range 300 {
		path := randomPath(dice)
		if i < 250 {
			path += randomPath(dice) // Short paths would take most requests.
		}
		regex := []string{
			below(path), below(path), below(path), spelt(path), spelt(path + "/"), path, path + "(?:/.*)?",
			"^(?:(?i:" + spelt(path) + ")(x|$)).*$", spelt(path) + "|" + spelt(randomPath(dice)),
		}[dice.IntN(9)]
		route := respond(regex, http.StatusOK)
		route.Respond.Body = fmt.Sprint(i)
		switch dice.IntN(8) {
		case 0:
			route.Match.Headers = []model.HeaderMatch{{Name: ":path", Regex: `.*\?.*`}}
		case 1, 2, 3:
			route = forward("shop", regex, to)
			route.Forward.Retry = model.Retry{Retries: 2, Reset: true}
		}
		if routes = append(routes, route); i%100 == 50 {
			routes = append(routes, respond(".*x", http.StatusGone))
		}
	}
	// Only the routes without a stem are many enough to be repeated in each leaf.
	return slices.DeleteFunc(routes, func(r model.Route) bool { return strings.Contains(r.Match.Regex, "|(") && dice.IntN(8) > 0 })
}

func TestTreeFindsTheFirstRouteInEverySpelling(t *testing.T) {
	t.Parallel()
	r, dice := newRig(t, settings.Standard), rand.New(rand.NewPCG(1, 2))
	routes := manyRoutes(dice, r.backend("blue"))
	r.put(&model.Host{Name: "many.test", Routes: routes})
	if !bytes.Contains(r.server.Snapshot().Get(xds.Key{Type: xds.Route, Name: tableOf(r, "many.test")}).Message(), []byte("RouteList")) {
		t.Fatal("the host has no tree")
	}
	r.readyEnvoy()

	var regexes []*regexp.Regexp
	for _, route := range routes {
		regexes = append(regexes, regexp.MustCompile("^(?:"+route.Match.Regex+")$"))
	}
	first := func(path string, hasQuery bool) string {
		for i, route := range routes {
			switch {
			case !regexes[i].MatchString(path) || route.Match.Headers != nil && !hasQuery:
			case route.Forward != nil:
				return "200 blue"
			default:
				return strings.TrimSpace(fmt.Sprint(route.Respond.Status, " ", route.Respond.Body))
			}
		}
		return "404"
	}
	client, answers := r.visitor(true), map[string]bool{}
	for range 1500 {
		path := randomPath(dice) + []string{"", "", "/", "x", randomPath(dice), randomPath(dice)}[dice.IntN(6)]
		path = "/" + regexp.MustCompile("/").ReplaceAllStringFunc(path, func(string) string {
			return []string{"/", "/", "/", "/", "/", "//", "%2f", "%2F/"}[dice.IntN(8)]
		})
		path = strings.Replace(path, "//", "/", dice.IntN(5)&1|dice.IntN(2))
		query := []string{"", "?/a/b"}[dice.IntN(2)]
		want := first(path, query != "")
		if got := ask(client, "http://many.test"+path+query); got != want {
			t.Errorf("%s%s: got %q, want %q", path, query, got, want)
		}
		answers[want] = true
	}
	if len(answers) < 20 {
		t.Errorf("the requests reach only %d answers", len(answers))
	}
}

// tableOf names the HTTP port's table that has a host.
func tableOf(r *rig, host string) string {
	for table := range r.server.Snapshot().WithPrefix(xds.Route, "http") {
		if slices.ContainsFunc(table.Parts(), func(p *xds.Part) bool { return p.Name() == host }) {
			return table.Name
		}
	}
	return ""
}

// randomList has nested and repeated ranges of loopback addresses.
func randomList(dice *rand.Rand) *model.AddressList {
	list := &model.AddressList{Otherwise: dice.IntN(2) == 0}
	for range 12 {
		within := netip.PrefixFrom(netip.AddrFrom4([4]byte{127, 0, 1, byte(dice.IntN(16))}), 29+dice.IntN(4)).Masked()
		list.Rules = append(list.Rules, model.AddressRule{Range: within, Allow: dice.IntN(2) == 0})
	}
	return list
}

func guardedBy(name string, to *model.Backend, lists ...*model.AddressList) *model.Host {
	host := &model.Host{Name: name}
	for i, list := range lists {
		route := forward(fmt.Sprint("ingress", i), below(fmt.Sprint("/p", i)), to)
		route.Guards.Addresses = list
		host.Routes = append(host.Routes, route)
	}
	return host
}

func TestAddressListsJudgeAlikeWhereverTheyAreHeld(t *testing.T) {
	t.Parallel()
	r, dice := newRig(t, settings.Standard), rand.New(rand.NewPCG(3, 4))
	blue, global, a, b := r.backend("blue"), randomList(dice), randomList(dice), randomList(dice)
	everyone, nobody := &model.AddressList{Otherwise: true}, &model.AddressList{}
	hosts := []*model.Host{
		guardedBy("table.test", blue, global, nil, global),
		guardedBy("host.test", blue, a, a, nil, a),
		guardedBy("several.test", blue, a, b, global, nil, a, b, everyone, nobody),
		guardedBy("route.test", blue, nil, nil, nil, nil, nil, b, nil, nil, nil),
		guardedBy("open.test", blue, nil),
	}
	edge, d := *r.edge, delta(hosts)
	edge.Addresses, d.Edge = global, &edge
	r.apply(d)
	r.readyEnvoy()

	for last := range byte(16) {
		source := netip.AddrFrom4([4]byte{127, 0, 1, last})
		dialer, client := net.Dialer{LocalAddr: &net.TCPAddr{IP: source.AsSlice()}}, r.visitor(true)
		client.Transport.(*http.Transport).DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
			return dialer.DialContext(ctx, network, netip.AddrPortFrom(edge.Address, edge.HTTPPort).String())
		}
		for _, host := range hosts {
			for i, route := range host.Routes {
				want := "200 blue"
				if list := route.Guards.Addresses; list != nil && !list.Admits(source) {
					want = "403"
				}
				request, _ := http.NewRequest(http.MethodGet, fmt.Sprintf("http://%s/p%d", host.Name, i), nil)
				// This is the position of the list that admits everyone.
				request.Header.Set("X-Lintel-Admission", "3")
				if got := answerTo(client, request); got != want {
					t.Errorf("%s from %s: got %q, want %q", request.URL, source, got, want)
				}
			}
		}
	}
}

func TestWhatRoutesShareIsHeldOnce(t *testing.T) {
	t.Parallel()
	to := backendAt("blue", netip.MustParseAddrPort("127.0.0.1:80"))
	list := func(address string) *model.AddressList {
		return &model.AddressList{Rules: []model.AddressRule{{Range: netip.MustParsePrefix(address + "/32"), Allow: true}}}
	}
	global, own, other := list("192.0.2.1"), list("192.0.2.2"), list("192.0.2.3")
	paths := &model.Host{Name: "paths.test"}
	redirects := &model.Host{Name: "redirects.test"}
	for i, regex := range []string{below("/one"), "/two(?:/.*)?", `/three\.txt`, ""} {
		route := forward(fmt.Sprint("ingress", i), regex, to)
		route.Forward.Retry, route.HSTS, route.MaxBody = model.Retry{Retries: 2, Reset: true}, "max-age=7", 1
		paths.Routes = append(paths.Routes, route)
		elsewhere := &model.Redirect{Status: http.StatusFound, Location: model.Literal("https://elsewhere.test/")}
		redirects.Routes = append(redirects.Routes, model.Route{Match: route.Match, Redirect: elsewhere})
	}
	d := delta([]*model.Host{
		paths, redirects, guardedBy("a.test", to, global, global), guardedBy("b.test", to, global),
		guardedBy("c.test", to, own, other, own, other),
	})
	d.Edge = newEdge()
	d.Edge.Addresses, d.Listeners = global, listeners(d.Edge)
	update, _ := envoy.NewRenderer(settings.Standard).Render(d)
	table := update[xds.Key{Type: xds.Route, Name: "https"}].Message()
	for text, want := range map[string]int{
		"192.0.2.1": 1, "192.0.2.2": 1, "192.0.2.3": 1, "max-age=7": 1, "elsewhere.test": 1, "v3.BodySizeLimit": 1,
		below("/one"): 1, "/two(": 0, `\.txt`: 0,
	} {
		if got := bytes.Count(table, []byte(text)); got != want {
			t.Errorf("the table has %s %d times, want %d", text, got, want)
		}
	}
}
