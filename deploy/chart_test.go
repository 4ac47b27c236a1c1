// Package deploy_test tests the chart and the manifests with Helm, kubectl and a real API server.
// e2e/cluster runs their pods.
package deploy_test

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	rbac "k8s.io/api/rbac/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m.Run) }

// run returns both outputs of a program. It keeps the program's caches out of the user's home.
func run(t *testing.T, program string, args ...string) (string, error) {
	cmd := exec.Command(testenv.Program(t, program), args...)
	cmd.Env = append(os.Environ(), "HOME="+os.TempDir())
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func mustRun(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := run(t, program, args...)
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, out)
	}
	return out
}

func valuesFlag(t *testing.T, values string) string {
	return "--values=" + testenv.WriteFile(t, t.TempDir(), "values.yaml", []byte(values))
}

func template(flags ...string) []string {
	return append([]string{"template", "lintel", "chart", "--namespace=lintel"}, flags...)
}

func render(t *testing.T, values string) string {
	t.Helper()
	return mustRun(t, "helm", template(valuesFlag(t, values))...)
}

// objects decodes the documents of one kind, by namespace/name.
func objects[T any](t *testing.T, rendered, kind string) map[string]T {
	t.Helper()
	found := map[string]T{}
	for documents := yaml.NewYAMLOrJSONDecoder(strings.NewReader(rendered), 100); ; {
		var raw json.RawMessage
		if err := documents.Decode(&raw); errors.Is(err, io.EOF) {
			return found
		} else if err != nil {
			t.Fatal(err)
		}
		var head meta.PartialObjectMetadata
		testenv.Must(t, yaml.Unmarshal(raw, &head))
		if head.Kind == kind {
			var object T
			testenv.Must(t, yaml.UnmarshalStrict(raw, &object))
			found[head.Namespace+"/"+head.Name] = object
		}
	}
}

func serveArgs(t *testing.T, rendered string) []string {
	return objects[apps.Deployment](t, rendered, "Deployment")["lintel/lintel-controlplane"].Spec.Template.Spec.Containers[0].Args
}

func examples(t *testing.T) []string {
	files, err := filepath.Glob("values/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("no example values: %v", err)
	}
	return append(files, "testdata/everything.yaml")
}

func TestRenderingIsDeterministic(t *testing.T) {
	t.Parallel()
	args := template("--values=testdata/everything.yaml")
	first := mustRun(t, "helm", args...)
	if diff := cmp.Diff(first, mustRun(t, "helm", args...)); diff != "" {
		t.Error(diff)
	}
	// The two versions put webhooks and custom resources in different orders.
	documents := func(rendered string) []string {
		words := strings.Join(strings.Fields(rendered), " ")
		return slices.Sorted(strings.SplitSeq(" "+words, " --- "))
	}
	if diff := cmp.Diff(documents(first), documents(mustRun(t, "helm3", args...))); diff != "" {
		t.Errorf("Helm 3 renders otherwise:\n%s", diff)
	}
	files, _ := filepath.Glob("chart/templates/*")
	unstable := regexp.MustCompile(`\b(lookup|rand[A-Z]\w*|gen[A-Z]\w*|uuidv4|now|Revision)\b|helm\.sh/hook`)
	for _, file := range files {
		source, err := os.ReadFile(file)
		testenv.Must(t, err)
		if word := unstable.Find(source); word != nil {
			t.Errorf("%s uses %s", file, word)
		}
	}
	mustRun(t, "helm", "lint", "chart", "--strict", "--values=testdata/everything.yaml")
}

func TestMistakesInValuesAreNamed(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		`replicas: 3`:                                "replicas",
		`service: {loadBalancerIp: 10.0.0.1}`:        "loadBalancerIp",
		`service: {udp: {seperate: false}}`:          "seperate", //nolint:misspell // That is the mistake.
		`envoy: {resources: {limit: {cpu: 1}}}`:      "limit",
		`envoy: {resources: {limits: {mem: 1Gi}}}`:   "mem",
		`gatewayAPI: {dedicated: true}`:              "gatewayAPI.enabled",
		`gatewayAPI: {enabled: true, className: ""}`: "gatewayAPI.className",
		`envoy: {kind: daemonset}`:                   "DaemonSet",
		`tcp: {554: "camera:554"}`:                   "camera:554",
		`tcp: {rtsp: "a/b:554"}`:                     "rtsp",
		`udp: {53: "a/b:53:PROXY"}`:                  "a/b:53:PROXY",
		`udp: {65536: "a/b:53"}`:                     "UDP port 65536 is out of range",
		`tcp: {443: "a/b:443"}`:                      "TCP port 443 is taken by service.ports.https",
		`tcp: {18003: "a/b:1"}`:                      "TCP port 18003 is taken by envoy.ports.probe",
		`envoy: {ports: {http: 8443}}`:               "envoy.ports has one number twice",
		`defaultCertificate: wildcard`:               "defaultCertificate",
		`ingressClass: {name: ""}`:                   "nothing would be served",
		`ingressClass: {name: nginx}`:                "serve it with nginx.enabled",
		`extraIngressClasses: [nginx]`:               "serve it with nginx.enabled",
		`nginx: {createClass: true}`:                 "set nginx.enabled",
		`service: {nodePorts: {htps: 30443}}`:        "the ports are http, https",

		`service: {targetPorts: {http: tohttps}}`:             "set envoy.ports.tohttps",
		`service: {excludePorts: [htp]}`:                      "service.excludePorts.htp names no port",
		`service: {excludePorts: [http, https]}`:              "no TCP port",
		`extraServices: {udp: {}}`:                            "udp",
		`extraServices: {a: {anotations: {}}}`:                "anotations",
		`extraServices: {a: {loadBalancerIP: 10.0.0.1}}`:      "set extraServices.a.type to LoadBalancer",
		`envoy: {hostNetwork: true, hostPorts: true}`:         "remove envoy.hostPorts",
		`envoy: {hostNetwork: true, dnsPolicy: ClusterFirst}`: "could not resolve",

		`extraServices: {a: {ports: [{name: a, port: 1, targetPort: 80}]}}`: "targets the port 80",
		`{envoy: {hostNetwork: true}, networkPolicy: {enabled: true}}`:      "shut Envoy out of xDS",

		`{config: {hsts: false}, existingConfigMap: a/b}`:        "config would be ignored",
		`{addHeaders: {A: b}, config: {add-headers: a/b}}`:       "both name headers",
		`service: {type: NodePort, loadBalancerIP: 10.0.0.1}`:    "no effect on a NodePort Service",
		`{takeOverStatus: true, service: {enabled: false}}`:      "no address to write",
		`envoy: {kind: DaemonSet, autoscaling: {enabled: true}}`: "cannot scale a DaemonSet",
	} {
		if out, err := run(t, "helm", template(valuesFlag(t, values))...); err == nil || !strings.Contains(out, want) {
			t.Errorf("%s: want an error with %q, got %v: %.400s", values, want, err, out)
		}
	}
	render(t, `global: {anything: 1}`)
}

func TestValuesBecomeFlags(t *testing.T) {
	t.Parallel()
	args := serveArgs(t, mustRun(t, "helm", template("--values=testdata/everything.yaml")...))
	for _, want := range []string{
		"--ingress-class=nginx,envoy,legacy", "--nginx-class=nginx", "--watch-ingress-without-class=true",
		"--watch-namespace=default,kube-public", "--take-over-status=true", "--layout=large", "--listen-address=::",
		"--host-owner=*.shop.example=shop,shop-staging", "--host-owner=*=default",
		"--waive=shop/web=SnippetRefused", "--default-certificate=kube-system/wildcard",
		"--default-backend-service=kube-node-lease/errors", "--enable-external-names=true", "--enable-ssl-passthrough=false",
		"--trusted-proxies=10.0.0.0/8,fd00::/8", "--use-forwarded-headers=false", "--use-proxy-protocol=true",
		"--otlp-endpoint=collector.tracing.svc:4317", "--trace-sample-ratio=0", "--log-format=text",
	} {
		if !slices.Contains(args, want) {
			t.Errorf("%s is missing from %q", want, args)
		}
	}
	// Left alone, these are the ConfigMap's to decide.
	defaults := strings.Join(serveArgs(t, render(t, "")), " ")
	if flag := regexp.MustCompile(`--(use-|trace-|trusted-)\S+`).FindString(defaults); flag != "" {
		t.Errorf("the default values give %s", flag)
	}
}

// `helm upgrade --reuse-values` from 0.1.0 renders this chart without its defaults for the values added since.
func TestLaterFeaturesNeedNoDefaultsFromValues(t *testing.T) {
	t.Parallel()
	chart := filepath.Join(t.TempDir(), "chart")
	testenv.Must(t, os.CopyFS(chart, os.DirFS("chart")))
	defaults, err := os.ReadFile("chart/values.yaml")
	testenv.Must(t, err)
	later := regexp.MustCompile(`(?m)^(gatewayAPI|webhook):\n(  .*\n)+`)
	if len(later.FindAll(defaults, -1)) != 2 {
		t.Fatal("values.yaml lacks gatewayAPI or webhook")
	}
	testenv.WriteFile(t, chart, "values.yaml", later.ReplaceAll(defaults, nil))
	for _, values := range []string{
		"gatewayAPI: {enabled: true}",
		"gatewayAPI: {enabled: true, dedicated: true}",
		`gatewayAPI: {enabled: true, dedicated: true, className: "", createClasses: false}`,
		"webhook: {enabled: true}",
	} {
		got := mustRun(t, "helm", "template", "lintel", chart, "--namespace=lintel", valuesFlag(t, values))
		if diff := cmp.Diff(render(t, values), got); diff != "" {
			t.Errorf("%s:\n%s", values, diff)
		}
	}
}

func TestConfigValuesKeepTheirSpelling(t *testing.T) {
	t.Parallel()
	values := valuesFlag(t, `{config: {hsts-max-age: 31536000, hsts: false, otel-sampler-ratio: 0.5, proxy-body-size: 8m, gone: null,
  log-format-upstream: "a: '$b'\n{{ c }}"}, addHeaders: {X-Frame-Options: DENY}}`)
	want := map[string]string{
		"hsts-max-age": "31536000", "hsts": "false", "otel-sampler-ratio": "0.5", "proxy-body-size": "8m",
		"log-format-upstream": "a: '$b'\n{{ c }}", "add-headers": "lintel/lintel-add-headers",
	}
	for _, helm := range []string{"helm", "helm3"} {
		configMaps := objects[core.ConfigMap](t, mustRun(t, helm, template(values)...), "ConfigMap")
		if diff := cmp.Diff(want, configMaps["lintel/lintel"].Data); diff != "" {
			t.Errorf("%s:\n%s", helm, diff)
		}
		if got := configMaps["lintel/lintel-add-headers"].Data["X-Frame-Options"]; got != "DENY" {
			t.Errorf("%s: the header is %q, want DENY", helm, got)
		}
	}
}

func TestSettingsAndPortsChangeWithoutARestart(t *testing.T) {
	t.Parallel()
	before := objects[apps.Deployment](t, render(t, ""), "Deployment")
	after := objects[apps.Deployment](t, render(t, `{config: {hsts: false}, tcp: {554: "a/b:554"}, udp: {554: "a/b:554"}}`), "Deployment")
	if diff := cmp.Diff(before, after); diff != "" || len(before) != 2 {
		t.Errorf("%d Deployments:\n%s", len(before), diff)
	}
}

func TestListedNamespacesGetRolesAlone(t *testing.T) {
	t.Parallel()
	rendered := render(t, `{watchNamespaces: [shop], defaultCertificate: certs/wildcard}`)
	got := map[string][]string{}
	roles := objects[rbac.Role](t, rendered, "Role")
	maps.Copy(roles, objects[rbac.Role](t, rendered, "ClusterRole"))
	for _, role := range roles {
		for _, rule := range role.Rules {
			if slices.Contains(rule.Verbs, "list") {
				got[role.Namespace] = append(got[role.Namespace], rule.Resources...)
			}
		}
	}
	want := map[string][]string{
		"": {"ingressclasses"}, "certs": {"secrets"}, "lintel": {"configmaps", "services"},
		"shop": {"ingresses", "services", "endpointslices", "secrets", "configmaps"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("what may be listed, by namespace:\n%s", diff)
	}
}
