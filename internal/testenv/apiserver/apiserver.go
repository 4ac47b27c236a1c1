// Package apiserver runs a real kube-apiserver on a real etcd. No controller runs beside them, so
// nothing makes EndpointSlices or empties a deleted namespace.
package apiserver

import (
	"context"
	"fmt"
	"path/filepath"
	"sync/atomic"

	authentication "k8s.io/api/authentication/v1"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

const adminToken = "admin"

// Server is an API server with RBAC. Its clients and Kubeconfig are an administrator's.
type Server struct {
	kubernetes.Interface
	Config     *rest.Config
	Kubeconfig string

	t       testenv.TB
	args    []string
	process *testenv.Process
}

// Shared returns the one Server of this test binary. Do not stop it.
var Shared = testenv.Shared(func(t testenv.TB) *Server { return Start(t) })

// Start starts a Server of the test's own, with further flags.
func Start(t testenv.TB, flags ...string) *Server {
	t.Helper()
	return start(t, append([]string{"--endpoint-reconciler-type=none", "--disable-admission-plugins=ServiceAccount"}, flags...))
}

// StartForPods starts a Server that pods on a node at 10.244.0.1 reach through the kubernetes
// Service, with their ServiceAccount's token.
func StartForPods(t testenv.TB, flags ...string) *Server {
	t.Helper()
	return start(t, append([]string{"--bind-address=0.0.0.0"}, flags...))
}

func start(t testenv.TB, flags []string) *Server {
	t.Helper()
	if !testenv.Isolated() {
		t.Fatalf("this test needs a TestMain that calls testenv.Main")
	}
	dir, port := testenv.Dir(t), testenv.Port()
	etcd, peer := "http://"+testenv.Address(), "http://"+testenv.Address()
	testenv.Start(t, "etcd", "--data-dir", filepath.Join(dir, "etcd"), "--unsafe-no-fsync", "--logger=zap", "--log-level=error",
		"--listen-client-urls", etcd, "--advertise-client-urls", etcd, "--listen-peer-urls", peer)

	serving := testenv.SelfSigned("kube-apiserver", "127.0.0.1", "10.96.0.1")
	accounts := testenv.NewCertificate(testenv.CertificateSpec{Name: "accounts", Key: testenv.RSAKey()})
	accountKey := testenv.WriteFile(t, dir, "accounts.key", accounts.KeyPEM)
	s := &Server{t: t, args: append([]string{
		"--etcd-servers=" + etcd, "--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", port),
		"--tls-cert-file=" + testenv.WriteFile(t, dir, "tls.crt", serving.CertPEM),
		"--tls-private-key-file=" + testenv.WriteFile(t, dir, "tls.key", serving.KeyPEM),
		"--token-auth-file=" + testenv.WriteFile(t, dir, "tokens", []byte(adminToken+",admin,admin,system:masters\n")),
		"--service-account-key-file=" + accountKey, "--service-account-signing-key-file=" + accountKey,
		"--service-account-issuer=https://kubernetes.default.svc", "--authorization-mode=RBAC",
		"--advertise-address=10.244.0.1", "--service-cluster-ip-range=10.96.0.0/16",
	}, flags...)}
	s.Config = &rest.Config{
		Host: fmt.Sprint("https://127.0.0.1:", port), BearerToken: adminToken, QPS: -1,
		TLSClientConfig: rest.TLSClientConfig{CAData: serving.CertPEM}, WarningHandler: rest.NoWarnings{},
	}
	s.Interface = kubernetes.NewForConfigOrDie(s.Config)
	s.Kubeconfig = s.writeKubeconfig(t, adminToken)
	s.Resume()
	return s
}

// Stop kills the API server. etcd keeps the objects.
func (s *Server) Stop() { s.process.Kill() }

// Resume starts a stopped API server at the same address, and waits until it is ready.
func (s *Server) Resume() {
	s.t.Helper()
	s.process = testenv.Start(s.t, "kube-apiserver", s.args...)
	s.process.Await(func() error {
		return s.Discovery().RESTClient().Get().AbsPath("/readyz").Do(context.Background()).Error()
	})
}

// Restart is Stop, then Resume.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	s.Resume()
}

var namespaces atomic.Uint32

// Namespace makes a namespace that no other test has.
func (s *Server) Namespace(t testenv.TB) string {
	t.Helper()
	name := fmt.Sprint("ns", namespaces.Add(1))
	testenv.Must(t, s.Apply(&core.Namespace{ObjectMeta: meta.ObjectMeta{Name: name}}))
	return name
}

// Account makes a ServiceAccount with no rights, and returns the path of a kubeconfig for it.
func (s *Server) Account(t testenv.TB, namespace, name string) string {
	t.Helper()
	testenv.Must(t, s.Apply(&core.ServiceAccount{ObjectMeta: meta.ObjectMeta{Namespace: namespace, Name: name}}))
	token, err := s.CoreV1().ServiceAccounts(namespace).
		CreateToken(context.Background(), name, &authentication.TokenRequest{}, meta.CreateOptions{})
	testenv.Must(t, err)
	return s.writeKubeconfig(t, token.Status.Token)
}

func (s *Server) writeKubeconfig(t testenv.TB, token string) string {
	t.Helper()
	path := filepath.Join(testenv.Dir(t), "kubeconfig")
	testenv.Must(t, clientcmd.WriteToFile(clientapi.Config{
		CurrentContext: "test",
		Contexts:       map[string]*clientapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		Clusters:       map[string]*clientapi.Cluster{"test": {Server: s.Config.Host, CertificateAuthorityData: s.Config.CAData}},
		AuthInfos:      map[string]*clientapi.AuthInfo{"test": {Token: token}},
	}, path))
	return path
}
