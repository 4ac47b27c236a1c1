// Package routes tests what Gateway API's conformance suite does not: the shared class, guards, sessions,
// and the rules of the specification that the suite has no test for. Its objects are files.
package routes

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestMain(m *testing.M) { h.Main(m.Run) }

// site is a namespace with a Gateway named "edge", and the Services "web" and "next".
type site struct {
	*h.App
	t    *testing.T
	host string
}

// start serves the shared class "shared" and the dedicated class "own".
func start(t *testing.T, layout settings.Layout) *h.Stack {
	t.Helper()
	stack := h.New(t, h.Options{Files: true, Layout: layout})
	write(t, stack, "classes", `
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: own}
spec: {controllerName: lintel.dev/gateway}`)
	configure(t, stack, "")
	stack.Start("--gateway-class", "shared", "--configmap", "lintel/settings")
	t.Cleanup(func() { stack.WantNoRejection(t) })
	return stack
}

// configure replaces the entries of the controller's ConfigMap.
func configure(t *testing.T, stack *h.Stack, data string) {
	t.Helper()
	write(t, stack, "settings",
		"{apiVersion: v1, kind: ConfigMap, metadata: {namespace: lintel, name: settings}, data: {"+data+"}}")
}

func write(t *testing.T, stack *h.Stack, name, manifest string) {
	t.Helper()
	staged := filepath.Join(testenv.Dir(t), name)
	testenv.Must(t, os.WriteFile(staged, []byte(manifest), 0o600))
	testenv.Must(t, os.Rename(staged, filepath.Join(stack.Dir, name+".yaml")))
}

// newSite has a Gateway of the shared class, with HTTP and HTTPS for the site's host.
func newSite(t *testing.T, stack *h.Stack) *site {
	t.Helper()
	s := bareSite(t, stack)
	s.gateway("shared", `
  - {name: http, protocol: HTTP, port: 80, hostname: $HOST}
  - {name: https, protocol: HTTPS, port: 443, hostname: $HOST, tls: {certificateRefs: [{name: listener}]}}`)
	return s
}

func bareSite(t *testing.T, stack *h.Stack) *site {
	t.Helper()
	app := stack.App(t)
	s := &site{App: app, t: t, host: app.Host("www")}
	s.Service("web")
	s.Service("next")
	s.TLSSecret("listener", testenv.SelfSigned("listener", s.host))
	return s
}

// put writes an object of Gateway API. $HOST and $NS stand for the site's. annotations are names and values.
func (s *site) put(kind, name, spec string, annotations ...string) {
	s.t.Helper()
	var entries []string
	for pair := range slices.Chunk(annotations, 2) {
		entries = append(entries, fmt.Sprintf("nginx.ingress.kubernetes.io/%s: %q", pair[0], pair[1]))
	}
	manifest := fmt.Sprintf("apiVersion: gateway.networking.k8s.io/v1\nkind: %s\n"+
		"metadata: {namespace: $NS, name: %s, annotations: {%s}}\nspec:%s\n", kind, name, strings.Join(entries, ", "), spec)
	write(s.t, s.Stack, s.Namespace+kind+name, strings.NewReplacer("$HOST", s.host, "$NS", s.Namespace).Replace(manifest))
}

func (s *site) remove(kind, name string) {
	s.t.Helper()
	testenv.Must(s.t, os.Remove(filepath.Join(s.Stack.Dir, s.Namespace+kind+name+".yaml")))
}

func (s *site) gateway(class, listeners string) {
	s.t.Helper()
	s.put("Gateway", "edge", "\n  gatewayClassName: "+class+"\n  listeners:"+listeners)
}

// route is an HTTPRoute for the site's host.
func (s *site) route(name, rules string, annotations ...string) {
	s.t.Helper()
	s.put("HTTPRoute", name, "\n  parentRefs: [{name: edge}]\n  hostnames: [$HOST]\n  rules:"+rules, annotations...)
}

// rule sends a prefix to a Service.
func rule(prefix, service string) string {
	return fmt.Sprintf("\n  - {matches: [{path: {value: %s}}], backendRefs: [{name: %s, port: 80}]}", prefix, service)
}

func (s *site) get(path string) h.Request { return h.Get("http://" + s.host + path) }

func (s *site) secure(path string) h.Request { return h.Get("https://" + s.host + path) }

// at is a client of another port of the proxy.
func (s *site) at(port int) h.Client {
	ip, _, _ := net.SplitHostPort(s.Stack.HTTPAddress)
	address := net.JoinHostPort(ip, strconv.Itoa(port))
	return h.Client{HTTPAddress: address, HTTPSAddress: address}
}

func (s *site) awaitAt(port int, r h.Request, want h.Want) {
	s.t.Helper()
	testenv.Eventually(s.t, func() error {
		_, err := s.at(port).Expect(r, want)
		return err
	})
}

// onEachLayout runs tests side by side, each with a site of its own on one installation.
func onEachLayout(t *testing.T, tests map[string]func(*testing.T, *site)) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		stack := start(t, layout)
		for name, test := range tests {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, newSite(t, stack))
			})
		}
	})
}
