package main

import (
	"github.com/lintel-ingress/lintel/internal/inspect/debug"
	"github.com/lintel-ingress/lintel/internal/pipeline/control"
	"github.com/lintel-ingress/lintel/internal/pipeline/engine"
)

// debugState shows the debug server the loop's engine as a model that it can only read.
type debugState struct{ *control.Loop }

func (s debugState) Read(read func(debug.Model)) { s.Loop.Read(func(e *engine.Engine) { read(e) }) }
