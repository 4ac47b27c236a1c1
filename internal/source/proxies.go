package source

// Proxies tells a source that writes status how far this replica's Envoys have come.
type Proxies interface {
	// Published is the number of the latest snapshot. While an Outcome is reported, that is the batch's.
	Published() uint64
	// Acceptance counts the Envoys that take traffic, and those of them that have accepted some listeners
	// as that snapshot or a later one has them.
	Acceptance(snapshot uint64, listeners []string) (accepted, ready int)
}
