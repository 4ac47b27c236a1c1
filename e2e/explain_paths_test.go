package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	networking "k8s.io/api/networking/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/k8swatch"
)

// Envoy finds one of many paths by a tree, which explain knows nothing of.
func TestExplainAgreesWithEnvoyOnHostsWithManyPaths(t *testing.T) {
	t.Parallel()
	s := h.New(t, h.Options{Layout: settings.Standard, Files: true})
	g := newGenerator(t, s, *explainSeed)
	hosts := []string{"plain.many.test", "regex.many.test", "*.many.test"}
	for _, host := range hosts {
		g.manyPaths(host, strings.HasPrefix(host, "regex"))
	}
	s.Start()
	flags := settings.Default()
	flags.HTTPPort, flags.HTTPSPort = 80, 443
	flags.IngressClasses, flags.NginxClasses = []string{s.Class, s.NginxClass}, []string{s.NginxClass}
	files, err := k8swatch.ReadManifests([]string{s.Dir}, nil, "default")
	testenv.Must(t, err)
	translation, err := oneshot.FromFiles(files, flags)
	testenv.Must(t, err)
	s.AwaitCurrent(t)
	s.WantNoRejection(t)

	const where = "/config_dump?resource=dynamic_route_configs&name_regex=https.*"
	dump, err := s.Proxies[0].Admin(http.MethodGet, where)
	testenv.Must(t, err)
	if leaves := strings.Count(dump, "v3.RouteList"); leaves < 6*len(hosts) {
		t.Fatalf("the hosts' trees have only %d leaves", leaves)
	}
	explainAndSend(t, s, g, translation)
}

// manyPaths gives a host nested paths from Ingresses that differ in their guards and answers, so that
// a request that took the wrong route would show it.
func (g *generator) manyPaths(host string, regex bool) {
	kinds := []networking.PathType{
		networking.PathTypePrefix, networking.PathTypeExact, networking.PathTypeImplementationSpecific,
	}
	for n, annotations := range [][]string{
		nil, {"upstream-vhost", "inner.test"}, {"auth-type", "basic", "auth-secret", "users"},
		{"whitelist-source-range", "127.0.0.8/29"}, {"denylist-source-range", "127.0.0.9"},
		{"permanent-redirect", "https://moved.test/here"}, {"ssl-redirect", "false"}, {"enable-cors", "true"},
	} {
		i := g.apps[0].Ingress(fmt.Sprintf("%s-%d", strings.Replace(host, "*", "any", 1), n)).Nginx()
		i.Annotate(annotations...).Secure(host)
		if regex {
			i.Annotate("use-regex", "true")
		}
		for range 12 {
			path := generatedPick(g, "/a", "/ab", "/A", "/api", "/b", "/c-1")
			for range g.IntN(3) {
				path += generatedPick(g, "/a", "/b", "/B", "/ab", "/42", "/c_2")
			}
			g.declared = append(g.declared, [2]string{host, path})
			kind := generatedPick(g, kinds...)
			if regex && kind == networking.PathTypeImplementationSpecific {
				path += generatedPick(g, "(/|$)(.*)", "/[0-9]+", "?/b$", "x*")
			}
			i.Path(host, path, kind, generatedPick(g, "one", "one", "two", "two", "empty"))
		}
		i.Apply()
	}
}
