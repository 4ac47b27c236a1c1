package e2e

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// configScenarios change the ConfigMap of a running installation, so they run one after the other.
// Their notes are its keys, and the site has an Ingress with TLS at /.
var configScenarios = []scenario{
	{"defaults of annotations", notes{"proxy-body-size": "1k", "http-redirect-code": "301", "hsts-max-age": "60", "hsts-preload": "true"}, func(s *site) {
		s.wantStatus(withBody(s.https("/"), 1025, false), 413)
		s.wantRedirect(s.http("/x"), 301, "https://<host>/x")
		s.Check(s.https("/"), h.Want{Service: "web", ResponseHeader: h.Header{"Strict-Transport-Security": "max-age=60; includeSubDomains; preload"}})
		own := s.rule("own", "/own", "web", notes{"proxy-body-size": "2k"}).Apply()
		s.wantService(withBody(s.https("/own"), 1025, false), "web")
		own.Delete()
	}},
	{"headers", notes{
		"add-headers": "<ns>/add", "proxy-set-headers": "<ns>/set", "hide-headers": "X-Powered-By", "enable-underscores-in-headers": "true", "hsts": "false",
	}, func(s *site) {
		s.ConfigMap("add", map[string]string{"X-Edge": "one"})
		s.ConfigMap("set", map[string]string{"X-Client": "$remote_addr"})
		s.Await(s.https("/").With("X-Reply-X-Powered-By", "php").With("api_key", "k"), h.Want{
			Service: "web", RequestHeader: h.Header{"X-Client": "127.0.0.1", "api_key": "k"},
			ResponseHeader: h.Header{"X-Edge": "one", "X-Powered-By": "", "Strict-Transport-Security": ""},
		})
		s.ConfigMap("add", map[string]string{"X-Edge": "two"})
		s.Await(s.https("/"), h.Want{Service: "web", ResponseHeader: h.Header{"X-Edge": "two"}})
	}},
	{"compression and rate limit status", notes{"use-gzip": "true", "gzip-min-length": "30", "limit-req-status-code": "429"}, func(s *site) {
		s.Await(s.https("/").With("Accept-Encoding", "gzip"), h.Want{Status: 200, ResponseHeader: h.Header{"Content-Encoding": "gzip"}})
		limited := s.rule("limited", "/limited", "web", notes{"limit-rpm": "1"}).Apply()
		s.wantStatus(s.https("/limited"), 429)
		limited.Delete()
	}},
	{"global lists", notes{"whitelist-source-range": "127.0.0.8/29", "block-user-agents": "~*badbot"}, func(s *site) {
		own := s.rule("own", "/own", "web", notes{"allowlist-source-range": "127.0.0.1"}).Apply()
		s.wantStatus(s.https("/"), 403)
		s.wantService(withOffice(s.https("/")), "web")
		s.Check(withOffice(s.https("/")).With("User-Agent", "BadBot/1"), h.Want{Status: 403})
		s.wantService(s.https("/own"), "web")
		s.Check(withOffice(s.https("/own")), h.Want{Status: 403})
		own.Delete()
	}},
	{"a malformed global list", notes{"whitelist-source-range": "office"}, func(s *site) {
		s.wantStatus(s.https("/"), 503)
		s.awaitProblem("SettingInvalid", "whitelist-source-range")
	}},
	{"global auth", notes{"global-auth-url": "http://<pod:login>/auth", "global-auth-response-headers": "X-Auth-Request-User"}, func(s *site) {
		exempt := s.rule("exempt", "/exempt", "web", globalAuthOff).Apply()
		s.wantStatus(s.https("/"), 401)
		s.Await(withSession(s.https("/")), h.Want{Service: "web", RequestHeader: h.Header{"X-Auth-Request-User": "ann"}})
		s.wantService(s.https("/exempt"), "web")
		exempt.Delete()
	}},
	{"references across namespaces", notes{"allow-cross-namespace-resources": "true"}, func(s *site) {
		other := newSite(s.t, s.Stack)
		other.users()
		shared := s.rule("shared", "/shared", "web", notes{"auth-type": "basic", "auth-secret": other.Namespace + "/users"}).Apply()
		s.Await(withAnn(s.https("/shared")), h.Want{Service: "web", RequestHeader: h.Header{"Authorization": ""}})
		s.Check(s.https("/shared"), h.Want{Status: 401})
		s.ConfigMap("config", nil)
		s.wantStatus(withAnn(s.https("/shared")), 503)
		shared.Delete()
	}},
	{"a misspelt key", notes{"proxy-body-szie": "1k"}, func(s *site) {
		s.awaitProblem("SettingUnknown", "proxy-body-size")
		s.wantService(withBody(s.https("/"), 1025, false), "web")
	}},
	{"trusted proxies", notes{"use-forwarded-headers": "true", "proxy-real-ip-cidr": "127.0.0.9/32,10.0.0.0/8"}, (*site).tryTrustedProxies},
	{"PROXY protocol", notes{"use-proxy-protocol": "true"}, (*site).tryProxyProtocol},
}

var globalAuthOff = notes{"enable-global-auth": "false"}

func (s *site) awaitProblem(texts ...string) {
	s.t.Helper()
	testenv.Eventually(s.t, func() error {
		problems := s.Stack.ControlPlane.Get(s.t, "/debug/problems")
		for _, text := range texts {
			if !strings.Contains(problems, text) {
				return errors.New("no " + text + " in " + problems)
			}
		}
		return nil
	})
}

// guardByAddress admits only 192.0.2.7, once in Envoy and once in the agent, and limits its rate.
func (s *site) guardByAddress() (guarded []string, limited string) {
	s.users()
	s.rule("listed", "/listed", "web", notes{"allowlist-source-range": "192.0.2.7"}).Apply()
	s.rule("either", "/either", "web", notes{"allowlist-source-range": "192.0.2.7", "satisfy": "any", "auth-type": "basic", "auth-secret": "users"}).Apply()
	s.rule("counted", "/counted", "web", notes{"limit-rpm": "1"}).Apply()
	return []string{"/listed", "/either"}, "/counted"
}

// tryClientAddress checks that guards, limits and the backend all see the client that a proxy names.
func (s *site) tryClientAddress(from func(r h.Request, client string) h.Request, allowed, other string) {
	guarded, limited := s.guardByAddress()
	for _, request := range []func(string) h.Request{s.http, s.https} {
		s.wantStatus(from(request(guarded[0]), other), http.StatusForbidden)
		s.wantStatus(from(request(guarded[1]), other), http.StatusUnauthorized)
		for _, target := range guarded {
			s.Await(from(request(target), allowed), h.Want{Service: "web", RequestHeader: h.Header{"X-Real-Ip": allowed, "X-Forwarded-For": allowed}})
		}
	}
	s.wantStatus(from(s.https(limited), other), http.StatusServiceUnavailable)
	s.Check(from(s.https(limited), allowed), h.Want{Service: "web"})
}

// tryTrustedProxies has 127.0.0.9 as a proxy that ends TLS.
func (s *site) tryTrustedProxies() {
	forwarded := func(r h.Request, client string) h.Request {
		return r.With("X-Forwarded-For", "192.0.2.7, "+client+", 10.1.1.1").With("X-Forwarded-Proto", "https")
	}
	s.tryClientAddress(func(r h.Request, client string) h.Request { return withOffice(forwarded(r, client)) }, "192.0.2.7", "198.51.100.1")
	s.Check(withOffice(forwarded(s.http("/"), "192.0.2.7")), h.Want{Service: "web", RequestHeader: h.Header{"X-Forwarded-Proto": "https"}})
	s.Check(withOffice(s.http("/")).With("X-Forwarded-Proto", "http"), h.Want{Status: 308})
	// Nobody else is believed.
	s.Check(forwarded(s.http("/"), "192.0.2.7"), h.Want{Status: 308})
	s.Check(forwarded(s.https("/listed"), "192.0.2.7"), h.Want{Status: 403})
	s.Check(forwarded(s.https("/either"), "192.0.2.7"), h.Want{Status: 401})
	s.Check(s.https("/").With("X-Forwarded-Proto", "http"), h.Want{Service: "web", RequestHeader: h.Header{"X-Forwarded-Proto": "https"}})
}

func (s *site) tryProxyProtocol() {
	proxied := func(r h.Request, client string) h.Request {
		r.Preface = "PROXY TCP4 " + client + " 203.0.113.1 40000 443\r\n"
		return r.With("X-Forwarded-For", "192.0.2.7")
	}
	s.tryClientAddress(proxied, "192.0.2.7", "198.51.100.2")
	plain := s.http("/")
	plain.Preface = "PROXY TCP4 192.0.2.7 203.0.113.1 40000 80\r\n"
	s.Check(plain, h.Want{Status: 308})
	if got, err := s.Stack.Do(s.http("/")); err == nil {
		s.t.Errorf("a connection without the header got %d", got.Status)
	}
}

func TestConfigMapIsLive(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		stack := h.New(t, h.Options{Layout: layout})
		base := newSite(t, stack)
		base.login()
		base.service("web", h.Backend{Handler: podObeying})
		base.rule("web", "/", "web", nil).Secure(base.host).Apply()
		base.ConfigMap("config", nil)
		stack.Start("--configmap", base.Namespace+"/config")
		for _, sc := range slices.Concat(demandScenarios, globalSnippetScenarios, keyScenarios, configScenarios) {
			t.Run(sc.name, func(t *testing.T) {
				s, data := *base, map[string]string{}
				s.App, s.t = base.For(t), t
				for key, value := range sc.notes {
					data[key] = s.expand(value)
				}
				s.ConfigMap("config", data)
				sc.run(&s)
			})
		}
	})
}

// TestOperatorFlags covers what only the operator can grant: waivers, hosts and trust in proxies.
func TestOperatorFlags(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		stack := h.New(t, h.Options{Layout: layout})
		s, squatter := newSite(t, stack), newSite(t, stack)
		squatter.host = s.host
		squatter.rule("squat", "/", "squat", nil).Prefix(squatter.Host("own"), "/", "squat").Apply()
		squatter.Ingress("alias").Nginx().Prefix(squatter.Host("alias"), "/", "squat").Annotate("server-alias", s.Host("unused")).Apply()
		const unknown = "ssi on;"
		s.rule("web", "/", "web", nil).Secure(s.host).Apply()
		s.rule("waived", "/waived", "web", notes{"configuration-snippet": unknown, "denylist-source-range": "127.0.0.8"}).Apply()
		s.rule("unwaived", "/unwaived", "web", notes{"configuration-snippet": unknown}).Apply()
		s.rule("twice", "/twice", "web", notes{"configuration-snippet": unknown, "allowlist-source-range": "office"}).Apply()
		stack.Start("--waive", s.Namespace+"/waived=SnippetRefused", "--waive", s.Namespace+"/twice=SnippetRefused",
			"--host-owner", "*."+s.Namespace+".test="+s.Namespace, "--trusted-proxies", "127.0.0.9,10.0.0.0/8")

		s.wantService(s.https("/waived"), "web")
		s.Check(withSource(s.https("/waived"), "127.0.0.8"), h.Want{Status: 403})
		s.Check(s.https("/unwaived"), h.Want{Status: 503})
		s.Check(s.https("/twice"), h.Want{Status: 503})
		s.AwaitWarning("waived", "SnippetRefused")

		s.Check(s.https("/"), h.Want{Service: "web"})
		s.Check(h.Get("http://"+s.Host("unused")+"/"), h.Want{Status: 404})
		squatter.wantService(h.Get("http://"+squatter.Host("own")+"/"), "squat")
		squatter.AwaitWarning("squat", "HostNotAllowed")
		squatter.AwaitWarning("alias", "HostNotAllowed")

		s.tryTrustedProxies()
	})
}
