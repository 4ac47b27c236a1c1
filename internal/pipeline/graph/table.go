package graph

import "iter"

// Table holds values by key. Each is computed when it is first read, and is dropped with its last
// reader unless it is kept.
type Table[K comparable, V any] struct {
	// Same, unless nil, tells when a new value need not disturb the readers of the old one.
	Same func(old, value V) bool
	// Changed, unless nil, hears of each new value, and of a zero value when a key is dropped.
	Changed func(key K, old, value V)

	graph   *Graph
	index   int
	compute func(reader *Node, key K) V
	cells   map[K]*cell[K, V]
	queue   []*Node
}

type cell[K comparable, V any] struct {
	Node
	owner *Table[K, V]
	key   K
	value V
	kept  bool
}

// NewTable adds a table to the graph. compute passes its reader to every Get that it makes.
func NewTable[K comparable, V any](g *Graph, compute func(reader *Node, key K) V) *Table[K, V] {
	t := &Table[K, V]{graph: g, index: len(g.tables), cells: map[K]*cell[K, V]{}, compute: compute}
	g.tables = append(g.tables, t)
	return t
}

func (t *Table[K, V]) add(key K) *cell[K, V] {
	c := &cell[K, V]{owner: t, key: key}
	c.table, c.cell, t.cells[key] = t, c, c
	return c
}

// Get reads a value, and records who did.
func (t *Table[K, V]) Get(reader *Node, key K) V {
	if reader.table.position() <= t.index {
		panic("graph: a table may read only the tables that were made before it")
	}
	c := t.cells[key]
	if c == nil {
		c = t.add(key)
		c.stale = true
	}
	c.refresh()
	if c.readers.add(reader) {
		reader.reads = append(reader.reads, &c.Node)
	}
	return c.value
}

// Peek is the value that the table holds now, or a zero value. It computes and records nothing.
func (t *Table[K, V]) Peek(key K) (value V) {
	if c := t.cells[key]; c != nil {
		return c.value
	}
	return value
}

// Len is how many keys the table holds now.
func (t *Table[K, V]) Len() int { return len(t.cells) }

// All yields what the table holds now, in no order.
func (t *Table[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for key, c := range t.cells {
			if !yield(key, c.value) {
				return
			}
		}
	}
}

// Keep says whether a key is computed even though nothing reads it.
func (t *Table[K, V]) Keep(key K, kept bool) {
	c := t.cells[key]
	if c == nil && kept {
		c = t.add(key)
		c.invalidate()
	}
	if c != nil {
		c.kept, t.graph.unread = kept, append(t.graph.unread, &c.Node)
	}
}

// Invalidate has a key computed again, because something outside the graph has changed.
func (t *Table[K, V]) Invalidate(key K) {
	if c := t.cells[key]; c != nil {
		c.invalidate()
	}
}

func (t *Table[K, V]) position() int { return t.index }

func (t *Table[K, V]) enqueue(n *Node) { t.queue = append(t.queue, n) }

func (t *Table[K, V]) settle() {
	for _, n := range t.queue {
		n.cell.refresh()
	}
	t.queue = nil
}

func (c *cell[K, V]) refresh() {
	if !c.stale {
		return
	}
	t, old := c.owner, c.value
	t.graph.forget(&c.Node)
	c.value, c.stale = t.compute(&c.Node, c.key), false
	if t.Same == nil || !t.Same(old, c.value) {
		c.readers.invalidate()
	}
	if t.Changed != nil {
		t.Changed(c.key, old, c.value)
	}
}

func (c *cell[K, V]) discard() {
	t := c.owner
	if c.kept || !c.readers.empty() || t.cells[c.key] != c {
		return
	}
	delete(t.cells, c.key)
	c.stale = false
	t.graph.forget(&c.Node)
	if t.Changed != nil {
		var none V
		t.Changed(c.key, c.value, none)
	}
}
