package main

import (
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/operate/check"
	"github.com/lintel-ingress/lintel/internal/problem"
)

var checkNginx = []string{"check", "--ingress-class", "nginx", "--configmap", "shop/config", "-o", "json"}

// checkAnnotated takes annotations with spaces between them.
func checkAnnotated(t *testing.T, annotations, more string, status int) check.Report {
	t.Helper()
	text := written{name: "web", class: "nginx", annotations: strings.Fields(annotations), rules: []string{"a.test / web"}}
	return decoded[check.Report](t, piped(t, text.String()+more, checkNginx, status))
}

func configured(data string) string {
	return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: config, namespace: shop}, data: {" + data + "}}\n"
}

func TestANoteNeedsAValueThatItAppliesTo(t *testing.T) {
	for annotations, want := range map[string]check.Verdict{
		"proxy-body-size=0":     check.Unchanged,
		"proxy-body-size=16m":   check.Unchanged,
		"proxy-body-size=1g":    check.Unchanged,
		"proxy-body-size=1025m": check.Differs,

		"proxy-body-size=1g proxy-request-buffering=off": check.Unchanged,
		"proxy-body-size=1m backend-protocol=GRPC":       check.Differs,
		"proxy-request-buffering=on":                     check.Differs,
		"proxy-read-timeout=300 proxy-send-timeout=300":  check.Unchanged,
		"proxy-read-timeout=300":                         check.Differs,
		"rewrite-target=/app":                            check.Unchanged,
		"rewrite-target=/$1":                             check.Unchanged,
		"rewrite-target=/app$uri":                        check.Differs,
		"proxy-read-timeout=60s":                         check.Unchanged,
		"client-header-buffer-size=8k":                   check.Unchanged,
		"load-balance=round_robin ssl-passthrough=false": check.Unchanged,
		"load-balance=ewma":                              check.Differs,
		"session-cookie-hash=sha1 enable-websocket=true": check.Unchanged,
		"session-cookie-path=/ limit-connections=10":     check.Unchanged,
		"custom-http-errors=404":                         check.Differs,
	} {
		if got := checkAnnotated(t, annotations, "", exitFine).Ingresses[0]; got.Verdict != want {
			t.Errorf("%s: %s %q, want %s", annotations, got.Verdict, got.Reasons, want)
		}
	}
}

func TestADirectiveThatAsksForWhatHoldsPassesTheCheck(t *testing.T) {
	const underscores = "enable-underscores-in-headers: 'true'"
	for _, tt := range []struct {
		snippet, config string
		status          int
	}{
		{"underscores_in_headers on;", underscores, exitFine},
		{"underscores_in_headers on;", "", exitFound},
		{"underscores_in_headers off;", "", exitFine},
		{"underscores_in_headers off;", underscores, exitFound},
		{"limit_req_status 429;", "limit-req-status-code: '429'", exitFine},
		{"limit_req_status 429;", "", exitFound},
		{"limit_req_status 503;", "", exitFine},
		{"proxy_cache off; proxy_cache_valid 200 1h;", "", exitFine},
		{"proxy_cache pages; proxy_cache_valid 200 1h;", "", exitFound},
		{"gzip on;", "server-snippet: 'underscores_in_headers on;', " + underscores, exitFine},
		{"gzip on;", "server-snippet: 'underscores_in_headers on;'", exitFound},
	} {
		t.Run(tt.snippet+tt.config, func(t *testing.T) {
			text := written{name: "web", class: "nginx", annotations: []string{"server-snippet=" + tt.snippet}, rules: []string{"a.test / web"}}
			piped(t, text.String()+configured(tt.config), checkNginx, tt.status)
		})
	}
}

func TestACaptureDiffersWhereItIsNotDecoded(t *testing.T) {
	for annotations, want := range map[string]check.Verdict{
		"rewrite-target=/$1":                        check.Unchanged,
		"rewrite-target=https://b.test/$1":          check.Differs,
		"rewrite-target=/$1 x-forwarded-prefix=/$1": check.Differs,
	} {
		text := written{name: "web", class: "nginx", annotations: strings.Fields(annotations), rules: []string{"a.test /a/(.*) web"}}
		out := piped(t, text.String(), append(checkNginx, "--fail-on", "error", "-o", "json"), exitFine)
		if got := decoded[check.Report](t, out).Ingresses[0]; got.Verdict != want {
			t.Errorf("%s: %s %q, want %s", annotations, got.Verdict, got.Reasons, want)
		}
	}
}

func TestAMistakeFailsTheCheckThoughIngressNginxSharesIt(t *testing.T) {
	for _, annotation := range []string{"whitelist-source-rang=10.0.0.0/8", "auth-secret=users"} {
		if got := checkAnnotated(t, annotation, "", exitFound).Ingresses[0]; got.Verdict != check.Unchanged {
			t.Errorf("%s: %s %q", annotation, got.Verdict, got.Reasons)
		}
	}
}

func TestAnAbsentSecretMayCoverAnyHost(t *testing.T) {
	text := written{name: "web", class: "nginx", tls: "a.test", rules: []string{"a.test / web", "b.test / web"}}
	piped(t, text.String(), checkNginx, exitFine, "TLSHostUnused")
}

func TestALostGuardRanksAboveACosmeticKey(t *testing.T) {
	report := checkAnnotated(t, "", configured("\n enable-vts-status: 'true',\n gzip-disable: msie6,\n plugins: gate"), exitFound)
	if first := report.Problems[0]; first.Field != "data[plugins]" || first.Severity != problem.Error {
		t.Errorf("the first problem is %+v", first)
	}
	if s := report.Summary; s.Errors != 1 || s.Warnings != 1 || s.Differs != 1 {
		t.Errorf("the summary is %+v", s)
	}
}

func TestCheckReadsWhatKubectlApplyTakes(t *testing.T) {
	const service = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n"
	const ports = "  ports: [{port: 80}]\n"
	for spec, want := range map[string]problem.Code{
		ports + "  annotations:\n":                problem.FieldIgnored,
		ports + "  annotations: {a: b}\n":         problem.FieldUnknown,
		ports + ports:                             problem.FieldIgnored,
		"  ports:\n" + ports:                      problem.FieldIgnored,
		ports + "  ports:\n":                      problem.ObjectInvalid,
		"  ports: [{port: 81}]\n" + ports + ports: problem.ObjectInvalid,
	} {
		got := decoded[check.Report](t, piped(t, service+spec, []string{"check", "-o", "json"}, exitFound)).Problems
		if len(got) != 1 || got[0].Code != want {
			t.Errorf("%q gives %+v, want %s", spec, got, want)
		}
	}
}

func TestAGlobalSnippetShowsInTheVerdictUnlessItIsEnforced(t *testing.T) {
	if got := checkAnnotated(t, "", configured("server-snippet: 'deny all;'"), exitFine); got.Summary.Unchanged != 1 {
		t.Errorf("the verdicts are %+v", got.Ingresses)
	}
	report := checkAnnotated(t, "", configured("server-snippet: 'auth_request /gate;'"), exitFound)
	if got := report.Ingresses[0]; got.Verdict != check.Differs || !strings.Contains(got.Reasons[0], "auth_request") {
		t.Errorf("the verdict is %s %q", got.Verdict, got.Reasons)
	}
}
