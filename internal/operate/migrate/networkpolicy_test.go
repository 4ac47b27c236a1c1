package migrate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/lintel-ingress/lintel/internal/operate/installation"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

func TestPoliciesThatExcludeEnvoy(t *testing.T) {
	const (
		nginxPods = `{matchLabels: {app.kubernetes.io/name: ingress-nginx}}`
		envoyPods = `{matchLabels: {app.kubernetes.io/name: lintel}}`
		nginx     = `{namespaceSelector: {}, podSelector: ` + nginxPods + `}`
		envoy     = `{namespaceSelector: {}, podSelector: ` + envoyPods + `}`
		web       = `podSelector: {matchLabels: {app: web}}, `
	)
	from := func(peers ...string) string { return "ingress: [{from: [" + strings.Join(peers, ",") + "]}]" }
	onPort := func(peer string, port int) string {
		return fmt.Sprintf("ingress: [{from: [%s], ports: [{port: %d}]}]", peer, port)
	}
	open := func(pods string) string { return "podSelector: " + pods + ", ingress: [{}]" }
	namespace := func(name string) string {
		return `{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ` + name + `}}}`
	}
	first := []string{"0 spec.ingress[0].from"}
	// A server of its own has no controller, so ingress-nginx's usual pods stand in.
	server := apiserver.Start(t)
	for name, tc := range map[string]struct {
		// The policies are named 0, 1 and so on. With beside, Envoy is in their namespace.
		policies []string
		beside   bool
		want     []string
	}{
		"by the pods' label":          {policies: []string{from(nginx)}, want: first},
		"by its namespace":            {policies: []string{from(namespace("ingress-nginx"))}, want: first},
		"both in one rule":            {policies: []string{from(nginx, envoy)}},
		"neither":                     {policies: []string{from(namespace("other"), `{ipBlock: {cidr: 10.0.0.0/8}}`)}},
		"everyone":                    {policies: []string{from(`{namespaceSelector: {}}`)}},
		"only pods of its namespace":  {policies: []string{from(`{podSelector: ` + nginxPods + `}`)}},
		"not in force":                {policies: []string{"policyTypes: [Egress], " + from(nginx)}},
		"mended by a second policy":   {policies: []string{web + onPort(nginx, 80), from(envoy)}},
		"mended for only some pods":   {policies: []string{from(nginx), web + from(envoy)}, want: first},
		"mended for another port":     {policies: []string{onPort(nginx, 80), onPort(envoy, 81)}, want: first},
		"nginx's own, with no denial": {policies: []string{open(nginxPods)}, beside: true},
		"nginx's own, under a denial": {
			policies: []string{open(nginxPods), "policyTypes: [Ingress]"},
			beside:   true, want: []string{"0 spec.podSelector"},
		},
		"nginx's own, and Envoy's": {
			policies: []string{open(nginxPods), "policyTypes: [Ingress]", open(envoyPods)},
			beside:   true,
		},
	} {
		shop := server.Namespace(t)
		for n, spec := range tc.policies {
			p := &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: shop, Name: fmt.Sprint(n)}}
			testenv.Must(t, yaml.UnmarshalStrict([]byte("{"+spec+"}"), &p.Spec))
			testenv.Must(t, server.Create(p))
		}
		lintel := &installation.Installation{Selector: installation.Selector{Namespace: "lintel", Release: "lintel"}}
		if tc.beside {
			lintel.Namespace = shop
		}
		problems, err := PolicyProblems(t.Context(), server, lintel)
		testenv.Must(t, err)
		var got []string
		for _, p := range problems {
			if p.Object.Namespace == shop {
				got = append(got, p.Object.Name+" "+p.Field)
			}
		}
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
