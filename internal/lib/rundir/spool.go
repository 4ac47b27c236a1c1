package rundir

import "path/filepath"

// Spool is the socket on which the agent takes request bodies. It is apart from Agent so that
// uploads delay no guard, and so that an agent without a spool is simply not reached.
func (d Dir) Spool() string { return filepath.Join(string(d), "spool.sock") }

const (
	// SpoolCluster is the bootstrap's HTTP/2 cluster for the Spool socket.
	SpoolCluster = "lintel-spool"
	// BodyHeader tells Envoy's filters what to do with a request's body. No backend sees it.
	BodyHeader = "x-lintel-body"
	// SpoolBody is the value of BodyHeader with which the agent asks for the body.
	SpoolBody = "spool"
	// HeldBytes is how much of a body Envoy holds before it asks the agent. It must not be above a
	// connection's buffer limit, or Envoy answers 413.
	HeldBytes = 32 << 10
	// MaxUnpacedBytes is the largest body that Envoy gets back from the spool all at once.
	MaxUnpacedBytes = 16 << 20
	// MaxSpooledBytes is the largest body that is given a length, if its cluster has the gauges by which the
	// spool paces it. A larger one streams from there on.
	MaxSpooledBytes = 1 << 30
)

// The gauges of a cluster that takes bodies over MaxUnpacedBytes.
const (
	BufferedGauge   = "upstream_cx_tx_bytes_buffered"
	ConnectingGauge = "upstream_rq_pending_active"
)

// GaugePrefix starts the names of those gauges, which the clusters of a namespace share.
func GaugePrefix(namespace string) string { return "cluster." + namespace + "." }

// The gRPC metadata of a call to the spool. A route that has no backend has no namespace.
const (
	NamespaceKey = "x-lintel-namespace"
	IngressKey   = "x-lintel-ingress"
	// PacedKey is "true" if the request's cluster has the gauges.
	PacedKey = "x-lintel-paced"
)
