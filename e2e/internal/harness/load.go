package harness

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

// Load keeps requests going while a test makes changes, for an hour at most.
type Load struct {
	pause   time.Duration
	ctx     context.Context
	cancel  context.CancelFunc
	clients sync.WaitGroup

	mu    sync.Mutex
	tally Tally
}

// Tally is what a Load met with.
type Tally struct {
	Requests int
	// Failed describes each wrong or missing answer, and Closed each held connection that the proxy ended.
	Failed, Closed []string
}

// NewLoad makes a Load whose clients each pause between requests.
func NewLoad(t testenv.TB, pause time.Duration) *Load {
	l := &Load{pause: pause}
	l.ctx, l.cancel = context.WithTimeout(context.Background(), time.Hour)
	t.Cleanup(func() { l.Stop() })
	return l
}

// Hold repeats a request on one connection, and opens another only if it must. The first is
// answered before Hold returns.
func (l *Load) Hold(c Client, r Request, want Want) {
	var conn *Conn
	hangUp := func() {
		if conn != nil {
			conn.Close()
			conn = nil
		}
	}
	l.repeat(hangUp, func() {
		var err error
		if conn == nil {
			if conn, err = c.Dial(r); err != nil {
				l.record(r, err, false)
				return
			}
		}
		got, err := conn.Do(r)
		closed := err != nil || got.Closing
		if err == nil {
			err = want.Match(got)
		}
		l.record(r, err, closed)
		if closed {
			hangUp()
		}
	})
}

// Fresh repeats a request on a new connection each time.
func (l *Load) Fresh(c Client, r Request, want Want) {
	l.repeat(func() {}, func() {
		got, err := c.Do(r)
		if err == nil {
			err = want.Match(got)
		}
		l.record(r, err, false)
	})
}

func (l *Load) repeat(finish, step func()) {
	step()
	l.clients.Go(func() {
		defer finish()
		// The last request comes after Stop, and so after the test's last change.
		for last := false; !last; step() {
			time.Sleep(l.pause)
			last = l.ctx.Err() != nil
		}
	})
}

func (l *Load) record(r Request, err error, closed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tally.Requests++
	now := time.Now().Format("15:04:05.000")
	if err != nil {
		l.tally.Failed = append(l.tally.Failed, fmt.Sprintf("%s %s: %v", now, r, err))
	}
	if closed {
		l.tally.Closed = append(l.tally.Closed, fmt.Sprintf("%s %s", now, r))
	}
}

// Stop ends the Load.
func (l *Load) Stop() Tally {
	l.cancel()
	l.clients.Wait()
	return l.tally
}

// WantNoFailure fails the test if a request failed.
func (y Tally) WantNoFailure(t testenv.TB) {
	t.Helper()
	if n := len(y.Failed); n > 0 {
		t.Errorf("%d of %d requests failed, first %q", n, y.Requests, y.Failed[:min(n, 5)])
	}
}

// WantUndisturbed fails the test if a request failed or a held connection was closed.
func (y Tally) WantUndisturbed(t testenv.TB) {
	t.Helper()
	y.WantNoFailure(t)
	if n := len(y.Closed); n > 0 {
		t.Errorf("%d held connections were closed, first %q", n, y.Closed[:min(n, 5)])
	}
}
