package rewrite

import (
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// Follower follows the rewrites of one host. It remembers its work, because each rule may send a
// path through all the others.
type Follower struct {
	Host  Host
	Flags *settings.Flags
	// Guarded is set when something on the host keeps requests out, so that a rewrite could get round it.
	Guarded bool
	// Report may be nil for a host whose problems are reported elsewhere, such as an alias.
	Report *resolve.Report
	// Overruns hears when a budget is spent. That differs from name to name, so an alias has one too.
	Overruns *resolve.Report
	// Repeat is set while a wildcard host repeats the rules that have no host.
	Repeat Repeat

	budgets budgets
	matcher matcher
}

// Run gives the routes of a snippet's steps. They have ended if no request is left after them.
func (f *Follower) Run(source Source, steps []snippet.Step, r Requests) (routes []model.Route, ended bool) {
	if len(steps) == 0 {
		return nil, false
	}
	return f.script(source).run(steps, r)
}

// Requesting is requests that the proxy itself makes for a path, with no query.
func (f *Follower) Requesting(payer Owner, path string) Requests {
	return Requests{Path: model.Literal(path), Query: model.Query{Replaces: true}, budget: f.budgetOf(payer)}
}

// Choose gives the routes of the location that takes the requests of Requesting.
func (f *Follower) Choose(source Source, r Requests) []model.Route {
	return f.script(source).chooseLocation(r)
}

// Locate finds the index of the location that takes a path. It is false if that takes too much work.
func (f *Follower) Locate(payer Owner, path string) (location int, ok bool) {
	d := f.matcher.destination(f.Host, knownPart(model.Literal(path)), f.budgetOf(payer))
	return d.location, d.certain
}

// Apply is what a target makes of a path. It is false if that takes too much work.
func (f *Follower) Apply(payer Owner, target Target, path string) (string, bool) {
	return f.matcher.apply(target, path, f.budgetOf(payer))
}

// ApplyAgain applies a target to requests that a snippet has already rewritten. Where the result
// cannot be known, it is false and returns the routes that refuse them.
func (f *Follower) ApplyAgain(source Source, target Target, r Requests) (Requests, []model.Route, bool) {
	path := knownPart(r.Path)
	text, ok := f.matcher.apply(target, path.text, r.budget)
	if !path.whole || !ok || target.URL {
		return r, f.script(source).unknowable(r, "rewrite-target would change the path again"), false
	}
	r.Path = model.Literal(text)
	return r, nil, true
}

// MayMatch reports whether a regex may match the path of rewritten requests.
func (f *Follower) MayMatch(regex string, r Requests) bool {
	return f.matcher.reach(model.HeaderMatch{Regex: regex}, knownPart(r.Path), r.budget) != pattern.Never
}

// RefuseTraversal gives routes that refuse each request for which the new path would have a ".."
// segment, and so could leave the path whose guards the request met. If such requests cannot be told
// from others, all are refused and the routes have ended.
func (f *Follower) RefuseTraversal(source Source, r Requests) (routes []model.Route, ended bool) {
	return f.script(source).refuseTraversal(r)
}

func (f *Follower) script(source Source) script {
	rule, _ := source.Block.(Rule)
	return script{Source: source, follower: f, rule: rule}
}

func (f *Follower) budgetOf(owner Owner) *budget { return f.budgets.of(owner, f.Repeat) }
