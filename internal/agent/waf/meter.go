package waf

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/corazawaf/coraza/v3/debuglog"
)

// What a request's rules may keep in memory, and what each match and each ctl action count as.
const (
	maxKept     = 32 << 20
	matchCost   = 256
	controlCost = 16 << 10
)

// ErrTooCostly is the error of an inspection that was given up.
var ErrTooCostly = errors.New("the rules need too much time or memory for this request")

// meters is the logger of a rule set, from which Coraza derives one for each transaction.
type meters struct{ silent }

func (meters) With(...debuglog.ContextField) debuglog.Logger { return &meter{} }

// meter ends a transaction that takes too long or keeps too much. Coraza has no way to stop one, but it tells its
// debug logger of every value that it is about to test or store. So the meter is that logger, and panics.
type meter struct {
	silent
	done          <-chan struct{}
	kept, lastArg int
}

// overrun is the meter's panic.
type overrun struct{}

func (m *meter) run(ctx context.Context, work func() error) (err error) {
	m.done = ctx.Done()
	defer func() {
		m.done, m.kept = nil, 0
		if cause := recover(); cause == (overrun{}) {
			err = ErrTooCostly
		} else if cause != nil {
			panic(cause)
		}
	}()
	return work()
}

func (m *meter) With(...debuglog.ContextField) debuglog.Logger { return m }

func (m *meter) Debug() debuglog.Event {
	select {
	case <-m.done:
		panic(overrun{})
	default:
		return reading{m}
	}
}

// reading is a debug event, of which only the sizes count.
type reading struct{ m *meter }

func (r reading) Str(key, value string) debuglog.Event {
	switch {
	case key == "arg":
		r.m.lastArg = len(value)
	case key == "variable_name":
		r.m.kept += matchCost + r.m.lastArg
	case key == "var_value":
		r.m.kept += len(value)
	case key == "action" && value == "ctl":
		r.m.kept += controlCost
	}
	if r.m.kept > maxKept {
		panic(overrun{})
	}
	return r
}

func (reading) Msg(string)                                     {}
func (reading) IsEnabled() bool                                { return false }
func (r reading) Err(error) debuglog.Event                     { return r }
func (r reading) Bool(string, bool) debuglog.Event             { return r }
func (r reading) Int(string, int) debuglog.Event               { return r }
func (r reading) Uint(string, uint) debuglog.Event             { return r }
func (r reading) Stringer(string, fmt.Stringer) debuglog.Event { return r }

// silent is the rest of a logger.
type silent struct{}

func (silent) WithOutput(io.Writer) debuglog.Logger     { return meters{} }
func (silent) WithLevel(debuglog.Level) debuglog.Logger { return meters{} }
func (silent) Trace() debuglog.Event                    { return noEvent }
func (silent) Debug() debuglog.Event                    { return noEvent }
func (silent) Info() debuglog.Event                     { return noEvent }
func (silent) Warn() debuglog.Event                     { return noEvent }
func (silent) Error() debuglog.Event                    { return noEvent }

var noEvent = debuglog.Noop().Debug()
