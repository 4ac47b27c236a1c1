package e2e

import (
	"errors"
	"syscall"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestAgentLifecycle(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		stack := h.New(t, h.Options{Layout: layout, Files: true, AgentFlags: []string{"--shutdown-delay=0", "--drain-timeout=10m"}})
		s := newSite(t, stack)
		s.users()
		s.login()
		s.serveOpen("/")
		s.rule("password", "/password", "web", notes{"auth-type": "basic", "auth-secret": "users"}).Apply()
		s.rule("sso", "/sso", "web", notes{"auth-url": "http://login.<ns>.svc/auth"}).Apply()
		s.rule("limited", "/limited", "web", notes{"limit-rpm": "1"}).Apply()
		s.rule("listed", "/listed", "web", notes{"allowlist-source-range": "127.0.0.9"}).Apply()
		proxy := stack.Start().Proxies[0]
		guarded := []h.Request{withAnn(s.http("/password")), withAnn(s.https("/password")).Over(h.WebSocket), withSession(s.https("/sso"))}
		wantGuarded := func() {
			t.Helper()
			for _, r := range guarded {
				s.wantService(r, "web")
			}
			s.Check(s.http("/password"), h.Want{Status: 401})
			s.wantStatus(s.http("/limited"), 503)
		}
		wantGuarded()

		proxy.Agent.Kill()
		for _, r := range guarded {
			s.Check(r, h.Want{Status: 500})
		}
		s.Check(s.http("/limited"), h.Want{Service: "web"})
		s.Check(s.http("/"), h.Want{Service: "open"})
		s.Check(withOffice(s.http("/listed")), h.Want{Service: "web"})
		s.Check(s.http("/listed"), h.Want{Status: 403})

		proxy.StartAgent() // Over the socket that was left behind.
		wantGuarded()

		proxy.Kill()
		proxy.Envoy = testenv.StartEnvoy(t, testenv.EnvoyOptions{AdminSocket: proxy.RunDir.Admin(), Bootstrap: testenv.Output(t,
			h.Binary(), "bootstrap", "--xds-address", stack.ControlPlane.XDS, "--run-dir", string(proxy.RunDir))})
		proxy.AwaitReady()
		// The agent's connections to the old Envoy must cost no request.
		s.Check(withSession(s.https("/sso")), h.Want{Service: "web"})
		wantGuarded()

		s.tryDrain(proxy, wantGuarded)

		proxy.StartAgent()
		proxy.AwaitReady()
		if got := s.Check(s.http("/"), h.Want{Service: "open"}); got.Closing {
			t.Error("Envoy still closes connections beside a new agent")
		}
		wantGuarded()
	})
}

// tryDrain holds a WebSocket through SIGTERM. The agent must serve until that closes, and no longer.
func (s *site) tryDrain(proxy *h.Proxy, wantGuarded func()) {
	socket := s.https("/").Over(h.WebSocket)
	held := map[*h.Conn]h.Request{}
	for _, r := range []h.Request{socket, s.http("/"), s.https("/").Over(h.HTTP2)} {
		conn, err := s.Stack.Dial(r)
		testenv.Must(s.t, err)
		_, err = conn.Do(r)
		testenv.Must(s.t, err)
		held[conn] = r
	}
	proxy.Agent.Signal(syscall.SIGTERM)
	testenv.Eventually(s.t, func() error {
		if proxy.Ready() == nil {
			return errors.New("envoy is still ready")
		}
		return nil
	})
	for conn, r := range held {
		got, err := conn.Do(r)
		if err != nil || got.Echo.Service != "open" || r.Protocol == h.HTTP1 && !got.Closing {
			s.t.Errorf("%s while draining: status %d, closing %t, %v", r, got.Status, got.Closing, err)
		}
	}
	wantGuarded()
	if proxy.Agent.Exited() {
		s.t.Fatal("the agent left while connections were open")
	}
	for conn := range held {
		conn.Close()
	}
	if status := proxy.Agent.Wait(); status != 0 {
		s.t.Errorf("the agent ended with status %d", status)
	}
}
