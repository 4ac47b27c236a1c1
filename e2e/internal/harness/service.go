package harness

import (
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"sync/atomic"

	core "k8s.io/api/core/v1"
	discovery "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

// Backend describes a Service and its pods. The zero value is port 80, named http, with one pod
// that echoes over HTTP/1.1, h2c, gRPC and WebSocket.
type Backend struct {
	// Pods is how many there are; NoPods asks for none.
	Pods        int
	Ports       []Port
	AppProtocol string
	// TLS makes the pods speak TLS alone.
	TLS *tls.Config
	// Handler replaces EchoHandler, which it may call.
	Handler http.HandlerFunc
	// Raw replaces the HTTP server. It is called for each connection, which is closed afterwards.
	Raw func(net.Conn)
}

// NoPods is a value of Backend.Pods.
const NoPods = -1

// Port is a port of a Service.
type Port struct {
	Name string
	Port int32
}

// target differs from the Service's port, so that confusing the two fails.
func (p Port) target() int32 { return 10000 + p.Port%10000 }

// ServerTLS is a Backend.TLS that presents the certificate.
func ServerTLS(c *testenv.Certificate) *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{c.TLS()}, NextProtos: []string{"h2", "http/1.1"}}
}

// Service is a Service with running pods.
type Service struct {
	*core.Service
	// Pods are those in the EndpointSlice that has the Service's name.
	Pods []*Pod

	app     *App
	backend Backend
}

// Service applies a Service with the zero Backend.
func (a *App) Service(name string) *Service {
	a.t.Helper()
	return a.ServiceWith(name, Backend{})
}

// ServiceWith starts pods, and applies a Service and an EndpointSlice for them.
func (a *App) ServiceWith(name string, b Backend) *Service {
	a.t.Helper()
	if len(b.Ports) == 0 {
		b.Ports = []Port{{"http", 80}}
	}
	s := &Service{Service: &core.Service{ObjectMeta: a.Meta(name)}, app: a, backend: b}
	for _, p := range b.Ports {
		port := core.ServicePort{Name: p.Name, Port: p.Port, TargetPort: intstr.FromInt32(p.target())}
		if b.AppProtocol != "" {
			port.AppProtocol = &b.AppProtocol
		}
		s.Spec.Ports = append(s.Spec.Ports, port)
	}
	a.Apply(s.Service)
	s.SetPods(s.NewPods(cmp.Or(b.Pods, 1))...)
	return s
}

// SetPods makes these the Service's ready pods. Its former pods keep running.
func (s *Service) SetPods(pods ...*Pod) {
	s.app.t.Helper()
	s.Pods = pods
	s.app.Apply(s.Slice(s.Name, pods...))
}

// Slice returns, without applying it, an EndpointSlice of the Service in which the pods are ready.
func (s *Service) Slice(name string, pods ...*Pod) *discovery.EndpointSlice {
	slice := &discovery.EndpointSlice{ObjectMeta: s.app.Meta(name), AddressType: discovery.AddressTypeIPv4}
	slice.Labels = map[string]string{discovery.LabelServiceName: s.Name}
	for _, p := range s.Spec.Ports {
		slice.Ports = append(slice.Ports, discovery.EndpointPort{Name: &p.Name, Port: &p.TargetPort.IntVal, AppProtocol: p.AppProtocol})
	}
	for _, pod := range pods {
		if pod.IP.Is6() {
			slice.AddressType = discovery.AddressTypeIPv6
		}
		slice.Endpoints = append(slice.Endpoints, discovery.Endpoint{
			Addresses: []string{pod.IP.String()}, Conditions: discovery.EndpointConditions{Ready: new(true), Serving: new(true)},
		})
	}
	return slice
}

// Pod is a server on an address of its own.
type Pod struct {
	IP netip.Addr
	// Address is the ip:port behind the Service's first port.
	Address string
	// Requests counts the HTTP requests that have arrived.
	Requests atomic.Int64

	listeners []net.Listener
	servers   []*http.Server
}

// NewPods starts pods that are in no EndpointSlice yet.
func (s *Service) NewPods(n int) (pods []*Pod) {
	s.app.t.Helper()
	for range n {
		pods = append(pods, s.NewPodAt(testenv.PodIP()))
	}
	return pods
}

// NewPodAt starts a pod on a given address.
func (s *Service) NewPodAt(ip netip.Addr) *Pod {
	t := s.app.t
	t.Helper()
	pod := &Pod{IP: ip}
	t.Cleanup(pod.Kill)
	for _, port := range s.backend.Ports {
		listener, err := net.Listen("tcp", netip.AddrPortFrom(ip, uint16(port.target())).String())
		testenv.Must(t, err)
		pod.Address = cmp.Or(pod.Address, listener.Addr().String())
		if s.backend.TLS != nil {
			listener = tls.NewListener(listener, s.backend.TLS)
		}
		pod.listeners = append(pod.listeners, listener)
		if s.backend.Raw != nil {
			go serveRaw(listener, s.backend.Raw)
		} else {
			pod.serve(listener, Identity{Service: s.Name, Port: port.Name, Pod: ip.String()}, s.backend.Handler)
		}
	}
	return pod
}

func (p *Pod) serve(listener net.Listener, identity Identity, handler http.HandlerFunc) {
	if handler == nil {
		handler = EchoHandler
	}
	server := newServer(func(w http.ResponseWriter, r *http.Request) {
		p.Requests.Add(1)
		handler(w, identify(r, identity))
	})
	p.servers = append(p.servers, server)
	go server.Serve(listener) //nolint:errcheck // It ends when the pod does.
}

func newServer(handler http.HandlerFunc) *http.Server {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Server{Handler: handler, Protocols: &protocols, ErrorLog: log.New(io.Discard, "", 0)}
}

func serveRaw(listener net.Listener, handle func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			handle(conn)
		}()
	}
}

// Stop stops accepting, and waits for the requests under way.
func (p *Pod) Stop() {
	ctx, cancel := context.WithTimeout(context.Background(), testenv.Patience)
	defer cancel()
	for _, server := range p.servers {
		_ = server.Shutdown(ctx) // Kill ends what is left.
	}
	p.Kill()
}

// Kill closes the pod's sockets at once.
func (p *Pod) Kill() {
	for _, server := range p.servers {
		server.Close()
	}
	for _, listener := range p.listeners {
		listener.Close()
	}
}
