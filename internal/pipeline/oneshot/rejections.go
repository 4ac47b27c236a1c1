package oneshot

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lintel-ingress/lintel/envoy"
	"github.com/lintel-ingress/lintel/internal/lib/sizing"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// Render renders the model and quarantines what breaks Envoy's schema, as serve does. It returns the
// load, and the problems that report a quarantine. Files first get stand-ins for the Services that they
// lack, since a path without its Service is rendered as a bare 503.
func (t *Translation) Render() (sizing.Load, []problem.Problem, error) {
	if t.Files != nil {
		absent := t.absent()
		maps.DeleteFunc(absent, func(ref object.Ref, _ []problem.Problem) bool { return ref.Kind != object.Service })
		if err := t.invent(absent); err != nil {
			return sizing.Load{}, nil, err
		}
		t.Settle(nil)
	}
	load, faults := envoy.Measure(t.Flags.Layout, t.Model())
	load.GatewayObjects = t.CountGatewayObjects()
	if len(faults) == 0 {
		return load, nil, nil
	}
	// An object's last reason stands, and serve gives the least.
	slices.SortFunc(faults, func(a, b envoy.Fault) int { return cmp.Compare(b.Reason, a.Reason) })
	for _, fault := range faults {
		t.Quarantine(fault.Object, fault.Reason)
	}
	t.Settle(nil)
	other := func(p problem.Problem) bool { return p.Code != problem.Rejected }
	return load, slices.DeleteFunc(t.Problems(), other), nil
}
