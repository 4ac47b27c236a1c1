package oneshot

import (
	"cmp"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/lintel-ingress/lintel/envoy"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// Rejections renders the model and quarantines what breaks Envoy's schema, as serve does. It returns
// the problems that report this. Files first get stand-ins for the Services that they lack, since a
// path without its Service is rendered as a bare 503.
func (t *Translation) Rejections() ([]problem.Problem, error) {
	if t.Files != nil {
		absent := t.absent()
		maps.DeleteFunc(absent, func(ref object.Ref, _ []problem.Problem) bool { return ref.Kind != object.Service })
		if err := t.invent(absent); err != nil {
			return nil, err
		}
		t.Settle(nil)
	}
	faults := t.faults()
	if len(faults) == 0 {
		return nil, nil
	}
	for _, fault := range faults {
		t.Quarantine(fault.Object, fault.Reason)
	}
	t.Settle(nil)
	return slices.DeleteFunc(t.Problems(), func(p problem.Problem) bool { return p.Code != problem.Rejected }), nil
}

// faults renders on every processor, as that costs as much as all the rest of a check. Each host and
// backend is validated alone, so they can be dealt out.
func (t *Translation) faults() []envoy.Fault {
	whole := t.Model()
	shares := make([]model.Delta, runtime.GOMAXPROCS(0))
	for i := range shares {
		shares[i] = whole
		shares[i].Hosts, shares[i].Backends = map[model.HostID]*model.Host{}, nil
	}
	shares[0].Backends = whole.Backends
	for i, id := range slices.Collect(maps.Keys(whole.Hosts)) {
		shares[i%len(shares)].Hosts[id] = whole.Hosts[id]
	}
	found := make([][]envoy.Fault, len(shares))
	var group sync.WaitGroup
	for i, share := range shares {
		group.Go(func() { _, found[i] = envoy.NewRenderer(t.Flags.Layout).Render(share) })
	}
	group.Wait()
	// An object's last reason stands, and serve gives the least.
	return slices.SortedFunc(slices.Values(slices.Concat(found...)), func(a, b envoy.Fault) int { return cmp.Compare(b.Reason, a.Reason) })
}
