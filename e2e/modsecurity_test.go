package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

const (
	sqlInjection = "q=1%27%20or%20%271%27=%271"
	engineOn     = "Include /etc/nginx/modsecurity/modsecurity.conf\nSecRuleEngine On\n"
)

var detectWithCoreRules = notes{
	"enable-modsecurity": "true", "enable-owasp-core-rules": "true", "modsecurity-transaction-id": "$ingress_name-$http_x_tag",
}

// wafSite has one Ingress for each path of one host.
type wafSite struct {
	*h.App
	t *testing.T
}

func (s wafSite) path(name string, annotations ...string) {
	s.Ingress(name).Nginx().Prefix(s.Host("www"), "/"+name, "web").Annotate("proxy-body-size", "0").
		Annotate(annotations...).Apply()
}

func (s wafSite) get(target string) h.Request {
	return h.Get("http://"+s.Host("www")+target).With("User-Agent", "test").With("Accept", "*/*")
}

func (s wafSite) post(target, contentType, body string) h.Request {
	r := s.get(target).With("Content-Type", contentType)
	r.Method, r.Body = "POST", []byte(body)
	return r
}

func (s wafSite) upload(target string, size int, last string) h.Request {
	const part = "--b\r\nContent-Disposition: form-data; name="
	return s.post(target, "multipart/form-data; boundary=b", part+"\"f\"; filename=\"a.txt\"\r\n\r\n"+
		strings.Repeat("a", size)+"\r\n"+part+"\"q\"\r\n\r\n"+last+"\r\n--b--\r\n")
}

func (s wafSite) served(r h.Request) {
	s.t.Helper()
	if got := s.Check(r, h.Want{Service: "web"}); got.Echo.BodyBytes != int64(len(r.Body)) {
		s.t.Errorf("%s: the backend got %d of %d bytes", r, got.Echo.BodyBytes, len(r.Body))
	}
}

func (s wafSite) refused(r h.Request, status int) {
	s.t.Helper()
	s.Check(r, h.Want{Status: status})
}

// logged waits for a line of the agent's log that has every part.
func (s wafSite) logged(parts ...string) {
	s.t.Helper()
	testenv.Eventually(s.t, func() error {
		for line := range strings.Lines(s.Stack.Proxies[0].Agent.Log()) {
			if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
				return nil
			}
		}
		return fmt.Errorf("the agent has logged no line with %q", parts)
	})
}

func TestModSecurity(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		stack := h.New(t, h.Options{Layout: layout, Files: true})
		s := wafSite{stack.App(t), t}
		s.Service("web")
		core := func(more ...string) []string {
			return append([]string{"enable-modsecurity", "true", "enable-owasp-core-rules", "true"}, more...)
		}
		s.path("open")
		s.path("detect", detectWithCoreRules.pairs()...)
		s.path("block", core("modsecurity-snippet", engineOn)...)
		s.path("excluded", core("modsecurity-snippet", "SecRuleEngine On\nSecRuleUpdateTargetById 942100 !ARGS:q")...)
		s.path("own", "enable-modsecurity", "true", "modsecurity-snippet", `SecRuleEngine On
			SecRequestBodyLimit 50000
			SecRule REMOTE_ADDR "@ipMatch 127.0.0.9" "id:1,phase:1,deny,status:444"
			SecRule REQUEST_HEADERS:Upgrade "@streq irc" "id:2,phase:1,deny"
			SecRule ARGS:go "@streq away" "id:3,redirect:https://example.com/away"`)
		s.path("files", "enable-modsecurity", "true", "modsecurity-snippet", `SecRule ARGS "@pmFromFile words" "id:1,deny"`)
		agent := stack.Start().Proxies[0].Agent

		s.tryCoreRules()
		s.tryBodies()
		s.tryOwnRules()
		s.refused(s.get("/files"), 503)
		stack.WantNoRejection(t)
		t.Logf("the agent's peak is %.0f MB", agent.PeakMB())

		agent.Kill()
		s.refused(s.get("/block"), 500)
		s.served(s.get("/detect"))
		s.served(s.upload("/detect", 2<<20, "shoes"))
		s.served(s.get("/open"))
	})
}

func (s wafSite) tryCoreRules() {
	for _, protocol := range []h.Protocol{h.HTTP1, h.HTTP2, h.WebSocket} {
		s.Check(s.get("/block?q=shoes").Over(protocol), h.Want{Service: "web"})
		s.refused(s.get("/block?"+sqlInjection).Over(protocol), 403)
	}
	s.logged("audit record", "/block", "942100", `"refused": true`)
	s.served(s.get("/open?" + sqlInjection))
	s.served(s.get("/detect?"+sqlInjection).With("X-Tag", "seven"))
	s.logged("audit record", "detect-seven", "942100", `"refused": false`)
	s.served(s.get("/excluded?" + sqlInjection))
	s.refused(s.get("/excluded?other_"+sqlInjection), 403)
}

func (s wafSite) tryBodies() {
	for _, send := range []func(h.Request) h.Request{
		func(r h.Request) h.Request { return r },
		func(r h.Request) h.Request { r.Chunked = true; return r },
		func(r h.Request) h.Request { return r.Over(h.HTTP2) },
	} {
		s.served(send(s.post("/block", "application/json", `{"q":"shoes"}`)))
		s.refused(send(s.post("/block", "application/json", `{"q":"<script>alert(1)</script>"}`)), 403)
		s.refused(send(s.post("/block", "application/json", `{"q":`)), 400)
		s.served(send(s.upload("/block", 5<<20, "shoes")))
		s.refused(send(s.upload("/block", 5<<20, "1' or '1'='1")), 403)
		s.served(send(s.upload("/detect", 2<<20, "1' or '1'='1")))
		s.served(send(s.post("/own", "text/plain", strings.Repeat("a", 50000))))
		s.refused(send(s.post("/own", "text/plain", strings.Repeat("a", 50001))), 413)
	}
}

func (s wafSite) tryOwnRules() {
	listed := s.get("/own").With("X-Forwarded-For", "127.0.0.1")
	listed.Source = "127.0.0.9"
	s.refused(listed, 444)
	s.served(s.get("/own").With("X-Forwarded-For", "127.0.0.9"))
	s.Check(s.get("/own?go=away"), h.Want{Status: 302, ResponseHeader: h.Header{"Location": "https://example.com/away"}})
	upgrade := s.get("/own").With("Connection", "upgrade")
	s.refused(upgrade.With("Upgrade", "irc"), 403)
	s.Check(upgrade.With("Upgrade", "chat"), h.Want{Service: "web", RequestHeader: h.Header{"Upgrade": "chat"}})
}

func TestModSecurityInTheConfigMap(t *testing.T) {
	stack := h.New(t, h.Options{Files: true})
	s := wafSite{stack.App(t), t}
	s.Service("web")
	s.path("plain")
	s.path("off", "enable-modsecurity", "false")
	s.path("excluded", "modsecurity-snippet", "SecRuleRemoveById 942100")
	s.path("detect", "modsecurity-snippet", "SecRuleEngine DetectionOnly")
	s.ConfigMap("settings", map[string]string{
		"enable-modsecurity": "true", "enable-owasp-modsecurity-crs": "true", "modsecurity-snippet": "SecRuleEngine On",
	})
	stack.Start("--configmap", s.Namespace+"/settings")
	s.served(s.get("/plain?q=shoes"))
	s.refused(s.get("/plain?"+sqlInjection), 403)
	for _, path := range []string{"/off", "/excluded", "/detect"} {
		s.served(s.get(path + "?" + sqlInjection))
	}
}
