package harness

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	core "k8s.io/api/core/v1"
	discovery "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

// Crowd makes Sites by the thousand. One socket answers for all of their pods.
type Crowd struct {
	// Workload may be set before any Site is made.
	Workload Workload

	t    testenv.TB
	apps []*App
	port int32
	pods atomic.Uint32
	// services has the name of the Service for each pod's address.
	services sync.Map
}

// Crowd spreads its Sites over this many namespaces.
func (s *Stack) Crowd(t testenv.TB, namespaces int) *Crowd {
	t.Helper()
	c := &Crowd{t: t, port: int32(testenv.Port())}
	for range namespaces {
		c.apps = append(c.apps, s.App(t))
	}
	listener, err := net.Listen("tcp4", fmt.Sprint(":", c.port))
	testenv.Must(t, err)
	server := newServer(func(w http.ResponseWriter, r *http.Request) {
		ip := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr).IP.String()
		service, _ := c.services.Load(ip)
		EchoHandler(w, identify(r, Identity{Service: fmt.Sprint(service), Pod: ip}))
	})
	go server.Serve(listener) //nolint:errcheck // It ends with the test.
	t.Cleanup(func() { server.Close() })
	return c
}

// Site is one tenant's Ingress, with its own host, Service, two pods and RSA certificate. All have its Name.
type Site struct {
	*App
	Name   string
	number int
	crowd  *Crowd
}

// Site describes site number n, whether or not it exists.
func (c *Crowd) Site(n int) Site { return Site{c.apps[n%len(c.apps)], fmt.Sprint("site-", n), n, c} }

// Each calls do, several at a time, for the sites numbered from up to but not including to.
func (c *Crowd) Each(from, to int, do func(Site) error) {
	c.t.Helper()
	var group errgroup.Group
	group.SetLimit(8)
	for n := from; n < to; n++ {
		group.Go(func() error { return do(c.Site(n)) })
	}
	testenv.Must(c.t, group.Wait())
}

// Create makes the site's objects, the Ingress last.
func (s Site) Create() error {
	return s.Put(s.Service(s.Name), s.Pods(s.Name), s.Certificate(s.Name), s.Route(s.Name).Ingress)
}

// Remove deletes what Create made.
func (s Site) Remove() error {
	for _, object := range []apiserver.Object{
		s.Route(s.Name).Ingress, s.Service(s.Name),
		&discovery.EndpointSlice{ObjectMeta: s.Meta(s.Name)}, &core.Secret{ObjectMeta: s.Meta(s.Name)},
	} {
		if err := s.Stack.store.Delete(object); err != nil {
			return err
		}
	}
	return nil
}

// Request asks for the site's front page.
func (s Site) Request() Request { return Get("https://" + s.Host(s.Name) + "/") }

// Want is the answer of a site as Create makes it.
func (s Site) Want() Want { return Want{Service: s.Name, Cert: s.Name} }

// Served returns nil if the first Envoy answers as Want says.
func (s Site) Served() error {
	_, err := s.Stack.Expect(s.Request(), s.Want())
	return err
}

// Service returns a Service in the site's namespace.
func (s Site) Service(name string) *core.Service {
	return &core.Service{ObjectMeta: s.Meta(name), Spec: core.ServiceSpec{
		Ports: []core.ServicePort{{Name: "http", Port: 80, TargetPort: intstr.FromInt32(s.crowd.port)}},
	}}
}

// Pods returns an EndpointSlice that gives a Service two new pods.
func (s Site) Pods(service string) *discovery.EndpointSlice {
	pods := make([]*Pod, 2)
	for i := range pods {
		n := s.crowd.pods.Add(1)
		pods[i] = &Pod{IP: netip.AddrFrom4([4]byte{10, 244, byte(1 + n/250), byte(1 + n%250)})}
		s.crowd.services.Store(pods[i].IP.String(), service)
	}
	return (&Service{Service: s.Service(service), app: s.App}).Slice(service, pods...)
}

// Certificate returns the site's Secret, holding a new certificate with this common name.
func (s Site) Certificate(name string) *core.Secret {
	return s.tlsSecret(s.Name, testenv.NewCertificate(testenv.CertificateSpec{
		Name: name, Hosts: []string{s.Host(s.Name)}, Key: testenv.RSAKey(), Issuer: crowdIssuer(),
	}))
}

var crowdIssuer = sync.OnceValue(func() *testenv.Certificate { return testenv.NewCA("crowd") })
