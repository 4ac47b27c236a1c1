package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// loggedRequest is what the access log says of who asked for what.
type loggedRequest struct {
	Client, Host, Path string
	Status             int
	Problem            problem.Code
}

// awaitLogged waits until the log has each request, and returns the log.
func awaitLogged(t *testing.T, stack *h.Stack, wanted []loggedRequest) (log string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		var lines []loggedRequest
		log = stack.Proxies[0].AccessLog(t)
		for text := range strings.Lines(log) {
			var line loggedRequest
			if json.Unmarshal([]byte(text), &line) == nil {
				lines = append(lines, line)
			}
		}
		logged := func(r loggedRequest) bool { return slices.Contains(lines, r) }
		missing := slices.DeleteFunc(slices.Clone(wanted), logged)
		if len(missing) > 0 {
			return fmt.Errorf("the access log lacks %.1000s, and has %.3000s", fmt.Sprint(missing), fmt.Sprint(lines))
		}
		return nil
	})
	return log
}

func TestAccessLogHasWhatTheClientSent(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		stack := h.New(t, h.Options{Layout: layout, Files: true})
		app := stack.App(t)
		host := app.Host("www")
		app.Service("web")
		app.Service("pages")
		app.Ingress("plain").Prefix(host, "/", "web").Apply()
		app.Ingress("moved").Prefix(host, "/moved", "web").
			Annotate("rewrite-target", "/new", "upstream-vhost", "inner.test").Apply()
		app.Ingress("paged").Prefix(host, "/paged", "web").Annotate(
			"allowlist-source-range", "192.0.2.1", "custom-http-errors", "403", "default-backend", "pages").Apply()
		stack.Start(frontingRange)

		forged := h.Header{"X-Forwarded-For": visitor}
		for _, name := range []string{
			"X-Envoy-Original-Path", "X-Envoy-Original-Host", "X-Forwarded-Host", "X-Original-URI", "X-Lintel-Client",
			"X-Lintel-Logged-Path", "X-Lintel-Logged-Host", "X-Lintel-Logged-Problem", "X-Lintel-Logged-Client",
		} {
			forged[name] = "forged"
		}
		clean := h.Header{"X-Envoy-Original-Path": "", "X-Envoy-Original-Host": ""}
		var wanted []loggedRequest
		for peer, client := range map[string]string{frontingProxy: visitor, frontingOther: frontingOther} {
			paged := h.Header{"X-Real-IP": client, "X-Lintel-Logged-Path": ""}
			for _, scheme := range []string{"http", "https"} {
				for path, want := range map[string]h.Want{
					"/plain":                              {Status: 200, Service: "web", RequestHeader: clean},
					"/moved":                              {Status: 200, Path: "/new?" + scheme, Host: "inner.test"},
					"/moved/" + strings.Repeat("a", 9000): {Status: 200, Path: "/new?" + scheme},
					"/paged":                              {Service: "pages", RequestHeader: paged},
				} {
					path += "?" + scheme
					got := app.Check(h.Request{URL: scheme + "://" + host + path, Source: peer, Header: forged}, want)
					wanted = append(wanted, loggedRequest{Client: client, Host: host, Path: path, Status: got.Status})
				}
			}
		}
		if log := awaitLogged(t, stack, wanted); strings.Contains(log, "forged") {
			t.Errorf("the access log has a client's claim: %.3000s", log)
		}
	})
}

func TestAccessLogHasTheProblemOfAClosedPath(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		stack := h.New(t, h.Options{Layout: layout, Files: true})
		app := stack.App(t)
		app.Service("web")
		app.Service("pages")
		var wanted []loggedRequest
		for i, test := range []struct {
			code          problem.Code
			path, service string
			annotations   []string
		}{
			{problem.AnnotationInvalid, "/", "web", []string{"allowlist-source-range", "office"}},
			{problem.AnnotationRefused, "/", "web", []string{"backend-protocol", "FCGI"}},
			{problem.SecretNotFound, "/", "web", []string{"auth-type", "basic", "auth-secret", "absent"}},
			{problem.SecretNotFound, "/", "web", []string{"auth-tls-secret", "absent"}},
			{problem.SnippetRefused, "/", "web", []string{"configuration-snippet", "access_by_lua_block { return }"}},
			{problem.RegexInvalid, "/(a)\\1", "web", []string{"use-regex", "true"}},
			{problem.ServiceNotFound, "/", "absent", nil},
			{problem.PortNotFound, "/", "web:81", nil},
		} {
			name := fmt.Sprint("closed", i)
			app.Ingress(name).Specific(app.Host(name), test.path, test.service).Annotate(test.annotations...).Apply()
			wanted = append(wanted, loggedRequest{frontingOther, app.Host(name), "/aa", 503, test.code})
		}
		stack.Start()
		for _, r := range wanted {
			app.Check(h.Request{URL: "http://" + r.Host + r.Path, Source: r.Client}, h.Want{Status: r.Status})
		}
		awaitLogged(t, stack, wanted)
	})
}
