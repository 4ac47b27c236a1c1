// Package engine runs the translator incrementally. It records what each result was built from,
// and builds again only the readers of what changed, so no feature has invalidation code of its own.
package engine

import (
	"fmt"
	"time"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/lib/certs"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/graph"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/translator"
)

// Engine is not safe for concurrent use, but its reads may run beside each other.
type Engine struct {
	flags      settings.Flags
	now        time.Time
	generated  *model.Certificate
	store      map[object.Ref]object.Object
	quarantine map[object.Ref]string

	// view is what a node translates through. Tests replace it with one that panics.
	view func(reader *graph.Node) translator.GatewayView

	graph graph.Graph
	sharedTables
	ingressTables
	gatewayTables
	outputTables

	problems problemCounts
	result   Result
	// referenced holds true for each Secret or ConfigMap newly read, and false for one no longer read.
	referenced map[object.Ref]bool
}

// observed is an object as translation sees it.
type observed struct {
	object    object.Object
	rejection string
	// read tells an object that is missing from one that nobody asks for.
	read bool
}

// Result is what one Settle changed.
type Result struct {
	Delta model.Delta
	// Problems holds the whole new list of each object whose problems changed.
	Problems map[object.Ref][]problem.Problem
	// Ingresses holds those that were parsed again; nil for one that is gone or not ours.
	Ingresses map[object.Ref]*Served
	// Statuses holds those of Gateway API's objects that changed; nil for one that is gone or not ours.
	Statuses map[object.Ref]*gatewayapi.Status
	// Panics are for the log. Problems tells users of them.
	Panics []Panic
}

// Served describes an Ingress of ours.
type Served struct {
	Class string
	Nginx bool
	Hosts []string
}

// Fetch hears which Secrets and ConfigMaps are newly referenced, and which no longer are. It
// returns those that it had to get first.
type Fetch func(wanted, released []object.Ref) []object.Change

// New is an engine with no objects. It needs SetDefaultCertificate before it can settle.
func New(flags settings.Flags, now time.Time) *Engine {
	e := &Engine{
		flags: flags, now: now, store: map[object.Ref]object.Object{}, quarantine: map[object.Ref]string{},
		problems:   newProblemCounts(),
		result:     emptyResult(),
		referenced: map[object.Ref]bool{},
	}
	e.view = func(reader *graph.Node) translator.GatewayView { return view{e, reader} }
	// Each table reads only those made before it.
	e.sharedTables.add(e)
	e.ingressTables.add(e)
	e.gatewayTables.add(e)
	e.outputTables.add(e)
	return e
}

func emptyResult() Result {
	return Result{
		Delta:     model.NewDelta(),
		Ingresses: map[object.Ref]*Served{},
		Statuses:  map[object.Ref]*gatewayapi.Status{},
	}
}

// SetTime moves the clock on.
func (e *Engine) SetTime(now time.Time) {
	e.now = now
	for deadline, reached := range e.deadlines.All() {
		if !reached && deadline <= now.Unix() {
			e.deadlines.Invalidate(deadline)
		}
	}
}

// SetDefaultCertificate gives the certificate of last resort, as PEM.
func (e *Engine) SetDefaultCertificate(chain, key []byte) error {
	pair, err := certs.ParseKeyPair(chain, key)
	if err != nil {
		return fmt.Errorf("the default certificate is unusable: %w", err)
	}
	e.generated = pair.Model()
	e.defaultCertificate.Invalidate(one{})
	return nil
}

// Quarantine keeps what is built from an object out of service until the object changes.
// An empty reason lifts that.
func (e *Engine) Quarantine(ref object.Ref, reason string) {
	if reason == "" || e.store[ref] == nil {
		delete(e.quarantine, ref)
	} else {
		e.quarantine[ref] = reason
	}
	e.objects.Invalidate(ref)
}

// Settle translates what has changed since the last call. fetch may be nil.
func (e *Engine) Settle(fetch Fetch) Result {
	for {
		e.graph.Settle()
		var wanted, released []object.Ref
		for ref, read := range e.referenced {
			if read {
				wanted = append(wanted, ref)
			} else {
				released = append(released, ref)
			}
		}
		e.referenced = map[object.Ref]bool{}
		if fetch == nil || len(wanted)+len(released) == 0 {
			break
		}
		e.Apply(fetch(wanted, released)...)
	}
	result := e.result
	result.Problems, e.result = e.problems.take(), emptyResult()
	return result
}
