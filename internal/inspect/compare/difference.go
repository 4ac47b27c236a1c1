package compare

import (
	"maps"
	"slices"
)

// maxCalls is how often a request that differs is sent to each address. A value that is one of two by chance
// passes for a steady difference once in 128 times.
const maxCalls = 4

// difference is an aspect with its two values, either of which is empty if it is absent.
type difference struct {
	aspect   aspect
	old, new string
}

// calls are the answers to one request so far.
type calls struct{ old, new []answer }

// sort parts the aspects in which the first answers differ into those that still do, and those that also
// differ between calls to one address.
func (c *calls) sort() (steady []difference, unsteady []aspect) {
	aspects := maps.Clone(c.old[0])
	maps.Copy(aspects, c.new[0])
	for _, a := range slices.Sorted(maps.Keys(aspects)) {
		if c.old[0][a] == c.new[0][a] || c.followsFromAnother(a) {
			continue
		}
		if apart(a, values(c.old, a), values(c.new, a)) {
			steady = append(steady, difference{a, c.old[0][a], c.new[0][a]})
		} else {
			unsteady = append(unsteady, a)
		}
	}
	return steady, unsteady
}

// followsFromAnother is true of an aspect that cannot be expected to agree, given what else differs.
func (c *calls) followsFromAnother(a aspect) bool {
	was, is := c.old[0], c.new[0]
	switch a {
	case status:
		return was.failed() && is.failed()
	case certificate, clientCertificate:
		return was[certificate] == "" || is[certificate] == ""
	case certificateChain:
		return was[certificate] != is[certificate]
	case locationQuery:
		return was[status] != is[status] || was[location] != is[location]
	default:
		return was[status] != is[status]
	}
}

func values(answers []answer, a aspect) []string {
	all := make([]string, len(answers))
	for i, one := range answers {
		all[i] = one[a]
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// apart reports whether two sets of values show a difference between the addresses. Values that vary do so
// only if they are statuses or certificates, of which there are few, or if the other address never has one.
func apart(a aspect, was, is []string) bool {
	if slices.ContainsFunc(was, func(value string) bool { return slices.Contains(is, value) }) {
		return false
	}
	absent := []string{""}
	return len(was)+len(is) == 2 || a == status || a == certificate ||
		slices.Equal(was, absent) || slices.Equal(is, absent)
}
