// Package syntax reads the values of ingress-nginx's annotations, ConfigMap keys and directives.
package syntax

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Kind is a sort of value.
type Kind[T any] struct {
	// Accepts completes the sentence "write ...".
	Accepts string
	Parse   func(string) (T, error)
}

// ErrMalformed is returned when Accepts says all there is to say.
var ErrMalformed = errors.New("the value is malformed")

// Map converts a kind's values.
func Map[A, B any](kind Kind[A], convert func(A) B) Kind[B] {
	return Kind[B]{kind.Accepts, func(s string) (b B, err error) {
		a, err := kind.Parse(s)
		if err != nil {
			return b, err
		}
		return convert(a), nil
	}}
}

// Optional tells a value that was given from one that was not.
func Optional[T any](kind Kind[T]) Kind[*T] { return Map(kind, func(v T) *T { return &v }) }

// Bool is ingress-nginx's boolean, which has no yes or on.
var Bool = Kind[bool]{"true or false", func(s string) (bool, error) {
	v, err := strconv.ParseBool(s)
	if err != nil {
		return false, ErrMalformed
	}
	return v, nil
}}

// OnOff is nginx's boolean. It takes the other kind too, as some charts' manuals give that.
var OnOff = Kind[bool]{"on or off", func(s string) (bool, error) {
	if on := strings.EqualFold(s, "on"); on || strings.EqualFold(s, "off") {
		return on, nil
	}
	return Bool.Parse(s)
}}

// OneOf takes any case and gives the listed spelling.
func OneOf(choices ...string) Kind[string] {
	return Kind[string]{"one of " + strings.Join(choices, ", "), func(s string) (string, error) {
		if i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, s) }); i >= 0 {
			return choices[i], nil
		}
		return "", ErrMalformed
	}}
}

// Int is a decimal number in a range.
func Int(low, high uint32) Kind[uint32] {
	return Kind[uint32]{fmt.Sprintf("a whole number from %d to %d", low, high), func(s string) (uint32, error) {
		n, err := strconv.ParseUint(s, 10, 32)
		if err != nil || uint32(n) < low || uint32(n) > high {
			return 0, ErrMalformed
		}
		return uint32(n), nil
	}}
}

// Count is any number that a limit or a weight can sensibly be.
var Count = Int(0, 1e9)

// Ratio is a share of a whole.
var Ratio = Kind[float64]{"a number from 0 to 1", func(s string) (float64, error) {
	if r, err := strconv.ParseFloat(s, 64); err == nil && r >= 0 && r <= 1 {
		return r, nil
	}
	return 0, ErrMalformed
}}

// Seconds is a duration without a unit.
func Seconds(least uint32) Kind[time.Duration] {
	kind := Map(Int(least, math.MaxUint32), func(n uint32) time.Duration { return time.Duration(n) * time.Second })
	kind.Accepts = fmt.Sprintf("a whole number of seconds from %d, with no unit", least)
	return kind
}

var (
	timePart  = regexp.MustCompile(`^([0-9]{1,9})(ms|[smhdwMy]?)`)
	timeUnits = map[string]time.Duration{
		"ms": time.Millisecond, "": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
		"w": 7 * 24 * time.Hour, "M": 30 * 24 * time.Hour, "y": 365 * 24 * time.Hour,
	}
)

// Time is a duration as nginx writes it, of ten years at most.
var Time = Kind[time.Duration]{"a time such as 30s, 5m or 1h30m", func(s string) (total time.Duration, _ error) {
	const longest = 10 * 365 * 24 * time.Hour
	for {
		m := timePart.FindStringSubmatch(s)
		if m == nil {
			return 0, ErrMalformed
		}
		n, _ := strconv.ParseInt(m[1], 10, 64)
		unit := timeUnits[m[2]]
		total = min(total+time.Duration(min(n, int64(longest/unit))*int64(unit)), longest)
		if s = s[len(m[0]):]; s == "" {
			return total, nil
		}
	}
}}

var size = regexp.MustCompile(`^([0-9]{1,15})([kKmMgG]?)$`)

// Size is a number of bytes, with binary multiples.
var Size = Kind[uint64]{"a size such as 512k, 10m or 1g (not 10MB or 1Gi)", func(s string) (uint64, error) {
	m := size.FindStringSubmatch(s)
	if m == nil {
		return 0, ErrMalformed
	}
	n, _ := strconv.ParseUint(m[1], 10, 64)
	shift := 10 * strings.Index(" kmg", strings.ToLower(m[2]))
	return min(n, 1<<(62-shift)) << shift, nil
}}

// Matching takes any text that fits a pattern.
func Matching(accepts, pattern string) Kind[string] {
	re := regexp.MustCompile(`^(?:` + pattern + `)$`)
	return Kind[string]{accepts, func(s string) (string, error) {
		if tooLong(s) {
			return "", errTooLong
		}
		if !re.MatchString(s) {
			return "", ErrMalformed
		}
		return s, nil
	}}
}

// List is a comma-separated list.
func List[T any](item Kind[T]) Kind[[]T] {
	return Kind[[]T]{"a comma-separated list, each entry " + item.Accepts, func(s string) ([]T, error) {
		var list []T
		for entry := range strings.SplitSeq(s, ",") {
			entry = strings.TrimSpace(entry)
			value, err := item.Parse(entry)
			if err != nil {
				return nil, fmt.Errorf("the entry %.80q is malformed", entry)
			}
			list = append(list, value)
		}
		return list, nil
	}}
}

// Range is an address or a CIDR range.
var Range = Kind[netip.Prefix]{"an IP address or a CIDR range", func(s string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(s); err == nil && address.Zone() == "" {
		return address.Unmap().Prefix(address.Unmap().BitLen())
	}
	prefix, err := netip.ParsePrefix(s)
	if err != nil || prefix.Addr().Is4In6() {
		return netip.Prefix{}, ErrMalformed
	}
	return prefix.Masked(), nil
}}

// Ranges is a list of them.
var Ranges = List(Range)
