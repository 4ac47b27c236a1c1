package envoy_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/settings"
)

func TestEnvoyFindsEveryHostInItsShard(t *testing.T) {
	t.Parallel()
	r := newRig(t, settings.Large)
	blue, wild := r.backend("blue"), r.backend("wild")
	const characters = "0123456789abcdefghijklmnopqrstuvwxyz-"
	var names []string
	for i, c := range characters {
		names = append(names, fmt.Sprintf("a%cb.test", c), fmt.Sprintf("x%s.%c0.example", characters[i/2:i], c))
	}
	for _, name := range names {
		r.put(&model.Host{Name: name, Routes: []model.Route{forward("shop", "", blue)}})
	}
	r.put(&model.Host{Name: "*.wild.test", Routes: []model.Route{forward("wild", "", wild)}})
	r.readyEnvoy()

	client := r.client(nil)
	for _, name := range names {
		for host, want := range map[string]string{
			name: "200 blue", strings.ToUpper(name): "200 blue", name + ".": "200 blue", name + ":8443": "200 blue", name + ".:81": "200 blue",
			name + ".wild.test": "200 wild", "no" + name: "404",
		} {
			if got := ask(client, "http://any.test/", host); got != want {
				t.Errorf("%s: got %q, want %q", host, got, want)
			}
		}
	}
}

func TestOnDemandSecretsAreLetGo(t *testing.T) {
	t.Parallel()
	r := newRig(t, settings.Large)
	blue := r.backend("blue")
	r.put(site("abcdefghi", blue), site("leaving", blue))
	e := r.readyEnvoy()
	secrets := func(atMost int, absent string) func() error {
		return func() error {
			dump, err := e.Admin(http.MethodGet, "/config_dump?resource=dynamic_active_secrets&mask=name")
			if n := strings.Count(dump, `"name"`); err != nil || n > atMost || strings.Contains(dump, absent) {
				return fmt.Errorf("Envoy holds %d secrets (%w)", n, err)
			}
			return nil
		}
	}

	r.awaitSync()
	pushed := r.pushed.Load()
	r.want("https://made-up.test/", "404 cert=default")
	if r.pushed.Load() != pushed {
		t.Error("an unknown SNI reached the control plane")
	}

	for mask := range 320 {
		name := []byte("abcdefghi.test")
		for bit := range 9 {
			name[bit] -= byte(mask>>bit&1) * ('a' - 'A')
		}
		r.want("https://"+string(name)+"/", "200 blue cert=abcdefghi")
	}
	// Besides 256 spellings: two hosts, the default and the trial.
	e.Await(secrets(260, "Abcdefghi"))
	r.want("https://Abcdefghi.test/", "200 blue cert=abcdefghi")

	r.want("https://leaving.test/", "200 blue cert=leaving")
	r.apply(model.Delta{Hosts: map[model.HostID]*model.Host{{Name: "leaving.test"}: nil}})
	e.Await(secrets(260, "leaving"))
	r.put(site("leaving", blue))
	r.awaitSync()
	r.stop()
	r.await("https://leaving.test/", "200 blue cert=leaving")
}
