// Package adstest is a delta ADS client for tests and benchmarks. A test can take each response by
// hand, or have the client accept everything as an Envoy would.
package adstest

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	rpcstatus "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/lintel-ingress/lintel/xds"
)

// Client is one stream. It is not safe for concurrent use.
type Client struct {
	// Held has the version of each resource that the client has accepted. A new client that is
	// given another's reports those versions, as on a reconnect.
	Held map[xds.Key]string
	// Received counts the resources and removals in all responses.
	Received atomic.Int64

	t          testing.TB
	conn       *grpc.ClientConn
	stream     discoveryv3.AggregatedDiscoveryService_DeltaAggregatedResourcesClient
	node       *corev3.Node
	opened     map[xds.Type]bool
	subscribed map[xds.Key]bool
	markers    int
}

// Response is one message from the server.
type Response struct {
	Type xds.Type
	*discoveryv3.DeltaDiscoveryResponse
}

// String is the type, then each name, with a minus before one that is removed.
func (r Response) String() string {
	var names []string
	for _, resource := range r.GetResources() {
		names = append(names, resource.GetName())
	}
	for _, name := range r.GetRemovedResources() {
		names = append(names, "-"+name)
	}
	slices.Sort(names)
	return strings.Join(append([]string{r.Type.String()}, names...), " ")
}

// Dial opens a stream that lasts until Close, the end of the test, or ten minutes.
func Dial(t testing.TB, address string, node *corev3.Node) *Client {
	t.Helper()
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))
	if err != nil {
		t.Fatal(err)
	}
	c := &Client{t: t, conn: conn, node: node, Held: map[xds.Key]string{}, opened: map[xds.Type]bool{}, subscribed: map[xds.Key]bool{}}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	t.Cleanup(func() { cancel(); c.Close() })
	if c.stream, err = discoveryv3.NewAggregatedDiscoveryServiceClient(conn).DeltaAggregatedResources(ctx); err != nil {
		t.Fatal(err)
	}
	return c
}

// Close ends the stream. Unlike the other methods, it may be called from any goroutine.
func (c *Client) Close() { _ = c.conn.Close() }

// send leaves a failure to show in the next Receive.
func (c *Client) send(t xds.Type, request *discoveryv3.DeltaDiscoveryRequest) {
	request.TypeUrl, request.Node, c.node = t.URL(), c.node, nil
	if !c.opened[t] {
		c.opened[t] = true
		request.InitialResourceVersions = map[string]string{}
		for key, version := range c.Held {
			if key.Type == t {
				request.InitialResourceVersions[key.Name] = version
			}
		}
	}
	_ = c.stream.Send(request)
}

// Subscribe asks for resources, or without names for all of a type.
func (c *Client) Subscribe(t xds.Type, names ...string) {
	for _, name := range names {
		c.subscribed[xds.Key{Type: t, Name: name}] = true
	}
	c.send(t, &discoveryv3.DeltaDiscoveryRequest{ResourceNamesSubscribe: names})
}

// Unsubscribe drops resources.
func (c *Client) Unsubscribe(t xds.Type, names ...string) {
	for _, name := range names {
		delete(c.subscribed, xds.Key{Type: t, Name: name})
		delete(c.Held, xds.Key{Type: t, Name: name})
	}
	c.send(t, &discoveryv3.DeltaDiscoveryRequest{ResourceNamesUnsubscribe: names})
}

// Receive waits for a response.
func (c *Client) Receive() (Response, error) {
	message, err := c.stream.Recv()
	if err != nil {
		return Response{}, err
	}
	c.Received.Add(int64(len(message.GetResources()) + len(message.GetRemovedResources())))
	i := slices.IndexFunc(xds.Types(), func(t xds.Type) bool { return t.URL() == message.GetTypeUrl() })
	return Response{xds.Types()[i], message}, nil
}

// Ack accepts responses.
func (c *Client) Ack(responses ...Response) {
	for _, r := range responses {
		for _, resource := range r.GetResources() {
			c.Held[xds.Key{Type: r.Type, Name: resource.GetName()}] = resource.GetVersion()
		}
		for _, name := range r.GetRemovedResources() {
			delete(c.Held, xds.Key{Type: r.Type, Name: name})
		}
		c.send(r.Type, &discoveryv3.DeltaDiscoveryRequest{ResponseNonce: r.GetNonce()})
	}
}

// Nack rejects a response.
func (c *Client) Nack(r Response, reason string) {
	c.send(r.Type, &discoveryv3.DeltaDiscoveryRequest{ResponseNonce: r.GetNonce(), ErrorDetail: &rpcstatus.Status{Message: reason}})
}

// Drain returns all that the server has to send for now, without waiting on a clock. It asks twice
// for a table that does not exist: the second answer comes after all that the first was queued with.
func (c *Client) Drain() []Response {
	c.t.Helper()
	var responses []Response
	for range 2 {
		c.markers++
		marker := fmt.Sprint("marker/", c.markers)
		c.Subscribe(xds.Route, marker)
		for {
			r, err := c.Receive()
			if err != nil {
				c.t.Fatalf("the stream ended: %v", err)
			}
			if r.String() == "route "+marker {
				c.Ack(r)
				c.Unsubscribe(xds.Route, marker)
				break
			}
			responses = append(responses, r)
		}
	}
	return responses
}

// Follow subscribes to all of a snapshot, and then accepts every response until the stream ends.
// Like Envoy it asks for the endpoints of each new cluster, but it does not read listeners.
func (c *Client) Follow(snapshot *xds.Snapshot) {
	for _, t := range xds.Types() {
		var names []string
		if t != xds.Cluster && t != xds.Scope && t != xds.Listener {
			for r := range snapshot.All(t) {
				names = append(names, r.Name)
			}
		}
		c.Subscribe(t, names...)
	}
	for {
		r, err := c.Receive()
		if err != nil {
			return
		}
		if r.Type == xds.Cluster {
			c.subscribeToEndpoints(r)
		}
		c.Ack(r)
	}
}

func (c *Client) subscribeToEndpoints(clusters Response) {
	var names []string
	for _, cluster := range clusters.GetResources() {
		if !c.subscribed[xds.Key{Type: xds.Endpoints, Name: cluster.GetName()}] {
			names = append(names, cluster.GetName())
		}
	}
	if len(names) > 0 {
		c.Subscribe(xds.Endpoints, names...)
	}
}
