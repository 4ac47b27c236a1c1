package spool

import (
	"context"
	"sync"
	"time"
)

const (
	// paceStep is how much of a large body Envoy is given at a time. With what it may still hold of the step
	// before, that makes pacedShare, which is what such a body takes of the replay quota.
	paceStep   = 2 << 20
	pacedShare = 2 * paceStep
	// probeWait is how long Envoy has to show that a body can be paced.
	probeWait           = 10 * time.Second
	firstPoll, lastPoll = time.Millisecond, 250 * time.Millisecond
)

// Backlog is what Envoy holds for the backends of one namespace that take large bodies.
type Backlog struct {
	// Bytes wait to be written to a connection.
	Bytes int64
	// Connecting counts the requests that have no connection yet. Their bodies are not in Bytes.
	Connecting int64
}

// BacklogReader asks Envoy. It fails if Envoy keeps no such figures.
type BacklogReader func(ctx context.Context, namespace string) (Backlog, error)

// pacer tells when Envoy has room for more of a body. Envoy takes what ext_proc sends however slowly the
// backend reads, and its statistics are the only sign of how far the backend has come. They are by namespace,
// so the bodies of one namespace share their room.
type pacer struct {
	read BacklogReader

	mu sync.Mutex
	// room is how many bytes Envoy may hold for each namespace and still be given a step.
	room map[string]int64
}

func newPacer(read BacklogReader) *pacer { return &pacer{read: read, room: map[string]int64{}} }

// addRoom returns the new total.
func (p *pacer) addRoom(namespace string, n int64) int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	total := p.room[namespace] + n
	if p.room[namespace] = total; total == 0 {
		delete(p.room, namespace)
	}
	return total
}

// usable is false if Envoy does not answer, or if connections to one of the namespace's backends hang, which
// would hide when a body's own has been made.
func (p *pacer) usable(ctx context.Context, namespace string) bool {
	ctx, cancel := context.WithTimeout(ctx, probeWait)
	defer cancel()
	var failed error
	timedOut := poll(ctx, func() bool {
		var backlog Backlog
		backlog, failed = p.read(ctx, namespace)
		return failed != nil || backlog.Connecting == 0
	})
	return failed == nil && timedOut == nil
}

// awaitRoom returns once the next step may be sent. Unless the request is known to have its connection, it waits
// for that too. Envoy's idle timeout ends the request, and so ctx, if the backend never reads on.
func (p *pacer) awaitRoom(ctx context.Context, namespace string, connected bool) error {
	return poll(ctx, func() bool {
		backlog, err := p.read(ctx, namespace)
		if err != nil {
			return false
		}
		connected = connected || backlog.Connecting == 0
		return connected && backlog.Bytes <= p.addRoom(namespace, 0)
	})
}

func poll(ctx context.Context, done func() bool) error {
	for wait := firstPoll; !done(); wait = min(2*wait, lastPoll) {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
