package xds

import (
	"math"
	"time"
)

// Envoy keeps each replaced listener in memory for its drain time, so updates spend from a budget.
// These are shares of a proxy's memory. In any one drain time, updates add up to about budgetLimit +
// budgetRefill at most, which stays short of doubling the proxy.
const (
	// budgetFree can be spent without any wait.
	budgetFree = 0.55
	// At budgetLimit, updates go no faster than the budget refills.
	budgetLimit = 0.65
	// budgetRefill comes back in each drain time.
	budgetRefill = 0.3
	// budgetReserve is divided among the listeners that have changed lately. Each may spend its part
	// without a wait, whatever the others have spent.
	budgetReserve = 0.05
	// negligible is an amount that is not worth remembering a listener for.
	negligible = 1e-6
)

// pacer spaces listener updates by the memory that they leave draining. The budget is shared, but the
// waits are not: a listener waits only after an update of its own.
type pacer struct {
	drainTime time.Duration
	// spent is the sum over listeners, as it was at the time refilled.
	spent     float64
	refilled  time.Time
	listeners map[string]*listenerBudget
}

type listenerBudget struct {
	spent float64
	// next is the earliest time for another update.
	next time.Time
}

func newPacer(drainTime time.Duration) *pacer {
	return &pacer{drainTime: drainTime, listeners: map[string]*listenerBudget{}}
}

func (p *pacer) next(listener string) time.Time {
	if own := p.listeners[listener]; own != nil {
		return own.next
	}
	return time.Time{}
}

// spend books an update, and sets how long the listener's next one must wait.
func (p *pacer) spend(listener string, cost float64, now time.Time) {
	p.refill(now)
	own := p.listeners[listener]
	if own == nil {
		own = &listenerBudget{}
		p.listeners[listener] = own
	}
	p.spent += cost
	own.spent += cost
	if own.spent <= budgetReserve/float64(len(p.listeners)) {
		own.next = now
		return
	}
	// The listener waits for its cost to be refilled: for none of it at budgetFree, and for all of it at
	// budgetLimit. The cube keeps the first waits too short to notice. Past the limit, it waits until
	// the budget is back there.
	pressure := math.Pow(min(1, max(0, p.spent-budgetFree)/(budgetLimit-budgetFree)), 3)
	own.next = now.Add(time.Duration(max(pressure*cost, p.spent-budgetLimit) / budgetRefill * float64(p.drainTime)))
}

// refill credits each listener in proportion to what it has spent.
func (p *pacer) refill(now time.Time) {
	left := max(0, p.spent-budgetRefill*float64(now.Sub(p.refilled))/float64(p.drainTime))
	for name, own := range p.listeners {
		if own.spent *= left / p.spent; own.spent < negligible && !own.next.After(now) {
			delete(p.listeners, name)
		}
	}
	p.spent, p.refilled = left, now
}
