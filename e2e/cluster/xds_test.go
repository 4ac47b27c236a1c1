//go:build cluster

package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"testing"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	discovery "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

// credential is what an xDS client shows.
type credential struct {
	credentials.TransportCredentials
	expires time.Time
}

// presenting does not verify the server, so that any refusal is the server's.
func presenting(certificate tls.Certificate) credential {
	return credential{TransportCredentials: credentials.NewTLS(&tls.Config{
		InsecureSkipVerify:   true,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil },
	})}
}

func (r release) credential(t *testing.T) credential {
	t.Helper()
	secret, err := r.CoreV1().Secrets(namespace).Get(t.Context(), r.object("xds"), meta.GetOptions{})
	testenv.Must(t, err)
	certificate, err := tls.X509KeyPair(secret.Data["envoy-certificate.pem"], secret.Data["envoy-key.pem"])
	testenv.Must(t, err)
	c := presenting(certificate)
	c.expires = certificate.Leaf.NotAfter
	return c
}

// opens asks a release's control plane for its clusters, from inside another pod.
func (c credential) opens(t *testing.T, r release) error {
	t.Helper()
	stranger, err := r.CoreV1().Pods(namespace).Get(t.Context(), "ingress-nginx", meta.GetOptions{})
	testenv.Must(t, err)
	network := networkOf(t, *stranger, "echo")
	conn, err := grpc.NewClient(r.pods(t, "controlplane")[0].Status.PodIP+":18000", grpc.WithTransportCredentials(c),
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
			return dialFrom(ctx, network, "tcp", address)
		}))
	testenv.Must(t, err)
	defer conn.Close()

	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	defer cancel()
	stream, err := discovery.NewAggregatedDiscoveryServiceClient(conn).DeltaAggregatedResources(ctx)
	if err != nil {
		return err
	}
	// If this fails, Recv says why.
	_ = stream.Send(&discovery.DeltaDiscoveryRequest{
		Node: &corev3.Node{Id: "stranger"}, TypeUrl: "type.googleapis.com/envoy.config.cluster.v3.Cluster",
	})
	_, err = stream.Recv()
	return err
}

func (s *scenario) strangers(t *testing.T) {
	time.Sleep(time.Until(s.first.expires.Add(time.Second)))
	for name, c := range map[string]credential{
		"no TLS":                         {TransportCredentials: insecure.NewCredentials()},
		"no certificate":                 presenting(tls.Certificate{}),
		"a certificate of its own":       presenting(testenv.SelfSigned("lintel-envoy", "lintel-envoy").TLS()),
		"the other release's credential": s.public.credential(t),
		"an expired credential":          s.first,
	} {
		if err := c.opens(t, s.internal); status.Code(err) != codes.Unavailable {
			t.Errorf("a client with %s got %v, want a refused connection", name, err)
		}
	}
	testenv.Must(t, s.internal.credential(t).opens(t, s.internal))

	// The internal Envoy started with the credential that has now expired.
	addIngress(t, "renewed", "internal")
	testenv.Eventually(t, func() error { return expect(s.internal.ip, "http://renewed.test/", http.StatusOK) })
	testenv.Must(t, allReady(slices.Concat(s.internal.pods(t, "controlplane"), s.internal.pods(t, "envoy")), 2))
	testenv.Must(t, adminIsHidden(s.internal.pods(t, "envoy")[0].Status.PodIP))
}

func adminIsHidden(podIP string) error {
	client := newClient(podIP+":18003", nil)
	defer client.CloseIdleConnections()
	_, err := testenv.Fetch(client, http.MethodGet, "http://envoy/stats/prometheus")
	for _, path := range []string{"/config_dump", "/certs", "/quitquitquit", "/ready/../config_dump"} {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			if _, refusal := testenv.Fetch(client, method, "http://envoy"+path); refusal == nil {
				err = errors.Join(err, fmt.Errorf("the probe port answers %s %s", method, path))
			}
		}
	}
	return err
}
