package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"net/netip"
	"path/filepath"
	"text/template"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

//go:embed static.yaml.tmpl
var staticBootstrap string

type staticValues struct {
	Dir   string
	Port  int
	Pod   netip.AddrPort
	Hosts []string
}

// startStatic runs an Envoy with no control plane, for requestHost and some others.
func startStatic(t testenv.TB, name string, certificate *testenv.Certificate, pod string, others int) *target {
	v := staticValues{Dir: testenv.Dir(t), Port: testenv.Port(), Pod: netip.MustParseAddrPort(pod), Hosts: []string{requestHost}}
	for n := range others {
		v.Hosts = append(v.Hosts, fmt.Sprintf("site-%d.example.test", n))
	}
	testenv.WriteFile(t, v.Dir, "tls.crt", certificate.CertPEM)
	testenv.WriteFile(t, v.Dir, "tls.key", certificate.KeyPEM)
	var bootstrap bytes.Buffer
	testenv.Must(t, template.Must(template.New(name).Parse(staticBootstrap)).Execute(&bootstrap, v))
	envoy := testenv.StartEnvoy(t, testenv.EnvoyOptions{Bootstrap: bootstrap.Bytes(), AdminSocket: filepath.Join(v.Dir, "admin.sock")})
	envoy.AwaitReady()
	client := h.Client{HTTPSAddress: fmt.Sprint("127.0.0.1:", v.Port)}
	return &target{name: name, host: requestHost, client: client, process: envoy.Process, envoy: envoy}
}
