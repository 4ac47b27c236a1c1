package xds

import (
	"crypto/subtle"
	"iter"
	"time"

	iradix "github.com/hashicorp/go-immutable-radix/v2"
)

// Update is the new state of some resources. A nil Resource is one that is gone.
type Update map[Key]*Resource

// Put adds or replaces a resource.
func (u Update) Put(r *Resource) { u[r.Key] = r }

// Snapshot is the whole configuration at one moment. It is immutable, and shares all that did not
// change with its predecessor.
type Snapshot struct {
	// Seq counts this process's snapshots from 1.
	Seq uint64
	// Version is a hash of the content, and so equal on replicas that agree.
	Version string

	digest Digest
	trees  [typeCount]*iradix.Tree[*Resource]
	// recent ends with this snapshot's own revision.
	recent []*revision
}

// retained is how many revisions a stream can lag before it has to compare whole snapshots.
const retained = 128

func emptySnapshot() *Snapshot {
	s := &Snapshot{}
	for t := range s.trees {
		s.trees[t] = iradix.New[*Resource]()
	}
	return s
}

// Get returns nil if there is no such resource.
func (s *Snapshot) Get(k Key) *Resource {
	r, _ := s.trees[k.Type].Get([]byte(k.Name))
	return r
}

// All yields the resources of a type, by name.
func (s *Snapshot) All(t Type) iter.Seq[*Resource] { return s.WithPrefix(t, "") }

// WithPrefix yields the resources of a type whose names start with the prefix, by name.
func (s *Snapshot) WithPrefix(t Type, prefix string) iter.Seq[*Resource] {
	return func(yield func(*Resource) bool) {
		s.trees[t].Root().WalkPrefix([]byte(prefix), func(_ []byte, r *Resource) bool { return !yield(r) })
	}
}

// with returns the next snapshot, or this one if the update changes nothing.
func (s *Snapshot) with(u Update, began time.Time) *Snapshot {
	next := &Snapshot{Seq: s.Seq + 1, digest: s.digest, trees: s.trees}
	rev := &revision{began: began}
	var edits [typeCount]*iradix.Txn[*Resource]
	for key, r := range u {
		old := s.Get(key)
		if old == r || old != nil && r != nil && old.Digest == r.Digest {
			continue
		}
		if edits[key.Type] == nil {
			edits[key.Type] = s.trees[key.Type].Txn()
		}
		if r == nil {
			edits[key.Type].Delete([]byte(key.Name))
		} else {
			edits[key.Type].Insert([]byte(key.Name), r)
		}
		next.toggle(old)
		next.toggle(r)
		rev.keys = append(rev.keys, key)
	}
	if len(rev.keys) == 0 && s.Seq > 0 {
		return s
	}
	for t, edit := range edits {
		if edit != nil {
			next.trees[t] = edit.CommitOnly()
		}
	}
	next.Version = next.digest.String()[:16]
	rev.describe(s, next)
	kept := s.recent[max(0, len(s.recent)+1-retained):]
	next.recent = append(append(make([]*revision, 0, len(kept)+1), kept...), rev)
	return next
}

// toggle adds a resource to the snapshot's digest, or takes it out. XOR makes the result
// independent of the order of changes, and its cost of the snapshot's size.
//
// The ticket keys are left out. They are random, so the same files would otherwise give each replica another version.
func (s *Snapshot) toggle(r *Resource) {
	if r != nil && r.Key != (Key{Type: Secret, Name: TicketKeys}) {
		d := digestOf(r.envelope)
		subtle.XORBytes(s.digest[:], s.digest[:], d[:])
	}
}

// revisionsAfter returns those that are still retained.
func (s *Snapshot) revisionsAfter(seq uint64) []*revision {
	return s.recent[len(s.recent)-int(min(s.Seq-seq, uint64(len(s.recent)))):]
}

// changesSince yields every key that differs from an older snapshot, possibly with others, and a
// sequence number no later than that of its change.
func (s *Snapshot) changesSince(old *Snapshot) iter.Seq2[Key, uint64] {
	return func(yield func(Key, uint64) bool) {
		revisions := s.revisionsAfter(old.Seq)
		if uint64(len(revisions)) == s.Seq-old.Seq {
			for _, rev := range revisions {
				for _, key := range rev.keys {
					if !yield(key, rev.Seq) {
						return
					}
				}
			}
			return
		}
		for t := range typeCount {
			for _, pair := range [][2]*Snapshot{{s, old}, {old, s}} {
				for r := range pair[0].All(t) {
					if pair[1].Get(r.Key) != r && !yield(r.Key, old.Seq+1) {
						return
					}
				}
			}
		}
	}
}
