package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lintel-ingress/lintel/internal/inspect/explain"
)

func TestExplainSaysWhyEachCandidateLost(t *testing.T) {
	text := written{name: "store", class: "envoy", year: 2020, rules: []string{"a.test /cart web", "a.test / web", "a.test /Cart web", "a.test /car web"}}.String() +
		written{name: "late", class: "envoy", year: 2021, rules: []string{"a.test /cart web"}}.String() +
		written{name: "wild", class: "envoy", rules: []string{"*.test /cart/42 web"}}.String() +
		written{name: "legacy", class: "traefik", rules: []string{"a.test /cart web"}}.String() +
		written{name: "next", class: "envoy", annotations: []string{"canary=true", "canary-by-header=X-Next"}, rules: []string{"a.test /cart next"}}.String() +
		runningService("web") + runningService("next")
	answer := decoded[explain.Answer](t, piped(t, text, []string{"explain", "http://A.test:80/x/../cart/42?q", "-o", "json"}, exitFine))
	want := explain.Outcome{Action: explain.Forward, Summary: "Forwarded to shop/web:80 (1 pod)", URI: "/cart/42?q", Host: "A.test:80"}
	if answer.Outcome != want || answer.Rule.Line != 12 || answer.Backends[0].Pods[0].Pod != "web-0" {
		t.Errorf("got %+v by %+v", answer.Outcome, answer.Rule)
	}
	reasons := map[string]string{}
	for _, c := range answer.Candidates {
		reasons[strings.TrimSpace(c.Object.Name+" "+c.Rule)] = c.Reason
	}
	for candidate, reason := range map[string]string{
		"store Prefix /": "Prefix /cart is longer", "store Prefix /Cart": "case matters", "store Prefix /car": "whole segments", "late /cart": "shop/store",
		"wild Prefix /cart/42": "more specific", "legacy": "traefik", "next Prefix /cart": "x-next",
	} {
		if !strings.Contains(reasons[candidate], reason) {
			t.Errorf("%s should have lost for %q: %q", candidate, reason, reasons)
		}
	}
	piped(t, text, []string{"explain", "a.test/cart", "-H", "X-Next: always"}, exitFine, "=> Forwarded to shop/next:80 (canary, 1 pod)", "10.0.0.7:8080 next-0")
}

func TestExplainJudgesEachGuard(t *testing.T) {
	text := written{name: "admin", class: "envoy", rules: []string{"a.test / web"},
		annotations: []string{"whitelist-source-range=10.0.0.0/8", "auth-type=basic", "auth-secret=users"}}.String() + runningService("web") +
		"---\n{apiVersion: v1, kind: Secret, metadata: {name: users, namespace: shop}, stringData: {auth: 'ann:{PLAIN}hunter2'}}\n"
	for flags, want := range map[string]string{
		"":                                  "403 refuses skipped",
		"--client 10.1.1.1":                 "401 passes refuses",
		"--client 10.1.1.1 -u ann:hunter2x": "401 passes refuses",
		"--client 10.1.1.1 -u ann:hunter2":  "0 passes passes",
	} {
		output := piped(t, text, append([]string{"explain", "http://a.test/", "-o", "json"}, strings.Fields(flags)...), exitFine)
		a := decoded[explain.Answer](t, output)
		if diff := cmp.Diff(want, fmt.Sprint(a.Outcome.Status, " ", a.Guards[0].Verdict, " ", a.Guards[1].Verdict)); diff != "" || strings.Contains(output, "hunter2") {
			t.Errorf("%s: %s\n%s", flags, diff, output)
		}
	}
}

func TestExplainLooksPastWhatTheFilesLack(t *testing.T) {
	text := written{name: "api", class: "envoy", tls: "a.test", annotations: []string{"rewrite-target=/$2"}, rules: []string{"a.test /api(/|$)(.*) absent"}}.String()
	a := decoded[explain.Answer](t, piped(t, text, []string{"explain", "https://a.test/api/users", "-o", "json"}, exitFine))
	if a.Outcome.Summary != "503 Service Unavailable: Service shop/absent does not exist" || a.OnceComplete == nil || a.OnceComplete.Outcome.URI != "/users" || a.OnceComplete.TLS.Certificate != "Secret shop/tls" {
		t.Errorf("got %+v, and then %+v", a.Outcome, a.OnceComplete)
	}
}

func TestExplainOwnsUpToUnreadFiles(t *testing.T) {
	piped(t, "kind: [", []string{"explain", "http://a.test/"}, exitFound, "404", "<stdin>:1: error: FileInvalid")
}
