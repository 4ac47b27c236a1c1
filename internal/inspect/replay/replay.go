// Package replay holds the requests in ingress-nginx's access log against a model, and says which of them
// would reach another Service. It sends nothing.
package replay

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/inspect/explain"
	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
	"github.com/lintel-ingress/lintel/internal/lib/nginxlog"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
)

// Model is what a replay reads. It must not change meanwhile.
type Model interface {
	simulate.Model
	Listeners() []*model.Listener
	Hosts() iter.Seq[*model.Host]
	// Object gives the names of a Service's ports.
	Object(object.Ref) object.Object
}

// maxGroups keeps memory constant whatever a log holds.
const maxGroups = 1000

// Report is the result of a replay. Same, Different and Unjudged add up to Requests.
type Report struct {
	// Requests includes the lines that could not be read, as any may be one.
	Requests  int `json:"requests"`
	Same      int `json:"same"`
	Different int `json:"different"`
	Unjudged  int `json:"unjudged"`
	// SameShare is Same over Requests, from 0 to 1.
	SameShare float64 `json:"sameShare"`
	// InferredHosts counts the judged requests whose host the log lacks.
	InferredHosts int `json:"inferredHosts"`
	// OtherLines are the controller's messages and nginx's errors.
	OtherLines int `json:"otherLines"`

	// Groups has the differences, the most frequent first. Ungrouped counts those of any further causes.
	Groups    []*Group `json:"groups"`
	Ungrouped int      `json:"ungrouped,omitempty"`
	// Doubts has the reasons why requests could not be judged.
	Doubts []*Doubt `json:"unjudgedCauses"`
}

// Cause is what makes requests differ.
type Cause struct {
	Old string `json:"old"`
	New string `json:"new"`
	// Object is the Ingress or route that takes the requests, or else the one that has their Service.
	Object object.Ref `json:"object,omitzero"`
}

// Group is the requests that differ for one cause, with the first as an example.
type Group struct {
	Cause
	Requests int               `json:"requests"`
	First    nginxlog.Position `json:"first"`
	Explain  string            `json:"explain"`
}

// Doubt is the requests that cannot be judged for one reason.
type Doubt struct {
	Why      string            `json:"why"`
	Requests int               `json:"requests"`
	First    nginxlog.Position `json:"first"`
}

// Replay judges one entry after another.
type Replay struct {
	judge  *judge
	flags  []string
	report Report
	groups map[Cause]*Group
	doubts map[string]*Doubt
}

// New starts a replay. Flags make the explain commands of its report find the same objects.
func New(m Model, flags []string) *Replay {
	return &Replay{judge: newJudge(m), flags: flags, groups: map[Cause]*Group{}, doubts: map[string]*Doubt{}}
}

// Add judges a request.
func (r *Replay) Add(e *nginxlog.Entry) {
	v := r.judge.entry(e)
	if v.unjudged != "" {
		r.doubt(v.unjudged, 1, e.Position)
		return
	}
	if e.Host == "" {
		r.report.InferredHosts++
	}
	if v.same {
		r.report.Same++
		return
	}
	r.report.Different++
	cause := Cause{Old: underNginx(e), New: underLintel(v), Object: r.judge.services.owners[loggedService(e)]}
	if claimed(v.route) {
		cause.Object = v.route.Source.Object
	}
	switch group := r.groups[cause]; {
	case group != nil:
		group.Requests++
	case len(r.groups) == maxGroups:
		r.report.Ungrouped++
	default:
		q := question(e, v)
		if e.Client.IsValid() {
			q.Client = e.Client.String()
		}
		r.groups[cause] = &Group{Cause: cause, Requests: 1, First: e.Position, Explain: q.Command(r.flags)}
	}
}

func (r *Replay) doubt(why string, requests int, at nginxlog.Position) {
	if r.doubts[why] == nil {
		r.doubts[why] = &Doubt{Why: why, First: at}
	}
	r.doubts[why].Requests += requests
	r.report.Unjudged += requests
}

// Finish ends the replay, given what the log's reader has counted.
func (r *Replay) Finish(read nginxlog.Tally) *Report {
	if read.Unreadable > 0 {
		r.doubt(unreadable, read.Unreadable, read.FirstUnreadable)
	}
	report := &r.report
	report.Requests, report.OtherLines = read.Requests+read.Unreadable, read.Messages
	report.SameShare = float64(report.Same) / float64(max(report.Requests, 1))
	report.Groups = slices.AppendSeq([]*Group{}, maps.Values(r.groups))
	slices.SortFunc(report.Groups, func(a, b *Group) int {
		return cmp.Or(b.Requests-a.Requests, cmp.Compare(a.First.File, b.First.File), a.First.Line-b.First.Line)
	})
	report.Doubts = slices.AppendSeq([]*Doubt{}, maps.Values(r.doubts))
	slices.SortFunc(report.Doubts, func(a, b *Doubt) int {
		return cmp.Or(b.Requests-a.Requests, cmp.Compare(a.Why, b.Why))
	})
	return report
}

func underNginx(e *nginxlog.Entry) string {
	switch service := loggedService(e); {
	case service == model.DefaultUpstream && e.Answerer != nginxlog.Nginx:
		return "matched no rule"
	case service == "" || e.Answerer == nginxlog.Nginx:
		return "got " + describe.Status(e.Status)
	default:
		return "reached " + service
	}
}

func underLintel(v verdict) string {
	switch {
	case v.host == "":
		return v.why
	case v.status == 0:
		return "would reach " + describe.Action(v.route)
	case v.status == noAnswer:
		return "would get no answer: " + v.why
	case v.why == "":
		return "would get " + describe.Status(v.status)
	default:
		return fmt.Sprintf("would get %s: %s", describe.Status(v.status), v.why)
	}
}

// question is the request again. Of its headers it has only those that rules often test, and no credentials.
func question(e *nginxlog.Entry, v verdict) explain.Question {
	q := explain.Question{Method: e.Method, URL: string(v.scheme) + "://" + cmp.Or(v.host, guessedHost) + e.URI}
	for _, name := range []string{"User-Agent", "Referer"} {
		if value := e.Header.Get(name); value != "" {
			q.Headers = append(q.Headers, name+": "+value)
		}
	}
	return q
}
