package xds

import (
	"slices"
	"sync"
)

// verdicts remembers what each build of Envoy made of a secret's content, for as long as the
// latest snapshot has that content under any name.
type verdicts struct {
	mu       sync.Mutex
	byDigest map[Digest]secretContent
}

// secretContent is one content: how many names have it, and the verdicts on it.
type secretContent struct {
	names    int
	verdicts []buildVerdict
}

type buildVerdict struct {
	build string
	verdict
}

// follow takes the update that led from one snapshot to the next. It counts arrivals first, so that
// content which moves to another name keeps its verdicts.
func (v *verdicts) follow(u Update, old, next *Snapshot) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.count(u, next, 1)
	v.count(u, old, -1)
}

func (v *verdicts) count(u Update, in *Snapshot, step int) {
	for key := range u {
		if key.Type != Secret {
			continue
		}
		if r := in.Get(key); r != nil {
			c := v.byDigest[r.Digest]
			if c.names += step; c.names > 0 {
				v.byDigest[r.Digest] = c
			} else {
				delete(v.byDigest, r.Digest)
			}
		}
	}
}

func (v *verdicts) get(build string, d Digest) (_ verdict, known bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, b := range v.byDigest[d].verdicts {
		if b.build == build {
			return b.verdict, true
		}
	}
	return verdict{}, false
}

// record ignores content that was withdrawn during its trial.
func (v *verdicts) record(build string, d Digest, result verdict) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if c, wanted := v.byDigest[d]; wanted {
		others := slices.DeleteFunc(c.verdicts, func(b buildVerdict) bool { return b.build == build })
		v.byDigest[d] = secretContent{c.names, append(others, buildVerdict{build, result})}
	}
}
