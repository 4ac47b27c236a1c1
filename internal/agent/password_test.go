package agent

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/lintel-ingress/lintel/internal/model"
)

func TestBasicAuth(t *testing.T) {
	policy := model.Auth{Basic: &model.BasicAuth{Realm: `The "A" team`, Users: []model.User{
		ann.Users[0], {Name: "bare", Hash: "hunter2"}, {Name: "fay", Hash: "$apr1$Zt6cNp2e$ZAVnAdRZz9iF3I6TdRQ7V1"},
	}}}
	in := outcome{Status: 200, Removed: []string{"authorization"}}
	out := outcome{Status: 401, ToClient: []string{`www-authenticate: Basic realm="The \"A\" team"`}}
	a := testAuthorizer(t, "")
	for header, want := range map[string]outcome{
		basic("ann:apple"):                  in,
		basic("fay:fig:and date"):           in,
		"authorization: basic YW5uOmFwcGxl": in,
		basic("ann:fig:and date"):           out,
		basic("ANN:apple"):                  out,
		basic("ann:"):                       out,
		basic(":apple"):                     out,
		basic("bare:hunter2"):               out,
		"authorization: Basic not-base64":   out,
		"authorization: Bearer apple":       out,
		"accept: */*":                       out,
	} {
		if diff := cmp.Diff(want, ask(t, a, policy, header)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", header, diff)
		}
	}
	if got := ask(t, a, model.Auth{Basic: &model.BasicAuth{}}, basic("ann:apple")); got.Status != 401 {
		t.Errorf("no users: got %d, want 401", got.Status)
	}
}

func TestChangedPasswordTakesEffectAtOnce(t *testing.T) {
	a := testAuthorizer(t, "")
	changed := &model.BasicAuth{Realm: ann.Realm, Users: []model.User{{Name: "ann", Hash: "{PLAIN}pear"}}}
	before, after := ask(t, a, model.Auth{Basic: ann}, basic("ann:apple")), ask(t, a, model.Auth{Basic: changed}, basic("ann:apple"))
	if before.Status != 200 || after.Status != 401 {
		t.Errorf("the old password got %d and then %d, want 200 and 401", before.Status, after.Status)
	}
}

func TestRightPasswordIsHashedOnce(t *testing.T) {
	p := newPasswords()
	var hashed atomic.Int32
	p.matches = func(_, _ string) bool { hashed.Add(1); return true }
	var wg sync.WaitGroup
	for range 100 {
		wg.Go(func() {
			if ok, err := p.verify(t.Context(), "shop/web", "hash", "right"); !ok || err != nil {
				t.Errorf("verify = %t, %v", ok, err)
			}
		})
	}
	wg.Wait()
	if hashed.Load() != 1 {
		t.Errorf("hashed %d times, want once", hashed.Load())
	}
}

func TestGuessesDelayOnlyNewLoginsToTheirIngress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPasswords()
		release := make(chan struct{})
		var hashing, refused atomic.Int32
		p.matches = func(_, password string) bool {
			if password == "guess" {
				hashing.Add(1)
				<-release
			}
			return password != "guess"
		}
		wantIn := func(owner, password string) {
			if ok, err := p.verify(t.Context(), owner, "hash", password); !ok || err != nil {
				t.Errorf("%s, %s: verify = %t, %v", owner, password, ok, err)
			}
		}
		wantIn("shop/web", "known")
		ctx, hangUp := context.WithCancel(t.Context())
		for range 600 {
			go func() {
				if _, err := p.verify(ctx, "shop/web", "hash", "guess"); errors.Is(err, errBusy) {
					refused.Add(1)
				}
			}()
		}
		synctest.Wait()
		if hashing.Load() != 1 || refused.Load() != 87 {
			t.Errorf("%d hashing and %d refused, want 1 and 87 with 512 waiting", hashing.Load(), refused.Load())
		}
		wantIn("shop/web", "known")
		wantIn("blog/web", "new")
		hangUp()
		synctest.Wait()
		close(release)
		synctest.Wait()
		if hashing.Load() != 1 || len(p.gates.owners) != 0 {
			t.Errorf("after the clients left: %d hashed and %d gates kept, want 1 and 0", hashing.Load(), len(p.gates.owners))
		}
	})
}
