package agent

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/lintel-ingress/lintel/internal/lib/agentpolicy"
)

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, err := lru.New[K, V](size)
	if err != nil {
		panic(err) // Only for a size below one.
	}
	return cache
}

// digest is a cache key of fixed size, which keeps no credential in memory.
type digest [sha256.Size]byte

func digestOf(parts ...string) digest {
	var joined []byte
	for _, part := range parts {
		joined = append(binary.AppendUvarint(joined, uint64(len(part))), part...)
	}
	return sha256.Sum256(joined)
}

const (
	maxPolicies = 4096
	// maxPolicyBytes counts their JSON, to which the parsed size is proportional.
	maxPolicyBytes = 8 << 20
)

// policies spares parsing the same JSON with every request.
type policies[P agentpolicy.Policy] struct {
	parsed   *lru.Cache[digest, sized[P]]
	validate func(*P) error

	// mu is held to add to parsed or remove from it.
	mu    sync.Mutex
	bytes int
}

type sized[P any] struct {
	policy *P
	bytes  int
}

func newPolicies[P agentpolicy.Policy](validate func(*P) error) *policies[P] {
	return &policies[P]{parsed: newCache[digest, sized[P]](maxPolicies), validate: validate}
}

// get returns a policy that is shared, and so must not be changed, and its identity.
func (p *policies[P]) get(text string) (*P, digest, error) {
	id := digestOf(text)
	if kept, ok := p.parsed.Get(id); ok {
		return kept.policy, id, nil
	}
	policy, err := agentpolicy.Decode[P](text)
	if err == nil {
		err = p.validate(policy)
	}
	if err != nil {
		return nil, id, fmt.Errorf("the route's policy is unusable, perhaps because the agent is older than the control plane: %w", err)
	}
	p.keep(id, sized[P]{policy, len(text)})
	return policy, id, nil
}

func (p *policies[P]) keep(id digest, entry sized[P]) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if entry.bytes > maxPolicyBytes || p.parsed.Contains(id) {
		return
	}
	for p.bytes += entry.bytes; p.bytes > maxPolicyBytes || p.parsed.Len() == maxPolicies; {
		_, oldest, _ := p.parsed.RemoveOldest()
		p.bytes -= oldest.bytes
	}
	p.parsed.Add(id, entry)
}
