package main

import (
	"net"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/settings"
)

func TestABadCommandLineEndsWithStatusTwoAndSaysWhatToWrite(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	free := " --debug-address 127.0.0.1:0 --metrics-address 127.0.0.1:0"
	for line, want := range map[string]string{
		"serve --ingres-class x":                                             "did you mean --ingress-class?",
		"serve --layout huge":                                                "write one of standard, large",
		"serve --http-port 70000":                                            "write a port from 1 to 65535",
		"serve --configmap settings":                                         "write namespace/name",
		"serve --trusted-proxies 10.0.0.0/8,10.1/16":                         `"10.1/16" is neither an address nor a range`,
		"serve --trace-sample-ratio NaN":                                     "from 0 to 1",
		"serve --otlp-endpoint http://collector:4317":                        "without a scheme",
		"serve --host-owner *.shop.test":                                     "write pattern=namespace",
		"serve --waive shop/web=SnipetRefused":                               "the nearest is SnippetRefused",
		"serve --publish-address 192.0.2.300":                                "neither an IP address nor a host name",
		"serve --xds-address 18000":                                          "write host:port",
		"serve --kubeconfig /no/such/file":                                   "/no/such/file",
		"serve --manifests . --ingress-class=":                               "name at least one class",
		"serve --manifests . --http-port 8443":                               "both 8443",
		"serve --manifests . --kubeconfig x":                                 "leave out --kubeconfig",
		"serve --manifests . --take-over-status":                             "add --publish-service",
		"serve --manifests . --xds-address :18000":                           "--xds-insecure",
		"serve --manifests . --xds-address 192.0.2.1:18000":                  "--xds-insecure",
		"serve --manifests . --xds-address " + taken.Addr().String() + free:  "--xds-address: listen",
		"serve --manifests /no/such/folder --xds-address 127.0.0.1:0" + free: "/no/such/folder",
		"wait":                  "name one Ingress",
		"wait shop/web -n blog": "give the namespace once",
		"sevre":                 "serve",
	} {
		var stdout, stderr strings.Builder
		if status := run(t.Context(), strings.Fields(line), nil, &stdout, &stderr); status != 2 || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: status %d and %q, want 2 and %q", line, status, stderr.String(), want)
		}
	}
}

func TestInstallationsThatServeDifferentIngressesShareNoName(t *testing.T) {
	name := func(classes, namespaces string) string {
		return installationName(settings.Flags{IngressClasses: strings.Fields(classes), WatchNamespaces: strings.Fields(namespaces)})
	}
	if got := name("envoy", ""); got != "lintel-envoy" {
		t.Errorf("the default name is %q, want lintel-envoy", got)
	}
	if a, b := name("a b", ""), name("b a", ""); a != b {
		t.Errorf("the order of classes changes the name: %q and %q", a, b)
	}
	long := strings.Repeat("x", 39) + "-"
	seen := map[string]bool{}
	for _, got := range []string{name("a", ""), name("a b", ""), name("a-b", ""), name("a", "b"), name("a", "c"), name(long+"1", ""), name(long+"2", "")} {
		if _, err := parseInstallationName(got); err != nil || seen[got] {
			t.Errorf("%q is taken or invalid: %v", got, err)
		}
		seen[got] = true
	}
}

func TestDoctorReadsArgumentsAsServeDoes(t *testing.T) {
	serve, err := parseServe(strings.Fields("--ingress-class=a --ingress-class b,a --use-proxy-protocol --debug-address :9 --xds-address=:18000 --name n"), "edge")
	if err != nil {
		t.Fatal(err)
	}
	last := serve.Needs[len(serve.Needs)-1].String()
	if f := serve.Flags; strings.Join(f.IngressClasses, ",") != "a,b" || !*f.ProxyProtocol || f.ForwardedHeaders != nil ||
		serve.DebugAddress != ":9" || last != `update secrets "n-xds" in namespace edge` {
		t.Errorf("got %+v", serve)
	}
}
