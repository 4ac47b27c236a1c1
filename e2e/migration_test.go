package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/inspect/compare"
	"github.com/lintel-ingress/lintel/internal/inspect/replay"
	"github.com/lintel-ingress/lintel/internal/lib/nginxlog"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

// migration is a shop that a real nginx serves as ingress-nginx would, in a cluster that has that controller's objects.
type migration struct {
	*h.App
	t     *testing.T
	host  string
	nginx *h.Nginx
	// certificate is the one that nginx has.
	certificate *testenv.Certificate
}

// migrationUsers has alice, whose password is "secret".
const migrationUsers = "alice:{SHA}5en6G6MezRroT3XKqkdPOmY/BfQ=\n"

func (m *migration) site(cart string) {
	m.Ingress("site").Nginx().TLS("tls", m.host).Prefix(m.host, "/", "web:80").Prefix(m.host, "/cart", cart+":80").Apply()
}

func (m *migration) admin(annotations ...string) {
	m.Ingress("admin").Nginx().Annotate(annotations...).Prefix(m.host, "/admin", "web:80").Apply()
}

func newMigration(t *testing.T) *migration {
	app := h.New(t, h.Options{Cluster: apiserver.Start(t)}).App(t)
	m := &migration{App: app, t: t, host: app.Host("shop")}
	m.certificate = testenv.SelfSigned("shop", m.host)
	services := map[string]*h.Service{}
	for _, name := range []string{"web", "cart"} {
		services[name] = app.ServiceWith(name, h.Backend{Handler: func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Trace", r.Header.Get("X-Request-ID"))
			_, _ = io.WriteString(w, name+" has "+r.RequestURI)
		}})
	}
	app.TLSSecret("tls", m.certificate)
	app.Secret("users", map[string]string{"auth": migrationUsers})
	m.site("cart")
	m.admin("allowlist-source-range", "192.0.2.0/24")
	app.Ingress("staff").Nginx().Annotate("auth-type", "basic", "auth-secret", "users", "auth-realm", "Staff").
		Prefix(m.host, "/staff", "web:80").Apply()
	app.Ingress("moved").Nginx().Annotate("permanent-redirect", "https://example.test/new").Prefix(m.host, "/old", "web:80").Apply()
	app.Apply(commandDeployment(app.Namespace, "controller", map[string]string{"app": "nginx"}, "/nginx-ingress-controller"))

	dir := testenv.Dir(t)
	pem := testenv.WriteFile(t, dir, "tls.pem", slices.Concat(m.certificate.CertPEM, m.certificate.KeyPEM))
	server := h.NginxServer{Host: m.host, Snippet: fmt.Sprintf("ssl_certificate %s; ssl_certificate_key %[1]s;", pem)}
	prefix := func(path, service, snippet string) {
		snippet = fmt.Sprintf(`set $proxy_upstream_name %s-%s-80; set $proxy_alternative_upstream_name ""; %s`,
			app.Namespace, service, snippet)
		for _, match := range slices.DeleteFunc([]string{path + "/", "= " + path}, func(s string) bool { return s == "= " }) {
			server.Locations = append(server.Locations,
				h.NginxLocation{Match: match, Service: services[service], Snippet: snippet, RedirectToHTTPS: true})
		}
	}
	prefix("", "web", "")
	prefix("/cart", "cart", "")
	prefix("/admin", "web", "allow 192.0.2.0/24; deny all;")
	prefix("/staff", "web", "auth_basic Staff; auth_basic_user_file "+testenv.WriteFile(t, dir, "users", []byte(migrationUsers))+";")
	prefix("/old", "web", "return 301 https://example.test/new;")
	m.nginx = h.StartNginx(t, h.NginxOptions{LogFormat: "'" + nginxlog.DefaultFormat + "'", Servers: []h.NginxServer{server}})
	return m
}

// run gives a command nothing but the cluster, as the guide does.
func (m *migration) run(status int, args ...string) []byte {
	m.t.Helper()
	return []byte(commandSays(m.t, append(args, "--kubeconfig", m.Stack.Cluster.Kubeconfig), status).Stdout)
}

// visitorsLog has what nginx logged for some visitors.
func (m *migration) visitorsLog() string {
	paths := strings.Fields("/ /cart /cart/7?x=1 /carts /admin /staff /old/page")
	for _, path := range paths {
		for _, scheme := range []string{"http://", "https://"} {
			_, err := m.nginx.Do(h.Get(scheme + m.host + path))
			testenv.Must(m.t, err)
		}
	}
	testenv.Eventually(m.t, func() error {
		if lines := strings.Count(m.nginx.AccessLog(m.t), "\n"); lines != 2*len(paths) {
			return fmt.Errorf("nginx has logged %d lines", lines)
		}
		return nil
	})
	return testenv.WriteFile(m.t, testenv.Dir(m.t), "access.log", []byte(m.nginx.AccessLog(m.t)))
}

func (m *migration) replay(log string, status int) (report replay.Report) {
	m.t.Helper()
	testenv.Must(m.t, json.Unmarshal(m.run(status, "replay", log, "-o", "json"), &report))
	return report
}

// compare wants one group, of an aspect and an Ingress, or none. The group's explain command must work.
func (m *migration) compare(aspect, ingress string, flags ...string) {
	m.t.Helper()
	older, _, _ := net.SplitHostPort(m.nginx.HTTPAddress)
	newer, _, _ := net.SplitHostPort(m.Stack.HTTPAddress)
	var report compare.Report
	args := append([]string{"compare", older, newer, "--rate", "1000", "-o", "json"}, flags...)
	output := m.run(min(len(aspect), 1), args...)
	testenv.Must(m.t, json.Unmarshal(output, &report))
	if report.Requests < 10 || report.Unanswered > 0 || len(report.Groups) != min(len(aspect), 1) {
		m.t.Fatalf("want differences in %q alone, but got %s", aspect, output)
	}
	for _, g := range report.Groups {
		if g.Aspect != aspect || g.Objects[0].Name != ingress {
			m.t.Errorf("want a difference in %s of %s, but got %s", aspect, ingress, output)
		}
		commandSays(m.t, strings.Fields(g.Explain)[1:], 0, m.Namespace+"/"+ingress)
	}
}

// The steps are those of docs/migration.md. These commands look at every Deployment, so the API server is the test's own.
func TestMigrationIsProvedBeforeTheMove(t *testing.T) {
	t.Parallel()
	m := newMigration(t)
	values := filepath.Join(testenv.Dir(t), "values.yaml")
	commandSays(t, []string{"check", "--write-values", values, "--kubeconfig", m.Stack.Cluster.Kubeconfig}, 0, "Work unchanged: 4")
	log := m.visitorsLog()
	if got := m.replay(log, 0); got.Same != 14 || got.SameShare != 1 {
		t.Errorf("an equal pair gives %+v", got)
	}

	// As with the values that check writes, the first class is ingress-nginx's, and gives unclaimed hosts its defaults.
	m.Stack.Class = m.Stack.NginxClass
	m.Stack.Start()
	get := func(path string) h.Request { return h.Get("https://" + m.host + path) }
	awaitCart := func(service string) {
		testenv.Eventually(t, func() error {
			if got, err := m.Stack.Do(get("/cart")); err != nil || string(got.Body) != service+" has /cart" {
				return fmt.Errorf("got %q and %w", got.Body, err)
			}
			return nil
		})
	}
	awaitCart("cart")
	m.compare("", "")
	m.compare("", "", "--log", log)

	m.site("web")
	awaitCart("web")
	m.compare("body", "site")
	got := m.replay(log, 1)
	if len(got.Groups) != 1 || got.Different != 2 || got.Groups[0].Object.Name != "site" {
		t.Fatalf("a rule that leads elsewhere gives %+v", got)
	}
	commandSays(t, strings.Fields(got.Groups[0].Explain)[1:], 0, "Forwarded to "+m.Namespace+"/web:80")
	m.site("cart")
	awaitCart("cart")

	m.admin()
	m.Await(get("/admin"), h.Want{Status: http.StatusOK})
	m.compare("status", "admin")
	m.admin("allowlist-source-range", "192.0.2.0/24")
	m.Await(get("/admin"), h.Want{Status: http.StatusForbidden})

	m.TLSSecret("tls", testenv.SelfSigned("another", m.host))
	m.Await(get("/"), h.Want{Cert: "another"})
	m.compare("certificate", "site")
}
