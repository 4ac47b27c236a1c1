package options

import (
	"slices"

	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// key is a row of the ConfigMap's table. One with no parser is not needed on Envoy.
type key struct {
	value annotation.Value[Global]
	guard annotation.Reach
	// closesIf, on a key that is not always a guard, reports whether its unusable value is one.
	closesIf func(*Global) bool
	// unless lists the annotations that take the guard's place.
	unless  []string
	refused bool
	// mayGuard is set on a refused key that may hold access control, but closes nothing.
	mayGuard bool
	// readsEmpty is set where an empty value is not the same as none.
	readsEmpty bool
	// note says why the key is refused or not needed, or how it differs from ingress-nginx's.
	note string
	// differsAt reports whether that difference holds for a well-formed value, once all keys are read.
	differsAt func(g *Global, value string) bool
}

func flag(field func(*Global) *bool) key { return setting(syntax.Bool, field) }

func setting[V any](kind syntax.Kind[V], field func(*Global) *V) key {
	return key{value: annotation.Store(kind, field)}
}

// everyClass stores a value in the defaults of both classes.
func everyClass(p annotation.Value[Options]) key {
	return key{value: annotation.Parsed(p.Accepts, func(g *Global, s string) (err error) {
		for _, o := range g.classes() {
			err = p.Parse(o, s)
		}
		return err
	})}
}

// cannot refuses every value except those that ask for nothing.
func cannot(why, fix string, idle ...string) key {
	return key{value: annotation.UnlessIdle[Global](why, fix, idle...), refused: true, note: why}
}

// unenforced is a refused key that may keep requests out of every Ingress.
func (k key) unenforced() key {
	k.mayGuard = true
	return k
}

func unneeded(why string) key { return key{note: why} }

// differing gives a key a difference from ingress-nginx, which is reported where it holds.
func (k key) differing(how string, at func(g *Global, value string) bool) key {
	k.note, k.differsAt = how, at
	return k
}

// differs is a key that sets nothing, which makes a difference unless it has one of the given values.
func differs(how string, same ...string) key {
	k := key{value: annotation.Parsed("", func(*Global, string) error { return nil })}
	return k.differing(how, func(_ *Global, value string) bool { return !slices.Contains(same, value) })
}

// checked is a key that sets nothing, which makes a difference for some values of its kind.
func checked[V any](kind syntax.Kind[V], how string, at func(V) bool) key {
	return setting(kind, func(*Global) *V { return new(V) }).differing(how, func(_ *Global, s string) bool {
		value, _ := kind.Parse(s)
		return at(value)
	})
}

func (k key) outcome() annotation.Outcome {
	switch {
	case k.refused:
		return annotation.Refused
	case k.value.Parse == nil:
		return annotation.NotNeeded
	case k.differsAt != nil:
		return annotation.Differs
	default:
		return annotation.Honoured
	}
}

// KeyGroup is the keys that have one outcome for one reason.
type KeyGroup struct {
	Names []string
	Note  string
}

// Keys lists the ConfigMap's keys that have an outcome, sorted by name.
func Keys(outcome annotation.Outcome) (groups []KeyGroup) {
	for _, name := range keyNames {
		k := keys[name]
		if k.outcome() != outcome {
			continue
		}
		i := slices.IndexFunc(groups, func(g KeyGroup) bool { return g.Note == k.note })
		if i < 0 {
			i, groups = len(groups), append(groups, KeyGroup{Note: k.note})
		}
		groups[i].Names = append(groups[i].Names, name)
	}
	return groups
}
