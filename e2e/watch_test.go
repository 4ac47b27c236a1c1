package e2e

import (
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

// cable carries connections to an API server, and can be cut.
type cable struct {
	address, target, kubeconfig string

	mu   sync.Mutex
	open []io.Closer
}

func newCable(t *testing.T, cluster *apiserver.Server) *cable {
	c := &cable{
		address: testenv.Address(), target: strings.TrimPrefix(cluster.Config.Host, "https://"),
		kubeconfig: filepath.Join(testenv.Dir(t), "kubeconfig"),
	}
	config, err := clientcmd.LoadFromFile(cluster.Kubeconfig)
	testenv.Must(t, err)
	for _, entry := range config.Clusters {
		entry.Server = "https://" + c.address
	}
	testenv.Must(t, clientcmd.WriteToFile(*config, c.kubeconfig))
	t.Cleanup(c.cut)
	return c
}

func (c *cable) plug(t *testing.T) { c.connect(t, c.target) }

// dangle accepts connections and drops them, as a load balancer with nothing behind it does.
func (c *cable) dangle(t *testing.T) { c.connect(t, testenv.Address()) }

func (c *cable) connect(t *testing.T, target string) {
	c.cut()
	listener := testenv.Listen(t, c.address)
	c.hold(listener)
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", target)
			if err != nil {
				near.Close()
				continue
			}
			c.hold(near, far)
			go func() { _, _ = io.Copy(near, far); near.Close() }()
			go func() { _, _ = io.Copy(far, near); far.Close() }()
		}
	}()
}

func (c *cable) hold(closers ...io.Closer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open = append(c.open, closers...)
}

func (c *cable) cut() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, closer := range c.open {
		closer.Close()
	}
	c.open = nil
}

func statusCode(t *testing.T, url, host string) int {
	t.Helper()
	request, err := http.NewRequest(http.MethodGet, url, nil)
	testenv.Must(t, err)
	request.Host = host
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestAnOutageOfTheAPIServerLosesNoChange(t *testing.T) {
	t.Parallel()
	stack := h.New(t, h.Options{Cluster: apiserver.Start(t)})
	link := newCable(t, stack.Cluster)
	link.plug(t)
	app := stack.App(t)
	web := app.Service("web")
	app.Secret("opaque", opaqueCertificate("first", app.Host("kept")))
	app.Ingress("kept").Prefix(app.Host("kept"), "/", "web").TLS("opaque", app.Host("kept")).Apply()
	stack.Start("--kubeconfig", link.kubeconfig, "--publish-address", "192.0.2.1")
	kept := h.Get("https://" + app.Host("kept") + "/")

	// After a refusal a watch resumes where it was. A restarted API server has forgotten that place.
	for _, round := range []string{"refused", "restarted"} {
		doomed := app.Ingress("doomed").Prefix(app.Host("doomed"), "/", "web").Apply()
		app.Await(h.Get("http://"+app.Host("doomed")+"/"), h.Want{Service: "web"})
		if link.cut(); round == "restarted" {
			link.dangle(t)
		}
		awaitMetric(t, stack.ControlPlane, 7, "lintel_broken_watches")
		awaitMetric(t, stack.ControlPlane, 7, "lintel_problems", "WatchBroken")
		if code := statusCode(t, "http://"+stack.ControlPlane.Metrics+"/readyz", ""); code != http.StatusOK {
			t.Errorf("without the API server /readyz answers %d, want 200", code)
		}
		app.Check(kept, h.Want{Service: "web"})

		doomed.Delete()
		app.Ingress(round).Prefix(app.Host(round), "/", "web").Apply()
		app.Secret("opaque", opaqueCertificate(round, app.Host("kept")))
		web.SetPods(web.NewPods(1)...)
		if round == "restarted" {
			stack.Cluster.Restart()
		}
		link.plug(t)

		app.Await(h.Get("http://"+app.Host(round)+"/"), h.Want{Service: "web"})
		app.Await(h.Get("http://"+app.Host("doomed")+"/"), h.Want{Status: 404})
		app.Await(kept, h.Want{Cert: round, Pod: web.Pods[0].IP.String()})
		awaitStatus(t, app, round, "ip=192.0.2.1")
		awaitMetric(t, stack.ControlPlane, 0, "lintel_problems", "WatchBroken")
	}
}

func TestServeWaitsForTheAPIServer(t *testing.T) {
	t.Parallel()
	cluster := apiserver.Shared(t)
	link, namespace, health := newCable(t, cluster), cluster.Namespace(t), testenv.Address()
	serve := testenv.Start(t, h.Binary(), "serve", "--kubeconfig", link.kubeconfig, "--namespace", namespace, "--watch-namespace", namespace,
		"--xds-address", testenv.Address(), "--debug-address", testenv.Address(), "--metrics-address", health)
	serve.Await(func() error { return mentions(serve.Log(), "waiting for the API server") })
	if alive, ready := statusCode(t, "http://"+health+"/healthz", ""), statusCode(t, "http://"+health+"/readyz", ""); alive != 200 || ready != 503 {
		t.Errorf("/healthz answers %d and /readyz %d, want 200 and 503", alive, ready)
	}
	link.plug(t)
	serve.Await(func() error {
		_, err := testenv.Fetch(http.DefaultClient, http.MethodGet, "http://"+health+"/readyz")
		return err
	})
}

func TestANamedConfigMapIsNeededToStartAndOutlivesItsDeletion(t *testing.T) {
	t.Parallel()
	stack := h.New(t, h.Options{})
	app := stack.App(t)
	flags := []string{"--configmap", app.Namespace + "/settings", "--watch-namespace", app.Namespace, "--namespace", stack.Namespace}
	wantMentions(t, failedServe(t, append(stack.SourceFlags(), flags...)...), "ConfigMap "+app.Namespace+"/settings does not exist")

	settings := app.ConfigMap("settings", map[string]string{"whitelist-source-range": "192.0.2.0/24"})
	app.Service("web")
	app.Ingress("a").Nginx().Prefix(app.Host("a"), "/", "web").Apply()
	stack.Start(flags...)
	app.Check(h.Get("http://"+app.Host("a")+"/"), h.Want{Status: 403})

	app.Delete(settings)
	awaitMetric(t, stack.ControlPlane, 1, "lintel_problems", "ConfigMapNotFound", `severity="error"`)
	app.Ingress("b").Nginx().Prefix(app.Host("b"), "/", "web").Apply()
	app.Await(h.Get("http://"+app.Host("b")+"/"), h.Want{Status: 403})
	app.Check(h.Get("http://"+app.Host("a")+"/"), h.Want{Status: 403})

	app.ConfigMap("settings", nil)
	app.Await(h.Get("http://"+app.Host("a")+"/"), h.Want{Service: "web"})
	awaitMetric(t, stack.ControlPlane, 0, "lintel_problems", "ConfigMapNotFound")
}
