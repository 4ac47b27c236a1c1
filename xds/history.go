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
	// Changed counts the resources in Changes.
	Changed int      `json:"changed"`
	Changes []Change `json:"changes"`
}

// Change is one resource of a Revision. One that is neither added nor removed has new content.
type Change struct {
	Key
	Added   bool `json:"added,omitempty"`
	Removed bool `json:"removed,omitempty"`
	// Parts names the first of those that were added, changed or removed, and MoreParts counts the rest.
	Parts     []string `json:"parts,omitempty"`
	MoreParts int      `json:"moreParts,omitempty"`
	// AddedParts and RemovedParts are among Parts.
	AddedParts   []string `json:"addedParts,omitempty"`
	RemovedParts []string `json:"removedParts,omitempty"`
}

// partsKept caps the names that history keeps for one resource.
const partsKept = 200

// presence says whether something is in the snapshots before and after a change.
type presence struct{ before, after bool }

// revision keeps no resource, so history holds on to no old table. It makes its Changes only when asked.
type revision struct {
	Revision
	began time.Time
	keys  []Key
	// presences are those of keys, in their order.
	presences []presence
	parts     map[Key]partChanges
}

type partChanges struct {
	names     []string
	presences []presence
	more      int
}

func (rev *revision) describe(old, next *Snapshot) {
	// Listeners and tables say most about a change, and are the last types.
	slices.SortFunc(rev.keys, func(a, b Key) int {
		return cmp.Or(cmp.Compare(b.Type, a.Type), cmp.Compare(a.Name, b.Name))
	})
	rev.Revision = Revision{Seq: next.Seq, Version: next.Version, Time: time.Now(), Changed: len(rev.keys)}
	rev.presences, rev.parts = make([]presence, len(rev.keys)), map[Key]partChanges{}
	partsOf := func(r *Resource) []*Part {
		if r == nil {
			return nil
		}
		return r.parts
	}
	for i, key := range rev.keys {
		before, after := old.Get(key), next.Get(key)
		rev.presences[i] = presence{before != nil, after != nil}
		if a, b := partsOf(before), partsOf(after); len(a)+len(b) > 0 {
			rev.parts[key] = changedParts(a, b)
		}
	}
}

func changedParts(a, b []*Part) partChanges {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	type versions struct{ before, after *Part }
	changed := make(map[string]versions, len(a))
	for _, p := range a {
		changed[p.name] = versions{before: p}
	}
	for _, p := range b {
		if before := changed[p.name].before; before != nil && before.digest == p.digest {
			delete(changed, p.name)
		} else {
			changed[p.name] = versions{before, p}
		}
	}
	names := slices.Sorted(maps.Keys(changed))
	kept := partChanges{names: slices.Clone(names[:min(len(names), partsKept)]), more: max(0, len(names)-partsKept)}
	for _, name := range kept.names {
		kept.presences = append(kept.presences, presence{changed[name].before != nil, changed[name].after != nil})
	}
	return kept
}

func (rev *revision) change(i int) Change {
	parts, p := rev.parts[rev.keys[i]], rev.presences[i]
	c := Change{Key: rev.keys[i], Added: !p.before, Removed: !p.after, Parts: parts.names, MoreParts: parts.more}
	for n, name := range parts.names {
		if !parts.presences[n].before {
			c.AddedParts = append(c.AddedParts, name)
		} else if !parts.presences[n].after {
			c.RemovedParts = append(c.RemovedParts, name)
		}
	}
	return c
}

// History lists the recent snapshots, newest first.
func (s *Server) History() []Revision {
	snapshot, _ := s.current()
	history := make([]Revision, 0, len(snapshot.recent))
	for _, rev := range slices.Backward(snapshot.recent) {
		told := rev.Revision
		for i := range rev.keys {
			told.Changes = append(told.Changes, rev.change(i))
		}
		history = append(history, told)
	}
	return history
}
