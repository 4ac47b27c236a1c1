package graph

import "slices"

// Index is a table of sorted lists, which are filled from outside or by an earlier table's Changed.
type Index[K, V comparable] struct {
	table   *Table[K, []V]
	lists   map[K][]V
	compare func(a, b V) int
}

// NewIndex adds an index to the graph.
func NewIndex[K, V comparable](g *Graph, compare func(a, b V) int) *Index[K, V] {
	x := &Index[K, V]{lists: map[K][]V{}, compare: compare}
	x.table = NewTable(g, func(_ *Node, key K) []V { return x.lists[key] })
	return x
}

// Get reads a list, and records who did. The list is changed in place later, so a reader must copy
// what it wants to keep.
func (x *Index[K, V]) Get(reader *Node, key K) []V { return x.table.Get(reader, key) }

// Peek is the list as it is now. It records nothing, and the caller must not keep or change it.
func (x *Index[K, V]) Peek(key K) []V { return x.lists[key] }

// Has reports whether a list has any entry. It records nothing.
func (x *Index[K, V]) Has(key K) bool { return len(x.lists[key]) > 0 }

// Insert adds an entry to a list.
func (x *Index[K, V]) Insert(key K, value V) {
	at, _ := slices.BinarySearchFunc(x.lists[key], value, x.compare)
	x.lists[key] = slices.Insert(x.lists[key], at, value)
	x.table.Invalidate(key)
}

// Remove takes an entry out of a list.
func (x *Index[K, V]) Remove(key K, value V) {
	x.RemoveFunc(key, func(held V) bool { return held == value })
}

// RemoveFunc takes the entries that match out of a list.
func (x *Index[K, V]) RemoveFunc(key K, match func(V) bool) {
	if x.lists[key] = slices.DeleteFunc(x.lists[key], match); len(x.lists[key]) == 0 {
		delete(x.lists, key)
	}
	x.table.Invalidate(key)
}
