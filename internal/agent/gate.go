package agent

import (
	"context"
	"errors"
	"sync"
)

var errBusy = errors.New("the Ingress or its namespace has too many checks under way")

// gates bound the work of each owner, so that a costly hash or a slow auth server delays no other.
type gates struct {
	running, waiting int

	mu     sync.Mutex
	owners map[string]*gate
}

type gate struct {
	slots chan struct{}
	// users are running or waiting. The gate is dropped with the last.
	users int
}

func newGates(running, waiting int) *gates {
	return &gates{running: running, waiting: waiting, owners: map[string]*gate{}}
}

// enter waits for a turn, which lasts until leave is called.
func (g *gates) enter(ctx context.Context, owner string) (leave func(), err error) {
	own := g.join(owner)
	if own == nil {
		return nil, errBusy
	}
	select {
	case own.slots <- struct{}{}:
		return func() { <-own.slots; g.part(owner, own) }, nil
	case <-ctx.Done():
		g.part(owner, own)
		return nil, errBusy
	}
}

func (g *gates) join(owner string) *gate {
	g.mu.Lock()
	defer g.mu.Unlock()
	own := g.owners[owner]
	if own == nil {
		own = &gate{slots: make(chan struct{}, g.running)}
		g.owners[owner] = own
	}
	if own.users == g.running+g.waiting {
		return nil
	}
	own.users++
	return own
}

func (g *gates) part(owner string, own *gate) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if own.users--; own.users == 0 {
		delete(g.owners, owner)
	}
}
