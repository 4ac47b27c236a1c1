package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

var pageScreenshots = flag.String("page.screenshots", "", "a folder for TestDebugPage's screenshots")

// pageShop is a small installation with one of everything that the page draws.
func pageShop(t *testing.T, s *h.Stack) *h.App {
	shop := s.App(t)
	shop.Namespace = "shop"
	for name, pods := range map[string]int{"web": 3, "cart": 2, "cart-v2": 1, "api": 2, "admin": 1} {
		service := shop.ServiceWith(name, h.Backend{Pods: pods})
		slice := service.Slice(name, service.Pods...)
		for i := range slice.Endpoints {
			slice.Endpoints[i].TargetRef = &core.ObjectReference{Name: fmt.Sprint(name, "-", i)}
		}
		shop.Apply(slice)
	}
	shop.TLSSecret("api-tls", testenv.NewCertificate(testenv.CertificateSpec{Name: "api", Hosts: []string{"api.shop.example"}, NotAfter: time.Now().AddDate(0, 0, 31)}))
	shop.TLSSecret("shop-tls", testenv.SelfSigned("shop", "shop.example"))
	shop.ConfigMap("tcp", map[string]string{"5432": "shop/admin:80"})
	shop.Secret("staff", map[string]string{"auth": "ann:{PLAIN}hunter2"})
	shop.Ingress("store").Prefix("shop.example", "/", "web").Prefix("shop.example", "/cart", "cart").TLS("shop-tls", "shop.example").Apply()
	shop.Ingress("cart-canary").Annotate("canary", "true", "canary-weight", "10").Prefix("shop.example", "/cart", "cart-v2").Apply()
	shop.Ingress("admin").Annotate("auth-type", "basic", "auth-secret", "staff", "whitelist-source-range", "10.0.0.0/8").Prefix("shop.example", "/admin", "admin").Apply()
	shop.Ingress("api").Annotate("rewrite-target", "/$2").Specific("api.shop.example", "/v1(/|$)(.*)", "api").TLS("api-tls", "api.shop.example").Apply()
	return shop
}

// page is a browser on the first of two replicas.
type page struct {
	*browser
	s    *h.Stack
	shop *h.App
}

func (b *browser) shoot(name string) {
	if *pageScreenshots != "" {
		b.screenshot(filepath.Join(*pageScreenshots, name+".png"))
	}
}

func TestDebugPage(t *testing.T) {
	t.Parallel()
	// An API server of its own, so that the names are short and no other test's Ingress is a candidate.
	s := h.New(t, h.Options{Cluster: apiserver.Start(t), Envoys: 3})
	testenv.Must(t, s.Cluster.Apply(&core.Namespace{ObjectMeta: meta.ObjectMeta{Name: "shop"}}))
	shop := pageShop(t, s)
	s.StartControlPlane("--enable-external-names", "--tcp-services-configmap", "shop/tcp")
	first, second := s.ControlPlane, s.AddControlPlane()
	for _, replica := range []*h.ControlPlane{first, first, second} {
		s.ControlPlane = replica
		s.AddProxy()
	}
	s.ControlPlane = first
	b := startBrowser(t, 1440, 1080)
	for _, step := range []struct {
		name string
		run  func(page)
	}{
		{"it follows changes", page.followsChanges},
		{"a broken host shows its problems", page.brokenHosts},
		{"an answer follows an edit", page.answerFollows},
		{"every route is drawn and explained", page.routes},
		{"objects lead to each other", page.links},
		{"search takes what is printed", page.searches},
		{"snapshots say what happened", page.snapshots},
		{"Back and focus", page.backAndFocus},
		{"it fits a phone", page.phone},
		{"users' text stays text", page.markup},
		{"each replica shows its own Envoys", func(p page) { p.replicas(second) }},
	} {
		t.Run(step.name, func(t *testing.T) {
			b.t = t
			b.open("about:blank")
			b.open("http://" + first.Debug + "/")
			b.await("#hosts", "shop.example")
			step.run(page{b, s, shop.For(t)})
		})
	}
	b.t = t
	pageWantsOwnHost(t, first.Debug)
	if len(b.complaints) > 0 {
		t.Errorf("the browser complained: %s", b.complaints)
	}
}

func (b page) followsChanges() {
	shop := b.shop
	b.await("#hosts", "shop.example", "/cart", "shop/cart-v2:80", "10%", "cart-v2-0", "basic auth", "rewrite /$2")
	b.await("#proxies", "envoy-0", "current", "Envoy 1.")
	b.await("#certificates .item", "shop/api-tls", "in 31 days")

	shop.Ingress("blog").Prefix("blog.example", "/", "blgo").Apply()
	b.await("#problems", "ServiceNotFound", "shop/blog")
	b.await("#snapshots .item", "blog.example")

	b.fill("[name=url]", "https://shop.example/cart/42")
	b.click("#explain .primary")
	b.await("#answer", "Forwarded to shop/cart:80", "Secret shop/shop-tls", "Prefix /cart is longer")
	b.await("#proxies", "current")
	b.eval("document.activeElement.blur()")
	b.shoot("debug-page")

	b.fill("[name=url]", "ftp://shop.example")
	b.click("#explain .primary")
	b.await("#answer", "neither http nor https")
}

func (b page) markup() {
	t, s, shop := b.t, b.s, b.shop
	const markup = `<img src=x onerror=alert(1)></small><script>alert(2)</script>`
	shop.Ingress("markup").Annotate("proxy-body-size", markup).Exact("markup.example", "/<b>bold</b>", "web").Apply()
	b.fill("#search", "markup")
	b.await("#problems", markup)
	b.await("#hosts", "/<b>bold</b>")
	if found := b.eval("document.querySelectorAll('main img, main script, .path b').length"); found != "0" {
		t.Errorf("users' text became %s elements", found)
	}
	if strings.Contains(s.ControlPlane.Get(t, "/debug/overview")+s.ControlPlane.Get(t, "/debug/explain?url=https://shop.example/admin"), "hunter2") {
		t.Error("a password is shown")
	}
}

func TestDebugPageAtTenThousandHosts(t *testing.T) {
	t.Parallel()
	s := h.New(t, h.Options{Files: true, Envoys: h.NoEnvoy})
	pageShop(t, s)
	pageCrowd(t, s, 10_000)
	s.StartControlPlane()
	b := startBrowser(t, 1440, 1080)
	b.open("http://" + s.ControlPlane.Debug + "/")
	b.await("#totals", "10,002")
	b.click("#hosts-next")
	b.await("#hosts", "16–30 of 10,003")
	if size := len(s.ControlPlane.Get(t, "/debug/overview")); size > 100_000 {
		t.Errorf("at 10,000 hosts the page loads %d bytes at a time", size)
	}
	b.call("Emulation.setEmulatedMedia", `{"features": [{"name": "prefers-color-scheme", "value": "dark"}]}`)
	b.shoot("crowd")
	b.click("#hosts-open")
	b.await("#hosts", "1–100 of 10,003")
	b.fill("#search", "site-9876.")
	b.await("#hosts .host", "site-9876.example", "web-0")

	s.ControlPlane.Stop()
	b.await("#live", "Not live")
	if len(b.complaints) > 0 {
		t.Errorf("the browser complained: %s", b.complaints)
	}
}

func pageCrowd(t *testing.T, s *h.Stack, hosts int) {
	var text strings.Builder
	for n := range hosts {
		if n%100 == 0 {
			fmt.Fprintf(&text, "---\napiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: crowd-%d, namespace: shop}\n", n)
			fmt.Fprintf(&text, "spec:\n  ingressClassName: %s\n  defaultBackend: {service: {name: web, port: {number: 80}}}\n  rules:\n", s.Class)
		}
		fmt.Fprintf(&text, "  - host: site-%d.example\n", n)
	}
	staged := testenv.WriteFile(t, testenv.Dir(t), "crowd.yaml", []byte(text.String()))
	testenv.Must(t, os.Rename(staged, filepath.Join(s.Dir, "crowd.yaml")))
}

func pageWantsOwnHost(t *testing.T, address string) {
	for host, want := range map[string]int{"localhost": http.StatusOK, "rebound.example": http.StatusForbidden} {
		got, err := h.Client{HTTPAddress: address}.Do(h.Get("http://" + host + "/"))
		testenv.Must(t, err)
		if policy := got.Header.Get("Content-Security-Policy"); got.Status != want || want == http.StatusOK && !strings.Contains(policy, "default-src 'none'") {
			t.Errorf("Host %s: status %d with the policy %q, want %d", host, got.Status, policy, want)
		}
	}
}
