package xds_test

import (
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/adstest"
	"github.com/lintel-ingress/lintel/xds"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is a server whose first snapshot has one of everything. Its resources hold plain text,
// which the server never reads.
type fixture struct {
	*xds.Server
	t       *testing.T
	address string
}

func start(t *testing.T, options xds.Options) *fixture {
	f := startEmpty(t, options)
	f.put(everything()...)
	return f
}

func startEmpty(t *testing.T, options xds.Options) *fixture {
	t.Parallel()
	return replica(t, options)
}

func replica(t *testing.T, options xds.Options) *fixture {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	f := &fixture{xds.NewServer(options), t, listener.Addr().String()}
	done := make(chan error)
	go func() { done <- f.Serve(t.Context(), listener) }()
	t.Cleanup(func() { testenv.Must(t, <-done) })
	return f
}

func everything() []xds.Spec {
	return []xds.Spec{
		spec(xds.Cluster, "blue", "1"), spec(xds.Endpoints, "blue", "1"),
		certificate("tls/shop", "first"), spec(xds.Secret, xds.Trial, "stand-in"),
		spec(xds.Route, "https", "to blue"), spec(xds.Route, xds.Trial, ""),
		spec(xds.Extension, "manager-1", "1"), spec(xds.Extension, xds.Gate, ""),
		spec(xds.Listener, "https", "1"), spec(xds.Listener, xds.Gate, ""),
	}
}

func spec(t xds.Type, name, content string) xds.Spec {
	return xds.Spec{Key: xds.Key{Type: t, Name: name}, Head: []byte(content)}
}

func certificate(name, content string) xds.Spec {
	s := spec(xds.Secret, name, content)
	s.TriedAs = xds.Trial
	return s
}

func update(specs ...xds.Spec) xds.Update {
	u := xds.Update{}
	for _, s := range specs {
		u.Put(xds.NewResource(s))
	}
	return u
}

func (f *fixture) put(specs ...xds.Spec) *xds.Snapshot {
	return f.Publish(update(specs...), time.Now())
}

// retarget moves the one table from a cluster to a new one.
func (f *fixture) retarget(from, to string) {
	u := update(spec(xds.Cluster, to, "1"), spec(xds.Endpoints, to, "1"), spec(xds.Route, "https", "to "+to))
	u[xds.Key{Type: xds.Cluster, Name: from}], u[xds.Key{Type: xds.Endpoints, Name: from}] = nil, nil
	f.Publish(u, time.Now())
}

func (f *fixture) remove(t xds.Type, name string) {
	f.Publish(xds.Update{{Type: t, Name: name}: nil}, time.Now())
}

type proxy struct {
	*adstest.Client
	t *testing.T
}

func (f *fixture) dial(id string) proxy { return f.dialNode(&corev3.Node{Id: id}) }

func (f *fixture) dialNode(node *corev3.Node) proxy {
	return proxy{adstest.Dial(f.t, f.address, node), f.t}
}

// subscribeAll asks for everything() in the order of a reconnecting Envoy.
func (p proxy) subscribeAll() proxy {
	p.Subscribe(xds.Cluster)
	p.Subscribe(xds.Endpoints, "blue")
	p.Subscribe(xds.Listener)
	p.Subscribe(xds.Route, "https", xds.Trial)
	p.Subscribe(xds.Secret, "tls/shop", xds.Trial)
	p.Subscribe(xds.Extension, "manager-1", xds.Gate)
	return p
}

// synced is a proxy that has accepted everything.
func (f *fixture) synced(id string) proxy {
	p := f.dial(id).subscribeAll()
	p.settle("")
	return p
}

// settle answers until the server is silent, and rejects each response that holds the poison.
func (p proxy) settle(poison string) (seen []adstest.Response) {
	p.t.Helper()
	for responses := p.Drain(); len(responses) > 0; responses = p.Drain() {
		seen = append(seen, responses...)
		for _, r := range responses {
			if poison != "" && strings.Contains(content(r), poison) {
				p.Nack(r, "poisoned")
			} else {
				p.Ack(r)
			}
		}
	}
	return seen
}

// content is the text of a response's resources, without the field that names each.
func content(r adstest.Response) string {
	var texts []string
	for _, resource := range r.GetResources() {
		message := resource.GetResource().GetValue()
		_, _, nameLength := protowire.ConsumeField(message)
		texts = append(texts, string(message[nameLength:]))
	}
	return strings.Join(texts, ",")
}

// expect checks all that the server has to send now. An expectation may end with =CONTENT.
func (p proxy) expect(want ...string) []adstest.Response {
	p.t.Helper()
	responses := p.Drain()
	var got []string
	for i, r := range responses {
		got = append(got, r.String())
		if i < len(want) && strings.Contains(want[i], "=") {
			got[i] += "=" + content(r)
		}
	}
	if !slices.Equal(got, want) {
		p.t.Fatalf("got %q, want %q", got, want)
	}
	return responses
}

func (p proxy) accept(want ...string) {
	p.t.Helper()
	p.Ack(p.expect(want...)...)
}

// next waits for a response that only time will bring.
func (p proxy) next(want string) adstest.Response {
	p.t.Helper()
	r, err := p.Receive()
	if err != nil || r.String() != want {
		p.t.Fatalf("got %q (%v), want %q", r, err, want)
	}
	return r
}

func (f *fixture) status(id string) xds.Proxy {
	f.t.Helper()
	proxies := f.Proxies()
	i := slices.IndexFunc(proxies, func(p xds.Proxy) bool { return p.ID == id })
	if i < 0 {
		f.t.Fatalf("no proxy %s in %+v", id, proxies)
	}
	return proxies[i]
}

func wantEqual[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (f *fixture) wantRejections(want ...string) {
	f.t.Helper()
	var got []string
	for _, r := range f.TakeRejections() {
		got = append(got, strings.Join(append([]string{r.String()}, r.Part...), " > "))
	}
	wantEqual(f.t, "rejections", got, want...)
}

func (f *fixture) wantProblems(want ...problem.Code) {
	f.t.Helper()
	var got []problem.Code
	for _, p := range f.Problems() {
		got = append(got, p.Code)
	}
	wantEqual(f.t, "problems", got, want...)
}
