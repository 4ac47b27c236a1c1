package agent

import (
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/lintel-ingress/lintel/internal/agent/waf"
)

const (
	maxRuleSets            = 128
	maxRuleSetsOfNamespace = 32
)

// ruleSets compiles rules on their first request. Ingresses with the same rules share the result.
type ruleSets struct {
	mu   sync.Mutex
	kept *lru.Cache[digest, *ruleSet]
}

type ruleSet struct {
	// namespace is the first to have asked for it.
	namespace string
	compiled  func() (*waf.RuleSet, error)
}

func newRuleSets() *ruleSets { return &ruleSets{kept: newCache[digest, *ruleSet](maxRuleSets)} }

func (s *ruleSets) get(namespace string, rules []string) (*waf.RuleSet, error) {
	id := digestOf(rules...)
	set, ok := s.kept.Get(id)
	if !ok {
		var dropped *ruleSet
		if set, dropped = s.add(id, namespace, rules); dropped != nil {
			defer dropped.close() // Afterwards, so that the regexes which both have are not compiled again.
		}
	}
	compiled, err := set.compiled()
	if err != nil {
		s.kept.Remove(id) // The cause may pass, as a full disk does.
	}
	return compiled, err
}

// add makes room at the expense of the namespace itself, once that has its share.
func (s *ruleSets) add(id digest, namespace string, rules []string) (set, dropped *ruleSet) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if set, ok := s.kept.Get(id); ok {
		return set, nil
	}
	var own []digest
	for _, key := range s.kept.Keys() {
		if other, ok := s.kept.Peek(key); ok && other.namespace == namespace {
			own = append(own, key)
		}
	}
	if len(own) >= maxRuleSetsOfNamespace {
		dropped, _ = s.kept.Peek(own[0])
		s.kept.Remove(own[0])
	} else if s.kept.Len() == maxRuleSets {
		_, dropped, _ = s.kept.RemoveOldest()
	}
	set = &ruleSet{namespace, sync.OnceValues(func() (*waf.RuleSet, error) { return waf.Compile(rules) })}
	s.kept.Add(id, set)
	return set, dropped
}

func (s *ruleSet) close() {
	if compiled, err := s.compiled(); err == nil {
		compiled.Close()
	}
}
