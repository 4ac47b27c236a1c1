package e2e

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/inspect/explain"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/k8swatch"
)

// Each layout has this many Gateways, half of them of the shared class, and requests.
const explainGateways, explainRouteRequests = 12, 1000

func TestExplainAgreesWithEnvoyOnRoutes(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		s := h.New(t, h.Options{Layout: layout, Files: true})
		g := newRouteGenerator(t, s, *explainSeed*8+uint64(len(layout)))
		for n := range explainGateways {
			g.site(n)
		}
		testenv.WriteFile(t, s.Dir, "routes.yaml", []byte(g.manifests.String()))
		s.Start("--gateway-class", "shared")
		flags := settings.Default()
		flags.HTTPPort, flags.HTTPSPort, flags.SharedGatewayClass = 80, 443, "shared"
		flags.IngressClasses = []string{s.Class}
		files, err := k8swatch.ReadManifests([]string{s.Dir}, nil, "default")
		if testenv.Must(t, err); len(files.Problems) > 0 {
			t.Fatalf("the generator has made mistakes: %+v", files.Problems)
		}
		translation, err := oneshot.FromFiles(files, flags)
		testenv.Must(t, err)
		s.AwaitCurrent(t)
		s.WantNoRejection(t)
		explainAndSendToRoutes(t, g, translation)

		rendered := h.Run(t, append([]string{"render", "--layout", string(layout), "--gateway-class", "shared"}, s.SourceFlags()...)...)
		wantMentions(t, rendered.Stdout, "port_value: 8001", "port_value: 9003", "httproute/edge")
		testenv.Output(t, "envoy", "--mode", "validate", "-c", testenv.WriteFile(t, testenv.Dir(t), "envoy.yaml", []byte(rendered.Stdout)))
	})
}

// clientAt speaks to another port of a Stack's Envoy.
func clientAt(s *h.Stack, port int) h.Client {
	ip, _, _ := net.SplitHostPort(s.HTTPAddress)
	address := net.JoinHostPort(ip, strconv.Itoa(port))
	return h.Client{HTTPAddress: address, HTTPSAddress: address}
}

func explainAndSendToRoutes(t *testing.T, g *routeGenerator, translation *oneshot.Translation) {
	seen, failures := map[string]int{}, 0
	for range explainRouteRequests {
		r, port := g.request()
		request, err := explain.Parse(explainQuestion(r))
		testenv.Must(t, err)
		testenv.Must(t, request.PickListener(translation))
		answer := explain.Explain(translation, request, translation.Locate)
		got, err := clientAt(g.Stack, port).Do(r)
		seen[string(answer.Outcome.Action)]++
		seen[strconv.Itoa(got.Status)]++
		if err := explainAgreesOnRoute(answer, r, got, err); err != nil {
			t.Errorf("seed %d: %s: %v\nexplain says %+v by %+v", *explainSeed, r, err, answer.Outcome, answer.Rule)
			if failures++; failures == 10 {
				t.FailNow()
			}
		}
	}
	t.Log(seen)
	for _, fate := range strings.Fields("forward redirect passthrough 0 200 403 404 421 500 503") {
		if seen[fate] == 0 {
			t.Errorf("no request ended in %s: %v", fate, seen)
		}
	}
}

// explainAgreesOnRoute adds to explainAgrees the connections that are closed, and the shares that get 500.
func explainAgreesOnRoute(a *explain.Answer, r h.Request, got h.Response, failure error) error {
	closed := a.Outcome.Action == explain.Respond && a.Outcome.Status == 0
	invalid := func(b explain.Backend) bool { return b.Invalid != "" }
	switch {
	case closed && failure == nil:
		return fmt.Errorf("Envoy answered %d", got.Status)
	case closed:
		return nil
	case failure != nil:
		return errors.Join(errors.New("Envoy did not answer"), failure)
	case got.Status == http.StatusInternalServerError && slices.ContainsFunc(a.Backends, invalid):
		return nil
	default:
		return explainAgrees(a, r, got)
	}
}
