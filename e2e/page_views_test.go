package e2e

import (
	"fmt"
	"strings"

	core "k8s.io/api/core/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// follow clicks the first link inside an element whose text has this part, as soon as there is one.
func (b *browser) follow(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`(a => a && (a.click(), true))([...document.querySelectorAll(%s)].find(a => a.innerText.includes(%s)))`,
		browserQuote(selector+" a"), browserQuote(text)))
}

// until waits for an expression to be true.
func (b *browser) until(expression string) {
	b.t.Helper()
	testenv.Eventually(b.t, func() error {
		if got := b.eval(expression); got != "true" {
			return fmt.Errorf("%s is %s on the page %.3000q", expression, got, b.text("main"))
		}
		return nil
	})
}

func (b *browser) awaitNo(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("!document.querySelector(%s).innerText.includes(%s)", browserQuote(selector), browserQuote(text)))
}

// search returns once the page shows the result.
func (b *browser) search(text string) {
	b.t.Helper()
	b.fill("#search", text)
	b.until("document.title.startsWith(" + browserQuote(text+" ·") + ")")
}

func (b page) brokenHosts() {
	b.shop.Ingress("typo").Annotate("configuration-snippet", snippetTypo).Prefix("news.example", "/", "web").Apply()
	b.shop.Ingress("stray").Annotate("canary", "true", "canary-weight", "5").Prefix("news.example", "/v2", "web").Apply()
	for _, text := range []string{"news.example", "news.", "https://news.example:443/today?page=2"} {
		b.search(text)
		b.await("#problems", "SnippetRefused", "CanaryUnattached", "shop/stray")
		b.await("#hosts", "503")
		b.awaitNo("#problems", "shop/blog")
	}
	b.await("#answer .outcome.bad", "503")
	b.shoot("broken")
	b.search("shop.example")
	b.await("#problems", "None for this search", "See all: 2 errors")
}

func (b page) answerFollows() {
	site := b.shop.Ingress("docs").Prefix("docs.example", "/", "web").Apply()
	b.search("http://docs.example/")
	b.await("#answer .outcome.good", "Forwarded to shop/web:80")
	site.Annotate("whitelist-source-range", "10.0.0/8").Apply()
	b.await("#answer .outcome.bad", "503")
	site.Delete()
	b.await("#answer .outcome.bad", "404")
}

func (b page) routes() {
	b.shop.Apply(&core.Service{ObjectMeta: b.shop.Meta("outside"),
		Spec: core.ServiceSpec{Type: core.ServiceTypeExternalName, ExternalName: "origin.invalid"}})
	b.shop.Ingress("files").Annotate("server-snippet", "location /private { return 403; }").
		Prefix("files.example", "/pub", "web").Prefix("files.example", "/cdn", "outside").Apply()
	b.shop.Ingress("beta").Annotate("canary", "true", "canary-by-header", "X-Beta").Prefix("files.example", "/pub", "api").Apply()

	b.follow("#hosts", "/v1(/|$)(.*)")
	b.await("#answer", "Forwarded to shop/api:80", "GET https://api.shop.example/v1")
	b.awaitNo("#answer .code", "(")

	b.search("files.example")
	b.await("#hosts", "403 Forbidden", "DNS origin.invalid", `x-beta is "always"`)
	b.follow("#hosts", "/private")
	b.await("#answer .outcome", "403")
	b.follow("#hosts", "/cdn")
	b.await("#answer .branch", "DNS origin.invalid")
	b.awaitNo("main", "[object")
	b.until(`(r => (r.querySelector('.path').click(), true))([...document.querySelectorAll('.route')].find(r => r.innerText.includes('"always"')))`)
	b.await("#answer .outcome", "shop/api:80 (canary")
	b.shoot("routes")
	b.follow("#hosts", "other paths")
	b.await("#answer", "404", "No rule matches")
	b.until(`[...document.querySelectorAll('#answer dt')].find(dt => dt.innerText == 'Rule').nextSibling.innerText == 'No rule matches'`)
}

func (b page) links() {
	b.follow("#certificates", "shop/api-tls")
	b.awaitNo("#hosts", "/cart")
	b.await("#hosts", "api.shop.example")
	b.follow("#hosts", "shop/api:80")
	b.await("#backends", "api-0 · 10.244.")
	b.follow("#hosts", "Ingress shop/api")
	b.await("#reading", "Ingress shop/api")
	b.await("#certificates", "shop/api-tls")
	b.follow("#reading", "Show everything")
	b.follow("#problems", "Ingress shop/blog")
	b.await("#reading", "Ingress shop/blog")
	b.await("#hosts", "blog.example")

	// Service shop/cart is not Service shop/cart-v2, and a TCP port leads to its Service.
	b.search("Service shop/admin")
	b.await("#listeners", "TCP 5432", "admin-0")
	b.await("#hosts", "/admin", "more routes")
	b.awaitNo("#hosts", "/cart")
	b.follow("#hosts", "more routes")
	b.await("#hosts", "/cart")
}

func (b page) searches() {
	for text, want := range map[string]string{
		"shop/cart-v2:80": "/cart", "cart-v2-0": "/cart", "basic auth": "/admin", "rewrite /$2": "api.shop.example",
		"shop/api-tls": "api.shop.example", "ServiceNotFound": "blog.example", "Service shop/blgo": "blog.example",
		"Ingress shop/cart-canary": "/cart", "Unclaimed hosts": "404", "nobody.example/cart": "Unclaimed hosts", "SHOP.example": "/admin",
	} {
		b.search(text)
		if shown := b.text("#hosts"); !strings.Contains(shown, want) || strings.Contains(shown, "news.example") {
			b.t.Errorf("a search for %q should find %q and little else, but shows %q", text, want, shown)
		}
	}
	b.search("envoy-1")
	b.awaitNo("#proxies", "envoy-0")
}

func (b page) snapshots() {
	site := b.shop.Ingress("wiki").Prefix("wiki.example", "/", "web").Apply()
	b.await("#snapshots .item", "added wiki.example")
	site.Prefix("wiki.example", "/api", "api").Apply()
	b.await("#snapshots .item", "changed wiki.example")
	site.Delete()
	b.await("#snapshots .item", "removed wiki.example")
	b.click("#snapshots-open")
	b.follow("#snapshots .item:last-of-type", "more resources")
	b.await("#snapshots", "#1", "added cluster shop/web/80")
	b.awaitNo("#snapshots", "more resources")
	b.shoot("snapshot")
}

func (b page) backAndFocus() {
	b.follow("#hosts", "api.shop.example")
	b.await("#reading", "The host api.shop.example")
	b.follow("#hosts", "/v1")
	b.await("#answer", "Forwarded")
	b.call("Page.reload", `{}`)
	b.await("#answer", "Forwarded to shop/api:80")
	b.eval("history.back()")
	b.awaitNo("#answer", "Forwarded")
	b.await("#reading", "The host api.shop.example")
	b.eval("history.back()")
	b.await("#hosts", "/cart")
	b.until("document.querySelector('#search').value == ''")

	b.eval(`[...document.querySelectorAll('#hosts a')].find(a => a.innerText == '/cart').focus()`)
	b.shop.Ingress("first").Prefix("a.example", "/cart", "web").Apply()
	b.await("#hosts .host", "a.example")
	b.until(`document.activeElement.innerText == '/cart' && document.activeElement.closest('.host').dataset.key == 'shop.example'`)
}

func (b page) phone() {
	b.resize(360, 2400)
	defer b.resize(1440, 1080)
	for name, text := range map[string]string{"phone": "shop", "phone-answer": "https://shop.example/cart", "phone-broken": "news.example"} {
		b.search(text)
		if width := b.eval("document.documentElement.scrollWidth"); width != "360" {
			b.t.Errorf("a search for %q is %s pixels wide", text, width)
		}
		b.shoot(name)
	}
}

func (b page) replicas(second *h.ControlPlane) {
	b.await("#totals .tile.good:last-child", "2/2")
	b.await("#proxies", "envoy-0", "envoy-1", b.s.ControlPlane.Debug)
	b.awaitNo("#proxies", "envoy-2")
	b.s.Proxies[1].Stop()
	b.await("#totals .tile.warn:last-child", "1/2", "1 left")
	b.await("#proxies .item", "envoy-1", "stopped, or moved to another replica")

	b.open("http://" + second.Debug + "/")
	b.await("#proxies", "envoy-2", second.Debug)
	b.awaitNo("#proxies", "envoy-0")
	b.await("#hosts", "shop.example")
	b.s.Cluster.Stop()
	b.await("#live", "Not live: this replica cannot follow the cluster")
}
