package harness

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	networking "k8s.io/api/networking/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

// Options describe a Stack. The zero value is one Envoy on the standard layout and the shared API server.
type Options struct {
	Layout settings.Layout
	// Envoys is how many there are; NoEnvoy asks for none. When there are several, each has a
	// network of its own, so a client's address is not 127.0.0.1.
	Envoys int
	// Files serves --manifests, with no API server.
	Files bool
	// Cluster replaces the shared API server.
	Cluster *apiserver.Server
	// DrainTime, Workers and EnvoyUnder are those of testenv.EnvoyOptions.
	DrainTime  time.Duration
	Workers    int
	EnvoyUnder []string
	// BootstrapFlags and AgentFlags are added to those commands.
	BootstrapFlags, AgentFlags []string
	// Binary replaces the controlplane binary in whatever is started next.
	Binary string
}

// NoEnvoy is a value of Options.Envoys.
const NoEnvoy = -1

// Stack is one installation: a control plane, and Envoys with their agents, on ports 80 and 443 of
// an address of their own. It serves two classes that no other Stack does.
type Stack struct {
	Options
	// Class has Lintel's defaults, and NginxClass those of ingress-nginx.
	Class, NginxClass string
	// Namespace is the control plane's own.
	Namespace string
	// Dir holds the manifests, with Options.Files.
	Dir string

	ControlPlane *ControlPlane
	Proxies      []*Proxy
	// Client speaks to the first Envoy.
	Client

	t     testenv.TB
	store store
	ip    string
	flags []string
}

var stacks atomic.Uint32

// New prepares a Stack, so that objects can be made before it starts.
func New(t testenv.TB, o Options) *Stack {
	t.Helper()
	n := stacks.Add(1)
	o.Layout, o.Envoys = cmp.Or(o.Layout, settings.Standard), cmp.Or(o.Envoys, 1)
	o.DrainTime, o.Binary = cmp.Or(o.DrainTime, 5*time.Second), cmp.Or(o.Binary, Binary())
	s := &Stack{Options: o, t: t, Class: fmt.Sprint("envoy", n), NginxClass: fmt.Sprint("nginx", n)}
	s.ip = fmt.Sprintf("127.1.%d.%d", n/250, 1+n%250)
	s.Client = clientOf(s.ip)
	if o.Files {
		s.Dir = testenv.Dir(t)
		s.store = &files{dir: s.Dir, staging: testenv.Dir(t)}
	} else {
		if s.Cluster == nil {
			s.Cluster = apiserver.Shared(t)
		}
		s.store = s.Cluster
	}
	s.Namespace = s.store.Namespace(t)
	for name, controller := range map[string]string{s.Class: "lintel.dev/ingress", s.NginxClass: "k8s.io/ingress-nginx"} {
		testenv.Must(t, s.store.Apply(&networking.IngressClass{
			ObjectMeta: meta.ObjectMeta{Name: name}, Spec: networking.IngressClassSpec{Controller: controller},
		}))
	}
	return s
}

// Start makes a Stack and starts it with further flags of serve.
func Start(t testenv.TB, o Options, flags ...string) *Stack {
	t.Helper()
	return New(t, o).Start(flags...)
}

// Start runs serve with further flags, then the Envoys, and waits until all are ready.
func (s *Stack) Start(flags ...string) *Stack {
	s.t.Helper()
	s.StartControlPlane(flags...)
	for range s.Envoys {
		s.AddProxy()
	}
	for _, p := range s.Proxies {
		p.AwaitReady()
	}
	return s
}

// StartControlPlane is Start without the Envoys, which AddProxy can add.
func (s *Stack) StartControlPlane(flags ...string) {
	s.t.Helper()
	s.flags = flags
	s.ControlPlane = s.AddControlPlane()
}

// SourceFlags tell any command where the Stack's objects are and which classes it serves.
func (s *Stack) SourceFlags() []string {
	classes := []string{"--ingress-class", s.Class + "," + s.NginxClass, "--nginx-class", s.NginxClass}
	if s.Files {
		return append(classes, "--manifests", s.Dir)
	}
	return append(classes, "--kubeconfig", s.Cluster.Kubeconfig)
}

// ControlPlane is one replica of serve.
type ControlPlane struct {
	*testenv.Process
	// XDS, Debug and Metrics are its addresses.
	XDS, Debug, Metrics string

	t     testenv.TB
	stack *Stack
	args  []string
}

// AddControlPlane starts a further replica and waits until it is ready. No Envoy knows of it.
func (s *Stack) AddControlPlane() *ControlPlane {
	s.t.Helper()
	c := &ControlPlane{t: s.t, stack: s, XDS: testenv.Address(), Debug: testenv.Address(), Metrics: testenv.Address()}
	c.args = append([]string{"serve", "--layout", string(s.Layout), "--http-port", "80", "--https-port", "443"}, s.SourceFlags()...)
	if s.Envoys > 1 {
		c.XDS = net.JoinHostPort(testenv.PodIP().String(), strconv.Itoa(testenv.Port()))
		c.args = append(c.args, "--xds-insecure")
	} else {
		c.args = append(c.args, "--listen-address", s.ip)
	}
	if !s.Files {
		c.args = append(c.args, "--namespace", s.Namespace)
	}
	c.args = append(c.args, "--xds-address", c.XDS, "--debug-address", c.Debug, "--metrics-address", c.Metrics)
	c.args = append(c.args, s.flags...)
	c.Resume()
	return c
}

// Resume starts a stopped replica at the same addresses, with further flags for this run, and
// waits until it is ready.
func (c *ControlPlane) Resume(flags ...string) {
	c.t.Helper()
	c.Process = testenv.Start(c.t, c.stack.Binary, append(append([]string{}, c.args...), flags...)...)
	c.Await(func() error {
		_, err := fetch(c.Metrics, "/readyz")
		return err
	})
}

// Restart stops the replica with SIGTERM, which must end it cleanly, and resumes it.
func (c *ControlPlane) Restart(flags ...string) {
	c.t.Helper()
	if status := c.Stop(); status != 0 {
		c.t.Errorf("serve ended with status %d on SIGTERM", status)
	}
	c.Resume(flags...)
}

func fetch(address, path string) (string, error) {
	client := &http.Client{Timeout: testenv.Patience, Transport: &http.Transport{DisableKeepAlives: true}}
	return testenv.Fetch(client, http.MethodGet, "http://"+address+path)
}

// Proxy is an Envoy with its agent.
type Proxy struct {
	*testenv.Envoy
	Client
	Agent  *testenv.Process
	RunDir rundir.Dir

	stack *Stack
}

// AddProxy starts an Envoy and its agent, and does not wait until they are ready. Unless
// Options.Envoys is above one, no other Envoy of the Stack may be running.
func (s *Stack) AddProxy() *Proxy {
	s.t.Helper()
	p := &Proxy{stack: s, RunDir: rundir.Dir(testenv.Dir(s.t)), Client: clientOf(s.ip)}
	o := testenv.EnvoyOptions{AdminSocket: p.RunDir.Admin(), DrainTime: s.DrainTime, Workers: s.Workers, Under: s.EnvoyUnder}
	o.Bootstrap = testenv.Output(s.t, s.Binary, append([]string{
		"bootstrap", "--xds-address", s.ControlPlane.XDS, "--run-dir", string(p.RunDir),
		"--node-id", fmt.Sprint("envoy-", len(s.Proxies)), "--drain-time", s.DrainTime.String(),
	}, s.BootstrapFlags...)...)
	if s.Envoys > 1 {
		o.Network = testenv.NewNetwork(s.t)
		p.Client = clientOf(o.Network.IP.String())
	}
	p.StartAgent()
	p.Envoy = testenv.StartEnvoy(s.t, o)
	s.Proxies = append(s.Proxies, p)
	s.Client = s.Proxies[0].Client
	return p
}

// StartAgent starts the agent, at first or after the test has stopped it.
func (p *Proxy) StartAgent() {
	s := p.stack
	s.t.Helper()
	p.Agent = testenv.Start(s.t, s.Binary, append([]string{"agent", "--run-dir", string(p.RunDir)}, s.AgentFlags...)...)
	p.Agent.Await(func() error {
		conn, err := net.Dial("unix", p.RunDir.Agent())
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

var sharedStacks = map[settings.Layout]func(testenv.TB) *Stack{
	settings.Standard: sharedStack(settings.Standard),
	settings.Large:    sharedStack(settings.Large),
}

func sharedStack(layout settings.Layout) func(testenv.TB) *Stack {
	return testenv.Shared(func(t testenv.TB) *Stack { return Start(t, Options{Layout: layout}) })
}

// Shared returns the Stack, with default flags, that all tests of a layout share. They must not
// stop any of it, nor make an Ingress without a host.
func Shared(t testenv.TB, layout settings.Layout) *Stack {
	t.Helper()
	s := sharedStacks[layout](t)
	t.Cleanup(func() {
		if t.Failed() {
			s.ControlPlane.PrintLog(t)
			s.Proxies[0].PrintLog(t)
			s.Proxies[0].Agent.PrintLog(t)
		}
	})
	return s
}

// EachLayout runs a test on both layouts, in parallel with each other and with other tests.
func EachLayout(t *testing.T, test func(*testing.T, settings.Layout)) {
	t.Helper()
	t.Parallel()
	for _, layout := range []settings.Layout{settings.Standard, settings.Large} {
		t.Run(string(layout), func(t *testing.T) {
			t.Parallel()
			test(t, layout)
		})
	}
}

// OnShared is EachLayout with a new App on the layout's Shared Stack.
func OnShared(t *testing.T, test func(*testing.T, *App)) {
	t.Helper()
	EachLayout(t, func(t *testing.T, layout settings.Layout) { test(t, Shared(t, layout).App(t)) })
}
