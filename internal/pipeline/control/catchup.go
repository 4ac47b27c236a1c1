package control

import (
	"context"
	"errors"
	"sync"
)

// CatchUp returns nil once the loop has published every change that was made before the call. It is
// meant for xds.Options.
func (l *Loop) CatchUp(ctx context.Context) error { return l.catchUps.join(ctx) }

func (l *Loop) catchUp(ctx context.Context) error {
	late := l.lateFetches.Load()
	if err := l.input.Source.CatchUp(ctx); err != nil {
		return err
	}
	done := make(chan struct{})
	select {
	case l.flushes <- done:
		<-done
	case <-ctx.Done():
	}
	if l.lateFetches.Load() != late {
		return errors.New("a referenced Secret or ConfigMap has not been read yet")
	}
	return ctx.Err()
}

// catchUps runs one attempt at a time, and lets all the callers that arrive meanwhile share the
// next. They cannot share the one under way, which may have read the source before they came.
type catchUps struct {
	wanted chan struct{}

	mu   sync.Mutex
	next *attempt
}

type attempt struct {
	done chan struct{}
	err  error
}

func newCatchUps() *catchUps { return &catchUps{wanted: make(chan struct{}, 1)} }

func (c *catchUps) join(ctx context.Context) error {
	c.mu.Lock()
	if c.next == nil {
		c.next = &attempt{done: make(chan struct{})}
		c.wanted <- struct{}{}
	}
	a := c.next
	c.mu.Unlock()
	select {
	case <-a.done:
		return a.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *catchUps) run(ctx context.Context, catchUp func(context.Context) error) {
	for {
		select {
		case <-c.wanted:
		case <-ctx.Done():
			return
		}
		c.mu.Lock()
		a := c.next
		c.next = nil
		c.mu.Unlock()
		a.err = catchUp(ctx)
		close(a.done)
	}
}
