package diff

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"regexp"
	"testing"
	"time"

	"github.com/lintel-ingress/lintel/internal/model"
)

// unnoticed matches the fields that only say where something came from, or why.
var unnoticed = regexp.MustCompile(`\.Source\.|\.Losers\.|\.Routes\.Why$`)

// filler gives every field of a value a random content. Two fillers with one seed build the same value,
// but for the one field whose number is changed.
type filler struct {
	t       *testing.T
	random  *rand.Rand
	changed int
	paths   []string
}

func (f *filler) fill(v reflect.Value, path string) {
	switch kind := v.Kind(); {
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem(), path)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		f.fill(v.Index(0), path)
	case kind == reflect.Map:
		value := reflect.New(v.Type().Elem()).Elem()
		f.fill(value, path)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.Zero(v.Type().Key()), value)
	case kind == reflect.Struct && (v.NumField() == 0 || v.Type().Field(0).IsExported()):
		for i := range v.NumField() {
			f.fill(v.Field(i), path+"."+v.Type().Field(i).Name)
		}
	default:
		n := 1 + f.random.IntN(100)
		if len(f.paths) == f.changed {
			n++
		}
		f.paths = append(f.paths, path)
		v.Set(f.leaf(v, n).Convert(v.Type()))
	}
}

func (f *filler) leaf(v reflect.Value, n int) reflect.Value {
	address := netip.AddrFrom4([4]byte{10, 0, 0, byte(n)})
	switch v.Interface().(type) {
	case netip.Addr:
		return reflect.ValueOf(address)
	case netip.Prefix:
		return reflect.ValueOf(netip.PrefixFrom(address, 32))
	case netip.AddrPort:
		return reflect.ValueOf(netip.AddrPortFrom(address, 80))
	case time.Time:
		return reflect.ValueOf(time.Unix(int64(n), 0))
	}
	switch {
	case v.Kind() == reflect.Bool:
		return reflect.ValueOf(n%2 == 0)
	case v.Kind() == reflect.String:
		return reflect.ValueOf(fmt.Sprint("v", n))
	case !v.CanInt() && !v.CanUint() && !v.CanFloat():
		f.t.Fatalf("teach this test to make a %s", v.Type())
	}
	return reflect.ValueOf(n)
}

func filledState(t *testing.T, seed uint64, changed int) (*State, []string) {
	f, s := &filler{t: t, random: rand.New(rand.NewPCG(seed, 0)), changed: changed}, &State{}
	f.fill(reflect.ValueOf(&s.whole).Elem(), "")
	// Every model has a catch-all.
	s.whole.Hosts = map[model.HostID]*model.Host{{Name: model.CatchAll}: s.whole.Hosts[model.HostID{}]}
	return s, f.paths
}

// The fields are found by reflection, so this holds for one that is added later too.
func TestEveryFieldOfTheModelIsCompared(t *testing.T) {
	routeObject := regexp.MustCompile(`\.Routes\.Source\.Object\.`)
	for seed := range uint64(2) {
		before, paths := filledState(t, seed, -1)
		if same, _ := filledState(t, seed, -1); len(Compare(before, same).Changes) > 0 {
			t.Errorf("equal models differ: %+v", Compare(before, same).Changes)
		}
		for i, path := range paths {
			if unnoticed.MatchString(path) && !routeObject.MatchString(path) {
				continue
			}
			if after, _ := filledState(t, seed, i); len(Compare(before, after).Changes) == 0 {
				t.Errorf("seed %d: a change of %s is not reported", seed, path)
			}
		}
	}
}
