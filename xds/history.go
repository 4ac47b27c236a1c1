package xds

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Revision says what one snapshot changed.
type Revision struct {
	Seq     uint64    `json:"seq"`
	Version string    `json:"version"`
	Time    time.Time `json:"time"`
	// Changed counts the resources, of which Changes lists the first.
	Changed int      `json:"changed"`
	Changes []Change `json:"changes"`
}

// Change is one resource of a Revision.
type Change struct {
	Key
	Removed bool `json:"removed,omitempty"`
	// Parts names the first of those that were added, changed or removed.
	Parts []string `json:"parts,omitempty"`
}

// listed caps the lists that are kept for people to read.
const listed = 20

// revision keeps no resource, so history holds on to no old table.
type revision struct {
	Revision
	began time.Time
	keys  []Key
}

func (rev *revision) describe(old, next *Snapshot) {
	// Listeners and tables say most about a change, and are the last types.
	slices.SortFunc(rev.keys, func(a, b Key) int {
		return cmp.Or(cmp.Compare(b.Type, a.Type), cmp.Compare(a.Name, b.Name))
	})
	rev.Revision = Revision{Seq: next.Seq, Version: next.Version, Time: time.Now(), Changed: len(rev.keys)}
	for _, key := range rev.keys[:min(len(rev.keys), listed)] {
		before, after := old.Get(key), next.Get(key)
		change := Change{Key: key, Removed: after == nil}
		if before != nil && after != nil {
			change.Parts = changedParts(before.parts, after.parts)
		}
		rev.Changes = append(rev.Changes, change)
	}
}

func changedParts(a, b []*Part) []string {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	changed := make(map[string]Digest, len(a))
	for _, p := range a {
		changed[p.name] = p.digest
	}
	for _, p := range b {
		if changed[p.name] == p.digest {
			delete(changed, p.name)
		} else {
			changed[p.name] = p.digest
		}
	}
	names := slices.Sorted(maps.Keys(changed))
	return slices.Clone(names[:min(len(names), listed)])
}

// History lists the recent snapshots, newest first.
func (s *Server) History() []Revision {
	snapshot, _ := s.current()
	history := make([]Revision, 0, len(snapshot.recent))
	for _, rev := range slices.Backward(snapshot.recent) {
		history = append(history, rev.Revision)
	}
	return history
}
