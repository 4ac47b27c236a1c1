package debug

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/xds"
)

// A snapshot shows this many resources, and this many hosts of each, unless it is searched for.
const changesShown = 4

// snapshotView is a Revision whose Changes may have been cut short.
type snapshotView struct {
	xds.Revision
	// Counts are of all its resources.
	Added   int `json:"added"`
	Removed int `json:"removed"`
}

func (f *found) namesRevision(r xds.Revision) bool {
	const shortestVersion = 8
	return f.text == fmt.Sprint("#", r.Seq) ||
		len(f.text) >= shortestVersion && strings.HasPrefix(r.Version, string(f.wanted))
}

// touches is true of a resource that the search names, or that belongs to a host or Service of the result.
func (f *found) touches(hosts map[string]bool, c xds.Change) bool {
	namespace, rest, _ := strings.Cut(c.Name, "/")
	name, _, _ := strings.Cut(rest, "/")
	return f.says(c.String()) || f.leadsTo(object.Ref{Kind: object.Service, Namespace: namespace, Name: name}) ||
		slices.ContainsFunc(c.Parts, func(part string) bool { return hosts[part] || f.says(part) })
}

// revisions are those that bear on the search, each with the changes that do first.
func (f *found) revisions(all []xds.Revision) []xds.Revision {
	if f.text == "" {
		return all
	}
	hosts := maps.Clone(f.hostNames)
	for _, host := range f.hosts {
		hosts[host.Name] = true
	}
	return filter(all, func(r xds.Revision) bool {
		if f.namesRevision(r) {
			return true
		}
		touched := filter(r.Changes, func(c xds.Change) bool { return f.touches(hosts, c) })
		copy(r.Changes, append(touched, filter(r.Changes, func(c xds.Change) bool { return !f.touches(hosts, c) })...))
		return len(touched) > 0
	})
}

func (f *found) viewSnapshot(r xds.Revision) snapshotView {
	view := snapshotView{Revision: r}
	for _, c := range r.Changes {
		if c.Added {
			view.Added++
		} else if c.Removed {
			view.Removed++
		}
	}
	if f.namesRevision(r) {
		return view
	}
	view.Changes = r.Changes[:min(len(r.Changes), changesShown)]
	for i := range view.Changes {
		c := &view.Changes[i]
		shown := c.Parts[:min(len(c.Parts), changesShown)]
		isShown := func(part string) bool { return slices.Contains(shown, part) }
		c.Parts, c.MoreParts = shown, c.MoreParts+len(c.Parts)-len(shown)
		c.AddedParts, c.RemovedParts = filter(c.AddedParts, isShown), filter(c.RemovedParts, isShown)
	}
	return view
}
