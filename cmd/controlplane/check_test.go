package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lintel-ingress/lintel/internal/operate/check"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestCheckExcusesWhatTheFilesMerelyLack(t *testing.T) {
	text := written{name: "web", class: "envoy", tls: "a.test", rules: []string{"a.test / absent", "a.test /idle idle"},
		annotations: []string{"auth-type=basic", "auth-secret=users"}}.String() +
		written{name: "next", class: "envoy", annotations: []string{"canary=true", "canary-weight=5"}, rules: []string{"b.test / idle"}}.String() +
		"---\n{apiVersion: v1, kind: Service, metadata: {name: idle, namespace: shop}, spec: {ports: [{port: 80}]}}\n"
	piped(t, text, []string{"check", "--configmap", "lintel/settings"}, exitFine,
		"ConfigMap lintel/settings", "Secret shop/tls", "Secret shop/users", "Service shop/absent", "2 Ingresses checked: 0 errors, 0 warnings")
}

func TestCheckFindsEveryProblemInOneRun(t *testing.T) {
	text := written{name: "web", class: "envoy", annotations: []string{"rewrite-targt=/", "proxy-read-timeout=60s"}, rules: []string{"a.test / web"}}.String()
	text = strings.NewReplacer("pathType", "pathTpye", "number: 80", "number: 81").Replace(text) + runningService("web")
	var got []string
	for _, p := range decoded[check.Report](t, piped(t, text, []string{"check", "-o", "json"}, exitFound)).Problems {
		got = append(got, fmt.Sprintf("%s:%d %s", p.File, p.Line, p.Code))
	}
	want := []string{"<stdin>:7 AnnotationUnknown", "<stdin>:8 AnnotationInvalid", "<stdin>:14 PortNotFound", "<stdin>:14 FieldUnknown"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestCheckFailsOnWarningsUnlessTold(t *testing.T) {
	text := written{name: "old", class: "envoy", year: 2020, rules: []string{"a.test / web"}}.String() +
		written{name: "new", class: "envoy", rules: []string{"a.test / web"}}.String()
	piped(t, text, []string{"check"}, exitFound, "<stdin>:24: warning: PathConflict in Ingress shop/new")
	piped(t, text, []string{"check", "--fail-on", "error"}, exitFine, "PathConflict")
}

func TestCheckNeverPassesOverAnIngressInSilence(t *testing.T) {
	ours := written{name: "ours", class: "envoy", rules: []string{"a.test / web"}}.String()
	other := func(class string) string {
		return written{name: "other", class: class, rules: []string{"b.test / web"}}.String()
	}
	piped(t, ours+other("nginx"), []string{"check"}, exitFine, "shop/other", "--ingress-class envoy,nginx", "1 skipped")
	piped(t, other("nginx"), []string{"check"}, exitFound, "--ingress-class envoy,nginx", "0 Ingresses checked")
	piped(t, ours+other("null"), []string{"check"}, exitFound, "ClassMissing in Ingress shop/other")
	piped(t, ours+other("envyo"), []string{"check"}, exitFound, `did you mean "envoy"`)
}

func TestCheckSumsUpAMigration(t *testing.T) {
	var text string
	for name, annotation := range map[string]string{
		"plain": "proxy-buffering=on", "limited": "limit-rate-after=10", "scripted": "configuration-snippet=access_by_lua_block { }",
	} {
		text += written{name: name, class: "nginx", annotations: []string{annotation}, rules: []string{name + ".test / web"}}.String()
	}
	text += "---\n{apiVersion: extensions/v1beta1, kind: Ingress, metadata: {name: ancient}}\n"
	args := []string{"check", "--ingress-class", "nginx"}
	piped(t, text, args, exitFound, "Work unchanged: 1", "Differ: 1\n      limit-rate-after: ", "in part: 2",
		"configuration-snippet: ", "docs/nginx-differences.md")
	got := map[string]check.Verdict{}
	for _, ingress := range decoded[check.Report](t, piped(t, text, append(args, "-o", "json"), exitFound)).Ingresses {
		got[ingress.Name] = ingress.Verdict
	}
	if diff := cmp.Diff(map[string]check.Verdict{"plain": "unchanged", "limited": "differs", "scripted": "refused", "ancient": "refused"}, got); diff != "" {
		t.Error(diff)
	}
}

// BenchmarkCheck checks 5,000 Ingresses from one file, each with two paths, three annotations and
// a Service. In the second case each also has pods, and a certificate of its own.
func BenchmarkCheck(b *testing.B) {
	for _, complete := range []bool{false, true} {
		b.Run(fmt.Sprint("complete=", complete), func(b *testing.B) {
			var text strings.Builder
			for n := range 5000 {
				name := fmt.Sprint("site-", n)
				host := name + ".test"
				ingress := written{name: name, class: "nginx", tls: host, rules: []string{host + " / " + name, host + " /api " + name},
					annotations: []string{"proxy-body-size=8m", "proxy-read-timeout=120", "whitelist-source-range=10.0.0.0/8"}}
				service := runningService(name)
				if complete {
					c := testenv.SelfSigned(name, host)
					service += fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, metadata: {name: %s, namespace: shop}, stringData: {tls.crt: %q, tls.key: %q}}\n", name, c.CertPEM, c.KeyPEM)
				} else {
					service = service[:strings.LastIndex(service, "---")]
				}
				text.WriteString(strings.Replace(ingress.String(), "secretName: tls", "secretName: "+name, 1) + service)
			}
			for b.Loop() {
				piped(b, text.String(), []string{"check", "--ingress-class", "nginx"}, exitFine, "5000 Ingresses checked")
			}
		})
	}
}

func TestCheckWarnsOfWhatOnlyFilesMayDial(t *testing.T) {
	ingress := func(annotations ...string) string {
		return written{name: "web", class: "nginx", annotations: annotations, rules: []string{"a.test / web"}}.String()
	}
	pod := strings.ReplaceAll(runningService("web"), "10.0.0.7", "127.0.0.1")
	const external = "---\n{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {type: ExternalName, externalName: localhost}}\n"
	const global = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: all, namespace: shop}, data: {global-auth-url: 'http://localhost/'}}\n"
	args := []string{"check", "--ingress-class", "nginx", "--enable-external-names", "--configmap", "shop/all"}
	for _, text := range []string{
		ingress("auth-url=http://127.0.0.1:4180/auth") + pod,
		ingress("auth-url=http://localhost/auth", "auth-type=basic", "auth-secret=absent"),
		ingress("mirror-target=http://localhost:9000$request_uri") + pod,
		ingress() + external,
		ingress() + pod + global,
	} {
		piped(t, text, args, exitFound, "warning: OnlyInFiles", " 0 errors")
	}
	piped(t, ingress("auth-url=http://auth.example/")+pod, args, exitFine, "0 errors, 0 warnings")
}
