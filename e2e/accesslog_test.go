package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestAccessLogNamesTheIngress(t *testing.T) {
	h.OnShared(t, func(t *testing.T, app *h.App) {
		host := app.Host("www")
		app.Service("web")
		app.Ingress("front").Prefix(host, "/", "web").Apply()
		app.Ingress("back").Prefix(host, "/back", "web").Apply()
		app.Await(h.Get("http://"+host+"/back"), h.Want{Service: "web"})

		const hostile = `a", "ingress": "forged %RESPONSE_CODE% \`
		for path, ingress := range map[string]string{"/logged": "front", "/back/logged": "back"} {
			want := accessLogLine{Host: host, Path: path, Status: 200, Namespace: app.Namespace, Ingress: ingress, Service: "web", UserAgent: hostile}
			testenv.Eventually(t, func() error {
				app.Check(h.Get("http://"+host+path).With("User-Agent", hostile), h.Want{Service: "web"})
				return findLogLine(app.Stack.Proxies[0].AccessLog(t), want)
			})
		}
	})
}

func TestAccessLogNamesTheIngressWhoeverAnswers(t *testing.T) {
	h.OnShared(t, func(t *testing.T, app *h.App) {
		host := app.Host("www")
		app.Service("web")
		app.Service("next")
		app.ServiceWith("idle", h.Backend{Pods: h.NoPods})
		app.Service("crashed").Pods[0].Kill()
		app.Ingress("empty").Prefix(host, "/empty", "idle").Apply()
		app.Ingress("dead").Prefix(host, "/dead", "crashed").Apply()
		app.Ingress("denied").Annotate("allowlist-source-range", "192.0.2.0/24").Prefix(host, "/denied", "web").Apply()
		app.Ingress("moved").Annotate("permanent-redirect", "https://example.test/").Prefix(host, "/moved", "web").Apply()
		app.Ingress("absent").Prefix(host, "/absent", "gone").Apply()
		app.Ingress("split").Prefix(host, "/split", "web").Apply()
		app.Ingress("canary").Annotate("canary", "true", "canary-weight", "100").Prefix(host, "/split", "next").Apply()
		app.Await(h.Get("http://"+host+"/split"), h.Want{Service: "next"})

		for _, want := range []accessLogLine{
			{Ingress: "denied", Status: 403, Service: "web"},
			{Ingress: "moved", Status: 301},
			{Ingress: "absent", Status: 503, Service: "gone"},
			{Ingress: "empty", Status: 503, Service: "idle"},
			{Ingress: "dead", Status: 502, Service: "crashed"},
			{Ingress: "split", Status: 200, Service: "web"},
		} {
			want.Host, want.Path, want.Namespace, want.UserAgent = host, "/"+want.Ingress, app.Namespace, "test"
			testenv.Eventually(t, func() error {
				app.Await(h.Get("http://"+host+want.Path).With("User-Agent", want.UserAgent), h.Want{Status: want.Status})
				return findLogLine(app.Stack.Proxies[0].AccessLog(t), want)
			})
		}
	})
}

type accessLogLine struct {
	Host, Path                  string
	Status                      int
	Namespace, Ingress, Service string
	UserAgent                   string `json:"user_agent"`
}

func findLogLine(log string, want accessLogLine) error {
	var last string
	for line := range strings.Lines(log) {
		if !strings.Contains(line, want.Host) {
			continue
		}
		var got accessLogLine
		if last = line; json.Unmarshal([]byte(line), &got) == nil && got == want {
			return nil
		}
	}
	return fmt.Errorf("no access log line is %+v; the host's last is %s", want, last)
}
