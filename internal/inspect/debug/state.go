package debug

import (
	"github.com/lintel-ingress/lintel/internal/inspect/explain"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/progress"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/xds"
)

// Model is what is being served.
type Model interface {
	explain.Model
	Model() model.Delta
	Listeners() []*model.Listener
	Object(object.Ref) object.Object
}

// State is what the debug server shows. It is safe for concurrent use.
type State interface {
	// Ready is false until the first snapshot is published. Read and Snapshot need it true.
	Ready() bool
	Flags() settings.Flags
	// Read holds up changes for as long as the function runs, so that must not wait for a client.
	Read(func(Model))
	Snapshot() *xds.Snapshot
	History() []xds.Revision
	Proxies() []xds.Proxy
	Departures() []xds.Departure
	Problems() []problem.Problem
	Ingress(object.Ref) progress.IngressState
	// Locate adds the file and line to a problem, if the objects come from files.
	Locate(problem.Problem) problem.Problem
}
