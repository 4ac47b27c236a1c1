package harness

import (
	"context"
	"fmt"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

// App is one tenant of a Stack: a namespace, and the test that a failure there ends.
type App struct {
	Stack     *Stack
	Namespace string
	t         testenv.TB
}

// App makes a namespace.
func (s *Stack) App(t testenv.TB) *App {
	t.Helper()
	return &App{Stack: s, Namespace: s.store.Namespace(t), t: t}
}

// For returns the same App for a subtest.
func (a *App) For(t testenv.TB) *App { return &App{Stack: a.Stack, Namespace: a.Namespace, t: t} }

// Host returns a host that no other App has.
func (a *App) Host(label string) string { return label + "." + a.Namespace + ".test" }

// Meta names an object in the App's namespace.
func (a *App) Meta(name string) meta.ObjectMeta {
	return meta.ObjectMeta{Namespace: a.Namespace, Name: name}
}

// Apply creates or replaces objects.
func (a *App) Apply(objects ...apiserver.Object) {
	a.t.Helper()
	testenv.Must(a.t, a.Put(objects...))
}

// Put is Apply for goroutines other than the test's: it returns the first error.
func (a *App) Put(objects ...apiserver.Object) error {
	for _, object := range objects {
		if err := a.Stack.store.Apply(object); err != nil {
			return err
		}
	}
	return nil
}

// Delete deletes objects.
func (a *App) Delete(objects ...apiserver.Object) {
	a.t.Helper()
	for _, object := range objects {
		testenv.Must(a.t, a.Stack.store.Delete(object))
	}
}

// TLSSecret applies a Secret of type kubernetes.io/tls.
func (a *App) TLSSecret(name string, c *testenv.Certificate) *core.Secret {
	a.t.Helper()
	secret := a.tlsSecret(name, c)
	a.Apply(secret)
	return secret
}

func (a *App) tlsSecret(name string, c *testenv.Certificate) *core.Secret {
	return &core.Secret{
		ObjectMeta: a.Meta(name), Type: core.SecretTypeTLS,
		Data: map[string][]byte{core.TLSCertKey: c.CertPEM, core.TLSPrivateKeyKey: c.KeyPEM},
	}
}

// Secret applies an Opaque Secret.
func (a *App) Secret(name string, data map[string]string) *core.Secret {
	a.t.Helper()
	secret := &core.Secret{ObjectMeta: a.Meta(name), Type: core.SecretTypeOpaque, StringData: data}
	a.Apply(secret)
	return secret
}

// ConfigMap applies a ConfigMap.
func (a *App) ConfigMap(name string, data map[string]string) *core.ConfigMap {
	a.t.Helper()
	config := &core.ConfigMap{ObjectMeta: a.Meta(name), Data: data}
	a.Apply(config)
	return config
}

// Await repeats a request, on new connections, until each running Envoy has answered it as wanted.
func (a *App) Await(r Request, want Want) (got Response) {
	a.t.Helper()
	for _, p := range a.Stack.Proxies {
		if p.Exited() {
			continue
		}
		testenv.Eventually(a.t, func() (err error) {
			got, err = p.Expect(r, want)
			return err
		})
	}
	if got.Status == 0 {
		a.t.Fatalf("%s: no Envoy is running", r)
	}
	return got
}

// Check sends a request once. A wrong answer fails the test, which goes on.
func (a *App) Check(r Request, want Want) Response {
	a.t.Helper()
	got, err := a.Stack.Expect(r, want)
	if err != nil {
		a.t.Errorf("%v", err)
	}
	return got
}

// Warned returns nil if a Warning Event on the Ingress has every text in its reason or message.
func (a *App) Warned(ingress string, texts ...string) error {
	events, err := a.Stack.Cluster.CoreV1().Events(a.Namespace).List(context.Background(), meta.ListOptions{
		FieldSelector: "type=Warning,involvedObject.kind=Ingress,involvedObject.name=" + ingress,
	})
	if err != nil {
		return err
	}
	var seen []string
	for _, event := range events.Items {
		text := event.Reason + ": " + event.Message
		if containsAll(text, texts) {
			return nil
		}
		seen = append(seen, text)
	}
	return fmt.Errorf("no Warning Event on Ingress %s mentions %q; it has %q", ingress, texts, seen)
}

// AwaitWarning waits until Warned holds.
func (a *App) AwaitWarning(ingress string, texts ...string) {
	a.t.Helper()
	testenv.Eventually(a.t, func() error { return a.Warned(ingress, texts...) })
}
