package source

import (
	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// Ownership is whether, and how, Lintel serves an Ingress.
type Ownership uint8

// The kinds of ownership.
const (
	NotOurs Ownership = iota
	OwnClass
	NginxClass
)

// Outcome is what came of a batch, for a source that writes it back as status and Events.
type Outcome struct {
	// Changes are those of the batch.
	Changes []object.Change
	// Ownership has every Ingress that was translated again.
	Ownership map[object.Ref]Ownership
	// Statuses has each Gateway API object whose status has changed, with nil for one that is gone or not ours.
	Statuses map[object.Ref]*gatewayapi.Status
	// Problems has the whole list of each object whose problems changed.
	Problems map[object.Ref][]problem.Problem
}
