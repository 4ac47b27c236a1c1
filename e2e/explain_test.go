package e2e

import (
	"crypto/x509"
	"flag"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/inspect/explain"
	"github.com/lintel-ingress/lintel/internal/lib/terminal"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/k8swatch"
)

var explainSeed = flag.Uint64("explain.seed", 1, "the seed of TestExplainAgreesWithEnvoy")

// Four stacks make 5,200 requests over 50 sets of Ingresses. The large layout has fewer, as its
// routes are the same.
const explainRequests = 1300

var explainSets = map[settings.Layout]int{settings.Standard: 20, settings.Large: 5}

func TestExplainAgreesWithEnvoy(t *testing.T) {
	t.Parallel()
	for n, c := range []struct {
		layout  settings.Layout
		proxied bool
	}{{settings.Standard, false}, {settings.Standard, true}, {settings.Large, false}, {settings.Large, true}} {
		t.Run(fmt.Sprintf("%s/behind-a-proxy=%v", c.layout, c.proxied), func(t *testing.T) {
			t.Parallel()
			s := h.New(t, h.Options{Layout: c.layout, Files: true})
			g := newGenerator(t, s, *explainSeed*4+uint64(n))
			for set := range explainSets[c.layout] {
				g.ingresses(fmt.Sprintf("d%d.test", set), set == 0)
			}
			flags := settings.Default()
			flags.HTTPPort, flags.HTTPSPort = 80, 443
			flags.IngressClasses, flags.NginxClasses = []string{s.Class, s.NginxClass}, []string{s.NginxClass}
			if c.proxied {
				flags.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("127.0.0.16/28")}
				s.Start("--trusted-proxies", "127.0.0.16/28")
			} else {
				s.Start()
			}
			files, err := k8swatch.ReadManifests([]string{s.Dir}, nil, "default")
			testenv.Must(t, err)
			translation, err := oneshot.FromFiles(files, flags)
			testenv.Must(t, err)
			s.AwaitCurrent(t)
			s.WantNoRejection(t)
			explainAndSend(t, s, g, translation)
		})
	}
}

func explainAndSend(t *testing.T, s *h.Stack, g *generator, translation *oneshot.Translation) {
	seen, failures := map[string]int{}, 0
	for range explainRequests {
		r := g.request()
		request, err := explain.Parse(explainQuestion(r))
		testenv.Must(t, err)
		answer := explain.Explain(translation.Engine, request, translation.Locate)
		got, err := s.Do(r)
		if err == nil {
			err = explainAgrees(answer, r, got)
		}
		seen[string(answer.Outcome.Action)]++
		seen[strconv.Itoa(got.Status)]++
		if err == nil {
			continue
		}
		var text strings.Builder
		p := terminal.New(&text)
		answer.Candidates, answer.Problems, answer.Settings = nil, nil, nil
		answer.Print(p)
		testenv.Must(t, p.Flush())
		t.Errorf("seed %d: %s: %v\n%s", *explainSeed, r, err, &text)
		if failures++; failures == 10 {
			t.FailNow()
		}
	}
	t.Log(seen)
	// Agreement means little unless the requests meet many fates. A few sets may hold no guard.
	fates := []string{"forward", "redirect", "respond", "200", "308", "404"}
	if s.Layout == settings.Standard {
		fates = append(fates, "400", "401", "403", "503")
	}
	for _, fate := range fates {
		if seen[fate] == 0 {
			t.Errorf("no request ended in %s: %v", fate, seen)
		}
	}
}

func explainQuestion(r h.Request) explain.Question {
	q := explain.Question{URL: r.URL, Method: r.Method, Client: r.Source, SNI: r.SNI}
	for name, value := range r.Header {
		q.Headers = append(q.Headers, name+": "+value)
	}
	if len(r.Body) > 0 {
		q.Headers = append(q.Headers, fmt.Sprint("Content-Length: ", len(r.Body)))
	}
	if r.Protocol == h.WebSocket {
		q.Headers = append(q.Headers, "Connection: Upgrade", "Upgrade: websocket")
	}
	if r.ClientCert != nil {
		q.Chain = []*x509.Certificate{r.ClientCert.Leaf}
	}
	return q
}

// explainAgrees holds an answer to what the client and the pod saw.
func explainAgrees(a *explain.Answer, r h.Request, got h.Response) error {
	o := a.Outcome
	if a.TLS != nil && o.Action != explain.Passthrough {
		// Each generated Secret is named as its certificate is.
		if want := a.TLS.Secret.Object.Name; got.CertName() != want && (want != "" || !strings.Contains(got.CertName(), "default")) {
			return fmt.Errorf("Envoy presented the certificate %q", got.CertName())
		}
	}
	reached := slices.ContainsFunc(a.Backends, func(b explain.Backend) bool {
		return b.Percent > 0 && slices.ContainsFunc(b.Pods, func(pod model.Endpoint) bool { return pod.Address.Addr().String() == got.Echo.Pod })
	})
	var agrees bool
	switch {
	case o.UnlessApproved != 0 && r.Header["X-Token"] != "good":
		agrees = got.Status == o.UnlessApproved || got.Echo.Header.Get("X-Code") == strconv.Itoa(o.UnlessApproved)
	case o.Action == explain.Forward && explainMalformed(o.URI):
		// Go's server answers for the pod. Envoy's own 400 has no such body.
		agrees = strings.HasPrefix(string(got.Body), "400 Bad Request")
	case o.Action == explain.Forward:
		agrees = reached && got.Echo.Path == o.URI && got.Echo.Host == o.Host || got.Status == http.StatusServiceUnavailable && slices.ContainsFunc(a.Backends,
			func(b explain.Backend) bool { return b.Percent > 0 && len(b.Pods) == 0 })
	case o.Action == explain.Passthrough:
		agrees = got.CertName() == "sealed"
	case o.Action == explain.ErrorPage:
		agrees = reached && got.Echo.Header.Get("X-Code") == strconv.Itoa(o.Status)
	default:
		agrees = got.Status == o.Status && got.Echo.Pod == "" && (o.Action != explain.Redirect || got.Header.Get("Location") == o.Location)
	}
	if !agrees {
		return fmt.Errorf("Envoy answered %d, Location %q; pod %s of %q got %q for %q", got.Status, got.Header.Get("Location"), got.Echo.Pod, got.Echo.Service, got.Echo.Path, got.Echo.Host)
	}
	return nil
}

func explainMalformed(uri string) bool {
	_, err := url.ParseRequestURI(uri)
	return err != nil
}
