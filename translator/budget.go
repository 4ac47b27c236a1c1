package translator

import (
	"regexp"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/options"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
)

const (
	// maxWork bounds the regex instructions that are run to follow one Ingress's rewrites, on all of its names.
	maxWork = 32 << 20
	// routeWork is about what it takes to build a route, in the same unit.
	routeWork = 100
)

// budget is what one Ingress's rewrites may take on one host, whichever rules they lead through.
type budget struct {
	work pattern.Work
	// spent is repeated in each of tables.
	spent  cost
	tables int
	// narrowed is set where it is the wildcard hosts that repeat the rules which make the share so small.
	narrowed bool
}

func (b *hostBuilder) budgetOf(ing *Ingress) *budget {
	return b.budgets.get(ing, func() *budget {
		tables := 0
		for _, name := range ing.Names {
			tables += copies(b.view.Flags(), name)
		}
		if b.repeatedBy == nil {
			return &budget{work: pattern.Work(maxWork / max(len(ing.Names), 1)), tables: tables}
		}
		own, theirs := max(tables, options.UnderWildcardsShare), b.repeatedBy.wildcardCopies
		return &budget{work: pattern.Work(maxWork / max(own, theirs)), tables: max(own, theirs), narrowed: theirs > own}
	})
}

func (b *budget) exhausted() bool {
	return b != nil && (b.work < 0 || b.spent.times(b.tables).excessive())
}

// charge pays for the routes that build makes with an Ingress's settings, less those that it has paid for itself.
func (b *budget) charge(ing *Ingress, build func() []model.Route) []model.Route {
	before := b.spent.routes
	routes := build()
	own := max(len(routes)-(b.spent.routes-before), 0)
	b.spent = b.spent.plus(cost{routes: 1, bytes: ing.routeSize}.times(own))
	b.work.Spend(own * routeWork)
	return routes
}

// content is what routes hold beside their Ingresses' settings.
func (b *hostBuilder) content(routes []model.Route) (c cost) {
	for i := range routes {
		r := &routes[i]
		c.instructions += b.size(r.Match.Regex) + b.size(r.Captures)
		for _, test := range r.Match.Headers {
			c.instructions += b.size(test.Regex)
		}
		switch {
		case r.Forward != nil:
			c.bytes += len(r.Forward.Rewrite.String())
		case r.Redirect != nil:
			c.bytes += len(r.Redirect.Location.String())
		case r.Respond != nil:
			c.bytes += len(r.Respond.Body)
		}
	}
	return c
}

// memo remembers results. Its zero value is ready for use.
type memo[K comparable, V memoised] map[K]V

type memoised interface {
	int | climb | pattern.Reach | destination | *budget | *pattern.Program | *regexp.Regexp
}

func (m *memo[K, V]) get(key K, compute func() V) V {
	value, ok := (*m)[key]
	if !ok {
		value = compute()
		m.put(key, value)
	}
	return value
}

func (m *memo[K, V]) put(key K, value V) {
	if *m == nil {
		*m = memo[K, V]{}
	}
	(*m)[key] = value
}

// following is what a host remembers, as each of its rules may follow a path through all the others.
type following struct {
	budgets  memo[*Ingress, *budget]
	sizes    memo[string, int]
	programs memo[string, *pattern.Program]
	regexes  memo[string, *regexp.Regexp]
	reaches  memo[trial, pattern.Reach]
	followed memo[known, destination]
	climbs   memo[[2]string, climb]
}

func (f *following) size(regex string) int {
	return f.sizes.get(regex, func() int { return pattern.Size(regex) })
}

// groups are nil unless the regex matches the whole path, and the budget allows for finding that out.
func (f *following) groups(regex, path string, payer *budget) []string {
	const stepsPerInstruction = 8 // Few of a regex's instructions are alive at once, as a rule.
	if !payer.work.Spend(f.size(regex) * len(path) / stepsPerInstruction) {
		return nil
	}
	return f.regexes.get(regex, func() *regexp.Regexp { return regexp.MustCompile("^(?:" + regex + ")$") }).FindStringSubmatch(path)
}
