package envoy_test

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/envoy"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/xds"
)

const passwordHash = "{SHA}qUqP5cyxm6YcTAhz05Hph5gvu9M="

// withSecrets gives the rig a secret in every place that can hold one, and returns their texts.
func withSecrets(r *rig) []string {
	blue, ca := r.backend("blue"), testenv.NewCA("ca")
	mutual := backendAt("mutual", blue.Endpoints[0].Address)
	mutual.ID.Variant.TLS.Enabled, mutual.ClientCertificate = true, certificate("client")
	locked, strict := site("locked", mutual), site("strict", blue)
	locked.Routes[0].Guards.Auth = &model.Auth{Owner: "shop/locked", Basic: &model.BasicAuth{Users: []model.User{{Name: "ann", Hash: passwordHash}}}}
	strict.TLS = &model.TLSOptions{Min: model.TLS13}
	bank := guardedSite("bank", blue, ca.CertPEM)
	bank.ClientAuth.Routes[0].Guards = locked.Routes[0].Guards
	r.apply(delta([]*model.Host{site("shop", blue), locked, strict, bank}, mutual))

	secrets := []string{passwordHash}
	for _, c := range []*model.Certificate{r.whole.DefaultCertificate, mutual.ClientCertificate, locked.Certificate, bank.Certificate} {
		secrets = append(secrets, strings.Split(string(c.Key), "\n")[2], base64.StdEncoding.EncodeToString(c.Key))
	}
	return secrets
}

func wantNone(t *testing.T, output string, secrets []string) {
	t.Helper()
	for _, secret := range secrets {
		if strings.Contains(output, secret) {
			t.Errorf("the output holds %q", secret)
		}
	}
}

func TestDumpIsRedactedAndNarrows(t *testing.T) {
	onBothLayouts(t, func(t *testing.T, r *rig) {
		secrets := withSecrets(r)
		snapshot := r.server.Snapshot()
		dump := func(kind, name string) (string, []xds.Key) {
			var out strings.Builder
			testenv.Must(t, envoy.Dump(&out, snapshot, kind, name))
			var parsed struct {
				Version   string
				Resources []xds.Key
			}
			testenv.Must(t, json.Unmarshal([]byte(out.String()), &parsed))
			if parsed.Version != snapshot.Version {
				t.Errorf("version %q", parsed.Version)
			}
			return out.String(), parsed.Resources
		}
		whole, _ := dump("", "")
		wantNone(t, whole, secrets)
		if !strings.Contains(whole, `"hashes": "[redacted]"`) || !strings.Contains(whole, `"locked.test"`) {
			t.Error("the dump lacks the guarded route")
		}
		if _, keys := dump("clusters", "blue"); !slices.Equal(keys, []xds.Key{{Type: xds.Cluster, Name: "shop/blue/80"}}) {
			t.Errorf("narrowed to %v", keys)
		}
		if _, keys := dump("", "no such name"); len(keys) > 0 {
			t.Errorf("narrowed to %v", keys)
		}
		var out strings.Builder
		if err := envoy.Dump(&out, snapshot, "pods", ""); !errors.Is(err, envoy.ErrUnknownType) || out.Len() > 0 {
			t.Errorf("an unknown type gave %v and %q", err, out.String())
		}
	})
}

func TestStaticConfigurationServesWithoutSecrets(t *testing.T) {
	onBothLayouts(t, func(t *testing.T, r *rig) {
		secrets := withSecrets(r)
		// The wildcard's chain differs from that of the host below it, and equals that of the host "strict".
		wild, below := site("*.wild", r.backend("green")), site("a.wild", r.backend("red"))
		wild.TLS = &model.TLSOptions{Min: model.TLS13}
		r.put(wild, below, ballast(2))
		r.stop()
		dir := rundir.Dir(testenv.Dir(t))
		config, err := envoy.StaticLayout(r.whole, r.layout, dir)
		testenv.Must(t, err)
		wantNone(t, string(config), secrets)
		if again, _ := envoy.StaticLayout(r.whole, r.layout, dir); !bytes.Equal(config, again) {
			t.Error("the same model gave other bytes")
		}
		if !bytes.Contains(config, []byte(`"https@1"`)) {
			t.Error("the hosts are in one table")
		}

		testenv.Output(t, "envoy", "--mode", "validate", "-c", testenv.WriteFile(t, string(dir), "static.json", config))

		testenv.StartEnvoy(t, testenv.EnvoyOptions{Bootstrap: config, AdminSocket: dir.Admin()}).AwaitReady()
		r.want("http://shop.test/", "200 blue")
		r.want("https://shop.test/", "200 blue cert=Lintel stand-in")
		r.want("https://b.wild.test/", "200 green cert=Lintel stand-in")
		r.want("https://unknown.test/", "404 cert=Lintel stand-in")
		r.want("https://bank.test/", "400 cert=Lintel stand-in")
		for host, want := range map[string]string{"strict": "protocol version", "b.wild": "protocol version", "a.wild": "200 red"} {
			if got := ask(r.client(&tls.Config{MaxVersion: tls.VersionTLS12}), "https://"+host+".test/"); !strings.Contains(got, want) {
				t.Errorf("TLS 1.2 to %s got %q", host, got)
			}
		}
	})
}

func TestStaticConfigurationGrowsInProportionToItsHosts(t *testing.T) {
	t.Parallel()
	size := func(hosts int) int {
		d, shared := delta(nil), certificate("shared")
		d.Edge = newEdge()
		d.Listeners = listeners(d.Edge)
		for i := range hosts {
			name := fmt.Sprint("site", i, ".test")
			d.Hosts[model.HostID{Name: name}] = &model.Host{Name: name, Certificate: shared, Routes: []model.Route{respond("", 200)}}
		}
		config, err := envoy.Static(d, "/run/lintel")
		testenv.Must(t, err)
		return len(config)
	}
	if few, many := size(50), size(100); many > 2*few {
		t.Errorf("50 hosts take %d bytes, and 100 take %d", few, many)
	}
}

// If these change, an upgrade of the control plane drains every TLS connection, or has replicas
// of two releases disagree. A new protobuf library can do that unasked.
func TestChainAndStandInKeepTheirBytes(t *testing.T) {
	t.Parallel()
	edge := newEdge()
	edge.HTTPPort, edge.HTTPSPort = 80, 443
	d := delta([]*model.Host{{Name: "shop.test", Certificate: certificate("shop")}})
	d.Edge, d.Listeners = edge, listeners(edge)
	update, _ := envoy.NewRenderer(settings.Standard).Render(d)
	// The manager's name is the hash of its content, which is meant to drain when it changes.
	listener := regexp.MustCompile(`https/[0-9a-f]{32}`).ReplaceAll(update[xds.Key{Type: xds.Listener, Name: "https"}].Message(), nil)
	got := fmt.Sprintf("%.8x %s", sha256.Sum256(listener), update[xds.Key{Type: xds.Secret, Name: xds.Trial}].Digest)
	if want := "7bfcec03e2f5b511 cecec7a30e391055ec33a3d0028e9b79"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
