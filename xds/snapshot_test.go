package xds

import (
	"maps"
	"strconv"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
)

func text(t Type, name, content string, parts ...*Part) *Resource {
	return NewResource(Spec{Key: Key{t, name}, Head: []byte(content), Parts: parts})
}

func publish(s *Server, resources ...*Resource) *Snapshot {
	u := Update{}
	for _, r := range resources {
		u.Put(r)
	}
	return s.Publish(u, time.Now())
}

func TestVersionDependsOnContentAlone(t *testing.T) {
	a, b := NewServer(Options{}), NewServer(Options{})
	first := publish(a, text(Cluster, "x", "1"), text(Cluster, "y", "2"))
	swapped := publish(b, text(Cluster, "x", "2"), text(Cluster, "y", "1"))
	publish(b, text(Cluster, "y", "2"), text(Route, "z", "3"))
	b.Publish(Update{{Route, "z"}: nil, {Route, "never there"}: nil}, time.Now())
	if last := publish(b, text(Cluster, "x", "1")); last.Version != first.Version || swapped.Version == first.Version {
		t.Errorf("versions %s, %s and %s", first.Version, swapped.Version, last.Version)
	}
	if again := publish(a, text(Cluster, "x", "1")); again != first {
		t.Error("an update that changes nothing made a snapshot")
	}
	if got := string(swapped.Get(Key{Cluster, "x"}).body); got != "2" {
		t.Errorf("an old snapshot changed to %q", got)
	}
}

func TestChangesBeyondTheHistoryAreFound(t *testing.T) {
	s := NewServer(Options{})
	old := publish(s, text(Cluster, "same", "1"), text(Cluster, "changed", "1"), text(Route, "gone", "1"))
	s.Publish(Update{{Route, "gone"}: nil, {Cluster, "changed"}: text(Cluster, "changed", "2")}, time.Now())
	for i := range retained {
		publish(s, text(Secret, "new", strconv.Itoa(i)))
	}
	got := maps.Collect(s.Snapshot().changesSince(old))
	if want := (map[Key]uint64{{Cluster, "changed"}: 2, {Route, "gone"}: 2, {Secret, "new"}: 2}); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if n := len(s.History()); n != retained {
		t.Errorf("the history has %d entries", n)
	}
}

func TestHistoryNamesTheHostsThatChanged(t *testing.T) {
	part := func(name, content string) *Part { return NewPart(name, []byte(content), nil) }
	s := NewServer(Options{})
	publish(s, text(Route, "https", "", part("a", "1"), part("b", "1"), part("c", "1")), text(Cluster, "x", "1"))
	s.Publish(Update{{Cluster, "x"}: nil, {Route, "https"}: text(Route, "https", "", part("b", "1"), part("c", "2"), part("d", "1"))}, time.Now())
	want := []Change{
		{Key: Key{Route, "https"}, Parts: []string{"a", "c", "d"}, AddedParts: []string{"d"}, RemovedParts: []string{"a"}},
		{Key: Key{Cluster, "x"}, Removed: true},
	}
	if diff := gocmp.Diff(want, s.History()[0].Changes); diff != "" {
		t.Error(diff)
	}
}
