package rewrite

import (
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/translator/internal/limits"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
)

const (
	// maxWork bounds the regex instructions that are run to follow one Ingress's rewrites, on all of its hosts.
	maxWork = 32 << 20
	// routeWork is about what it takes to build a route, in the same unit.
	routeWork = 100
)

// Repeat describes the wildcard hosts of one Ingress, each of which repeats the rules that have no host.
type Repeat struct {
	By object.Ref
	// Tables is how many times those hosts count, in all.
	Tables int
}

// budget is what one Ingress's rewrites may take on one host, whichever rules they lead through.
// It keeps one tenant's rewrites from slowing the translation, or the proxies, of all.
type budget struct {
	// work is what is left for running regexes.
	work pattern.Work
	// spent is the cost of the routes made so far. The proxies pay it once in each of the Ingress's
	// tables, so it is held to the limit after multiplying by their number.
	spent  limits.Cost
	tables int
	// shared is set when the budget is small because of another Ingress's wildcard hosts.
	shared bool
}

// budgets has one budget for each Ingress. Its zero value is ready for use.
type budgets map[object.Ref]*budget

func (all *budgets) of(owner Owner, repeat Repeat) *budget {
	if b := (*all)[owner.Ref]; b != nil {
		return b
	}
	b := &budget{work: pattern.Work(maxWork / max(owner.Names, 1)), tables: owner.Tables}
	if !repeat.By.IsZero() {
		own := max(owner.Tables, limits.UnderWildcardsShare)
		tables := max(own, repeat.Tables)
		b = &budget{work: pattern.Work(maxWork / tables), tables: tables, shared: repeat.Tables > own}
	}
	if *all == nil {
		*all = budgets{}
	}
	(*all)[owner.Ref] = b
	return b
}

func (b *budget) exhausted() bool {
	return b != nil && (b.work < 0 || b.spent.Times(b.tables).Excessive())
}

// charge pays for the routes that build makes with an Ingress's settings. Those that a nested call
// has already paid for are not counted twice.
func (b *budget) charge(owner Owner, build func() []model.Route) []model.Route {
	before := b.spent.Routes
	routes := build()
	unpaid := max(len(routes)-(b.spent.Routes-before), 0)
	b.spent = b.spent.Plus(limits.Cost{Routes: 1, Bytes: owner.RouteBytes}.Times(unpaid))
	b.work.Spend(unpaid * routeWork)
	return routes
}
