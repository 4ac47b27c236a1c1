package agent

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/lintel-ingress/lintel/internal/model"
)

const (
	maxVerdicts     = 4096
	maxVerdictBytes = 8 << 10
)

var forbidsCaching = regexp.MustCompile(`(?i)no-store|no-cache|private|max-?age=0\b`)

// verdicts are the answers of auth servers that policies allow to be used again.
type verdicts struct {
	now  func() time.Time
	kept *lru.Cache[digest, *keptVerdict]
}

type keptVerdict struct {
	verdict
	until time.Time
}

func newVerdicts(now func() time.Time) *verdicts {
	return &verdicts{now: now, kept: newCache[digest, *keptVerdict](maxVerdicts)}
}

// cacheKey refuses a request that has nothing for the key's variables: all such clients would share
// one verdict, although the auth server may know them apart by something else.
func cacheKey(c *check) (key digest, ok bool, err error) {
	text := c.policy.External.CacheKey
	if len(text) == 0 {
		return key, false, nil
	}
	parts := []string{string(c.policyID[:]), c.hostname()}
	_, ok = text.Constant()
	x := newExpansion(c.request)
	for _, part := range text {
		value := x.expand(model.Text{part})
		ok = ok || part.Variable != "" && value != ""
		parts = append(parts, value)
	}
	return digestOf(parts...), ok, x.err
}

// lifetime is zero for an answer that nginx would not cache.
func lifetime(rules []model.CacheRule, status int, header http.Header) time.Duration {
	if header.Get("Set-Cookie") != "" || slices.ContainsFunc(header.Values("Cache-Control"), forbidsCaching.MatchString) {
		return 0
	}
	for _, rule := range rules {
		if rule.Status == status || rule.Status == 0 {
			return rule.For
		}
	}
	return 0
}

func (c *verdicts) get(key digest) (verdict, bool) {
	if kept, ok := c.kept.Get(key); ok && c.now().Before(kept.until) {
		return kept.verdict, true
	}
	return verdict{}, false
}

func (c *verdicts) keep(key digest, v verdict, life time.Duration) {
	size := len(strings.Join(v.challenges, "")) + v.copiedBytes
	if life > 0 && size <= maxVerdictBytes {
		c.kept.Add(key, &keptVerdict{v, c.now().Add(life)})
	}
}
