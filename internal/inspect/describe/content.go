package describe

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

func (f *facts) content(to *model.Forward) {
	switch q := to.Query; {
	case q.Replaces:
		f.add(true, "query", "%s in place of the client's", cmp.Or(q.Text.String(), "none"))
	case !q.IsZero():
		f.add(true, "query", "%s, then the client's", q.Text)
	}
	if to.Body == nil {
		return
	}
	times, types := "everywhere", cmp.Or(strings.Join(to.Body.Types, ", "), "any type")
	if to.Body.Once {
		times = "once"
	}
	for _, s := range to.Body.Substitutions {
		f.add(true, "body text", "%.200q to %.200q, %s in %s", s.From, s.To, times, types)
	}
}

func (f *facts) pages(pages []model.Page) {
	for _, page := range pages {
		var errors []string
		if len(page.ProxyStatuses) > 0 {
			errors = append(errors, fmt.Sprint("the proxy's ", page.ProxyStatuses))
		}
		if len(page.BackendStatuses) > 0 {
			errors = append(errors, fmt.Sprint("the backend's ", page.BackendStatuses))
		}
		what := "a fixed answer"
		if page.Fetch != nil {
			what = page.Fetch.Path + " from " + Backend(page.Fetch.Backend)
		} else if page.Location != nil {
			what = "a redirect to " + page.Location.String()
		}
		if page.Status != 0 {
			what += fmt.Sprint(", as ", page.Status)
		}
		f.add(true, "error page", "for %s: %s", strings.Join(errors, " and "), what)
	}
}
