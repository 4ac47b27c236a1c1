package e2e

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// notes are annotations without their prefix. In a value, <host> and <ns> stand for the site's own,
// and <pod:NAME> for the address of that Service's first pod.
type notes map[string]string

// pairs lists each name before its value.
func (n notes) pairs() (pairs []string) {
	for name, value := range n {
		pairs = append(pairs, name, value)
	}
	return pairs
}

// scenario shows what its notes do. It fails unless it puts them on an Ingress.
type scenario struct {
	name  string
	notes notes
	run   func(*site)
}

func allScenarios() []scenario {
	return slices.Concat(rewriteScenarios, redirectScenarios, corsScenarios, upstreamScenarios, errorScenarios,
		canaryScenarios, balanceScenarios, authScenarios, guardScenarios(), clientCertScenarios, backendTLSScenarios,
		snippetScenarios, scriptScenarios, contentScenarios,
		solverScenarios(), chartScenarios(), telemetryScenarios, concurrencyScenarios)
}

var honouredRow = regexp.MustCompile("(?m)^\\| `([-a-z0-9]+)` \\| (?:honoured|differs)")

func TestEveryHonouredAnnotationHasAScenario(t *testing.T) {
	tried := map[string]bool{}
	for _, sc := range allScenarios() {
		// A chart's set only has to be served, which says nothing of what each annotation does.
		for name := range sc.notes {
			tried[name] = tried[name] || !strings.HasPrefix(sc.name, "chart ")
		}
	}
	for _, triedElsewhere := range []notes{globalAuthOff, detectWithCoreRules} {
		for name := range triedElsewhere {
			tried[name] = true
		}
	}
	reference, err := os.ReadFile("../docs/annotations.md")
	testenv.Must(t, err)
	honoured := honouredRow.FindAllStringSubmatch(string(reference), -1)
	for _, row := range honoured {
		if !tried[row[1]] {
			t.Errorf("%s is honoured, but no scenario shows it", row[1])
		}
	}
	if len(honoured) < 100 {
		t.Errorf("%d annotations are honoured, want at least 100", len(honoured))
	}
}

// TestAnnotations runs every scenario in a namespace of its own, on one Envoy for each layout.
func TestAnnotations(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		stack, spans := h.New(t, h.Options{Layout: layout}), &collector{}
		operator := stack.App(t)
		otlp := operator.ServiceWith("collector", h.Backend{Handler: spans.export})
		operator.ConfigMap("config", map[string]string{"global-allowed-response-headers": "X-Frame-Options,Cache-Control"})
		stack.Start("--configmap", operator.Namespace+"/config", "--otlp-endpoint", otlp.Pods[0].Address, "--trace-sample-ratio", "1")
		for _, sc := range allScenarios() {
			t.Run(sc.name, func(t *testing.T) {
				t.Parallel()
				s := newSite(t, stack)
				s.notes, s.spans = sc.notes, spans
				sc.run(s)
				if !s.annotated {
					t.Error("the scenario's annotations are on no Ingress")
				}
				// Envoy pays for each host with every later change.
				testenv.Must(t, stack.Cluster.NetworkingV1().Ingresses(s.Namespace).DeleteCollection(t.Context(), meta.DeleteOptions{}, meta.ListOptions{}))
			})
		}
	})
}

// site is a tenant with one main host.
type site struct {
	*h.App
	t         *testing.T
	host      string
	notes     notes
	annotated bool
	services  map[string]*h.Service
	spans     *collector
}

func newSite(t *testing.T, stack *h.Stack) *site {
	app := stack.App(t)
	return &site{App: app, t: t, host: app.Host("app"), services: map[string]*h.Service{}}
}

func (s *site) service(name string, b h.Backend) *h.Service {
	s.t.Helper()
	s.services[name] = s.ServiceWith(name, b)
	return s.services[name]
}

var podPlaceholder = regexp.MustCompile(`<pod:([a-z-]+)>`)

func (s *site) expand(text string) string {
	text = podPlaceholder.ReplaceAllStringFunc(text, func(match string) string {
		return s.services[podPlaceholder.FindStringSubmatch(match)[1]].Pods[0].Address
	})
	return strings.NewReplacer("<host>", s.host, "<ns>", s.Namespace).Replace(text)
}

// rule begins an Ingress of the nginx class with one path of the main host. A Service that the
// site does not have yet is made, with a pod that echoes.
func (s *site) rule(name, path, service string, n notes) *h.Ingress {
	s.t.Helper()
	if s.services[service] == nil {
		s.service(service, h.Backend{})
	}
	ingress := s.Ingress(name).Nginx().Specific(s.host, path, service)
	for key, value := range n {
		ingress.Annotate(key, s.expand(value))
	}
	return ingress
}

// subject is the rule with the scenario's notes. Its Ingress is named after the Service.
func (s *site) subject(path, service string) *h.Ingress {
	s.t.Helper()
	s.annotated = true
	return s.rule(service, path, service, s.notes)
}

// serve applies the subject for the Service web.
func (s *site) serve(path string) *h.Ingress {
	s.t.Helper()
	return s.subject(path, "web").Apply()
}

// serveTLS is serve with a certificate, named web, for the main host.
func (s *site) serveTLS(path string) *h.Ingress {
	s.t.Helper()
	return s.subject(path, "web").Secure(s.host).Apply()
}

// serveOpen applies a neighbour on the main host, with no annotation, for the Service open.
func (s *site) serveOpen(path string) {
	s.t.Helper()
	s.rule("open", path, "open", nil).Apply()
}

func (s *site) http(target string) h.Request  { return h.Get("http://" + s.host + target) }
func (s *site) https(target string) h.Request { return h.Get("https://" + s.host + target) }

func (s *site) wantService(r h.Request, service string) h.Response {
	s.t.Helper()
	return s.Await(r, h.Want{Service: service})
}

func (s *site) wantStatus(r h.Request, status int) h.Response {
	s.t.Helper()
	return s.Await(r, h.Want{Status: status})
}

func (s *site) wantRedirect(r h.Request, status int, location string) {
	s.t.Helper()
	s.Await(r, h.Want{Status: status, ResponseHeader: h.Header{"Location": s.expand(location)}})
}

// wantClosed waits for the warning, and then tells a closed path from one that has no pods yet by
// adding a neighbour, on the host ready, with the same Service.
func (s *site) wantClosed(r h.Request, status int, mention string) {
	s.t.Helper()
	s.AwaitWarning("web", mention)
	s.Ingress("ready").Nginx().Prefix(s.Host("ready"), "/", "web").Apply()
	s.wantService(h.Get("http://"+s.Host("ready")+"/"), "web")
	s.wantStatus(r, status)
}

func withMethod(r h.Request, method string) h.Request {
	r.Method = method
	return r
}

func withBody(r h.Request, size int, chunked bool) h.Request {
	r.Method, r.Body, r.Chunked = http.MethodPost, bytes.Repeat([]byte("b"), size), chunked
	return r
}

func withSource(r h.Request, address string) h.Request {
	r.Source = address
	return r
}

func withSNI(r h.Request, name string) h.Request {
	r.SNI = name
	return r
}

func withCert(r h.Request, c *testenv.Certificate) h.Request {
	r.ClientCert = c
	return r
}

func withPassword(r h.Request, credentials string) h.Request {
	return r.With("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(credentials)))
}

// podObeying echoes with the status in the request's X-Status header, and with each header
// X-Reply-NAME as NAME.
func podObeying(w http.ResponseWriter, r *http.Request) {
	for name, values := range r.Header {
		if reply, ok := strings.CutPrefix(name, "X-Reply-"); ok {
			w.Header()[reply] = values
		}
	}
	status, _ := strconv.Atoi(r.Header.Get("X-Status"))
	h.EchoStatus(w, r, cmp.Or(status, http.StatusOK))
}

// podLog keeps the requests that a pod has had, by their X-Id header.
type podLog struct {
	mu   sync.Mutex
	seen map[string][]h.Echo
	// then answers, and defaults to the echo.
	then http.HandlerFunc
}

func (l *podLog) handle(w http.ResponseWriter, r *http.Request) {
	e := h.EchoOf(r)
	e.BodyBytes, _ = io.Copy(io.Discard, r.Body)
	l.mu.Lock()
	if l.seen == nil {
		l.seen = map[string][]h.Echo{}
	}
	l.seen[r.Header.Get("X-Id")] = append(l.seen[r.Header.Get("X-Id")], e)
	l.mu.Unlock()
	if l.then != nil {
		l.then(w, r)
	} else {
		h.EchoHandler(w, r)
	}
}

func (l *podLog) with(id string) []h.Echo {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.seen[id])
}

// await returns the latest request with that id, after checking it against want.
func (l *podLog) await(t *testing.T, id string, want h.Want) (last h.Echo) {
	t.Helper()
	testenv.Eventually(t, func() error {
		seen := l.with(id)
		if len(seen) == 0 {
			return fmt.Errorf("the pod has had no request %q", id)
		}
		last = seen[len(seen)-1]
		return nil
	})
	if err := want.MatchContent(h.Response{Echo: last}); err != nil {
		t.Errorf("the pod's request %q: %v", id, err)
	}
	return last
}
