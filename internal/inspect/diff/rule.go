package diff

import (
	"strings"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
)

// rule compares what the requests of one declared rule get.
func (r *Report) rule(c Change, was, is *probe) {
	count := len(r.Changes)
	before, after := outcome(was.main), outcome(is.main)
	from, to := was.main.Source.Object, is.main.Source.Object
	own := func(p *probe) bool { return p.served() && (p.rule == c.Rule || c.Rule == otherPaths) }
	if is.served() {
		c.Ingress = to
	}
	narrower := strings.HasPrefix(was.rule, is.rule+" when ")
	moved := c
	moved.Before, moved.After = before, after
	switch {
	case own(was) && !own(is) && (from == to || !is.served() || len(is.main.Path) < len(was.main.Path) || narrower):
		moved.Kind, moved.From = PathRemoved, from
	case was.served() && is.served() && from != to && (own(was) || own(is)):
		moved.Kind, moved.From = PathTaken, from
	case own(is) && !own(was):
		moved.Kind = PathAdded
	case !own(is) && (c.Rule != otherPaths || was.intercepted() || is.intercepted()):
		return // Another route has these requests, and its own probe reports on them.
	case before != after:
		moved.Kind, moved.Subject = Changed, "destination"
	}
	if moved.Kind != "" {
		r.Changes = append(r.Changes, moved)
	}
	// A path that stops reaching a backend has lost its guards, but has not been opened.
	if is.main.Forward != nil && was.served() {
		r.guards(c, was, is)
	} else if was.intercepted() && refuses(was.main) && admits(is.main) {
		r.answer(c, was, is)
	}
	if (is.main.Forward != nil) == (was.main.Forward != nil) && was.served() && is.served() {
		r.facts(c, was.facts, is.facts, false)
	}
	if len(r.Changes) == count && was.served() {
		r.details(c, differingFields(was.routes, is.routes))
	}
}

// answer compares what a URI gets where, on either side, no rule decides that.
func (r *Report) answer(c Change, was, is *probe) {
	before, after := outcome(was.main), outcome(is.main)
	c.Ingress = is.main.Source.Object
	refusal := c
	refusal.Subject = "refusal"
	switch {
	case refuses(was.main) && admits(is.main):
		refusal.Kind, refusal.From = GuardRemoved, was.main.Source.Object
		r.changed(refusal, before, after)
	case admits(was.main) && refuses(is.main):
		refusal.Kind = GuardAdded
		r.changed(refusal, before, after)
	default:
		c.Subject = "answer"
		r.changed(c, before, after)
	}
	if status(was.main) == status(is.main) {
		r.guards(c, was, is)
		r.facts(c, was.facts, is.facts, false)
	}
}

// guards also reports what a guard's description leaves out, such as a password.
func (r *Report) guards(c Change, was, is *probe) {
	shown := r.reports(func() { r.facts(c, was.guards, is.guards, true) })
	if !shown && was.main.Source.Object == is.main.Source.Object {
		c.Kind, c.Subject = GuardChanged, "guards"
		r.details(c, differingFields(was.main.Guards, is.main.Guards))
	}
}

func (r *Report) facts(c Change, before, after []describe.Fact, guards bool) {
	index := func(facts []describe.Fact) map[string]string {
		details := map[string]string{}
		for _, f := range facts {
			details[f.Name] = strings.TrimPrefix(details[f.Name]+"; "+f.Detail, "; ")
		}
		return details
	}
	was, is := index(before), index(after)
	for _, name := range union(was, is) {
		if c.Subject = name; guards {
			c.Kind = guardKind(was[name], is[name])
		}
		r.changed(c, was[name], is[name])
	}
}

func guardKind(was, is string) Kind {
	switch {
	case is == "":
		return GuardRemoved
	case was == "":
		return GuardAdded
	default:
		return GuardChanged
	}
}
