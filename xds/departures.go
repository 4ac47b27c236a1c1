package xds

import (
	"slices"
	"time"
)

const (
	// departureMemory is how long a proxy that has left is remembered, and departuresKept how many are.
	departureMemory = 10 * time.Minute
	departuresKept  = 1000
)

// Departure is a proxy that was connected. It has stopped, or gone to another replica.
type Departure struct {
	ID      string    `json:"id"`
	Address string    `json:"address"`
	Left    time.Time `json:"left"`
}

// noteDeparture needs the server's lock.
func (s *Server) noteDeparture(n node) {
	others := slices.DeleteFunc(s.departures, func(d Departure) bool { return d.ID == n.id })
	s.departures = others[max(0, len(others)+1-departuresKept):]
	s.departures = append(s.departures, Departure{n.id, n.address, time.Now()})
}

// Departures lists the proxies that have left in the last ten minutes and not come back, the latest first.
func (s *Server) Departures() []Departure {
	s.mu.Lock()
	defer s.mu.Unlock()
	connected := make(map[string]bool, len(s.streams))
	for st := range s.streams {
		connected[st.node.id] = true
	}
	var recent []Departure
	for _, d := range slices.Backward(s.departures) {
		if !connected[d.ID] && time.Since(d.Left) < departureMemory {
			recent = append(recent, d)
		}
	}
	return recent
}
