package rundir

// The gRPC metadata of the ext_proc call that stands for a request under way. ClientKey goes with them.
const (
	// ConcurrencyKey holds a model.ConcurrencyLimit as JSON.
	ConcurrencyKey = "x-lintel-concurrency"
	// CountedKey holds what the limit's key comes to for the request.
	CountedKey = "x-lintel-counted"
)
