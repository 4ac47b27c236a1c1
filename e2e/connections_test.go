package e2e

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

var concurrencyScenarios = []scenario{
	{"limit-connections", notes{"limit-connections": "2", "limit-allowlist": "127.0.0.9"}, func(s *site) {
		s.service("web", h.Backend{Handler: podDawdling})
		s.serveOpen("/open")
		s.serve("/")
		s.wantService(s.http("/"), "web")
		socket := s.holdSocket(s.http("/"))
		// With one place left, each request must have given it back in time for the next.
		for range 10 {
			s.Check(s.http("/"), h.Want{Service: "web"})
		}
		s.Check(s.http("/echo.Echo/Say").Over(h.HTTP2), h.Want{Service: "web"})
		download := s.holdDownload()
		s.Check(s.http("/"), h.Want{Status: http.StatusServiceUnavailable})
		s.Check(s.http("/").With("X-Lintel-Client", "192.0.2.1"), h.Want{Status: http.StatusServiceUnavailable})
		s.Check(withSource(s.http("/"), "127.0.0.2"), h.Want{Service: "web"})
		s.wantService(s.http("/open"), "open")
		for range 3 {
			s.holdSocket(withSource(s.http("/"), "127.0.0.9"))
		}
		// A client that hangs up frees its places.
		testenv.Must(s.t, download.Close())
		_ = socket.Close()
		s.wantService(s.http("/"), "web")
		s.holdSocket(s.http("/"))
		s.wantService(s.http("/"), "web")
	}},
}

// demandScenarios run as configScenarios do.
var demandScenarios = []scenario{
	{"connections by a key", notes{"limit-conn-zone-variable": "$http_x_key", "limit-conn-status-code": "429"}, func(s *site) {
		limited := s.rule("limited", "/limited", "open", notes{"limit-connections": "1"}).Apply()
		s.wantService(s.https("/limited"), "open")
		s.Stack.AwaitCurrent(s.t)
		s.holdSocket(s.https("/limited").With("X-Key", "a"))
		s.wantStatus(withOffice(s.https("/limited")).With("X-Key", "a"), http.StatusTooManyRequests)
		s.Check(s.https("/limited").With("X-Key", "b"), h.Want{Service: "open"})
		s.Check(s.https("/limited"), h.Want{Service: "open"})
		limited.Delete()
	}},
	{"a stalled upload ends", stalling("1"), func(s *site) { s.awaitStalledUpload(http.StatusRequestTimeout) }},
	{"client-body-timeout waits for it", stalling("60"), func(s *site) { s.awaitStalledUpload(http.StatusOK) }},
	{"unknown SNI is rejected", notes{"ssl-reject-handshake": "true"}, func(s *site) {
		plain := s.Ingress("plain").Nginx().Prefix(s.Host("plain"), "/", "web").Apply()
		s.awaitHandshake("unknown.test", false)
		s.awaitHandshake("", false)
		s.wantService(s.https("/"), "web")
		s.wantService(h.Get("https://"+s.Host("plain")), "web")
		s.Check(h.Get("http://"+s.Host("plain")), h.Want{Service: "web"})
		plain.Delete()
	}},
	{"unknown SNI is accepted", nil, func(s *site) { s.awaitHandshake("unknown.test", true) }},
}

// podDawdling never ends its answer to /slow.
func podDawdling(w http.ResponseWriter, r *http.Request) {
	h.EchoHandler(w, r)
	if r.URL.Path == "/slow" && http.NewResponseController(w).Flush() == nil {
		<-r.Context().Done()
	}
}

func (s *site) holdSocket(r h.Request) *h.Conn {
	s.t.Helper()
	conn, err := s.Stack.Dial(r.Over(h.WebSocket))
	testenv.Must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	got, err := conn.Do(r.Over(h.WebSocket))
	testenv.Must(s.t, errors.Join(err, h.Want{Status: http.StatusSwitchingProtocols}.Match(got)))
	return conn
}

// holdDownload returns once the answer has begun.
func (s *site) holdDownload() io.Closer {
	s.t.Helper()
	conn, err := net.Dial("tcp", s.Stack.HTTPAddress)
	testenv.Must(s.t, err)
	_, err = fmt.Fprintf(conn, "GET /slow HTTP/1.1\r\nHost: %s\r\n\r\n", s.host)
	testenv.Must(s.t, errors.Join(err, wantStatusLine(conn, http.StatusOK)))
	return conn
}

func wantStatusLine(conn net.Conn, status int) error {
	want := fmt.Sprintf("HTTP/1.1 %d", status)
	got := make([]byte, len(want))
	if err := conn.SetReadDeadline(time.Now().Add(20 * time.Second)); err != nil {
		return err
	}
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != want {
		return errors.Join(fmt.Errorf("the answer starts with %q, want %q", got, want), err)
	}
	return nil
}

func stalling(seconds string) notes {
	return notes{"client-body-timeout": seconds, "proxy-read-timeout": "1", "proxy-send-timeout": "1", "ssl-redirect": "false"}
}

// awaitStalledUpload pauses for longer than the backend's timeouts, halfway through a body.
func (s *site) awaitStalledUpload(status int) {
	s.t.Helper()
	testenv.Eventually(s.t, func() error {
		conn, err := net.Dial("tcp", s.Stack.HTTPAddress)
		if err != nil {
			return err
		}
		defer conn.Close()
		if _, err := fmt.Fprintf(conn, "POST / HTTP/1.1\r\nHost: %s\r\nContent-Length: 2\r\n\r\na", s.host); err != nil {
			return err
		}
		if status == http.StatusOK {
			time.Sleep(1500 * time.Millisecond)
			if _, err := io.WriteString(conn, "b"); err != nil {
				return err
			}
		}
		return wantStatusLine(conn, status)
	})
}

func (s *site) awaitHandshake(sni string, succeeds bool) {
	s.t.Helper()
	testenv.Eventually(s.t, func() error {
		config := &tls.Config{ServerName: sni, InsecureSkipVerify: true} //nolint:gosec // The default certificate.
		conn, err := tls.Dial("tcp", s.Stack.HTTPSAddress, config)
		if err == nil {
			defer conn.Close()
		}
		if succeeds != (err == nil) {
			return errors.Join(fmt.Errorf("the handshake for %q succeeds: %t", sni, err == nil), err)
		}
		return nil
	})
}

// With ssl-reject-handshake, the large layout has no chain that names the default certificate.
func TestEnvoyStartsWhileRejectingHandshakes(t *testing.T) {
	stack := h.New(t, h.Options{Files: true, Layout: settings.Large})
	s := newSite(t, stack)
	s.rule("web", "/", "web", notes{"limit-connections": "1"}).Secure(s.host).Apply()
	s.ConfigMap("config", map[string]string{"ssl-reject-handshake": "true"})
	stack.Start("--configmap", s.Namespace+"/config")
	s.wantService(s.https("/"), "web")
	s.awaitHandshake("unknown.test", false)

	// Like a rate limit, limit-connections lets requests through while the agent is down.
	socket := s.holdSocket(s.https("/"))
	s.Check(s.https("/"), h.Want{Status: http.StatusServiceUnavailable})
	stack.Proxies[0].Agent.Kill()
	s.wantService(s.https("/"), "web")
	_, err := socket.Do(s.https("/").Over(h.WebSocket))
	testenv.Must(t, err)
}
