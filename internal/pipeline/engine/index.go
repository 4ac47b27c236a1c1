package engine

import "slices"

// index is a table of sorted lists that are filled from outside.
type index[K, V comparable] struct {
	*table[K, []V]
	lists   map[K][]V
	compare func(a, b V) int
}

func newIndex[K, V comparable](g *graph, compare func(a, b V) int) *index[K, V] {
	x := &index[K, V]{lists: map[K][]V{}, compare: compare}
	x.table = newTable(g, func(_ *node, key K) []V { return x.lists[key] })
	return x
}

// insert and remove change a list in place. Its readers are rerun before anybody looks again.
func (x *index[K, V]) insert(key K, value V) {
	at, _ := slices.BinarySearchFunc(x.lists[key], value, x.compare)
	x.lists[key] = slices.Insert(x.lists[key], at, value)
	x.invalidate(key)
}

func (x *index[K, V]) remove(key K, match func(V) bool) {
	if x.lists[key] = slices.DeleteFunc(x.lists[key], match); len(x.lists[key]) == 0 {
		delete(x.lists, key)
	}
	x.invalidate(key)
}
