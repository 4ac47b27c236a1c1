package envoy_test

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap/zaptest"

	"github.com/lintel-ingress/lintel/envoy"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/translator"
	"github.com/lintel-ingress/lintel/xds"
)

func TestMain(m *testing.M) { testenv.Main(m.Run) }

// rig is a renderer and a server, fed with models written by hand, and the Envoys that they serve.
// No translator stands between, so a test can send what Lintel's own checks would stop.
type rig struct {
	t        *testing.T
	layout   settings.Layout
	options  xds.Options
	address  netip.AddrPort
	edge     *model.Edge
	renderer *envoy.Renderer
	server   *xds.Server
	stop     func()
	// whole is the model so far.
	whole         model.Delta
	pushed, nacks atomic.Int64
}

func onBothLayouts(t *testing.T, test func(*testing.T, *rig)) {
	t.Parallel()
	for _, layout := range []settings.Layout{settings.Standard, settings.Large} {
		t.Run(string(layout), func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, layout))
		})
	}
}

func newEdge() *model.Edge {
	return &model.Edge{
		Address: netip.MustParseAddr("127.0.0.1"), HTTPPort: uint16(testenv.Port()), HTTPSPort: uint16(testenv.Port()),
		HTTP2: true, MaxConcurrentStreams: 100, IdleTimeout: time.Minute, HeadersTimeout: time.Minute, MaxHeadersKB: 60,
		RateLimitStatus: 503, StreamIdleTimeout: time.Minute,
	}
}

// listeners are those of the Ingress input, on the ports of an Edge.
func listeners(edge *model.Edge, streams ...model.Stream) map[string]*model.Listener {
	flags := settings.Flags{HTTPPort: edge.HTTPPort, HTTPSPort: edge.HTTPSPort}
	byName := map[string]*model.Listener{}
	for _, l := range translator.IngressListeners(&flags, &model.Streams{Ports: streams}) {
		byName[l.Name] = l
	}
	return byName
}

func newRig(t *testing.T, layout settings.Layout) *rig {
	r := &rig{t: t, layout: layout, edge: newEdge(), address: netip.MustParseAddrPort(testenv.Address())}
	r.options = xds.Options{Log: zaptest.NewLogger(t), RemovalGrace: time.Second, Substitute: envoy.Substitute, Hooks: xds.Hooks{
		Pushed: func(_ xds.Type, resources int) { r.pushed.Add(int64(resources)) },
		Nacked: func(xds.Type) { r.nacks.Add(1) },
	}}
	r.whole = model.Delta{
		Edge: r.edge, DefaultCertificate: certificate("default"), Listeners: listeners(r.edge),
		Hosts:    map[model.HostID]*model.Host{{Name: model.CatchAll}: {Name: model.CatchAll, Routes: []model.Route{respond("", 404)}}},
		Backends: map[model.BackendID]*model.Backend{},
	}
	r.start()
	return r
}

// start runs a new control plane on the model so far.
func (r *rig) start() {
	r.renderer, r.server = envoy.NewRenderer(r.layout), xds.NewServer(r.options)
	r.apply(r.whole)
	listener := testenv.Listen(r.t, r.address.String())
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func(server *xds.Server) { done <- server.Serve(ctx, listener) }(r.server)
	r.stop = sync.OnceFunc(func() {
		cancel()
		testenv.Must(r.t, <-done)
	})
	r.t.Cleanup(r.stop)
}

func (r *rig) apply(d model.Delta) {
	r.t.Helper()
	r.whole.Edge = cmp.Or(d.Edge, r.whole.Edge)
	maps.Copy(r.whole.Listeners, d.Listeners)
	r.whole.DefaultCertificate = cmp.Or(d.DefaultCertificate, r.whole.DefaultCertificate)
	maps.Copy(r.whole.Hosts, d.Hosts)
	maps.Copy(r.whole.Backends, d.Backends)
	update, faults := r.renderer.Render(d)
	if len(faults) > 0 {
		r.t.Fatalf("faults: %v", faults)
	}
	r.server.Publish(update, time.Now())
}

func delta(hosts []*model.Host, backends ...*model.Backend) model.Delta {
	d := model.NewDelta()
	for _, h := range hosts {
		d.Hosts[h.ID()] = h
	}
	for _, b := range backends {
		d.Backends[b.ID] = b
	}
	return d
}

func (r *rig) put(hosts ...*model.Host) { r.apply(delta(hosts)) }

// backend adds a server that answers with its name.
func (r *rig) backend(name string) *model.Backend {
	b := newBackend(r.t, name)
	r.apply(delta(nil, b))
	return b
}

func newBackend(t *testing.T, name string) *model.Backend {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.WriteString(w, name+req.Header.Get("X-Lintel-Shard"))
	}))
	t.Cleanup(server.Close)
	return backendAt(name, netip.MustParseAddrPort(server.Listener.Addr().String()))
}

func backendAt(name string, address netip.AddrPort) *model.Backend {
	return &model.Backend{
		ID: model.BackendID{Namespace: "shop", Service: name, Port: 80}, Source: source(object.Service, name),
		Endpoints: []model.Endpoint{{Address: address}},
	}
}

func (r *rig) startEnvoy(edits ...func(*envoy.BootstrapOptions)) *testenv.Envoy {
	const drainTime = time.Second
	options := envoy.BootstrapOptions{
		NodeID: "envoy", XDSHost: r.address.Addr().String(), XDSPort: r.address.Port(),
		Dir: rundir.Dir(testenv.Dir(r.t)), MaxConnections: 1000, DrainTime: drainTime,
	}
	for _, edit := range edits {
		edit(&options)
	}
	bootstrap, err := envoy.Bootstrap(options)
	testenv.Must(r.t, err)
	return testenv.StartEnvoy(r.t, testenv.EnvoyOptions{Bootstrap: bootstrap, AdminSocket: options.Dir.Admin(), DrainTime: options.DrainTime})
}

func (r *rig) readyEnvoy() *testenv.Envoy {
	e := r.startEnvoy()
	e.AwaitReady()
	return e
}

func (r *rig) awaitProxy(want func(xds.Proxy) bool) {
	r.t.Helper()
	testenv.Eventually(r.t, func() error {
		if proxies := r.server.Proxies(); len(proxies) != 1 || !want(proxies[0]) {
			return fmt.Errorf("proxies: %+v", proxies)
		}
		return nil
	})
}

func (r *rig) awaitSync() {
	r.t.Helper()
	r.awaitProxy(func(p xds.Proxy) bool { return p.InSync })
}

// awaitBlame waits until exactly these objects have been blamed.
func (r *rig) awaitBlame(want ...object.Ref) {
	r.t.Helper()
	var got []object.Ref
	testenv.Eventually(r.t, func() error {
		for _, rejection := range r.server.TakeRejections() {
			for _, fault := range r.renderer.Blame(rejection) {
				got = append(got, fault.Object)
			}
		}
		slices.SortFunc(got, object.Ref.Compare)
		if got = slices.Compact(got); !slices.Equal(got, want) {
			return fmt.Errorf("blamed %v, want %v", got, want)
		}
		return nil
	})
}

// client dials Envoy whatever the URL's host, on a new connection each time.
func (r *rig) client(config *tls.Config) *http.Client {
	config = cmp.Or(config, &tls.Config{})
	config.InsecureSkipVerify = true
	return &http.Client{Timeout: 20 * time.Second, Transport: &http.Transport{
		TLSClientConfig: config, DisableKeepAlives: true,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			port := r.edge.HTTPPort
			if strings.HasSuffix(address, ":443") {
				port = r.edge.HTTPSPort
			}
			return (&net.Dialer{}).DialContext(ctx, network, netip.AddrPortFrom(r.edge.Address, port).String())
		},
	}}
}

// ask gives the status, the body and the certificate's name, or else the error.
func ask(client *http.Client, url string, host ...string) string {
	req, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return err.Error()
	}
	req.Host = cmp.Or(host...)
	return answerTo(client, req)
}

func answerTo(client *http.Client, req *http.Request) string {
	resp, err := client.Do(req)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	answer := []string{strconv.Itoa(resp.StatusCode)}
	if resp.StatusCode == http.StatusOK {
		answer = append(answer, string(body))
	}
	if resp.TLS != nil {
		answer = append(answer, "cert="+resp.TLS.PeerCertificates[0].Subject.CommonName)
	}
	return strings.Join(answer, " ")
}

func (r *rig) want(url, want string) {
	r.t.Helper()
	if got := ask(r.client(nil), url); got != want {
		r.t.Errorf("%s: got %q, want %q", url, got, want)
	}
}

func (r *rig) await(url, want string) {
	r.t.Helper()
	r.awaitWith(r.client(nil), url, want)
}

func (r *rig) awaitWith(client *http.Client, url, want string) {
	r.t.Helper()
	testenv.Eventually(r.t, func() error {
		if got := ask(client, url); got != want {
			return fmt.Errorf("%s: got %q, want %q; proxies: %+v", url, got, want, r.server.Proxies())
		}
		return nil
	})
}

func ref(kind object.Kind, name string) object.Ref {
	return object.Ref{Kind: kind, Namespace: "shop", Name: name}
}

func source(kind object.Kind, name string) model.Source { return model.Source{Object: ref(kind, name)} }

func certificate(name string) *model.Certificate {
	return modelCertificate(name, testenv.SelfSigned(name, "any.test"))
}

func modelCertificate(name string, c *testenv.Certificate) *model.Certificate {
	return &model.Certificate{Source: source(object.Secret, name), Chain: c.CertPEM, Key: c.KeyPEM}
}

// mustStaple parses, and Envoy rejects it only when it builds a TLS context.
func mustStaple(name string) *model.Certificate {
	return modelCertificate(name, testenv.NewCertificate(testenv.CertificateSpec{Name: name, Edit: func(c *x509.Certificate) {
		c.ExtraExtensions = []pkix.Extension{{Id: asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 1, 24}, Value: []byte{0x30, 3, 2, 1, 5}}}
	}}))
}

func respond(regex string, status int) model.Route {
	return model.Route{Match: model.Match{Regex: regex}, Respond: &model.Respond{Status: status}}
}

func forward(ingress, regex string, to *model.Backend) model.Route {
	return model.Route{Source: source(object.Ingress, ingress), Match: model.Match{Regex: regex}, Forward: &model.Forward{
		Targets: []model.Target{{Backend: to.ID, Weight: 1}}, ReadTimeout: time.Minute, IdleTimeout: time.Minute,
	}}
}

// site is NAME.test, from the Ingress and with the certificate of that name.
func site(name string, to *model.Backend) *model.Host {
	return &model.Host{
		Name: name + ".test", Source: source(object.Ingress, name), Certificate: certificate(name),
		Routes: []model.Route{forward(name, "", to)},
	}
}

// guardedSite admits only clients with a certificate of the authority.
func guardedSite(name string, to *model.Backend, ca []byte) *model.Host {
	host := site(name, to)
	admit := forward(name, "", to)
	admit.Match.ClientCert = model.CertTrusted
	host.Routes = []model.Route{respond("", http.StatusMisdirectedRequest)}
	host.ClientAuth = &model.ClientAuth{
		Source: host.Source, Trust: model.Authority{Source: source(object.Secret, name+"-ca"), CA: ca, Depth: 2},
		Routes: []model.Route{admit, respond("", http.StatusBadRequest)},
	}
	return host
}
