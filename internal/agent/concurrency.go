package agent

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	procv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc/metadata"

	"github.com/lintel-ingress/lintel/internal/lib/contain"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

// handOver is how long a request over the limit waits for another to end. A client may have its
// answer, and send its next request, before the agent hears that the last one is over.
const handOver = 100 * time.Millisecond

// counter bounds each client's requests under way, as nginx's limit_conn does. Envoy keeps one call
// open for each request.
type counter struct {
	procv3.UnimplementedExternalProcessorServer
	policies *policies[model.ConcurrencyLimit]
	log      *zap.Logger

	mu sync.Mutex
	// clients has only those with a request under way.
	clients map[counted]*underWay
}

// counted is one client of one Ingress. It has a key in place of its address if the policy has one.
type counted struct {
	owner  string
	client netip.Addr
	key    digest
}

type underWay struct {
	requests uint32
	// ended is closed, and replaced, whenever one of them ends.
	ended chan struct{}
}

func newCounter(log *zap.Logger) *counter {
	return &counter{policies: newPolicies(validateConcurrency), log: log, clients: map[counted]*underWay{}}
}

func validateConcurrency(policy *model.ConcurrencyLimit) error {
	if policy.Requests == 0 || policy.Status < http.StatusBadRequest {
		return errors.New("a connection limit lacks its number or its status")
	}
	return nil
}

// Process serves one request, until its response has ended. Envoy lets it through on an error.
func (c *counter) Process(stream procv3.ExternalProcessor_ProcessServer) error {
	err, stopped := contain.Call(func() error { return c.process(stream) })
	if stopped != nil {
		stopped.Log(c.log, "a connection limit is not enforced because of a bug")
		return errors.New(stopped.Cause)
	}
	return err
}

func (c *counter) process(stream procv3.ExternalProcessor_ProcessServer) error {
	ctx := stream.Context()
	value := func(key string) string { return strings.Join(metadata.ValueFromIncomingContext(ctx, key), "") }
	if _, err := stream.Recv(); err != nil {
		return err
	}
	policy, _, policyErr := c.policies.get(value(rundir.ConcurrencyKey))
	client, err := netip.ParseAddr(value(rundir.ClientKey))
	if err := errors.Join(policyErr, err); err != nil {
		c.log.Error("a request is refused uncounted", zap.Error(err))
		return stream.Send(overLimit(http.StatusServiceUnavailable))
	}
	if who, counts := whoCounts(policy, client.Unmap().WithZone(""), value(rundir.CountedKey)); counts {
		if !c.begin(ctx, who, policy.Requests) {
			return stream.Send(overLimit(policy.Status))
		}
		defer c.end(who)
	}
	return passOn(stream)
}

func whoCounts(policy *model.ConcurrencyLimit, client netip.Addr, key string) (who counted, counts bool) {
	switch {
	case slices.ContainsFunc(policy.Exempt, func(p netip.Prefix) bool { return p.Contains(client) }):
		return who, false
	case len(policy.Key) > 0:
		return counted{owner: policy.Owner, key: digestOf(key)}, key != ""
	default:
		return counted{owner: policy.Owner, client: client}, true
	}
}

// passOn admits the request, and returns when its response has ended.
func passOn(stream procv3.ExternalProcessor_ProcessServer) error {
	headers := &procv3.ProcessingResponse_RequestHeaders{RequestHeaders: &procv3.HeadersResponse{}}
	if err := stream.Send(&procv3.ProcessingResponse{Response: headers}); err != nil {
		return err
	}
	if _, err := stream.Recv(); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	trailers := &procv3.ProcessingResponse_ResponseTrailers{ResponseTrailers: &procv3.TrailersResponse{}}
	return stream.Send(&procv3.ProcessingResponse{Response: trailers})
}

func overLimit(status int) *procv3.ProcessingResponse {
	return &procv3.ProcessingResponse{Response: &procv3.ProcessingResponse_ImmediateResponse{
		ImmediateResponse: &procv3.ImmediateResponse{
			Status: &typev3.HttpStatus{Code: typev3.StatusCode(status)}, Details: "connection_limited",
		},
	}}
}

// begin counts a request, unless its client stays at the limit.
func (c *counter) begin(ctx context.Context, who counted, limit uint32) bool {
	ctx, cancel := context.WithTimeout(ctx, handOver)
	defer cancel()
	for {
		full := c.tryBegin(who, limit)
		if full == nil {
			return true
		}
		select {
		case <-full:
		case <-ctx.Done():
			return false
		}
	}
}

// tryBegin returns nil if it has counted the request, and otherwise what to wait for.
func (c *counter) tryBegin(who counted, limit uint32) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	own := c.clients[who]
	if own == nil {
		own = &underWay{ended: make(chan struct{})}
		c.clients[who] = own
	}
	if own.requests >= limit {
		return own.ended
	}
	own.requests++
	return nil
}

func (c *counter) end(who counted) {
	c.mu.Lock()
	defer c.mu.Unlock()
	own := c.clients[who]
	close(own.ended)
	own.ended = make(chan struct{})
	if own.requests--; own.requests == 0 {
		delete(c.clients, who)
	}
}
