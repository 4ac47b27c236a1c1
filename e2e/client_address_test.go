package e2e

import (
	"net/http"
	"strings"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/settings"
)

// fronted is an installation behind proxies, with hosts that judge the client in each way there is.
type fronted struct {
	*h.App
	t *testing.T
}

const proxyRange = "127.7.0.0/16"

// behindProxies starts one with a ConfigMap. Its guards admit the visitor, or else only the proxies.
func behindProxies(t *testing.T, layout settings.Layout, config map[string]string, flags ...string) fronted {
	stack := h.New(t, h.Options{Layout: layout, Files: true})
	f := fronted{stack.App(t), t}
	f.ConfigMap("config", config)
	f.Service("web")
	f.Secret("users", map[string]string{"auth": "ann:{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g="})
	for name, annotations := range map[string][]string{
		"open":    nil,
		"secure":  {"force-ssl-redirect", "true"},
		"allow":   {"allowlist-source-range", visitor},
		"deny":    {"denylist-source-range", visitor},
		"proxies": {"allowlist-source-range", proxyRange},
		"either":  {"allowlist-source-range", visitor, "satisfy", "any", "auth-type", "basic", "auth-secret", "users"},
		"counted": {"limit-rpm", "1", "limit-burst-multiplier", "1"},
	} {
		f.Ingress(name).Annotate(annotations...).Prefix(f.Host(name), "/", "web").Apply()
	}
	stack.Start(append(flags, "--configmap", f.Namespace+"/config")...)
	return f
}

// wantClient checks that the backend, Envoy's guards and the agent's all see one client, on both ports.
func (f fronted) wantClient(r h.Request, client string) {
	f.t.Helper()
	status := func(admitted bool, refusal int) h.Want {
		if admitted {
			return h.Want{Status: http.StatusOK}
		}
		return h.Want{Status: refusal}
	}
	seen := h.Header{"X-Real-IP": client, "X-Forwarded-For": client, "X-Lintel-Client": ""}
	for _, scheme := range []string{"http", "https"} {
		for host, want := range map[string]h.Want{
			"open":    {Service: "web", RequestHeader: seen},
			"allow":   status(client == visitor, http.StatusForbidden),
			"deny":    status(client != visitor, http.StatusForbidden),
			"proxies": status(strings.HasPrefix(client, "127.7."), http.StatusForbidden),
			"either":  status(client == visitor, http.StatusUnauthorized),
		} {
			r.URL = scheme + "://" + f.Host(host) + "/"
			f.Check(r.With("X-Lintel-Client", "198.51.100.66"), want)
		}
	}
}

// wantOwnLimits checks that a rate limit counts the requests of one client together, and another's apart.
func (f fronted) wantOwnLimits(other h.Request, same ...h.Request) {
	f.t.Helper()
	for i, r := range append(same, other) {
		r.URL = "https://" + f.Host("counted") + "/"
		want := http.StatusOK
		if i >= 2 && i < len(same) {
			want = http.StatusServiceUnavailable
		}
		f.Check(r, h.Want{Status: want})
	}
}

// wantDialled checks the scheme and port that the backend is told, and the redirect to HTTPS.
func (f fronted) wantDialled(r h.Request, port, wantScheme, wantPort string) {
	f.t.Helper()
	r.URL = port + "://" + f.Host("open") + "/"
	f.Check(r, h.Want{Service: "web", RequestHeader: h.Header{
		"X-Forwarded-Proto": wantScheme, "X-Scheme": wantScheme, "X-Forwarded-Port": wantPort,
	}})
	r.URL = port + "://" + f.Host("secure") + "/"
	f.Check(r, h.Want{Status: map[string]int{"http": http.StatusPermanentRedirect, "https": http.StatusOK}[wantScheme]})
}

func forwardedBy(peer, list string) h.Request {
	return h.Request{Source: peer, Header: h.Header{"X-Forwarded-For": list}}
}

// forwardedLists has the client that each list names when a proxy in proxyRange sends it.
var forwardedLists = map[string]string{
	visitor:                                             visitor,
	visitor + ":51234":                                  visitor,
	"::ffff:" + visitor:                                 visitor,
	"[::FFFF:" + visitor + "]:1":                        visitor,
	"0:0:0:0:0:ffff:" + visitor:                         visitor,
	"2001:db8::1:443":                                   "2001:db8::1:443",
	"2001:db8:ffff::1":                                  "2001:db8:ffff::1",
	"[2001:db8::1]:443":                                 "2001:db8::1",
	"[2001:db8::1], 127.7.0.2":                          "2001:db8::1",
	visitor + ", 127.7.0.2:80":                          visitor,
	visitor + ":1,127.7.0.2":                            visitor,
	visitor + ":1, 203.0.113.9:2":                       "203.0.113.9",
	"127.7.0.3:1, 127.7.0.2:2":                          "127.7.0.3",
	"\xff]:1,, 1.2:3, " + visitor + ":1":                visitor,
	visitor + strings.Repeat(":1, 127.7.0.2", 3) + ":1": visitor,
	visitor + strings.Repeat(", 127.7.0.2", 9):          visitor,
	// No padding of the client's hides what the proxy has added.
	strings.Repeat("192.0.2.1, ", 30) + visitor:         visitor,
	strings.Repeat("\xff:1],", 300) + visitor + ":4711": visitor,

	"192.0.2.1:1, 192.0.2.2:2, " + visitor + ":3": visitor,
	"2001:db8::1, " + visitor + ":1":              visitor,

	"unknown":               model.UnknownClient,
	visitor + ":http":       model.UnknownClient,
	visitor + ", unknown":   model.UnknownClient,
	visitor + ",,127.7.0.2": model.UnknownClient,
	"unknown, 127.7.0.2:1":  model.UnknownClient,
	"::ffff:c633:6407":      model.UnknownClient,
	visitor + strings.Repeat(":1, 127.7.0.2", 4) + ":1": model.UnknownClient,
	visitor + strings.Repeat(", 127.7.0.2", 10):         model.UnknownClient,
}

func TestClientBehindForwardingProxies(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		config := map[string]string{"use-forwarded-headers": "true", "proxy-real-ip-cidr": proxyRange}
		f := behindProxies(t, layout, config)
		for list, client := range forwardedLists {
			f.wantClient(forwardedBy(frontingProxy, list), client)
		}
		f.wantClient(h.Request{Source: frontingProxy}, frontingProxy)
		for _, list := range []string{visitor, visitor + ":1", "unknown"} {
			f.wantClient(forwardedBy(frontingOther, list), frontingOther)
		}
		port := func(n string) h.Request { return forwardedBy(frontingProxy, visitor+":"+n) }
		f.wantOwnLimits(forwardedBy(frontingProxy, "203.0.113.9:1"), port("1"), port("2"), port("3"))

		for _, said := range []string{"https", "HTTPS", "wss", "https,https", "https, http"} {
			f.wantDialled(port("1").With("X-Forwarded-Proto", said), "http", "https", "443")
			f.wantDialled(h.Request{Source: frontingOther}.With("X-Forwarded-Proto", said), "http", "http", "80")
		}
		for _, said := range []string{"http", "ws", "http,https", "httpsx", ""} {
			f.wantDialled(port("1").With("X-Forwarded-Proto", said), "http", "http", "80")
		}
	})
}

func TestClientFromAnotherHeader(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		config := map[string]string{
			"enable-real-ip": "true", "proxy-real-ip-cidr": proxyRange,
			"forwarded-for-header": "CF-Connecting-IP", "forwarded-host-header": "X-Original-Host",
		}
		f := behindProxies(t, layout, config)
		named := func(peer, client string) h.Request {
			return forwardedBy(peer, "203.0.113.9").With("CF-Connecting-IP", client)
		}
		f.wantClient(named(frontingProxy, visitor), visitor)
		f.wantClient(named(frontingProxy, visitor+":1"), visitor)
		f.wantClient(named(frontingProxy, "unknown"), model.UnknownClient)
		f.wantClient(named(frontingOther, visitor), frontingOther)
		f.wantClient(forwardedBy(frontingProxy, visitor).With("X-Original-Forwarded-For", visitor), frontingProxy)
		f.wantDialled(named(frontingProxy, visitor).With("X-Forwarded-Proto", "https"), "http", "http", "80")

		config["use-forwarded-headers"], config["compute-full-forwarded-for"] = "true", "true"
		f.ConfigMap("config", config)
		for _, scheme := range []string{"http", "https"} {
			for peer, client := range map[string]string{frontingProxy: visitor, frontingOther: frontingOther} {
				r := named(peer, visitor).With("X-Original-Host", "shop.example")
				r.URL = scheme + "://" + f.Host("open") + "/"
				f.Await(r, h.Want{Service: "web", RequestHeader: h.Header{
					"X-Real-IP": client, "X-Forwarded-For": "203.0.113.9, " + peer, "X-Lintel-Hops": "",
					"X-Original-Forwarded-For": visitor, "X-Original-Forwarded-Host": "shop.example",
				}})
				r.Header = h.Header{"X-Lintel-Hops": visitor}
				f.Check(r, h.Want{Service: "web", RequestHeader: h.Header{"X-Forwarded-For": peer}})
			}
		}
	})
}
