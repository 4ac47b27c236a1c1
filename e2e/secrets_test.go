package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func opaqueCertificate(name, host string) map[string]string {
	c := testenv.SelfSigned(name, host)
	return map[string]string{core.TLSCertKey: string(c.CertPEM), core.TLSPrivateKeyKey: string(c.KeyPEM)}
}

func TestASecretOfAnyTypeIsFollowedOnceItIsReferenced(t *testing.T) {
	t.Parallel()
	app := h.Shared(t, settings.Standard).App(t)
	host := app.Host("www")
	request := h.Get("https://" + host + "/")
	app.Service("web")
	ingress := app.Ingress("a").Prefix(host, "/", "web").TLS("cert", host).Apply()
	generated := app.Await(request, h.Want{Service: "web"}).CertName()

	app.Secret("cert", opaqueCertificate("created", host))
	app.Await(request, h.Want{Cert: "created"})
	secret := app.Secret("cert", opaqueCertificate("edited", host))
	app.Await(request, h.Want{Cert: "edited"})

	// Its type cannot be edited, so users delete it and make it again.
	app.Delete(secret)
	app.TLSSecret("cert", testenv.SelfSigned("typed", host))
	app.Await(request, h.Want{Cert: "typed"})
	app.Delete(secret)
	app.Secret("cert", opaqueCertificate("opaque", host))
	app.Await(request, h.Want{Cert: "opaque"})

	ingress.Delete()
	app.Await(request, h.Want{Status: 404})
	app.Secret("cert", opaqueCertificate("unobserved", host))
	ingress.Apply()
	app.Await(request, h.Want{Cert: "unobserved"})

	app.Delete(secret)
	app.Await(request, h.Want{Cert: generated})
	app.AwaitWarning("a", "SecretNotFound")
}

func TestKeysAndHashesAppearInNoDumpLogOrEvent(t *testing.T) {
	t.Parallel()
	stack := h.New(t, h.Options{})
	app := stack.App(t)
	stack.Start("--log-level", "debug", "--watch-namespace", app.Namespace)
	host := app.Host("www")
	server, client, stray := testenv.SelfSigned("server", host), testenv.SelfSigned("client"), testenv.SelfSigned("stray")
	hash, err := bcrypt.GenerateFromPassword([]byte("sesame"), bcrypt.MinCost)
	testenv.Must(t, err)
	const plain = "a-password-that-was-never-hashed"

	app.Service("web")
	app.TLSSecret("server", server)
	app.Secret("client", map[string]string{"ca.crt": string(server.CertPEM), "tls.crt": string(client.CertPEM), "tls.key": string(client.KeyPEM)})
	app.Secret("swapped", map[string]string{"tls.crt": string(stray.KeyPEM), "tls.key": string(stray.CertPEM)})
	app.Secret("users", map[string]string{"auth": "ali:" + string(hash)})
	app.Secret("bad-users", map[string]string{"auth": plain})
	app.Ingress("backend").Prefix(app.Host("backend"), "/", "web").
		Annotate("backend-protocol", "HTTPS", "proxy-ssl-secret", app.Namespace+"/client", "proxy-ssl-verify", "on").Apply()
	app.Ingress("broken").Prefix(app.Host("broken"), "/", "web").TLS("swapped", app.Host("broken")).
		Annotate("auth-type", "basic", "auth-secret", "bad-users").Apply()
	app.Ingress("guarded").Prefix(host, "/", "web").TLS("server", host).Annotate("auth-type", "basic", "auth-secret", "users").Apply()
	app.Await(h.Get("https://"+host+"/"), h.Want{Status: 401, Cert: "server"})
	app.AwaitWarning("broken", "swapped")
	app.AwaitWarning("broken", "bad-users")

	outputs := map[string]string{"the log": stack.ControlPlane.Log()}
	for _, path := range []string{"/debug/snapshot", "/debug/problems", "/debug/proxies", "/debug/ingress?name=" + app.Namespace + "/broken"} {
		outputs[path] = stack.ControlPlane.Get(t, path)
	}
	outputs["/metrics"], err = testenv.Fetch(http.DefaultClient, http.MethodGet, "http://"+stack.ControlPlane.Metrics+"/metrics")
	testenv.Must(t, err)
	events, err := stack.Cluster.CoreV1().Events(app.Namespace).List(t.Context(), meta.ListOptions{})
	testenv.Must(t, err)
	text, err := json.Marshal(events)
	testenv.Must(t, err)
	outputs["the Events"] = string(text)
	doctor := h.Run(t, append(stack.SourceFlags(), "doctor", "-n", stack.Namespace, "--watch-namespace", app.Namespace, "--debug-address", stack.ControlPlane.Debug)...)
	outputs["doctor"] = doctor.Stdout + doctor.Stderr
	wantMentions(t, outputs["doctor"], "swapped")
	wantMentions(t, outputs["/debug/snapshot"], host, app.Host("backend"))

	secrets := map[string]string{"a hash": string(hash[7:]), "a password": plain}
	for _, c := range []*testenv.Certificate{server, client, stray} {
		// The second line of the PEM body is within the private scalar; the first is alike in every key.
		secrets["the key of "+c.Leaf.Subject.CommonName] = strings.Split(string(c.KeyPEM), "\n")[2][:28]
	}
	for where, output := range outputs {
		for what, secret := range secrets {
			for _, form := range append(base64Forms(secret), secret) {
				if strings.Contains(output, form) {
					t.Errorf("%s has %s", where, what)
				}
			}
		}
	}
}

// base64Forms are what a text becomes inside longer base64, at each of the three alignments.
func base64Forms(text string) (forms []string) {
	for skip := range 3 {
		part := text[skip:]
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(part[:len(part)/3*3])))
	}
	return forms
}

func mentions(text, part string) error {
	if !strings.Contains(text, part) {
		return fmt.Errorf("want %q in:\n%s", part, text)
	}
	return nil
}
