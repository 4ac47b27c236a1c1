package convert

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/inspect/compare"
	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/inspect/diff"
	"github.com/lintel-ingress/lintel/internal/inspect/explain"
	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// Difference is a request that would be answered otherwise.
type Difference struct {
	Method  string   `json:"method"`
	URL     string   `json:"url"`
	Headers []string `json:"headers,omitempty"`
	// Subject is the first thing that differs.
	Subject string `json:"subject"`
	Before  string `json:"before"`
	After   string `json:"after"`
}

// proof compares the two forms.
type proof struct {
	before, after *oneshot.Translation
	draft         *draft
	verdicts      map[object.Ref]*Verdict
	// withdrawn is set once an Ingress of the draft has turned out to have to stay.
	withdrawn bool
}

// tuning are the subjects of diff that change no answer of a healthy backend.
var tuning = []string{"timeouts", "retries", "buffering", "balancing", "backend connections", "affinity", "access log", "tracing", "span name"}

// run fills in the verdicts' differences, and returns the settings that change. Unless the draft holds,
// it has made at least one more Ingress stay.
func (p *proof) run() (settings []diff.Change, holds bool) {
	report := diff.Compare(diff.Capture(p.before), diff.Capture(p.after))
	for _, found := range report.Problems {
		if origin := p.draft.origins[found.Object]; !origin.IsZero() && found.Code != problem.NoEndpoints &&
			(found.Severity == problem.Error || found.Code == problem.GuardBypassed) {
			p.withdraw(origin, "its "+string(found.Object.Kind)+" would have a problem: "+found.Text())
		}
	}
	for ref, origin := range p.draft.origins {
		if p.before.Object(ref) != nil {
			p.withdraw(origin, ref.String()+" exists already")
		}
	}
	for _, v := range p.verdicts {
		v.Differences = nil
	}
	if !p.withdrawn {
		p.askBoth()
	}
	settings = []diff.Change{}
	for _, c := range report.Changes {
		if c.Kind == diff.Changed && slices.Contains(tuning, c.Subject) {
			settings = append(settings, c)
		}
	}
	return settings, !p.withdrawn
}

func (p *proof) withdraw(ref object.Ref, why string) {
	p.verdicts[ref].Stays, p.withdrawn = cmp.Or(p.verdicts[ref].Stays, why), true
}

// questions are the requests for every host, path, redirect and guard of either form.
func (p *proof) questions() (all []explain.Question) {
	// It fails only where nothing is served, and then there is nothing to ask.
	ofBefore, _ := compare.Derive(p.before)
	ofAfter, _ := compare.Derive(p.after)
	seen := map[string]bool{}
	for _, q := range slices.Concat(ofBefore, ofAfter) {
		// An Ingress's regex ignores case, and its wildcard stands for one label.
		scheme, rest, _ := strings.Cut(q.URL, "://")
		host, path, _ := strings.Cut(rest, "/")
		capitals, deeper := q, q
		capitals.URL = scheme + "://" + host + "/" + strings.ToUpper(path)
		deeper.URL = strings.Replace(q.URL, "://"+simulate.ProbeName+".", "://a."+simulate.ProbeName+".", 1)
		variants := []explain.Question{q, capitals, deeper}
		if p.decodesCaptures(q) {
			escaped := q
			escaped.URL += "%2Fa" // A route's rewrite leaves this as it is.
			variants = append(variants, escaped)
		}
		for _, q := range variants {
			if key := fmt.Sprint(q.Method, q.URL, q.Headers); !seen[key] {
				seen[key], all = true, append(all, q)
			}
		}
	}
	return all
}

func (p *proof) decodesCaptures(q explain.Question) bool {
	request, err := explain.Parse(q)
	if err != nil {
		return false
	}
	route := simulate.Route(p.before, &request.Request).Route
	return route != nil && route.Forward != nil && route.Forward.DecodeCaptures
}

func (p *proof) askBoth() {
	counted := counters{}
	for _, q := range p.questions() {
		request, err := explain.Parse(q)
		if err != nil {
			continue
		}
		request.Trusted = true
		was, is := simulate.Route(p.before, &request.Request), simulate.Route(p.after, &request.Request)
		d, differs := firstDifference(answerOf(was), answerOf(is))
		if !differs {
			d, differs = counted.split(was.Route, is.Route)
		}
		lost := lostBy(was, is)
		if !differs && lost == "" {
			continue
		}
		culprit := p.culprit(was, is)
		if lost != "" {
			p.withdraw(culprit, q.URL+" would lose "+lost)
		}
		d.Method, d.URL, d.Headers = q.Method, q.URL, q.Headers
		p.verdicts[culprit].Differences = append(p.verdicts[culprit].Differences, d)
	}
}

// culprit is the converted Ingress that is nearest to a request which is answered otherwise.
func (p *proof) culprit(was, is *simulate.Result) object.Ref {
	var suspects []object.Ref
	for _, r := range []*model.Route{was.Route, is.Route} {
		if r != nil {
			suspects = append(suspects, r.Source.Object, p.draft.origins[r.Source.Object])
		}
	}
	for _, host := range was.Hosts {
		for i := range host.Routes {
			suspects = append(suspects, host.Routes[i].Source.Object)
		}
	}
	suspects = append(suspects, p.draft.replaced...)
	return suspects[slices.IndexFunc(suspects, func(ref object.Ref) bool { return slices.Contains(p.draft.replaced, ref) })]
}

// lostBy names a guard that a request had to pass and that would no longer stop it on its way to a backend,
// or a protocol that its backend needs.
func lostBy(was, is *simulate.Result) string {
	if is.Route == nil || is.Route.Forward == nil || was.Route == nil || was.Route.Unmatched {
		return ""
	}
	before, after := was.Route, is.Route
	if before.Respond != nil && before.Respond.Status >= http.StatusBadRequest && !before.Source.Object.IsZero() {
		return "its answer " + describe.Status(before.Respond.Status)
	} else if before.Forward == nil {
		return ""
	}
	for _, guard := range guardsOf(before) {
		if !slices.Contains(guardsOf(after), guard) {
			return "its " + guard.Name
		}
	}
	if part := changedGuard(before, after); part != "" {
		return part
	}
	if a, b := before.Forward.Targets[0].Backend, after.Forward.Targets[0].Backend; a.Service == b.Service && a.Variant.Protocol != b.Variant.Protocol {
		return "its protocol; give the Service's port the appProtocol kubernetes.io/h2c if it speaks gRPC, and none otherwise"
	}
	return ""
}

func guardsOf(r *model.Route) []describe.Fact {
	guards := describe.Guards(r)
	if r.MaxBody > 0 {
		guards = append(guards, describe.Fact{Name: describe.BodyLimit, Detail: describe.Size(r.MaxBody)})
	}
	return guards
}

// answerOf is all that a client or a backend would notice of a request, the weightiest first.
func answerOf(x *simulate.Result) []describe.Fact {
	r := cmp.Or(x.Route, &model.Route{Respond: &model.Respond{Status: http.StatusNotFound}})
	action, request, response := describe.Action(r), "", headersOf(x, r, r.Response)
	if r.HSTS != "" && x.Request.Port == model.HTTPS {
		response = append(response, "strict-transport-security: "+r.HSTS)
	}
	switch f := r.Forward; {
	case x.Refusal != nil:
		action = x.Refusal.Why
	case r.Redirect != nil:
		location := x.Expand(r.Redirect.Location, r)
		if strings.Count(location, "/") == 2 && !strings.Contains(location, "?") {
			location += "/" // A client adds it.
		}
		action = fmt.Sprint(r.Redirect.Status, " to ", location)
	case f != nil:
		action += " as " + cmp.Or(x.Expand(f.Host, r), x.Authority) + x.ForwardedPath(r)
		if f.Targets[0].Backend.Variant.ClusterIP {
			action += ", through the Service's own address"
		}
		request = strings.Join(headersOf(x, r, f.Request), ", ")
	case r.Respond.Status == http.StatusNotFound:
		response = nil
	}
	certificate := ""
	if host := x.TLSHost; host != nil && host.Certificate != nil && !host.Certificate.Default {
		certificate = describe.Certificate(host.Certificate)
	}
	var guards []string
	for _, guard := range guardsOf(r) {
		guards = append(guards, guard.Name+" ("+guard.Detail+")")
	}
	slices.Sort(response)
	return []describe.Fact{
		{Name: "answer", Detail: action}, {Name: "guards", Detail: strings.Join(guards, ", ")},
		{Name: "certificate", Detail: certificate},
		{Name: "request headers", Detail: request}, {Name: "response headers", Detail: strings.Join(response, ", ")},
	}
}

func headersOf(x *simulate.Result, r *model.Route, edits model.HeaderEdits) (lines []string) {
	for _, name := range edits.Remove {
		lines = append(lines, "no "+strings.ToLower(name))
	}
	for _, h := range slices.Concat(edits.Set, edits.Add) {
		lines = append(lines, strings.ToLower(h.Name)+": "+x.Expand(h.Value, r))
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func firstDifference(before, after []describe.Fact) (Difference, bool) {
	for i := range before {
		if before[i] != after[i] {
			return Difference{Subject: before[i].Name, Before: before[i].Detail, After: after[i].Detail}, true
		}
	}
	return Difference{}, false
}
