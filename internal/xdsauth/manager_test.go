package xdsauth_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
	"github.com/lintel-ingress/lintel/internal/xdsauth"
)

func TestMain(m *testing.M) { testenv.Main(m.Run) }

// installation is the Secret that its replicas share.
type installation struct {
	t        *testing.T
	secrets  typedcore.SecretInterface
	lifetime time.Duration
}

func install(t *testing.T, lifetime time.Duration) installation {
	t.Parallel()
	server := apiserver.Shared(t)
	return installation{t, server.CoreV1().Secrets(server.Namespace(t)), lifetime}
}

func (i installation) newManager() (*xdsauth.Manager, error) {
	manager, err := xdsauth.New(xdsauth.Options{Secrets: i.secrets, Name: "xds", Lifetime: i.lifetime, Log: zap.NewNop()})
	if err != nil {
		return nil, err
	}
	return manager, manager.Sync(i.t.Context())
}

// replica runs a manager until ctx ends, and a server until the test ends. It returns the server's address.
func (i installation) replica(ctx context.Context) string {
	manager, err := i.newManager()
	testenv.Must(i.t, err)
	go manager.Run(ctx)
	return i.serve(manager)
}

func (i installation) serve(manager *xdsauth.Manager) string {
	listener, err := net.Listen("tcp", testenv.Address())
	testenv.Must(i.t, err)
	server := grpc.NewServer(grpc.Creds(manager.Credentials()))
	healthv1.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }()
	i.t.Cleanup(server.Stop)
	return listener.Addr().String()
}

func (i installation) secret() *core.Secret {
	secret, err := i.secrets.Get(i.t.Context(), "xds", meta.GetOptions{})
	testenv.Must(i.t, err)
	return secret
}

// mounted is what an Envoy's pod would hold now.
func (i installation) mounted() *tls.Config {
	data := i.secret().Data
	certificate, err := tls.X509KeyPair(data["envoy-certificate.pem"], data["envoy-key.pem"])
	testenv.Must(i.t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(data["authorities.pem"])
	return &tls.Config{ServerName: xdsauth.ServerName, RootCAs: roots, Certificates: []tls.Certificate{certificate}}
}

func dial(t *testing.T, address string, with credentials.TransportCredentials) healthv1.HealthClient {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(with))
	testenv.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return healthv1.NewHealthClient(conn)
}

// watch opens a stream and reads its first message. next waits for the stream to end.
func watch(t *testing.T, address string, with credentials.TransportCredentials) (next func() error, err error) {
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	t.Cleanup(cancel)
	stream, err := dial(t, address, with).Watch(ctx, &healthv1.HealthCheckRequest{})
	if err != nil {
		return nil, err
	}
	next = func() error {
		_, err := stream.Recv()
		return err
	}
	return next, next()
}

func admitted(t *testing.T, address string, config *tls.Config) error {
	_, err := watch(t, address, credentials.NewTLS(config))
	return err
}

func wantRefused(t *testing.T, who, address string, with credentials.TransportCredentials) {
	t.Helper()
	_, unary := dial(t, address, with).Check(t.Context(), &healthv1.HealthCheckRequest{})
	_, stream := watch(t, address, with)
	if status.Code(unary) != codes.Unavailable || status.Code(stream) != codes.Unavailable {
		t.Errorf("%s got %v and %v, want both calls refused", who, unary, stream)
	}
}

// presenting does not verify the server, so that any refusal is the server's.
func presenting(certificate tls.Certificate) credentials.TransportCredentials {
	return credentials.NewTLS(&tls.Config{
		InsecureSkipVerify:   true,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil },
	})
}

func TestOnlyThisInstallationsEnvoysAreAdmitted(t *testing.T) {
	ours := install(t, time.Hour)
	address := ours.replica(t.Context())
	theirs := ours
	theirs.secrets = apiserver.Shared(t).CoreV1().Secrets(apiserver.Shared(t).Namespace(t))
	theirs.replica(t.Context())

	testenv.Must(t, admitted(t, address, ours.mounted()))
	wantRefused(t, "plain text", address, insecure.NewCredentials())
	wantRefused(t, "no certificate", address, presenting(tls.Certificate{}))
	wantRefused(t, "a self-signed certificate", address, presenting(testenv.SelfSigned("lintel-envoy").TLS()))
	wantRefused(t, "another installation", address, presenting(theirs.mounted().Certificates[0]))
	for _, key := range []string{"tls.crt", "tls.key", "ca.crt"} {
		if _, found := ours.secret().Data[key]; found {
			t.Errorf("the Secret has the key %s, so an Ingress could use it", key)
		}
	}
}

func TestReplicasThatStartTogetherAgree(t *testing.T) {
	i := install(t, time.Hour)
	managers, errs := make([]*xdsauth.Manager, 8), make([]error, 8)
	var started sync.WaitGroup
	for n := range managers {
		started.Go(func() { managers[n], errs[n] = i.newManager() })
	}
	started.Wait()
	testenv.Must(t, errors.Join(errs...))
	for _, manager := range managers {
		testenv.Must(t, admitted(t, i.serve(manager), i.mounted()))
	}
	version := i.secret().ResourceVersion
	i.replica(t.Context())
	if i.secret().ResourceVersion != version {
		t.Error("a restart rewrote the Secret")
	}
}

// seed leaves a Secret with one short-lived credential. The replicas' own lifetime stays long, so
// that a slow machine cannot outlast every renewal.
func (i installation) seed(lifetime time.Duration) (*xdsauth.Manager, *tls.Config) {
	if err := i.secrets.Delete(i.t.Context(), "xds", meta.DeleteOptions{}); !apierrors.IsNotFound(err) {
		testenv.Must(i.t, err)
	}
	i.lifetime = lifetime
	manager, err := i.newManager()
	testenv.Must(i.t, err)
	return manager, i.mounted()
}

func TestAStreamEndsWithItsCredentialAndTheRenewedOneWorks(t *testing.T) {
	i := install(t, 2*time.Minute)
	var first *tls.Config
	var manager *xdsauth.Manager
	var address string
	var next func() error
	lifetime := 3 * time.Second
	testenv.Eventually(t, func() (err error) {
		lifetime *= 2
		_, first = i.seed(lifetime)
		if manager, err = i.newManager(); err == nil {
			address = i.serve(manager)
			next, err = watch(t, address, credentials.NewTLS(first))
		}
		return err
	})
	go manager.Run(t.Context())
	replicas := []string{address, i.replica(t.Context())}
	if err := next(); status.Code(err) != codes.Unavailable {
		t.Fatalf("the stream ended with %v, want a closed connection", err)
	}
	if expiry := first.Certificates[0].Leaf.NotAfter; time.Now().Before(expiry) {
		t.Errorf("the stream was closed before its credential expired at %s", expiry)
	}
	for _, address := range replicas {
		wantRefused(t, "an expired credential", address, presenting(first.Certificates[0]))
		testenv.Eventually(t, func() error { return admitted(t, address, i.mounted()) })
	}
}

func TestCredentialsThatAllExpiredAreReplaced(t *testing.T) {
	i := install(t, time.Hour)
	stalled, first := i.seed(3 * time.Second)
	time.Sleep(time.Until(first.Certificates[0].Leaf.NotAfter))
	wantRefused(t, "an expired credential", i.serve(stalled), presenting(first.Certificates[0]))
	address := i.replica(t.Context())
	testenv.Must(t, admitted(t, address, i.mounted()))
}

func TestLosingTheSecretRevokes(t *testing.T) {
	overwrite := func(text string) func(installation) error {
		return func(i installation) error {
			secret := i.secret()
			secret.ResourceVersion, secret.Data["generations.json"] = "", []byte(text)
			_, err := i.secrets.Update(i.t.Context(), secret, meta.UpdateOptions{})
			return err
		}
	}
	for name, lose := range map[string]func(installation) error{
		"deleted": func(i installation) error { return i.secrets.Delete(i.t.Context(), "xds", meta.DeleteOptions{}) },
		"emptied": overwrite(""), "null": overwrite("[null]"), "no PEM": overwrite(`[{"authority":"x"}]`),
	} {
		t.Run(name, func(t *testing.T) {
			i := install(t, testenv.Patience+10*time.Second) // Longer than a stream is waited for.
			address, first := i.replica(t.Context()), i.mounted()
			next, err := watch(t, address, credentials.NewTLS(first))
			testenv.Must(t, errors.Join(err, lose(i)))
			if err := next(); status.Code(err) != codes.Unavailable {
				t.Fatalf("the stream ended with %v, want a closed connection", err)
			}
			wantRefused(t, "a revoked credential", address, presenting(first.Certificates[0]))
			testenv.Must(t, admitted(t, address, i.mounted()))
		})
	}
}

func TestEnvoysFilesAreRepairedWithoutRevoking(t *testing.T) {
	i := install(t, time.Hour)
	i.replica(t.Context())
	secret := i.secret()
	want := secret.Data["envoy-key.pem"]
	delete(secret.Data, "envoy-key.pem")
	_, err := i.secrets.Update(t.Context(), secret, meta.UpdateOptions{})
	testenv.Must(t, err)
	testenv.Eventually(t, func() error {
		if got := i.secret().Data["envoy-key.pem"]; !bytes.Equal(got, want) {
			return fmt.Errorf("the key has %d bytes and is not the one from before", len(got))
		}
		return nil
	})
}
