package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// written is an Ingress in the namespace shop. Its annotations start on line 7, and each rule is
// "host path service", on a line of its own.
type written struct {
	name, class string
	year        int
	annotations []string
	rules       []string
	tls         string
}

func (w written) String() string {
	var b strings.Builder
	created := "null"
	if w.year > 0 {
		created = fmt.Sprintf("%d-01-01T00:00:00Z", w.year)
	}
	fmt.Fprintf(&b, "--- # %s\napiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata:\n  name: %[1]s\n  annotations:\n", w.name)
	for _, annotation := range w.annotations {
		name, value, _ := strings.Cut(annotation, "=")
		fmt.Fprintf(&b, "    nginx.ingress.kubernetes.io/%s: %q\n", name, value)
	}
	fmt.Fprintf(&b, "  namespace: shop\n  creationTimestamp: %s\nspec:\n  ingressClassName: %s\n  rules:\n", created, w.class)
	for _, rule := range w.rules {
		f := strings.Fields(rule)
		fmt.Fprintf(&b, "  - {host: %q, http: {paths: [{path: %q, pathType: Prefix, backend: {service: {name: %s, port: {number: 80}}}}]}}\n", f[0], f[1], f[2])
	}
	if w.tls != "" {
		fmt.Fprintf(&b, "  tls: [{hosts: [%s], secretName: tls}]\n", w.tls)
	}
	return b.String()
}

// runningService is a Service in the namespace shop, with one pod.
func runningService(name string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Service, metadata: {name: %[1]s, namespace: shop}, spec: {ports: [{port: 80}]}}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: %[1]s, namespace: shop, labels: {kubernetes.io/service-name: %[1]s}}
addressType: IPv4
ports: [{port: 8080}]
endpoints: [{addresses: [10.0.0.7], targetRef: {name: %[1]s-0}}]
`, name)
}

func saved(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "shop.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// piped runs a command with manifests on its standard input, and wants a status and texts in its output.
func piped(t testing.TB, manifests string, args []string, status int, texts ...string) (stdout string) {
	t.Helper()
	var out, errs strings.Builder
	got := run(t.Context(), append(args, "-f", "-"), strings.NewReader(manifests), &out, &errs)
	all := out.String() + errs.String()
	if got != status {
		t.Errorf("%v: status %d, want %d:\n%.4000s", args, got, status, all)
	}
	for _, text := range texts {
		if !strings.Contains(all, text) {
			t.Errorf("%v: the output lacks %q:\n%.4000s", args, text, all)
		}
	}
	return out.String()
}

func decoded[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v:\n%s", err, text)
	}
	return value
}

func TestInputThatNamesNothingCannotRun(t *testing.T) {
	for args, want := range map[string]string{
		"check -f missing.yaml":                "missing.yaml: no such file",
		"check -f " + t.TempDir():              "holds no .yaml",
		"check a.yaml":                         "put -f before each file",
		"check":                                "hold no object",
		"check --kubeconfig x":                 "either -f or a cluster",
		"diff --from -":                        "only one of",
		"explain":                              "give one URL",
		"explain /cart":                        "not a URL with a host",
		"explain ftp://a":                      "neither http nor https",
		"explain http://a -H Accept":           `"Name: value"`,
		"explain http://a --client 10.0.0.0/8": "not an IP address",
	} {
		piped(t, "", strings.Fields(args), exitCannotRun, want)
	}
}

func TestUsersTextCannotControlTheTerminal(t *testing.T) {
	text := written{name: "web", class: "envoy", annotations: []string{"proxy-body-size=\x1b[2J"}, rules: []string{"a.test /\x1b[2J web", "\x1b[2J / web"}}.String()
	for _, args := range [][]string{{"check"}, {"explain", "http://a.test/"}, {"diff", "--from", saved(t, runningService("web"))}} {
		var out strings.Builder
		run(t.Context(), append(args, "-f", "-"), strings.NewReader(text), &out, &out)
		if got := out.String(); strings.Contains(got, "\x1b") || !strings.Contains(got, `\x1b[2J`) {
			t.Errorf("%v printed %q", args, got)
		}
	}
}
