package spool

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
)

// reading gives these backlogs in turn, and counts how many were asked for.
func reading(asked *int, backlogs ...Backlog) BacklogReader {
	return func(context.Context, string) (Backlog, error) {
		*asked++
		return backlogs[min(*asked, len(backlogs))-1], nil
	}
}

func TestAStepWaitsForItsConnectionAndForRoom(t *testing.T) {
	var asked int
	// Once a request has its connection, those of others do not hold it up.
	p := newPacer(reading(&asked, Backlog{Connecting: 1}, Backlog{Bytes: 11}, Backlog{Bytes: 10, Connecting: 1}))
	p.addRoom("shop", 10)
	p.addRoom("other", 100)
	if err := p.awaitRoom(t.Context(), "shop", false); err != nil || asked != 3 {
		t.Errorf("went on after %d readings, want 3 (%v)", asked, err)
	}
}

func TestABodyIsNotPacedWithoutUsableFigures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent := func(context.Context, string) (Backlog, error) { return Backlog{}, errors.New("no answer") }
		for name, c := range map[string]struct {
			read BacklogReader
			want bool
		}{
			"no figures":           {silent, false},
			"connections hang":     {reading(new(int), Backlog{Connecting: 1}), false},
			"a connection is made": {reading(new(int), Backlog{Connecting: 1}, Backlog{}), true},
		} {
			if got := newPacer(c.read).usable(t.Context(), "shop"); got != c.want {
				t.Errorf("%s: usable is %t", name, got)
			}
		}
	})
}
