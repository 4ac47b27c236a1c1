package manifest

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

const (
	strTag    = "!!str"
	nullTag   = "!!null"
	intTag    = "!!int"
	floatTag  = "!!float"
	boolTag   = "!!bool"
	mergeTag  = "!!merge"
	binaryTag = "!!binary"
)

func resolve(n *yaml.Node) *yaml.Node {
	for n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == nullTag }

// pair is an entry of a mapping.
type pair struct {
	key, value *yaml.Node
	// hides is an earlier entry with the same key.
	hides *pair
}

// hasBlock reports whether the entry, or one that it hides, holds a mapping or a list.
func (p *pair) hasBlock() bool {
	for ; p != nil; p = p.hides {
		if p.value.Kind != yaml.ScalarNode {
			return true
		}
	}
	return false
}

// hidesNothing reports whether each earlier entry with the key is empty, or the same as this one.
func (p *pair) hidesNothing() bool {
	for earlier := p.hides; earlier != nil; earlier = earlier.hides {
		n := earlier.value
		if empty := isNull(n) || n.Kind != yaml.ScalarNode && len(n.Content) == 0; !empty && !same(n, p.value) {
			return false
		}
	}
	return true
}

func same(a, b *yaml.Node) bool {
	a, b = resolve(a), resolve(b)
	return a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, same)
}

// pairs lists a mapping's entries with merge keys applied. Of a repeated key the last is kept.
func pairs(mapping *yaml.Node) []pair {
	list := make([]pair, 0, len(mapping.Content)/2)
	index := make(map[string]int, len(mapping.Content)/2)
	var merged []pair
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		p := pair{key: resolve(mapping.Content[i]), value: resolve(mapping.Content[i+1])}
		if p.key.Tag == mergeTag {
			if inherited, ok := mergedPairs(p.value); ok {
				merged = append(merged, inherited...)
				continue
			}
		}
		if at, repeated := index[p.key.Value]; repeated {
			earlier := list[at]
			p.hides = &earlier
			list[at] = p
			continue
		}
		index[p.key.Value] = len(list)
		list = append(list, p)
	}
	for _, p := range merged {
		if _, overridden := index[p.key.Value]; !overridden {
			index[p.key.Value] = len(list)
			list = append(list, p)
		}
	}
	return list
}

func mergedPairs(value *yaml.Node) (list []pair, ok bool) {
	sources := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	for _, source := range sources {
		if source = resolve(source); source.Kind != yaml.MappingNode {
			return nil, false
		}
		list = append(list, pairs(source)...)
	}
	return list, true
}

func find(list []pair, key string) (pair, bool) {
	for _, p := range list {
		if p.key.Value == key {
			return p, true
		}
	}
	return pair{}, false
}

// scalar is the text under a key, or empty.
func scalar(list []pair, key string) string {
	if p, ok := find(list, key); ok && !isNull(p.value) {
		return p.value.Value
	}
	return ""
}

// shape names a node's type for people.
func shape(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	default:
		return "a single value"
	}
}
