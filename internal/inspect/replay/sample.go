package replay

import (
	"slices"

	"github.com/lintel-ingress/lintel/internal/inspect/explain"
	"github.com/lintel-ingress/lintel/internal/lib/nginxlog"
	"github.com/lintel-ingress/lintel/internal/model"
)

// Sample picks requests from a log for sending them again. It takes a few for each rule, so that a busy
// path does not crowd out the others.
type Sample struct {
	Requests []explain.Question
	// Unusable counts the entries that are malformed or have no host, and Surplus those that were not needed.
	Unusable, Surplus int

	judge   *judge
	perRule int
	taken   map[kind][]string
}

// kind is the requests that both controllers treat alike, as far as the log shows.
type kind struct {
	route           *model.Route
	method, service string
	status          int
}

// NewSample takes up to perRule different URLs for each route, method, Service and status.
func NewSample(m Model, perRule int) *Sample {
	return &Sample{judge: newJudge(m), perRule: perRule, taken: map[kind][]string{}}
}

// Add considers a request.
func (s *Sample) Add(e *nginxlog.Entry) {
	v := s.judge.entry(e)
	if v.host == "" || v.unjudged == malformed {
		s.Unusable++
		return
	}
	q, k := question(e, v), kind{v.route, e.Method, loggedService(e), e.Status}
	if len(s.taken[k]) == s.perRule || slices.Contains(s.taken[k], q.URL) {
		s.Surplus++
	} else if _, err := explain.Parse(q); err != nil {
		s.Unusable++
	} else {
		s.taken[k], s.Requests = append(s.taken[k], q.URL), append(s.Requests, q)
	}
}
