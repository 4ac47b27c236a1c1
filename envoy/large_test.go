package envoy_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/settings"
)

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
