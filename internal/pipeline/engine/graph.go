package engine

// node is a value that remembers who read it and, if it is derived, what it read.
type node struct {
	owner   tracker
	reads   []*node
	readers readers
	stale   bool
	// refresh and discard belong to the typed cell around the node.
	cell interface {
		refresh()
		discard()
	}
}

// tracker is a table without its types.
type tracker interface {
	enqueue(n *node)
	settle()
}

// readers is a set. Most nodes have one reader, which then needs no map.
type readers struct {
	one  *node
	more map[*node]struct{}
}

func (r *readers) add(n *node) (added bool) {
	if _, held := r.more[n]; held || r.one == n {
		return false
	}
	switch {
	case r.one == nil:
		r.one = n
	case r.more == nil:
		r.more = map[*node]struct{}{n: {}}
	default:
		r.more[n] = struct{}{}
	}
	return true
}

func (r *readers) remove(n *node) {
	if r.one == n {
		r.one = nil
	}
	delete(r.more, n)
}

func (r *readers) empty() bool { return r.one == nil && len(r.more) == 0 }

func (r *readers) invalidate() {
	if r.one != nil {
		r.one.invalidate()
	}
	for n := range r.more {
		n.invalidate()
	}
}

func (n *node) invalidate() {
	if !n.stale {
		n.stale = true
		n.owner.enqueue(n)
	}
}

// graph is the reverse index: it reruns only the readers of what changed.
type graph struct {
	// tables are in an order in which each reads only those before it.
	tables []tracker
	// unread are nodes that lost a reader, and that go unless they have another by the next sweep.
	unread []*node
}

func (g *graph) forget(n *node) {
	for _, read := range n.reads {
		if read.readers.remove(n); read.readers.empty() {
			g.unread = append(g.unread, read)
		}
	}
	n.reads = nil
}

// settle refreshes every stale node, earlier tables first.
func (g *graph) settle() {
	for _, t := range g.tables {
		t.settle()
	}
}

func (g *graph) sweep() {
	// Discarding one node can leave others unread.
	for len(g.unread) > 0 {
		n := g.unread[0]
		g.unread = g.unread[1:]
		n.cell.discard()
	}
	g.unread = nil
}

// table holds values by key. Each is computed when it is first read, and goes with its last reader
// unless it is kept.
type table[K comparable, V any] struct {
	graph *graph
	cells map[K]*cell[K, V]
	queue []*node

	compute func(reader *node, key K) V
	// same, unless nil, spares the readers of a value that has not changed for them.
	same func(a, b V) bool
	// changed, unless nil, hears of each new value, and of a zero one when a cell goes.
	changed func(key K, old, value V)
}

type cell[K comparable, V any] struct {
	node
	table *table[K, V]
	key   K
	value V
	kept  bool
}

func newTable[K comparable, V any](g *graph, compute func(*node, K) V) *table[K, V] {
	t := &table[K, V]{graph: g, cells: map[K]*cell[K, V]{}, compute: compute}
	g.tables = append(g.tables, t)
	return t
}

func (t *table[K, V]) add(key K) *cell[K, V] {
	c := &cell[K, V]{table: t, key: key}
	c.owner, c.cell, t.cells[key] = t, c, c
	return c
}

// get reads a value, and records who did.
func (t *table[K, V]) get(reader *node, key K) V {
	c := t.cells[key]
	if c == nil {
		c = t.add(key)
		c.stale = true
	}
	c.refresh()
	if c.readers.add(reader) {
		reader.reads = append(reader.reads, &c.node)
	}
	return c.value
}

// peek is the value held now, which may be none.
func (t *table[K, V]) peek(key K) (value V) {
	if c := t.cells[key]; c != nil {
		return c.value
	}
	return value
}

// keep says whether a key is computed even though nothing reads it.
func (t *table[K, V]) keep(key K, kept bool) {
	c := t.cells[key]
	if c == nil && kept {
		c = t.add(key)
		c.invalidate()
	}
	if c != nil {
		c.kept, t.graph.unread = kept, append(t.graph.unread, &c.node)
	}
}

// invalidate has a key computed again, because something outside the graph has changed.
func (t *table[K, V]) invalidate(key K) {
	if c := t.cells[key]; c != nil {
		c.invalidate()
	}
}

func (t *table[K, V]) enqueue(n *node) { t.queue = append(t.queue, n) }

func (t *table[K, V]) settle() {
	for _, n := range t.queue {
		n.cell.refresh()
	}
	t.queue = nil
}

func (c *cell[K, V]) refresh() {
	if !c.stale {
		return
	}
	t, old := c.table, c.value
	t.graph.forget(&c.node)
	c.value, c.stale = t.compute(&c.node, c.key), false
	if t.same == nil || !t.same(old, c.value) {
		c.readers.invalidate()
	}
	if t.changed != nil {
		t.changed(c.key, old, c.value)
	}
}

func (c *cell[K, V]) discard() {
	t := c.table
	if c.kept || !c.readers.empty() || t.cells[c.key] != c {
		return
	}
	delete(t.cells, c.key)
	c.stale = false
	t.graph.forget(&c.node)
	if t.changed != nil {
		var none V
		t.changed(c.key, c.value, none)
	}
}
