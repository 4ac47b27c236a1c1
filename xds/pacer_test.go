package xds

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestBusyListenerDoesNotDelayAQuietOne(t *testing.T) {
	p, now := newPacer(time.Minute), time.Now()
	for !p.next("busy").After(now.Add(time.Second)) {
		p.spend("busy", 0.03, now)
	}
	for i := range 5 {
		if p.next("quiet").After(now) {
			t.Fatalf("update %d of the quiet listener waits", i)
		}
		p.spend("quiet", 0.004, now)
	}
}

func TestManyBusyListenersStayWithinTheBudget(t *testing.T) {
	for _, listeners := range []int{1, 2, 50} {
		// Together the listeners hold as much as one with all their hosts would.
		p, start, cost := newPacer(time.Minute), time.Now(), 0.035/float64(listeners)
		updates := make([]int, listeners)
		var draining float64
		for now := start; now.Before(start.Add(time.Minute)); now = now.Add(50 * time.Millisecond) {
			for i := range updates {
				if name := fmt.Sprint(i); !p.next(name).After(now) {
					p.spend(name, cost, now)
					updates[i]++
					draining += cost
				}
			}
		}
		if draining >= 1 || min(updates[0], updates[listeners-1]) < 20 {
			t.Errorf("%d listeners left %.2f of the proxy's memory draining, with updates %v", listeners, draining, updates)
		}
	}
}

func TestPacingKeepsSupersededListenersBelowTheProxysOwnSize(t *testing.T) {
	const drainTime = time.Minute
	for _, cost := range []float64{0.001, 0.02, 0.037} {
		p, now := newPacer(drainTime), time.Now()
		var draining []time.Time
		for sent := range 3000 {
			if wait := p.next("https").Sub(now); wait > 0 && sent < 15 || wait > drainTime/8 {
				t.Fatalf("cost %v: update %d waits %s", cost, sent, wait)
			}
			now = slices.MaxFunc([]time.Time{now, p.next("https")}, time.Time.Compare)
			p.spend("https", cost, now)
			draining = append(slices.DeleteFunc(draining, func(t time.Time) bool { return now.Sub(t) >= drainTime }), now)
			if held := cost * float64(len(draining)-1); held > 0.95 {
				t.Fatalf("cost %v: %.2f of the proxy's memory is draining", cost, held)
			}
		}
	}
}
