package diff_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lintel-ingress/lintel/internal/inspect/diff"
	"github.com/lintel-ingress/lintel/internal/inspect/explain"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/k8swatch"
)

// ingress takes rules as "host path", and annotations as "name=value".
func ingress(name string, parts ...string) string {
	var annotations, rules []string
	for _, part := range parts {
		if key, value, ok := strings.Cut(part, "="); ok {
			annotations = append(annotations, fmt.Sprintf("nginx.ingress.kubernetes.io/%s: %q", key, value))
			continue
		}
		host, path, _ := strings.Cut(part, " ")
		rules = append(rules, fmt.Sprintf(`{host: %q, http: {paths: [{path: %q, pathType: Prefix,
  backend: {service: {name: %s, port: {number: 80}}}}]}}`, host, path, name))
	}
	return fmt.Sprintf(`---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s, annotations: {%s}},
 spec: {ingressClassName: envoy, rules: [%s]}}
`, name, strings.Join(annotations, ", "), strings.Join(rules, ", "))
}

func translate(t *testing.T, manifests string) *oneshot.Translation {
	t.Helper()
	files, err := k8swatch.ReadManifests([]string{"-"}, strings.NewReader(manifests), "shop")
	testenv.Must(t, err)
	if len(files.Problems) > 0 {
		t.Fatalf("%+v in\n%s", files.Problems, manifests)
	}
	translation, err := oneshot.FromFiles(files, settings.Default())
	testenv.Must(t, err)
	testenv.Must(t, translation.Complete())
	return translation
}

func changes(before, after *oneshot.Translation) (lines []string) {
	for _, c := range diff.Compare(diff.Capture(before), diff.Capture(after)).Changes {
		line := fmt.Sprintf("%s %s %s %s: %s > %s", c.Kind, c.Host, c.Rule, c.Subject, c.Before, c.After)
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return lines
}

func TestChangesThatNoRuleDeclares(t *testing.T) {
	web := func(parts ...string) string { return ingress("web", append(parts, "a.test /")...) }
	const deny = "server-snippet=location /admin { deny all; }"
	password := func(text string) string {
		return web("auth-type=basic", "auth-secret=users") +
			"---\n{apiVersion: v1, kind: Secret, metadata: {name: users}, stringData: {auth: 'ann:{PLAIN}" + text + "'}}"
	}
	service := func(target string) string {
		return web() + "---\n{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80, targetPort: " +
			target + "}]}}"
	}
	for _, c := range []struct{ name, before, after, want string }{
		{"deny removed", web(deny), web(), "guardRemoved a.test /admin refusal: 403 Forbidden > shop/web:80"},
		{"deny added", web(), web(deny), "guardAdded a.test /admin refusal: shop/web:80 > 403 Forbidden"},
		{"deny over a rule", web(deny, "a.test /admin"), web("a.test /admin"),
			"guardRemoved a.test Prefix /admin refusal: 403 Forbidden > shop/web:80"},
		{"deny by regex", web(`server-snippet=location ~ \.php$ { deny all; }`), web(),
			"guardRemoved a.test /lintel-probe.php refusal: 403 Forbidden > shop/web:80"},
		{"deny beside another change", web(deny), web("proxy-body-size=1m"),
			"changed a.test Prefix / body limit: > 1 MiB\nguardRemoved a.test /admin refusal: 403 Forbidden > shop/web:80"},
		{"body of an answer", web("server-snippet=location = /ok { return 200 a; }"),
			web("server-snippet=location = /ok { return 200 b; }"), "changed a.test /ok details: > a change in respond.body"},
		{"deny narrowed", web(deny), web("server-snippet=location /admin { allow 10.0.0.0/8; deny all; }"),
			"guardChanged a.test /admin address list: deny 0.0.0.0/0, ::/0, allow the rest > " +
				"allow 10.0.0.0/8, deny 0.0.0.0/0, ::/0, allow the rest"},
		{"refusal by header", web("server-snippet=if ($http_x_bot) { return 403; }"), web(),
			`guardRemoved a.test Prefix / when the header x-bot does not match ^.*?(?:^(?:0)?$).*$: 403 Forbidden >`},
		{"refusal of a rule", web("configuration-snippet=return 403;"), web(),
			"guardRemoved a.test Prefix / refusal: 403 Forbidden > shop/web:80"},
		{"refusal by path within a rule", web(`configuration-snippet=if ($uri ~ \.bak$) { return 403; }`), web("proxy-body-size=1m"),
			"changed a.test Prefix / body limit: > 1 MiB\nguardRemoved a.test /.bak refusal: 403 Forbidden > shop/web:80"},
		{"refusal by query within a rule", web(), web("configuration-snippet=if ($args ~ debug) { return 403; }"),
			"guardAdded a.test /?debug refusal: shop/web:80 > 403 Forbidden"},
		{"closed host", web(), web("server-snippet=bogus on;"),
			"changed a.test Prefix / answer: shop/web:80 > 503 Service Unavailable"},
		{"app-root", web("app-root=/a"), web(), "changed a.test / answer: 302 to {scheme}://{authority}/a > shop/web:80"},
		{"password", password("old"), password("new"),
			"guardChanged a.test Prefix / guards: > a change in auth.basic.users.hash"},
		{"target port", service("8080"), service("9090"), "changed backend shop/web:80: > a change in endpoints.address"},
		{"stand-ins", web("auth-tls-secret=shop/ca"), web("auth-tls-secret=shop/ca"), ""},
		{"catch-all beside a wildcard", ingress("web", "*.b.test /"), ingress("web", "*.b.test /", " /new"),
			"pathAdded * Prefix /new : 404 Not Found > shop/web:80"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := strings.Join(changes(translate(t, c.before), translate(t, c.after)), "\n")
			if difference := cmp.Diff(c.want, got); difference != "" {
				t.Error(difference)
			}
		})
	}
}

var (
	someRules = []string{"a.test /", "a.test /admin", "a.test /api/", "*.b.test /", "x.b.test /admin", " /api"}
	// Each annotation has several values, of which an Ingress gets one.
	someAnnotations = [][]string{
		{"server-snippet=location /admin { deny all; }", `server-snippet=location ~* \.php$ { return 404; }`,
			"server-snippet=location = /api/x { return 302 /y; }", "server-snippet=if ($http_x_bot) { return 403; }",
			"server-snippet=if ($request_uri ~ debug) { return 403; }", "server-snippet=rewrite ^/old /api/x permanent;"},
		{"configuration-snippet=deny all;", "configuration-snippet=if ($request_method = POST) { return 405; }",
			"configuration-snippet=if ($host = y.b.test) { return 410; }", "configuration-snippet=rewrite ^/api/(.*) /$1 break;"},
		{"app-root=/admin", "app-root=/api"},
		{"whitelist-source-range=10.0.0.0/8"},
		{"use-regex=true"},
		{"server-alias=c.test"},
	}
)

// outcomes are what explain predicts for requests that the rules and annotations above bear on.
func outcomes(t *testing.T, translation *oneshot.Translation) (all []explain.Outcome) {
	for _, host := range []string{"a.test", "x.b.test", "y.b.test", "z.y.b.test", "c.test"} {
		for _, uri := range []string{"/", "/admin/x", "/ADMIN", "/api/x", "/a.php", "/old", "/?debug"} {
			for _, q := range []explain.Question{{}, {Method: "POST", Headers: []string{"X-Bot: 1"}}} {
				q.URL = "http://" + host + uri
				request, err := explain.Parse(q)
				testenv.Must(t, err)
				outcome := explain.Explain(translation, request, translation.Locate).Outcome
				outcome.Summary = ""
				all = append(all, outcome)
			}
		}
	}
	return all
}

func TestAnyChangeThatARequestNoticesIsReported(t *testing.T) {
	random, noticed := rand.New(rand.NewPCG(1, 0)), 0
	pick := func() (parts []string) {
		for _, i := range random.Perm(len(someRules))[:3] {
			parts = append(parts, someRules[i])
		}
		for _, values := range someAnnotations {
			if random.IntN(3) == 0 {
				parts = append(parts, values[random.IntN(len(values))])
			}
		}
		return parts
	}
	for range 100 {
		parts, other := pick(), ingress("other", pick()...)
		before := translate(t, ingress("edited", parts...)+other)
		dropped := len(parts) - 1 - random.IntN(len(parts)-2)
		after := translate(t, ingress("edited", slices.Delete(slices.Clone(parts), dropped, dropped+1)...)+other)
		if !slices.Equal(outcomes(t, before), outcomes(t, after)) {
			noticed++
			if len(changes(before, after)) == 0 || len(changes(after, before)) == 0 {
				t.Errorf("dropping %q from %q is not reported, beside\n%s", parts[dropped], parts, other)
			}
		}
		if got := changes(before, translate(t, other+ingress("edited", parts...))); len(got) > 0 {
			t.Errorf("the same objects in another order differ: %q", got)
		}
	}
	if noticed < 40 {
		t.Errorf("only %d of the edits change an answer", noticed)
	}
}
