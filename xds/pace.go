package xds

import (
	"math"
	"time"
)

// Shares of a proxy's memory. Envoy keeps each superseded listener for its drain time, so in any
// such period they add up to pacedLimit + pacedRefill at most, which stays short of doubling it.
const (
	// pacedFree can be spent without any wait.
	pacedFree = 0.55
	// At pacedLimit, updates go no faster than the budget refills.
	pacedLimit = 0.65
	// pacedRefill comes back in each drain time.
	pacedRefill = 0.3
)

// pacer spaces listener updates by the memory that they hold.
type pacer struct {
	drainTime time.Duration
	spent     float64
	// last is the time of the last update, and next the earliest for another.
	last, next time.Time
}

func (p *pacer) spend(burden float64, now time.Time) {
	refillTime := float64(p.drainTime) / pacedRefill
	p.spent = max(0, p.spent-float64(now.Sub(p.last))/refillTime) + burden
	p.last = now
	// The cube keeps the first waits too short to notice.
	pressure := math.Pow(min(1, max(0, p.spent-pacedFree)/(pacedLimit-pacedFree)), 3)
	p.next = now.Add(time.Duration(max(pressure*burden, p.spent-pacedLimit) * refillTime))
}
