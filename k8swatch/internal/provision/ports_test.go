package provision

import (
	"fmt"
	"maps"
	"testing"
	"time"
)

func TestAssign(t *testing.T) {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	const (
		a, b           = "shop/a/80/tcp", "shop/b/80/tcp"
		freed, resting = "shop/resting until 2030-01-01T13:00:00Z", "shop/resting until 2030-01-01T12:00:01Z"
		rested         = "shop/resting until 2030-01-01T11:59:59Z"
	)
	type record = map[string]string
	for name, c := range map[string]struct {
		before record
		demand demand
		after  record
	}{
		"a port stays":              {record{"20005": b}, demand{sockets: []string{a, b}}, record{"20000": a, "20005": b}},
		"a freed port rests":        {record{"20000": a}, demand{sockets: []string{b}}, record{"20000": freed, "20001": b}},
		"a resting port is kept":    {record{"20000": resting}, demand{sockets: []string{a}}, record{"20000": resting, "20001": a}},
		"a rested port is given":    {record{"20000": rested, "20001": rested}, demand{sockets: []string{a}}, record{"20000": a}},
		"time alone writes nothing": {record{"20000": rested}, demand{}, record{"20000": rested}},
		"a port out of range goes":  {record{"8080": a}, demand{sockets: []string{a}}, record{"8080": freed, "20000": a}},
		"a TCP service takes its port": {
			record{"20000": a}, demand{sockets: []string{a}, reserved: map[uint16]bool{20000: true}}, record{"20000": freed, "20001": a},
		},
		"a port that a slice names is not given": {
			nil, demand{sockets: []string{a}, inUse: map[uint16]bool{20000: true}}, record{"20001": a},
		},
	} {
		if got, unserved := assign(c.before, c.demand, now); !maps.Equal(got, c.after) || unserved > 0 {
			t.Errorf("%s: got %v with %d unserved, want %v", name, got, unserved, c.after)
		}
	}

	var many demand
	for port := range 10002 {
		many.sockets = append(many.sockets, fmt.Sprintf("n%d/a/%d/tcp", port%20, port))
	}
	if got, unserved := assign(nil, many, now); len(got) != 10000 || unserved != 2 {
		t.Errorf("%d ports given and %d sockets unserved, want 10000 and 2", len(got), unserved)
	}

	churned := record{}
	for port := range 1000 {
		churned[fmt.Sprint(20000+port)] = resting
	}
	const other = "zoo/a/80/tcp"
	if got, unserved := assign(churned, demand{sockets: []string{a, other}}, now); got["21000"] != other || unserved != 1 {
		t.Errorf("beside a namespace at its limit, the next port went to %q and %d sockets are unserved", got["21000"], unserved)
	}
}
