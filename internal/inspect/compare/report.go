package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lintel-ingress/lintel/internal/inspect/explain"
	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
	"github.com/lintel-ingress/lintel/internal/lib/terminal"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// Report is the result of a comparison. Same, Different and Unanswered add up to Requests.
type Report struct {
	Old       string `json:"old"`
	New       string `json:"new"`
	Requests  int    `json:"requests"`
	Same      int    `json:"same"`
	Different int    `json:"different"`
	// Unanswered counts the requests that neither address answered.
	Unanswered int `json:"unanswered"`
	// Groups has the differences, the gravest first. A request is in one for each thing that differs.
	Groups []*Group `json:"groups"`
	// SetAside counts, by aspect, the requests in which that also differed between calls to one address.
	SetAside Counts `json:"setAside"`
	// Skipped counts, by the reason, the requests that were not sent.
	Skipped Counts `json:"skipped"`
}

// Counts are numbers of requests.
type Counts map[string]int

// Group is the requests that differ for one cause. Its values are those of the first, and empty if absent.
type Group struct {
	Aspect   string `json:"aspect"`
	Old      string `json:"old"`
	New      string `json:"new"`
	Requests int    `json:"requests"`
	// Objects are the Ingresses or routes that take the requests in Lintel.
	Objects []object.Ref `json:"objects"`
	Method  string       `json:"method"`
	URL     string       `json:"url"`
	// Expected is what the model makes of the first request, and Explain is the command that says why.
	Expected string `json:"expected"`
	Explain  string `json:"explain"`
}

// cause tells groups apart. What a rule decides is grouped by its object, and the rest across all objects.
type cause struct {
	difference
	object object.Ref
}

func causeOf(d difference, owner object.Ref) cause {
	switch d.aspect {
	case status:
		return cause{d, owner}
	case location, locationQuery, body:
		return cause{difference{aspect: d.aspect}, owner}
	case certificate:
		return cause{difference: d}
	}
	// A header that one side lacks may have another value for each request.
	if d.old == "" {
		d.new = "any"
	} else if d.new == "" {
		d.old = "any"
	}
	return cause{difference: d}
}

// gravest lists the aspects that come before any header.
var gravest = []aspect{status, certificate, certificateChain, clientCertificate, location, locationQuery, body}

func (r *Report) fill(m Model, requests []*request, o Options) {
	groups, listeners := map[cause]*Group{}, m.Listeners()
	for _, sent := range requests {
		if !r.count(sent) {
			continue
		}
		sent.parsed.Hosts = simulate.HostSetFor(m, listeners, sent.parsed.Port, sent.parsed.Authority)
		owner := ownerOf(simulate.Route(m, sent.parsed))
		for _, d := range sent.differences {
			key := causeOf(d, owner)
			if groups[key] == nil {
				groups[key] = newGroup(m, sent, d, o)
				r.Groups = append(r.Groups, groups[key])
			}
			g := groups[key]
			if g.Requests++; !owner.IsZero() && !slices.Contains(g.Objects, owner) {
				g.Objects = append(g.Objects, owner)
			}
		}
	}
	rank := func(g *Group) uint { return uint(slices.Index(gravest, aspect(g.Aspect))) } // A header's -1 is last.
	slices.SortStableFunc(r.Groups, func(a, b *Group) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), b.Requests-a.Requests)
	})
}

// count reports whether the request differs.
func (r *Report) count(sent *request) bool {
	if !sent.sent {
		r.Skipped["the command was interrupted"]++
		return false
	}
	r.Requests++
	for _, a := range sent.unsteady {
		r.SetAside[string(a)]++
	}
	switch {
	case len(sent.differences) > 0:
		r.Different++
	case sent.unanswered:
		r.Unanswered++
	default:
		r.Same++
	}
	return len(sent.differences) > 0
}

// ownerOf is the object of the route, or else of the host.
func ownerOf(result *simulate.Result) object.Ref {
	if r := result.Route; r != nil && !r.Unmatched && !r.Source.Object.IsZero() {
		return r.Source.Object
	}
	if host := cmp.Or(result.Host, result.TLSHost); host != nil {
		return host.Source.Object
	}
	return object.Ref{}
}

func newGroup(m Model, sent *request, d difference, o Options) *Group {
	q := sent.question
	q.Client = o.Client
	g := &Group{
		Aspect: string(d.aspect), Old: d.old, New: d.new, Objects: []object.Ref{}, Explain: q.Command(o.ExplainFlags),
	}
	if parsed, err := explain.Parse(q); err == nil { // It has been parsed before, but for the client.
		parsed.Hosts = sent.parsed.Hosts
		answer := explain.Explain(m, parsed, func(p problem.Problem) problem.Problem { return p })
		g.Method, g.URL, g.Expected = answer.Method, answer.URL, answer.Outcome.Summary
		if answer.TLS != nil && (d.aspect == certificate || d.aspect == certificateChain) {
			g.Expected = answer.TLS.Certificate + ": " + answer.TLS.Why
		}
	}
	return g
}

// maxNamed is how many objects the text of a group names.
const maxNamed = 3

// Print writes the report for people.
func (r *Report) Print(p *terminal.Printer) {
	for _, g := range r.Groups {
		p.Printf("%s in %s", terminal.Red.Of(g.Aspect+" differs"), terminal.Count(g.Requests, "request"))
		for _, ref := range g.Objects[:min(len(g.Objects), maxNamed)] {
			p.Printf(", %s", terminal.Bold.Of(ref.String()))
		}
		if more := len(g.Objects) - maxNamed; more > 0 {
			p.Printf(" and %d more", more)
		}
		p.Printf("\n    %s %s\n    Old:      %.300s\n    New:      %.300s\n    Expected: %s\n    %s\n\n", g.Method, g.URL,
			cmp.Or(g.Old, "none"), cmp.Or(g.New, "none"), g.Expected, terminal.Cyan.Of(g.Explain))
	}
	r.SetAside.print(p, "Set aside, as it also differs between calls to one address")
	r.Skipped.print(p, "Not sent")
	p.Printf("%s compared: %d the same, %d different", terminal.Count(r.Requests, "request"), r.Same, r.Different)
	if r.Unanswered > 0 {
		p.Printf(", %s", terminal.Yellow.Of(fmt.Sprint(r.Unanswered, " answered by neither address")))
	}
	p.Printf("\n")
}

func (c Counts) print(p *terminal.Printer, title string) {
	if len(c) == 0 {
		return
	}
	p.Printf("%s\n", terminal.Yellow.Of(title))
	for _, name := range slices.Sorted(maps.Keys(c)) {
		p.Printf("    %s: %s\n", terminal.Count(c[name], "request"), name)
	}
	p.Printf("\n")
}
