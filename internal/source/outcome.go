package source

import (
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// Claim is whether, and how, Lintel serves an Ingress.
type Claim uint8

// The claims.
const (
	NotOurs Claim = iota
	OwnClass
	NginxClass
)

// Outcome is what came of a batch, for a source that writes it back as status and Events.
type Outcome struct {
	// Changes are those of the batch.
	Changes []object.Change
	// Claims has every Ingress that was translated again.
	Claims map[object.Ref]Claim
	// Problems has the whole list of each object whose problems changed.
	Problems map[object.Ref][]problem.Problem
}
