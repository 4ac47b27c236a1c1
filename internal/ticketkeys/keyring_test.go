package ticketkeys

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func (r keyring) has(key []byte) bool {
	return slices.ContainsFunc(r.keys(), func(k []byte) bool { return bytes.Equal(k, key) })
}

func TestAKeyEncryptsForADayAndIsErasedADayLater(t *testing.T) {
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	first := newKeyring(start)
	if early := first.at(start.Add(23 * time.Hour)); !bytes.Equal(early.keys()[0], first.Current) {
		t.Error("the keys rotated within a day")
	}
	second := first.at(start.Add(24 * time.Hour))
	if bytes.Equal(second.keys()[0], first.Current) {
		t.Error("the key still encrypts after a day")
	}
	if !second.has(first.Current) || !first.has(second.Current) {
		t.Error("Envoys on either side of a rotation cannot open each other's tickets")
	}
	if second.at(start.Add(48 * time.Hour)).has(first.Current) {
		t.Error("the key is kept after two days")
	}
	if skewed := first.at(start.AddDate(-1, 0, 0)); bytes.Equal(skewed.Current, first.Current) {
		t.Error("a date a year ahead stops the rotation")
	}
}

// The format is stored in users' clusters.
func TestTheStoredFormOpens(t *testing.T) {
	key := func(c string) string { return base64.StdEncoding.EncodeToString([]byte(strings.Repeat(c, 80))) }
	ring, err := decodeKeyring(fmt.Appendf(nil, `{"rotated":"2030-01-01T00:00:00Z","previous":%q,"current":%q,"next":%q}`,
		key("p"), key("c"), key("n")))
	if err != nil {
		t.Fatal(err)
	}
	if keys := ring.keys(); ring.Rotated.Year() != 2030 || keys[0][0] != 'c' || keys[1][0] != 'n' || keys[2][0] != 'p' {
		t.Errorf("it reads as %+v", ring)
	}
	for _, damaged := range []string{"", "null", "{}", `{"current":"AAAA"}`, `{"rotated":"hunter2"}`} {
		if _, err := decodeKeyring([]byte(damaged)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives the error %v", damaged, err)
		}
	}
}
