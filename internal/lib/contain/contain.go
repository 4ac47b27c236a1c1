// Package contain stops a panic at the piece of work that caused it, so that a bug which one tenant
// trips does not end the process for all.
package contain

import (
	"fmt"
	"runtime"

	"go.uber.org/zap"
)

// Panic is one that was stopped. It holds no data of the work, which may be secret.
type Panic struct {
	Cause string
	Stack zap.Field
}

// Call returns work's result, or else the panic that ended it.
func Call[T any](work func() T) (result T, stopped *Panic) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case runtime.Error:
			stopped = &Panic{cause.Error(), zap.Stack("stack")}
		default: // A library's own text may quote a key or a hash.
			stopped = &Panic{fmt.Sprintf("a panic of type %T", cause), zap.Stack("stack")}
		}
	}()
	return work(), nil
}

// Log records the panic as an error.
func (p *Panic) Log(log *zap.Logger, message string, fields ...zap.Field) {
	log.Error(message, append(fields, zap.String("cause", p.Cause), p.Stack)...)
}
