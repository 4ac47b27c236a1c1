package xds

import (
	"sync"
	"time"

	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
)

type (
	grpcStream = discoveryv3.AggregatedDiscoveryService_DeltaAggregatedResourcesServer
	request    = discoveryv3.DeltaDiscoveryRequest
)

// connection does all the waiting on behalf of a stream: for the proxy, for snapshots and for time.
type connection struct {
	server *Server
	grpc   grpcStream
	stream *stream

	requests  chan *request
	responses chan encoded
	caughtUp  chan error
	failed    chan error
}

func newConnection(server *Server, grpc grpcStream, s *stream) *connection {
	return &connection{
		server: server, grpc: grpc, stream: s,
		requests: make(chan *request, 64), responses: make(chan encoded, 64),
		caughtUp: make(chan error), failed: make(chan error, 2),
	}
}

// run serves the proxy until the stream fails. Returning ends the goroutines that it starts.
func (c *connection) run(first *request) error {
	go func() { c.failed <- c.receive() }()
	go func() { c.failed <- c.transmit() }()
	// Before the first snapshot, any answer would delete the proxy's configuration.
	if snapshot, published := c.server.current(); snapshot.Seq == 0 {
		select {
		case <-published:
		case err := <-c.failed:
			return err
		}
	}
	catchUp := sync.OnceFunc(func() { go catchUpUntilDone(c.grpc.Context(), c.server.options.CatchUp, c.caughtUp) })
	for requests := []*request{first}; ; {
		snapshot, superseded := c.server.current()
		err := c.stream.step(snapshot, requests)
		if err != nil {
			return err
		}
		if c.stream.hold.active() {
			catchUp()
		}
		if requests, err = c.idle(superseded); err != nil {
			return err
		}
	}
}

func (c *connection) receive() error {
	for {
		req, err := c.grpc.Recv()
		if err != nil {
			return err
		}
		select {
		case c.requests <- req:
		case <-c.grpc.Context().Done():
			return c.grpc.Context().Err()
		}
	}
}

func (c *connection) transmit() error {
	for {
		select {
		case message := <-c.responses:
			if err := c.grpc.SendMsg(message); err != nil {
				return err
			}
		case <-c.grpc.Context().Done():
			return c.grpc.Context().Err()
		}
	}
}

// idle empties the outbox until there is cause for another step, and returns the requests for it.
func (c *connection) idle(superseded <-chan struct{}) ([]*request, error) {
	timer := time.NewTimer(time.Until(c.stream.clock.wake))
	defer timer.Stop()
	for out := c.stream.outbox; ; {
		var responses chan encoded
		var next encoded
		if len(out.queue) > 0 {
			responses, next = c.responses, out.queue[0]
		}
		select {
		case responses <- next:
			out.pop()
		case req := <-c.requests:
			requests := []*request{req}
			for range len(c.requests) {
				requests = append(requests, <-c.requests)
			}
			return requests, nil
		case err := <-c.caughtUp:
			snapshot, _ := c.server.current()
			c.stream.caughtUp(snapshot, err)
			return nil, nil
		case <-superseded:
			return nil, nil
		case <-timer.C:
			return nil, nil
		case err := <-c.failed:
			return nil, err
		}
	}
}
