// Package graph keeps derived values up to date at the cost of what changed. Values live in tables.
// Each records which others were read to compute it, and is computed again only when one of those changes.
//
// A table may read only the tables that were made before it. One pass in that order then settles the
// whole graph, and no value is computed twice.
package graph

// Node is one value of a table, as a reader of others.
type Node struct {
	table   anyTable
	reads   []*Node
	readers readers
	stale   bool
	// cell is the typed value around the node.
	cell interface {
		refresh()
		discard()
	}
}

// anyTable is a Table without its types.
type anyTable interface {
	position() int
	enqueue(n *Node)
	settle()
}

func (n *Node) invalidate() {
	if !n.stale {
		n.stale = true
		n.table.enqueue(n)
	}
}

// readers is a set. Most nodes have one reader, which then needs no map.
type readers struct {
	one  *Node
	more map[*Node]struct{}
}

func (r *readers) add(n *Node) (added bool) {
	if _, held := r.more[n]; held || r.one == n {
		return false
	}
	switch {
	case r.one == nil:
		r.one = n
	case r.more == nil:
		r.more = map[*Node]struct{}{n: {}}
	default:
		r.more[n] = struct{}{}
	}
	return true
}

func (r *readers) remove(n *Node) {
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

// Graph is a list of tables. Its zero value is ready for use. It is not safe for concurrent use.
type Graph struct {
	tables []anyTable
	// unread are nodes that have lost a reader. They are dropped unless they have another once the graph has settled.
	unread []*Node
}

// forget ends a node's reads, before it is computed again or dropped.
func (g *Graph) forget(n *Node) {
	for _, read := range n.reads {
		if read.readers.remove(n); read.readers.empty() {
			g.unread = append(g.unread, read)
		}
	}
	n.reads = nil
}

// Settle computes every value that is out of date, and drops those that are neither read nor kept.
func (g *Graph) Settle() {
	for _, t := range g.tables {
		t.settle()
	}
	// Dropping one node can leave others unread.
	for len(g.unread) > 0 {
		n := g.unread[0]
		g.unread = g.unread[1:]
		n.cell.discard()
	}
	g.unread = nil
}
