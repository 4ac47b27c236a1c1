package spool

import (
	"context"
	"testing"
)

func fill(q *quota, who tenant) (held int64) {
	for {
		if taken, _ := q.try(who, 16); !taken {
			return held
		}
		held += 16
	}
}

func TestGreedyTenantsLeaveRoomForOthers(t *testing.T) {
	q := newQuota(128)
	for _, c := range []struct {
		who  tenant
		want int64
	}{{tenant{"a", "one"}, 64}, {tenant{"a", "two"}, 32}, {tenant{"a", "three"}, 0}, {tenant{"b", "one"}, 16}} {
		if got := fill(q, c.who); got != c.want {
			t.Errorf("%v got %d, want %d", c.who, got, c.want)
		}
	}
	if taken, _ := q.try(tenant{"c", "one"}, 1); !taken {
		t.Error("a small body of a third namespace found no room")
	}
}

func TestWaitEndsWithRoomOrWithItsContext(t *testing.T) {
	q, who := newQuota(128), tenant{"a", "one"}
	held := fill(q, who)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if q.wait(ended, who, 16) {
		t.Error("a full share was exceeded")
	}
	go q.release(who, held)
	if !q.wait(t.Context(), who, 64) {
		t.Error("released bytes were not handed on")
	}
	if q.release(who, 64); q.held != 0 || len(q.byIngress)+len(q.byNamespace) != 0 {
		t.Errorf("an empty quota still holds %d bytes of %v", q.held, q.byIngress)
	}
}
