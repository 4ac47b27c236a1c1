package graph_test

import (
	"cmp"
	"maps"
	"slices"
	"testing"

	"github.com/lintel-ingress/lintel/internal/pipeline/graph"
)

// shop prices baskets. It notes each basket that it has to price.
type shop struct {
	graph.Graph
	list    map[string]int
	prices  *graph.Table[string, int]
	baskets *graph.Index[string, string]
	totals  *graph.Table[string, int]
	priced  []string
}

func newShop() *shop {
	s := &shop{list: map[string]int{"tea": 3, "jam": 5}}
	s.prices = graph.NewTable(&s.Graph, func(_ *graph.Node, item string) int { return s.list[item] })
	s.prices.Same = func(a, b int) bool { return a == b }
	s.baskets = graph.NewIndex[string](&s.Graph, cmp.Compare[string])
	s.totals = graph.NewTable(&s.Graph, func(n *graph.Node, customer string) (total int) {
		s.priced = append(s.priced, customer)
		for _, item := range s.baskets.Get(n, customer) {
			total += s.prices.Get(n, item)
		}
		return total
	})
	for customer, item := range map[string]string{"ann": "tea", "bob": "jam"} {
		s.baskets.Insert(customer, item)
		s.totals.Keep(customer, true)
	}
	s.Settle()
	return s
}

func (s *shop) setPrice(item string, price int) {
	s.list[item] = price
	s.prices.Invalidate(item)
}

func (s *shop) want(t *testing.T, totals map[string]int, priced ...string) {
	t.Helper()
	s.priced = nil
	s.Settle()
	if got := maps.Collect(s.totals.All()); !maps.Equal(got, totals) || !slices.Equal(s.priced, priced) {
		t.Errorf("the totals are %v after pricing %v, want %v after %v", got, s.priced, totals, priced)
	}
}

func TestOnlyTheReadersOfAChangeAreComputedAgain(t *testing.T) {
	s := newShop()
	s.setPrice("tea", 4)
	s.want(t, map[string]int{"ann": 4, "bob": 5}, "ann")

	s.setPrice("tea", 4)
	s.want(t, map[string]int{"ann": 4, "bob": 5})

	// Two changes to what one value reads cost one computation.
	s.baskets.Insert("bob", "bun")
	s.setPrice("jam", 6)
	s.want(t, map[string]int{"ann": 4, "bob": 6}, "bob")

	// Reading something that is missing counts too.
	s.setPrice("bun", 1)
	s.want(t, map[string]int{"ann": 4, "bob": 7}, "bob")
}

func TestAValueGoesWithItsLastReader(t *testing.T) {
	s := newShop()
	var dropped []string
	s.prices.Changed = func(item string, _, price int) {
		if price == 0 {
			dropped = append(dropped, item)
		}
	}
	s.baskets.Remove("ann", "tea")
	s.totals.Keep("bob", false)
	s.want(t, map[string]int{"ann": 0}, "ann")
	if slices.Sort(dropped); !slices.Equal(dropped, []string{"jam", "tea"}) {
		t.Errorf("dropped %v, want jam and tea", dropped)
	}
	s.setPrice("tea", 9)
	s.want(t, map[string]int{"ann": 0})
}

func TestATableCannotReadALaterOne(t *testing.T) {
	var g graph.Graph
	var later *graph.Table[int, int]
	graph.NewTable(&g, func(n *graph.Node, key int) int { return later.Get(n, key) }).Keep(1, true)
	later = graph.NewTable(&g, func(_ *graph.Node, key int) int { return key })
	defer func() {
		if recover() == nil {
			t.Error("the read was allowed")
		}
	}()
	g.Settle()
}
