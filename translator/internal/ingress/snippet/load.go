package snippet

import (
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Load is what a snippet costs the proxy, each time that it is used.
type Load struct {
	// Routes are the steps, and Rewrites those of them that lead to a rule.
	Routes, Rewrites int
	// Instructions and StepBytes are summed over the steps.
	Instructions, StepBytes int
	// SharedBytes is what the snippet adds to routes other than its own.
	SharedBytes int
	// PageBytes is the part of that which its error pages add.
	PageBytes int
	// Headers and Variables are the most that one request meets.
	Headers, Variables int
}

// entryBytes is about the size of an address rule, or of what surrounds a header.
const entryBytes = 16

func listBytes(list *model.AddressList) int {
	if list == nil {
		return 0
	}
	return len(list.Rules) * entryBytes
}

// Load measures the snippet.
func (s *Snippet) Load() (l Load) {
	l.SharedBytes = l.meet(&s.Edits) + len(s.Addresses)*entryBytes + listBytes(s.Admitted)
	for _, flags := range s.CookieFlags {
		l.SharedBytes += len(flags.Name) + len(flags.Attributes)*entryBytes
	}
	l.PageBytes = s.errorPageBytes()
	l.SharedBytes += l.PageBytes
	sizes := map[string]int{} // Branches repeat the tests that lead to them.
	count := func(regex string, times int) {
		if _, known := sizes[regex]; !known {
			sizes[regex] = pattern.Size(regex)
		}
		l.Instructions += sizes[regex] * times
	}
	for _, block := range s.Locations {
		count(block.Regex, len(block.Steps))
		for _, test := range block.Except {
			count(test.Regex, len(block.Steps))
		}
		if block.Own != nil {
			l.StepBytes += block.Own.Load().SharedBytes * len(block.Steps)
		}
	}
	for _, step := range s.allSteps() {
		l.Routes++
		l.StepBytes += l.meet(&step.Edits) + listBytes(step.Admitted)
		count(step.Captures.Regex, 1)
		for _, part := range slices.Concat(step.texts()...) {
			count(part.Regex, 1)
		}
		for _, test := range step.When {
			count(test.Regex, 1)
		}
		if a := step.Answer; a != nil {
			l.StepBytes += len(a.Body) + len(a.Location.String()) + len(a.Addresses)*entryBytes
		} else if step.Rewrite != nil {
			l.Rewrites++
			l.StepBytes += len(step.Rewrite.Target.String()) + len(step.Rewrite.Query.Text.String())
		}
	}
	return l
}

func (s *Snippet) errorPageBytes() (bytes int) {
	for _, page := range s.ErrorPages {
		bytes += len(page.URL.String()) + len(page.Path) + len(page.Statuses)*entryBytes
		if page.URL == nil {
			bytes += maxBody // What answers may be another Ingress's.
		}
	}
	return bytes
}

// meet notes the headers of one branch, and returns their size.
func (l *Load) meet(e *Edits) (bytes int) {
	headers := slices.Concat(e.Request.Set, e.Request.Add, e.Response.Set, e.Response.Add, e.OnSuccess)
	variables := syntax.Variables(slices.Concat(e.texts()...))
	for _, h := range headers {
		bytes += len(h.Name) + len(h.Value.String()) + entryBytes
	}
	for _, edits := range []model.HeaderEdits{e.Request, e.Response} {
		for _, name := range edits.Remove {
			bytes += len(name) + entryBytes
		}
	}
	l.Headers, l.Variables = max(l.Headers, len(headers)), max(l.Variables, variables)
	return bytes + len(e.Host.String()) + e.SubFilter.Size() + len(e.Only)*entryBytes
}
