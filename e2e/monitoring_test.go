package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

const chartFiles = "../deploy/chart/files/"

// prometheus is the address of a real one, with the chart's rules.
type prometheus string

func startPrometheus(t *testing.T, controlPlane, envoy string) prometheus {
	dir, address := testenv.Dir(t), testenv.Address()
	rules, err := filepath.Abs(chartFiles + "*.yaml")
	testenv.Must(t, err)
	config := fmt.Appendf(nil, `
global: {scrape_interval: 2s, evaluation_interval: 2s}
rule_files: [%q]
scrape_configs:
  - {job_name: lintel-controlplane, honor_labels: true, static_configs: [{targets: [%q]}]}
  - {job_name: lintel-envoy-metrics, honor_labels: true, static_configs: [{targets: [%q]}], metrics_path: /stats/prometheus}
`, rules, controlPlane, envoy)
	p := prometheus(address)
	testenv.Start(t, "prometheus", "--web.listen-address="+address, "--storage.tsdb.path="+dir,
		"--config.file="+testenv.WriteFile(t, dir, "prometheus.yaml", config)).
		Await(func() error { return p.between("count(up == 1)", 2, 2) })
	return p
}

func prometheusAPI[T any](p prometheus, path string) (T, error) {
	var answer struct{ Data T }
	body, err := testenv.Fetch(http.DefaultClient, http.MethodGet, "http://"+string(p)+"/api/v1/"+path)
	if err == nil {
		err = json.Unmarshal([]byte(body), &answer)
	}
	return answer.Data, err
}

// between wants a query to have a result in the range.
func (p prometheus) between(query string, low, high float64) error {
	data, err := prometheusAPI[struct {
		Result []struct{ Value [2]json.RawMessage }
	}](p, "query?query="+url.QueryEscape(query))
	var values []float64
	for _, sample := range data.Result {
		value, _ := strconv.ParseFloat(strings.Trim(string(sample.Value[1]), `"`), 64)
		if values = append(values, value); value >= low && value <= high {
			return nil
		}
	}
	return errors.Join(fmt.Errorf("%s is %v, want %g to %g", query, values, low, high), err)
}

func (p prometheus) answers(query string) error { return p.between(query, math.Inf(-1), math.Inf(1)) }

type prometheusRule struct{ Name, Query, Type, Health, State, LastError string }

func (p prometheus) rules(t *testing.T) (rules []prometheusRule) {
	data, err := prometheusAPI[struct {
		Groups []struct{ Rules []prometheusRule }
	}](p, "rules")
	testenv.Must(t, err)
	for _, group := range data.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules
}

// awaitAlerts waits until the conditions of exactly these alerts hold.
func (p prometheus) awaitAlerts(t *testing.T, ignored string, want ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		var got []string
		for _, rule := range p.rules(t) {
			if rule.Type == "alerting" && rule.State != "inactive" && rule.Name != ignored {
				got = append(got, rule.Name)
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			return fmt.Errorf("active alerts: %v, want %v", got, want)
		}
		return nil
	})
}

// startMonitoredStack connects Envoy over TLS, as the chart does, so that every metric exists.
func startMonitoredStack(t *testing.T) (*h.Stack, prometheus) {
	xds, probe := fmt.Sprint(testenv.PodIP(), ":", testenv.Port()), testenv.Address()
	stack := h.Start(t, h.Options{Envoys: h.NoEnvoy}, "--name=lintel", "--xds-address="+xds)
	secret, err := stack.Cluster.CoreV1().Secrets(stack.Namespace).Get(t.Context(), "lintel-xds", meta.GetOptions{})
	testenv.Must(t, err)
	dir := testenv.Dir(t)
	for key, file := range map[string]string{"authorities.pem": "ca.crt", "envoy-certificate.pem": "tls.crt", "envoy-key.pem": "tls.key"} {
		testenv.WriteFile(t, dir, file, secret.Data[key])
	}
	stack.BootstrapFlags = []string{"--xds-address=" + xds, "--xds-tls-dir=" + dir, "--probe-address=" + probe}
	stack.AddProxy().AwaitReady()
	return stack, startPrometheus(t, stack.ControlPlane.Metrics, probe)
}

// stageShop makes an Ingress whose primary fails and whose canary answers in 60 ms, with a
// certificate about to expire and a path without a Service. It returns one round of requests.
func stageShop(app *h.App) func() {
	host := app.Host("shop")
	app.ServiceWith("web", h.Backend{Handler: func(w http.ResponseWriter, r *http.Request) { h.EchoStatus(w, r, http.StatusBadGateway) }})
	app.ServiceWith("next", h.Backend{Handler: func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(60 * time.Millisecond)
		h.EchoHandler(w, r)
	}})
	app.TLSSecret("shop", testenv.NewCertificate(testenv.CertificateSpec{Hosts: []string{host}, NotAfter: time.Now().Add(48 * time.Hour)}))
	app.Ingress("shop").Prefix(host, "/", "web").Prefix(host, "/gone", "missing").TLS("shop", host).Apply()
	app.Ingress("shop-canary").Annotate("canary", "true", "canary-by-header", "Canary").Prefix(host, "/", "next").Apply()
	request := h.Get("https://" + host + "/")
	return func() {
		app.Await(request, h.Want{Service: "web", Status: http.StatusBadGateway})
		app.Await(request.With("Canary", "always"), h.Want{Service: "next"})
	}
}

func TestRulesAndDashboardOnARealPrometheus(t *testing.T) {
	t.Parallel()
	stack, p := startMonitoredStack(t)
	p.awaitAlerts(t, "")
	app := stack.App(t)
	traffic := stageShop(app)
	await := func(check func() error) {
		t.Helper()
		testenv.Eventually(t, func() error { traffic(); return check() })
	}

	// Flagger's two queries, and the usual one for latency.
	canary := fmt.Sprintf(`namespace=%q,ingress="shop",canary!=""`, app.Namespace)
	rate := func(metric, labels string) string {
		return "rate(nginx_ingress_controller_" + metric + "{" + labels + "}[1m])"
	}
	for query, want := range map[string][2]float64{
		"sum(" + rate("requests", canary+`,status!~"5.*"`) + ") / sum(" + rate("requests", canary) + ") * 100":                             {100, 100},
		"sum(" + rate("response_duration_seconds_sum", canary) + ") / sum(" + rate("response_duration_seconds_count", canary) + ") * 1000": {55, 5000},
		"histogram_quantile(0.5, sum by (le) (" + rate("request_duration_seconds_bucket", canary) + "))":                                   {0.05, 5},
		"count(nginx_ingress_controller_response_duration_seconds_bucket{" + canary + "})":                                                 {12, 12},

		fmt.Sprintf(`nginx_ingress_controller_requests{exported_namespace=%q,service="web",canary="",status="502"}`, app.Namespace): {1, 1e6},
		`(nginx_ingress_controller_ssl_expire_time_seconds{secret_name="shop"} - time()) / 3600`:                                    {47, 48},
		"nginx_ingress_controller_config_last_reload_successful":                                                                    {1, 1},
	} {
		await(func() error { return p.between(query, want[0], want[1]) })
	}
	for _, query := range dashboardQueries(t) {
		await(func() error { return p.answers(query) })
	}
	// A misspelt metric or label would keep an alert quiet for ever.
	selectors := regexp.MustCompile(`\b(lintel|envoy)_\w+(\{[^}]*\})?`)
	for _, rule := range p.rules(t) {
		if rule.Health != "ok" {
			t.Errorf("the rule %s is %s: %s", rule.Name, rule.Health, rule.LastError)
		}
		for _, selector := range selectors.FindAllString(rule.Query, -1) {
			await(func() error { return p.answers(selector) })
		}
	}
	await(func() error { return p.answers(`ALERTS{alertname="LintelIngressServerErrors",ingress="shop"}`) })
	p.awaitAlerts(t, "LintelIngressServerErrors", "LintelCertificateExpiresSoon", "LintelConfigurationError")

	stack.ControlPlane.Stop()
	p.awaitAlerts(t, "LintelIngressServerErrors", "LintelControlPlaneDown", "LintelEnvoyDisconnected")
}

// dashboardQueries are those of the panels and of the variables, with the variables filled in.
func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels     []struct{ Targets []struct{ Expr string } }
		Templating struct{ List []struct{ Query string } }
	}
	data, err := os.ReadFile(chartFiles + "dashboard.json")
	testenv.Must(t, errors.Join(err, json.Unmarshal(data, &dashboard)))
	variables := strings.NewReplacer("$controlplane", "lintel-controlplane", "$envoy", "lintel-envoy-metrics",
		"$namespace", ".*", "$ingress", ".*", "$__rate_interval", "5m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	labelValues := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
	for _, variable := range dashboard.Templating.List {
		if match := labelValues.FindStringSubmatch(variables.Replace(variable.Query)); match != nil {
			queries = append(queries, fmt.Sprintf(`count by (%[2]s) (%[1]s) unless on (%[2]s) vector(1)`, match[1], match[2]))
		}
	}
	return queries
}
