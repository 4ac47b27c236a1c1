package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	core "k8s.io/api/core/v1"
	networking "k8s.io/api/networking/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

// The objects come from a file, since an API server would refuse the oddest of them.
func TestSteadyEnvoyAcceptsWhateverIsTranslated(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		stack := h.New(t, h.Options{Layout: layout, Files: true, DrainTime: time.Second})
		app, load := stack.App(t), h.NewLoad(t, loadPause)
		app.ConfigMap("settings", map[string]string{
			"allow-snippet-annotations": "true", "global-allowed-response-headers": "X-Odd,X-Empty,Host,Content-Length",
		})
		// Without a cluster, each replica would generate a default certificate of its own.
		app.TLSSecret("default", testenv.SelfSigned("default"))
		stack.Start("--configmap", app.Namespace+"/settings", "--default-certificate", app.Namespace+"/default")
		holdEveryProtocol(app, load)
		g := oddities{app: app, random: h.Random(t), pod: app.Service("web").Pods[0]}
		app.ServiceWith("empty", h.Backend{Pods: h.NoPods})
		g.addReferences(t)

		answered := map[int]int{}
		for round := range h.Size(6, 200) {
			// The marker is in the same file, so Envoy has been sent the rest when it serves the marker.
			marker := app.Host(fmt.Sprint("marker-", round))
			objects := []apiserver.Object{app.Ingress("marker").Prefix(marker, "/", "web").Ingress}
			for i := range 60 {
				objects = append(objects, g.ingress(fmt.Sprint("odd-", i)).Ingress)
			}
			saveAtOnce(t, stack.Dir, objects)
			app.Await(h.Get("http://"+marker+"/"), h.Want{Service: "web"})
			stack.AwaitCurrent(t)
			reportQuarantined(t, stack, objects)
			// Some faults stop Envoy only at the first handshake or request. Any answer will do.
			for i := range oddHosts {
				got, _ := stack.Do(h.Get("https://" + g.host(i) + "/"))
				answered[got.Status]++
			}
		}
		t.Logf("answers by status: %v", answered)
		if answered[200] == 0 || answered[503] == 0 {
			t.Error("the generator makes too few Ingresses that work, or too few that don't")
		}
		load.Stop().WantUndisturbed(t)
		stack.WantNoRejection(t)
		stack.WantSameAsFromNothing(t)
	})
}

func reportQuarantined(t *testing.T, stack *h.Stack, objects []apiserver.Object) {
	t.Helper()
	var problems []struct {
		Code    problem.Code
		Object  struct{ Name string }
		Message string
	}
	testenv.Must(t, json.Unmarshal([]byte(stack.ControlPlane.Get(t, "/debug/problems")), &problems))
	for _, p := range problems {
		if p.Code != problem.Rejected {
			continue
		}
		var manifest []byte
		if i := slices.IndexFunc(objects, func(o apiserver.Object) bool { return o.GetName() == p.Object.Name }); i >= 0 {
			manifest, _ = apiserver.Manifest(objects[i])
		}
		t.Errorf("%.500s\n%.2000s", p.Message, manifest)
	}
}

func saveAtOnce(t *testing.T, dir string, objects []apiserver.Object) {
	var documents [][]byte
	for _, object := range objects {
		document, err := apiserver.Manifest(object)
		testenv.Must(t, err)
		documents = append(documents, document)
	}
	list := fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "List", "items": [%s]}`, bytes.Join(documents, []byte(",\n")))
	testenv.Must(t, os.Rename(testenv.WriteFile(t, testenv.Dir(t), "odd.json", list), filepath.Join(dir, "odd.json")))
}

// oddHosts is fewer than the Ingresses of a round, so that they meet.
const oddHosts = 50

// oddities makes Ingresses that are mostly sound, since only what the translator accepts reaches Envoy.
type oddities struct {
	app     *h.App
	random  *rand.Rand
	pod     *h.Pod
	secrets []string
}

func (g *oddities) host(n int) string { return g.app.Host(fmt.Sprint("h", n)) }

// addReferences applies the Secrets and ConfigMaps that Ingresses may name.
func (g *oddities) addReferences(t *testing.T) {
	certificates := oddCertificates(t, g.app.Host("*"))
	g.secrets = slices.Sorted(maps.Keys(certificates))
	for name, c := range certificates {
		g.app.Apply(&core.Secret{ObjectMeta: g.app.Meta(name), Type: core.SecretTypeTLS, Data: map[string][]byte{
			"tls.crt": c.CertPEM, "tls.key": c.KeyPEM, "ca.crt": c.CertPEM,
		}})
	}
	ca := testenv.NewCA("ca")
	g.app.Secret("ca", map[string]string{"ca.crt": string(ca.CertPEM)})
	g.app.Secret("bad-crl", map[string]string{"ca.crt": string(ca.CertPEM), "ca.crl": "-----BEGIN X509 CRL-----\nAAAA\n-----END X509 CRL-----\n"})
	g.app.Secret("users", map[string]string{"auth": "user:{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g=\r\n%s:$apr1$x$y\n"})
	g.app.ConfigMap("headers", map[string]string{"X-Odd": "100% $host %DOWNSTREAM_PEER_CERT%", "X-Empty": ""})
	g.app.ConfigMap("bad-headers", map[string]string{"Host": "a", "Content-Length": "1", "X.Y": "a\r\nb"})
}

func (g *oddities) ingress(name string) *h.Ingress {
	ingress, r := g.app.Ingress(name), g.random
	ingress.CreationTimestamp = meta.Unix(1e9+r.Int64N(5), 0)
	if r.IntN(2) == 0 {
		ingress.Nginx()
	}
	for range 1 + r.IntN(2) {
		host := g.host(r.IntN(oddHosts))
		switch r.IntN(20) {
		case 0:
			host = h.Pick(r, "", "*", "*."+host, "*.*."+host, strings.ToUpper(host), host+".", host+":443", "10.244.0.9")
		case 1:
			host = g.distort(host)
		}
		for range 1 + r.IntN(3) {
			kind := h.Pick(r, networking.PathTypePrefix, networking.PathTypeExact, networking.PathTypeImplementationSpecific)
			ingress.Path(host, g.sometimes(h.Pick(r, oddPaths...)), kind, h.Pick(r, "web", "web", "web", "web:http", "web:81", "empty", "missing"))
		}
		if r.IntN(2) == 0 {
			ingress.TLS(h.Pick(r, g.secrets...), host)
		}
	}
	if r.IntN(10) == 0 {
		ingress.DefaultBackend(h.Pick(r, "web", "missing"))
	}
	for range r.IntN(4) {
		g.annotate(ingress)
	}
	return ingress
}

// annotate adds the annotation that switches a feature on, and some of those that tune it.
func (g *oddities) annotate(ingress *h.Ingress) {
	expand := strings.NewReplacer("NS/", g.app.Namespace+"/", "POD", g.pod.Address,
		"SECRET", h.Pick(g.random, g.secrets...), "ALIAS", g.host(g.random.IntN(oddHosts)))
	for i, choices := range h.Pick(g.random, oddAnnotations...) {
		if i == 0 || g.random.IntN(3) == 0 {
			ingress.Annotate(choices[0], g.sometimes(expand.Replace(h.Pick(g.random, choices[1:]...))))
		}
	}
}

func (g *oddities) sometimes(text string) string {
	if g.random.IntN(6) == 0 {
		return g.distort(text)
	}
	return text
}

func (g *oddities) distort(text string) string {
	fragment, at := h.Pick(g.random, oddFragments...), g.random.IntN(len(text)+1)
	return h.Pick(g.random, fragment, text+fragment, text[:at]+fragment+text[at:], text[:at], text+","+text)
}
