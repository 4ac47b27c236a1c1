package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/inspect/compare"
	"github.com/lintel-ingress/lintel/internal/inspect/explain"
	"github.com/lintel-ingress/lintel/internal/inspect/replay"
	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/operate/await"
	"github.com/lintel-ingress/lintel/internal/operate/check"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

// gatewayTools runs commands against a cluster with a Gateway of the shared class.
type gatewayTools struct {
	*h.App
	t *testing.T
	// probe is the address of Envoy's metrics.
	probe string
}

func newGatewayTools(t *testing.T) gatewayTools {
	probe := testenv.Address()
	app, flags := sharedClass(t, h.Options{BootstrapFlags: []string{"--probe-address", probe}})
	applySharedClass(app)
	app.Stack.Start(flags...)
	return gatewayTools{app, t, probe}
}

// run gives a command the flags that the control plane has.
func (g gatewayTools) run(args ...string) h.Result {
	args = append(args, "--gateway-api=shared", "--gateway-class", g.Stack.Class, "--watch-namespace", g.Namespace)
	return h.Run(g.t, append(args, g.Stack.SourceFlags()...)...)
}

func (g gatewayTools) wait(name, timeout string) h.Result {
	return h.Run(g.t, "wait", name, "-n", g.Namespace, "--kubeconfig", g.Stack.Cluster.Kubeconfig, "--release", g.Namespace,
		"--debug-address", g.Stack.ControlPlane.Debug, "--timeout", timeout, "-o", "json")
}

func (g gatewayTools) live(name string) {
	g.t.Helper()
	if result := g.wait(name, testenv.Patience.String()); result.Status != 0 {
		g.t.Fatalf("wait %s ended with status %d:\n%s%s", name, result.Status, result.Stdout, result.Stderr)
	}
}

func (g gatewayTools) held(name, why string) {
	g.t.Helper()
	testenv.Eventually(g.t, func() error {
		return mentions(strings.Join(decoded[await.Result](g.t, g.wait(name, "0").Stdout).Blockers, "; "), why)
	})
}

func (g gatewayTools) doctor() string {
	return g.run("doctor", "--release", g.Namespace, "--debug-address", g.Stack.ControlPlane.Debug).Stdout
}

func TestToolsKnowRoutesInACluster(t *testing.T) {
	t.Parallel()
	g := newGatewayTools(t)
	host := g.Host("www")
	g.Service("web")
	g.held("httproute/site", "does not exist")
	g.ApplySpec(object.HTTPRoute, "site", httpRouteSpec, "edge", host)
	g.held("httproute/site", "there is no Gateway")
	g.ApplySpec(object.Gateway, "edge", httpGatewaySpec, g.Stack.Class)
	g.live("gateway/edge")
	g.live("httproute/site")
	g.Check(h.Get("http://"+host+"/"), h.Want{Service: "web"})

	g.Stack.Proxies[0].Signal(syscall.SIGSTOP)
	g.ApplySpec(object.HTTPRoute, "site", httpRouteSpec, "edge", host+", "+g.Host("new"))
	g.held("httproute/site", "is behind")
	g.Stack.Proxies[0].Signal(syscall.SIGCONT)
	g.live("httproute/site")

	g.ApplySpec(object.HTTPRoute, "lost", httpRouteSpec, "edge, sectionName: none", host)
	g.ApplySpec(object.HTTPRoute, "orphan", httpRouteSpec, "elsewhere", host)
	g.ApplySpec(object.Gateway, "classless", httpGatewaySpec, "no-such-class")
	lost := h.AwaitObject(g.App, object.HTTPRoute, "lost", func(r *gatewayv1.HTTPRoute) error {
		if len(r.Status.Parents) == 0 {
			return errors.New("it has no status")
		}
		return hasCondition(r, r.Status.Parents[0].Conditions, "Accepted=False/NoMatchingParent")
	})
	condition := lost.Status.Parents[0].Conditions[0].Message
	g.held("httproute/lost", condition)
	condition, _, _ = strings.Cut(condition, ". Fix: ") // The commands give the fix a line of its own.
	report := decoded[check.Report](t, g.run("check", "-o", "json").Stdout)
	want := check.GatewaySummary{Gateways: 1, Routes: 2, Accepted: 2, Refused: 1, Skipped: 2}
	if report.Summary.GatewayAPI != want {
		t.Errorf("check counts %+v, want %+v", report.Summary.GatewayAPI, want)
	}
	wantMentions(t, g.run("check").Stdout, condition, "ParentNotFound in HTTPRoute", "ClassUnknown in Gateway")
	wantMentions(t, g.doctor(), "1 Gateway, 2 routes", condition, "ParentNotFound in HTTPRoute", "ClassUnknown in Gateway")

	// The route that exists keeps its age, and so the path that a newer one also has.
	overlay := testenv.WriteFile(t, testenv.Dir(t), "site.yaml", fmt.Appendf(nil,
		"{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: site}, spec: "+httpRouteSpec+"}",
		"edge", host+", "+g.Host("new")))
	g.ApplySpec(object.HTTPRoute, "younger", httpRouteSpec, "edge", host)
	wantMentions(t, g.run("diff", "-n", g.Namespace, "-f", overlay).Stdout, "change nothing")

	g.observed(host)
	g.Stack.ControlPlane.Stop()
	g.ApplySpec(object.Gateway, "late", "{gatewayClassName: %s, listeners: [{name: http, port: 80, protocol: HTTP, hostname: %s}]}",
		g.Stack.Class, g.Host("late"))
	wantMentions(t, g.doctor(), "GatewayUnreachable in Gateway "+g.Namespace+"/late")
}

// observed looks for the route "site" in the debug server, the access log, metrics, replay and compare.
func (g gatewayTools) observed(host string) {
	t := g.t
	answer := decoded[explain.Answer](t, g.Stack.ControlPlane.Get(t, "/debug/explain?url=http://"+host+"/"))
	if answer.Rule == nil || answer.Rule.Object.Name != "site" || len(answer.Candidates) < 2 {
		t.Errorf("the debug server explains %+v", answer)
	}
	wantMentions(t, g.Stack.ControlPlane.Get(t, "/debug/overview"), host, "HTTPRoute")
	line := accessLogLine{Host: host, Path: "/logged", Status: 200, Namespace: g.Namespace, Ingress: "httproute/site", Service: "web", UserAgent: "test"}
	testenv.Eventually(t, func() error {
		g.Check(h.Get("http://"+host+"/logged").With("User-Agent", "test"), h.Want{Service: "web"})
		return findLogLine(g.Stack.Proxies[0].AccessLog(t), line)
	})
	testenv.Eventually(t, func() error {
		metrics, err := testenv.Fetch(http.DefaultClient, http.MethodGet, "http://"+g.probe+"/stats/prometheus")
		for series := range strings.Lines(metrics) {
			if strings.HasPrefix(series, "envoy_lintel_requests_total{") && strings.Contains(series, `ingress="httproute/site"`) {
				return errors.Join(mentions(series, `namespace="`+g.Namespace+`"`), mentions(series, `service="web"`))
			}
		}
		return errors.Join(err, errors.New("the dashboard's count of requests has no series for the route"))
	})

	log := testenv.WriteFile(t, testenv.Dir(t), "access.log", fmt.Appendf(nil,
		"%[1]s \"GET / HTTP/1.1\" 200 %[2]s-web-80\n%[1]s \"GET /cart HTTP/1.1\" 200 %[2]s-cart-80\n", host, g.Namespace))
	replayed := decoded[replay.Report](t,
		g.run("replay", log, "-o", "json", "--nginx-log-format", `$host "$request" $status $proxy_upstream_name`).Stdout)
	if replayed.Same != 1 || len(replayed.Groups) != 1 || replayed.Groups[0].Object.Kind != object.HTTPRoute {
		t.Errorf("replay says %+v", replayed)
	}

	other := g.ServiceWith("other", h.Backend{Handler: func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) }})
	compared := g.run("compare", "http://"+other.Pods[0].Address, "http://"+g.Stack.HTTPAddress, "-o", "json")
	if decoded[compare.Report](t, compared.Stdout).Different == 0 {
		t.Errorf("compare finds no difference: %s", compared.Stdout)
	}
	wantMentions(t, compared.Stdout, "Forwarded to "+g.Namespace+"/web:80", "HTTPRoute")
}

func TestDoctorNamesMissingCRDsAndClass(t *testing.T) {
	t.Parallel()
	app, _ := sharedClass(t, h.Options{Cluster: apiserver.Shared(t)})
	found := gatewayTools{App: app, t: t}.run("doctor", "--release", app.Namespace).Stdout
	wantMentions(t, found, "GatewayKindMissing", "HTTPRoute", "ClassUnknown in GatewayClass "+app.Stack.Class)
}

func TestConvertedRoutesAreAcceptedAndAnswerAlike(t *testing.T) {
	t.Parallel()
	g := newGatewayTools(t)
	for _, name := range []string{"web", "api", "next"} {
		g.Service(name)
	}
	g.Secret("users", map[string]string{"auth": migrationUsers})
	www, shop := g.Host("www"), g.Host("shop")
	ingresses := []*h.Ingress{
		g.Ingress("site").Nginx().Secure(www).Prefix(www, "/", "web").Exact(www, "/api", "api"),
		g.Ingress("canary").Nginx().Annotate("canary", "true", "canary-by-header", "X-Try").Prefix(www, "/", "next"),
		g.Ingress("staff").Nginx().Annotate("auth-type", "basic", "auth-secret", "users").Prefix(www, "/staff", "api"),
		g.Ingress("office").Annotate("allowlist-source-range", "127.0.0.2/32").Prefix(shop, "/office", "api"),
		g.Ingress("moved").Annotate("permanent-redirect", "https://example.test/new").Prefix(shop, "/old", "web"),
		g.Ingress("cors").Annotate("enable-cors", "true", "cors-allow-origin", "https://a.test").Prefix(shop, "/open", "web"),
		g.Ingress("sticky").Annotate("affinity", "cookie", "upstream-vhost", "inner.test").Prefix(shop, "/", "web"),
		g.Ingress("strip").Annotate("rewrite-target", "/v1/$2").Specific(g.Host("api"), "/api(/|$)(.*)", "api"),
	}
	for _, ingress := range ingresses {
		ingress.Apply()
	}
	requests := []h.Request{
		h.Get("http://" + www + "/page?q=1"), h.Get("https://" + www + "/page"), h.Get("https://" + www + "/api"),
		h.Get("https://"+www+"/").With("X-Try", "always"), h.Get("https://" + www + "/staff"),
		h.Get("https://"+www+"/staff").With("Authorization", "Basic YWxpY2U6c2VjcmV0"),
		h.Get("http://" + shop + "/office"), {URL: "http://" + shop + "/office", Source: "127.0.0.2"}, h.Get("http://" + shop + "/old"),
		h.Get("http://"+shop+"/open").With("Origin", "https://a.test"), h.Get("http://" + shop + "/"),
		h.Get("http://" + g.Host("api") + "/api/users?page=2"),
	}
	answers := func() (lines string) {
		for _, r := range requests {
			got, err := g.Stack.Do(r)
			lines += fmt.Sprintln(r, err, got.Status, got.CertName(), got.Echo.Service, got.Echo.Host, got.Echo.Path,
				got.Header.Get("Location"), got.Header.Get("Access-Control-Allow-Origin"), got.Header.Get("Set-Cookie") != "")
		}
		return lines
	}
	g.live("ingress/strip")
	g.Await(requests[1], h.Want{Service: "web", Cert: "site"})
	before := answers()

	converted := g.run("convert")
	wantMentions(t, converted.Stderr, "0 left as they are")
	for document := range strings.SplitSeq(converted.Stdout, "---\n") {
		if strings.Contains(document, "kind:") {
			g.applyStrictly(document)
		}
	}
	for _, ingress := range ingresses {
		ingress.Delete()
	}
	g.held("ingress/strip", "does not exist")
	testenv.Eventually(t, func() error {
		if n := g.Stack.ControlPlane.Metric(t, "lintel_ingresses"); n > 0 {
			return fmt.Errorf("%g Ingresses are still served", n)
		}
		return nil
	})
	g.Stack.AwaitCurrent(t)
	testenv.Eventually(t, func() error {
		if after := answers(); after != before {
			return fmt.Errorf("the Ingresses answered\n%s\nand the routes answer\n%s", before, after)
		}
		return nil
	})
}

// applyStrictly has the API server refuse an unknown field, as kubectl does.
func (g gatewayTools) applyStrictly(document string) {
	g.t.Helper()
	var o unstructured.Unstructured
	testenv.Must(g.t, yaml.Unmarshal([]byte(document), &o.Object))
	kind := kinds.Of(object.Kind(o.GetKind()))
	testenv.Must(g.t, g.Stack.Cluster.CoreV1().RESTClient().Patch(types.ApplyPatchType).AbsPath("apis", o.GetAPIVersion()).
		Namespace(o.GetNamespace()).Resource(kind.Resource).Name(o.GetName()).
		Param("fieldManager", "test").Param("fieldValidation", "Strict").Body([]byte(document)).Do(g.t.Context()).Error())
}
