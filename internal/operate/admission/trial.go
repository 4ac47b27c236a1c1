package admission

import (
	"slices"

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/engine"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
)

// Served is what the control plane has in memory. A review only reads it.
type Served interface {
	Ready() bool
	Flags() settings.Flags
	Read(func(*engine.Engine))
}

// trial translates one version of an object in an engine of its own, so that what is served never
// changes. That engine starts empty and is given only what translation asks for. A review therefore
// costs what the object costs, and no problem can speak of a tenant's object in another namespace.
type trial struct {
	*oneshot.Translation
	served  Served
	subject object.Ref
}

// problemsOf returns the problems that an object would have.
func problemsOf(served Served, subject object.Ref, version object.Object) ([]problem.Problem, error) {
	translation, err := oneshot.FromObjects(served.Flags())
	if err != nil {
		return nil, err
	}
	t := trial{translation, served, subject}
	// What an empty engine asks for is the operator's: the settings, and what those refer to.
	t.supply(func(object.Ref) bool { return true })
	t.Apply(object.Change{Ref: subject, Object: version})
	t.Settle(nil)
	t.addNeighbours()
	t.supply(t.maySee)
	// A guard whose Secret is missing closes its paths, which would hide their other problems.
	missing, err := t.CompleteGuards()
	t.supply(t.maySee)
	found := slices.DeleteFunc(append(missing, t.Problems()...), func(p problem.Problem) bool {
		return p.Object != subject || p.Severity == problem.Info
	})
	slices.SortFunc(found, problem.Compare)
	return slices.Compact(found), err
}

// maySee admits the parents of a route from any namespace, as they decide whether it is Lintel's, and the
// operator's objects that say which ports a Gateway can have.
func (t trial) maySee(ref object.Ref) bool {
	return ref.Namespace == t.subject.Namespace || kinds.Of(ref.Kind).ClusterWide ||
		ref.Kind == object.Gateway || ref.Kind == object.ListenerSet ||
		ref == t.Flags.EnvoyService || ref == t.Flags.GatewayPorts
}

// addNeighbours adds the Ingresses of the same namespace that share a host, such as a canary's primary.
func (t trial) addNeighbours() {
	own := t.Served(t.subject)
	if own == nil {
		return
	}
	var neighbours []object.Ref
	t.served.Read(func(e *engine.Engine) {
		for _, host := range own.Hosts {
			neighbours = append(neighbours, e.IngressesOn(host)...)
		}
	})
	t.add(slices.DeleteFunc(neighbours, func(ref object.Ref) bool { return !t.maySee(ref) }))
}

// supply adds the objects that translation asks for, and then those that they lead to.
func (t trial) supply(allowed func(object.Ref) bool) {
	for t.add(slices.DeleteFunc(t.Missing(), func(ref object.Ref) bool { return !allowed(ref) })) {
	}
}

// add copies objects that the trial lacks, and reports whether there were any.
func (t trial) add(refs []object.Ref) bool {
	var changes []object.Change
	t.served.Read(func(e *engine.Engine) {
		for _, wanted := range refs {
			for _, ref := range append(e.SlicesOf(wanted), wanted) {
				if o := e.Object(ref); o != nil && t.Object(ref) == nil {
					changes = append(changes, object.Change{Ref: ref, Object: o})
				}
			}
		}
	})
	t.Apply(changes...)
	t.Settle(nil)
	return len(changes) > 0
}
