package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/lintel-ingress/lintel/internal/lib/htpasswd"
	"github.com/lintel-ingress/lintel/internal/model"
)

const (
	maxVerified = 16_384
	// An Ingress hashes on one processor at most, however many guesses it is sent.
	hashesRunning = 1
	hashesWaiting = 512
	// More Ingresses buy a namespace no more than this. It is two so that guesses at one of them
	// delay no other.
	namespaceHashesRunning = 2
	maxHashWait            = 10 * time.Second
)

var quoteRealm = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// passwords checks basic auth.
type passwords struct {
	matches func(hash, password string) bool
	// An Ingress passes its own gate first, so those of one namespace take turns.
	gates, namespaces *gates
	// verified holds the pairs of hash and password that matched, so a changed hash needs no eviction.
	verified *lru.Cache[digest, struct{}]
	salt     string
}

func newPasswords() *passwords {
	return &passwords{
		matches:    htpasswd.Matches,
		gates:      newGates(hashesRunning, hashesWaiting),
		namespaces: newGates(namespaceHashesRunning, hashesWaiting),
		verified:   newCache[digest, struct{}](maxVerified),
		salt:       rand.Text(),
	}
}

func (p *passwords) check(ctx context.Context, c *check) (verdict, error) {
	basic := c.policy.Basic
	if basic == nil {
		return verdict{}, nil
	}
	hashes := slices.Collect(strings.Lines(c.hashes))
	if len(hashes) != len(basic.Users) {
		return verdict{}, errors.New("the route does not have one hash for each user")
	}
	name, password, given := (&http.Request{Header: c.header}).BasicAuth()
	if i := slices.IndexFunc(basic.Users, func(u model.User) bool { return u.Name == name }); given && i >= 0 {
		ok, err := p.verify(ctx, c.policy.Owner, strings.TrimSuffix(hashes[i], "\n"), password)
		if err != nil {
			return verdict{}, err
		}
		if ok {
			v := verdict{status: http.StatusOK, copied: http.Header{}}
			for _, header := range basic.UserHeaders {
				if err := v.copy(header, name); err != nil {
					return verdict{}, err
				}
			}
			return v, nil
		}
	}
	return verdict{status: http.StatusUnauthorized, challenges: []string{`Basic realm="` + quoteRealm.Replace(basic.Realm) + `"`}}, nil
}

func (p *passwords) verify(ctx context.Context, owner, hash, password string) (bool, error) {
	key := digestOf(p.salt, hash, password)
	if _, ok := p.verified.Get(key); ok {
		return true, nil
	}
	ctx, cancel := context.WithTimeout(ctx, maxHashWait)
	defer cancel()
	leave, err := p.gates.enter(ctx, owner)
	if err != nil {
		return false, err
	}
	defer leave()
	// A browser sends many requests at once, and the first may have done the work by now.
	if p.verified.Contains(key) {
		return true, nil
	}
	namespace, _, _ := strings.Cut(owner, "/")
	leaveNamespace, err := p.namespaces.enter(ctx, namespace)
	if err != nil {
		return false, err
	}
	defer leaveNamespace()
	if !p.matches(hash, password) {
		return false, nil
	}
	p.verified.Add(key, struct{}{})
	return true, nil
}
