package diff

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/lintel-ingress/lintel/internal/lib/terminal"
	"github.com/lintel-ingress/lintel/internal/model"
)

// Print writes the report for people, host by host.
func (r *Report) Print(p *terminal.Printer) {
	counts, taken := map[Kind]int{}, "taken from another Ingress"
	for i, c := range r.Changes {
		if counts[c.Kind]++; c.Kind == PathTaken && (c.From.Kind.IsRoute() || c.Ingress.Kind.IsRoute()) {
			taken = "taken from another object"
		}
		if i == 0 || r.Changes[i-1].heading() != c.heading() {
			if i > 0 {
				p.Printf("\n")
			}
			p.Printf("%s\n", terminal.Bold.Of(c.heading()))
		}
		mark, text := c.line()
		p.Printf("  %s %s\n", mark, text)
	}
	if len(r.Changes) > 0 {
		p.Printf("\n")
	}
	if len(r.Problems) > 0 {
		p.Printf("%s\n", terminal.Bold.Of("Problems that this would bring"))
	}
	for _, found := range r.Problems {
		p.Problem(found)
		p.Printf("\n")
	}
	if len(r.Changes) == 0 {
		p.Printf("These files change nothing in routing.\n")
		return
	}
	summary := []string{terminal.Count(len(r.Changes), "change")}
	for _, notable := range []struct {
		kind       Kind
		noun, verb string
	}{{HostAdded, "host", "gained"}, {HostRemoved, "host", "lost"}, {PathTaken, "path", taken}, {GuardRemoved, "guard", "removed"}} {
		if n := counts[notable.kind]; n > 0 {
			summary = append(summary, terminal.Count(n, notable.noun)+" "+notable.verb)
		}
	}
	p.Printf("%s\n", strings.Replace(strings.Join(summary, ", "), ",", ":", 1))
}

func (c Change) heading() string {
	host := cmp.Or(map[string]string{"": "Every host", model.CatchAll: "Unclaimed hosts"}[c.Host], c.Host)
	if c.Listener != "" {
		return host + " on " + c.Listener
	}
	return host
}

func (c Change) line() (mark terminal.Span, text string) {
	gain, loss, danger, other := terminal.Green.Of("+"), terminal.Red.Of("-"), terminal.Red.Of("!"), terminal.Yellow.Of("~")
	var moved string
	if c.Before != c.After {
		moved = "; was " + c.Before + ", now " + c.After
	}
	switch c.Kind {
	case HostAdded:
		return gain, "host gained, from " + c.Ingress.String()
	case HostRemoved:
		return loss, "host lost, which " + c.From.String() + " had"
	case PathAdded:
		return gain, fmt.Sprintf("%s: added by %s -> %s", c.Rule, c.Ingress, c.After)
	case PathRemoved:
		return loss, fmt.Sprintf("%s: removed from %s%s", c.Rule, c.From, moved)
	case PathTaken:
		return danger, fmt.Sprintf("%s: taken from %s by %s%s", c.Rule, c.From, c.Ingress, moved)
	case GuardRemoved:
		return danger, fmt.Sprintf("%s: guard removed: %s (%s)", c.Rule, c.Subject, c.Before)
	case GuardAdded:
		return gain, fmt.Sprintf("%s: guard added: %s (%s)", c.Rule, c.Subject, c.After)
	}
	subject := strings.TrimPrefix(c.Rule+": "+c.Subject, ": ")
	if c.Before == "" {
		return other, subject + ": " + c.After
	}
	return other, fmt.Sprintf("%s: was %s, now %s", subject, c.Before, cmp.Or(c.After, "none"))
}
