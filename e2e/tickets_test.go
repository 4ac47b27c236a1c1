package e2e

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// oneSession offers its session to any host, as no honest client would.
type oneSession struct{ state *tls.ClientSessionState }

func (s *oneSession) Get(string) (*tls.ClientSessionState, bool)  { return s.state, s.state != nil }
func (s *oneSession) Put(_ string, state *tls.ClientSessionState) { s.state = state }

// visit offers a session, and returns whether it was resumed and the session that the client then has.
func visit(t *testing.T, p *h.Proxy, host string, version uint16, session oneSession) (bool, oneSession) {
	t.Helper()
	conn, err := tls.Dial("tcp", p.HTTPSAddress, &tls.Config{ServerName: host, MaxVersion: version,
		ClientSessionCache: &session, InsecureSkipVerify: true}) //nolint:gosec // The test's own certificate.
	testenv.Must(t, err)
	// In TLS 1.3 the ticket comes after the handshake.
	err = firstLine(conn, "GET / HTTP/1.1\r\nHost: "+host+"\r\n\r\n", "HTTP/1.1")
	testenv.Must(t, errors.Join(err, conn.Close()))
	return conn.ConnectionState().DidResume, session
}

type storedTicketKeys struct {
	Rotated  time.Time `json:"rotated"`
	Previous []byte    `json:"previous"`
	Current  []byte    `json:"current"`
	Next     []byte    `json:"next"`
}

// ageTicketKeys makes the keys a day old, and returns them once every Envoy has their successors.
func ageTicketKeys(t *testing.T, s *h.Stack) (keys storedTicketKeys) {
	secrets := s.Cluster.CoreV1().Secrets(s.Namespace)
	secret, err := secrets.Get(t.Context(), "lintel-ticket-keys", meta.GetOptions{})
	testenv.Must(t, err)
	testenv.Must(t, json.Unmarshal(secret.Data[model.TicketKeysEntry], &keys))
	keys.Rotated = keys.Rotated.Add(-24 * time.Hour)
	secret.Data[model.TicketKeysEntry], err = json.Marshal(keys)
	testenv.Must(t, err)
	before := ticketKeysVersion(t, s.Proxies[0])
	_, err = secrets.Update(t.Context(), secret, meta.UpdateOptions{})
	testenv.Must(t, err)
	for _, p := range s.Proxies {
		testenv.Eventually(t, func() error {
			if ticketKeysVersion(t, p) == before {
				return errors.New("an Envoy has the keys that it had")
			}
			return nil
		})
	}
	return keys
}

func ticketKeysVersion(t *testing.T, p *h.Proxy) string {
	dump, err := p.Admin("GET", "/config_dump?resource=dynamic_active_secrets&name_regex=lintel/ticket-keys")
	testenv.Must(t, err)
	return decoded[struct {
		Configs []struct {
			Version string `json:"version_info"`
		}
	}](t, dump).Configs[0].Version
}

func TestSessionsResumeOnTheEnvoyOfAnotherReplica(t *testing.T) {
	t.Parallel()
	s := h.New(t, h.Options{Envoys: 2})
	app := s.App(t)
	www, other, private := app.Host("www"), app.Host("other"), app.Host("private")
	app.Service("web")
	app.Secret("ca", map[string]string{"ca.crt": string(testenv.NewCA("clients").CertPEM)})
	app.Ingress("site").Prefix(www, "/", "web").Prefix(other, "/", "web").Secure(www, other, private).Apply()
	app.Ingress("private").Annotate("auth-tls-secret", app.Namespace+"/ca").
		Prefix(private, "/", "web").TLS("site", private).Apply()
	s.StartControlPlane("--name", "lintel")
	first := s.AddProxy()
	s.ControlPlane = s.AddControlPlane()
	second := s.AddProxy()
	first.AwaitReady()
	second.AwaitReady()

	want := func(resumes bool, host string, version uint16, session oneSession) {
		t.Helper()
		if got, _ := visit(t, second, host, version, session); got != resumes {
			t.Errorf("over %s, resumed on %s: %t", tls.VersionName(version), host, got)
		}
	}
	var session oneSession
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		_, session = visit(t, first, www, version, oneSession{})
		want(true, www, version, session)
		want(false, other, version, session)
		want(false, private, version, session)
		if _, got := visit(t, first, private, version, oneSession{}); got.state != nil {
			t.Errorf("over %s, a host with client certificates gave a ticket", tls.VersionName(version))
		}
	}

	load := h.NewLoad(t, 100*time.Millisecond)
	load.Hold(second.Client, h.Get("https://"+www+"/"), h.Want{Service: "web"})
	keys := ageTicketKeys(t, s)
	want(true, www, tls.VersionTLS13, session)
	dump := s.ControlPlane.Get(t, "/debug/snapshot") + s.ControlPlane.Log()
	if wantMentions(t, dump, "session_ticket_keys"); strings.Contains(dump, base64.StdEncoding.EncodeToString(keys.Current)) {
		t.Error("the snapshot's dump or the log has a key")
	}
	ageTicketKeys(t, s)
	want(false, www, tls.VersionTLS13, session)
	load.Stop().WantUndisturbed(t)
	s.WantNoRejection(t)
}
