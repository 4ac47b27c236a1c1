package xds

import "maps"

// state is where a resource stands with one proxy.
type state uint8

const (
	// requested is subscribed to, and has had no response yet.
	requested state = iota
	inFlight
	accepted
	rejected
	// removed is subscribed to, and has been reported as not existing.
	removed
)

// version is the last version of a resource that a proxy was sent, and what became of it.
type version struct {
	digest Digest
	// nonce is the low 32 bits of the nonce of the response in flight.
	nonce uint32
	state state
	// serving is set once the proxy has accepted any version.
	serving bool
	// notOnDemand is set for a resource that is known not to be an on-demand secret. That outlasts the
	// resource's place in the snapshot, and decides whether its removal must be sent.
	notOnDemand bool
}

func (v version) is(s state, r *Resource) bool { return v.state == s && v.digest == r.Digest }

// subscription is what one proxy has of one type, and what it lacks. Only versions grows with the
// size of the snapshot.
type subscription struct {
	kind Type
	// open is set by the proxy's first request for the type.
	open bool
	// versions has an entry for each name subscribed to or, for a wildcard type, each resource sent.
	versions map[string]version
	// capacity is the most entries that versions has had.
	capacity int
	// dirty has the names that may need a response.
	dirty queue
	// resendOnOpen has the names to send whatever version the first request reports for them.
	resendOnOpen queue
	// A resource whose latest version the proxy lacks is in one of these two.
	waiting, rejected backlog
}

func (s *subscription) covers(name string) bool {
	_, named := s.versions[name]
	return named || s.open && s.kind.wildcard()
}

// needs reports whether a resource is to be sent now. Only one version of each is ever in flight, so
// the changes that a slow proxy cannot keep up with are merged.
func (s *subscription) needs(r *Resource) bool {
	v := s.versions[r.Name]
	return s.waiting.has(r.Name) && s.covers(r.Name) && v.state != inFlight && !v.is(accepted, r) && !v.is(rejected, r)
}

// settle takes a name out of both backlogs, and returns the snapshot since which it was in one.
func (s *subscription) settle(name string) (since uint64) {
	return min(s.waiting.remove(name), s.rejected.remove(name))
}

// shrink frees the memory of deleted entries, which a Go map never does itself. Clusters outlive
// their routes by minutes, so churn can fill the map with far more than any snapshot has.
func (s *subscription) shrink() {
	if s.capacity = max(s.capacity, len(s.versions)); len(s.versions) < s.capacity/4 {
		s.versions, s.capacity = maps.Collect(maps.All(s.versions)), len(s.versions)
	}
}
