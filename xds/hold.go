package xds

import (
	"context"
	"errors"
	"net"
	"slices"
	"time"

	"google.golang.org/grpc/peer"
)

// catchUpRetry is the pause after a failed attempt to catch up.
const catchUpRetry = time.Second

// errHeld ends the connection of a proxy that this replica cannot serve safely.
var errHeld = errors.New("this replica cannot catch up, and the proxy may have newer configuration")

// hold keeps a reconnecting proxy from being sent anything until the server has caught up with its
// source. Versions are hashes and have no order, so the server cannot tell whether the proxy's
// configuration is older or newer than its own. But whatever the proxy has was read from the source
// before it connected, so anything read afterwards is at least as new.
type hold struct {
	state holdState
	// failure is why the last attempt to catch up failed, and failedSince when the first did.
	failure     string
	failedSince time.Time
}

type holdState uint8

const (
	// undecided is a proxy that has not yet reported anything that could be replaced.
	undecided holdState = iota
	held
	released
)

func (h *hold) active() bool { return h.state == held }

// observe takes the first request of a type, and reports whether that ends the hold. A proxy that
// has no listeners, or has not passed the gate, serves no client and so has nothing to lose.
func (h *hold) observe(t Type, req *request) (ended bool) {
	versions := req.GetInitialResourceVersions()
	switch {
	case t == Listener && len(versions) == 0,
		t == Extension && versions[Gate] == "" && slices.Contains(req.GetResourceNamesSubscribe(), Gate):
		return h.release()
	case h.state == undecided && len(versions) > 0:
		h.state = held
	}
	return false
}

// conclude takes the result of an attempt to catch up, and reports whether that ends the hold.
func (h *hold) conclude(err error, now time.Time) (ended bool) {
	if err == nil {
		return h.release()
	}
	if h.failure = printable(err.Error()); h.failedSince.IsZero() {
		h.failedSince = now
	}
	return false
}

func (h *hold) release() (wasActive bool) {
	wasActive = h.active()
	*h = hold{state: released}
	return wasActive
}

// failing reports whether the proxy is held after a failed attempt to catch up.
func (h *hold) failing() bool { return h.active() && h.failure != "" }

// describe is the hold's line in Proxy.Waiting.
func (h *hold) describe() string {
	if h.failing() {
		return "held, as this replica cannot catch up: " + h.failure
	}
	return "held until this replica has caught up"
}

// catchUpUntilDone sends the result of each attempt, until one succeeds or the context ends.
func catchUpUntilDone(ctx context.Context, catchUp func(context.Context) error, results chan<- error) {
	for {
		err := catchUp(ctx)
		select {
		case results <- err:
		case <-ctx.Done():
		}
		if err == nil {
			return
		}
		select {
		case <-time.After(catchUpRetry):
		case <-ctx.Done():
			return
		}
	}
}

// closableListener lets a stream close the connection under it, for which gRPC has no call. If only
// the stream ended, Envoy would open the next on the same connection, and so to the same replica.
type closableListener struct{ net.Listener }

func (l closableListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return closableConn{conn}, nil
}

// closableConn hands itself to streams inside its remote address, which gRPC passes on as it is.
type closableConn struct{ net.Conn }

func (c closableConn) RemoteAddr() net.Addr { return closableAddr{c.Conn.RemoteAddr(), c.Conn} }

type closableAddr struct {
	net.Addr
	conn net.Conn
}

// closeConnection closes the connection of the stream that has this context.
func closeConnection(ctx context.Context) {
	if p, ok := peer.FromContext(ctx); ok {
		if address, ok := p.Addr.(closableAddr); ok {
			_ = address.conn.Close()
		}
	}
}
