package differential

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/inspect/explain"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
)

// explainAgrees holds explain to what Envoy did, for a trial that is only a method and a URL. Where Lintel
// treats that URL unlike nginx, explain must say so.
func explainAgrees(translation *oneshot.Translation, t *trial, lintel *result, found []difference) error {
	r := t.request
	url := t.scheme() + "://" + t.site.host + r.target
	question, err := explain.Parse(explain.Question{URL: url, Method: r.method})
	plain := r.version == http11 && r.framing == unframed && slices.Equal(r.header, fields{{"Host", t.site.host}})
	if err != nil || !plain || t.faulty || len(url) > 8<<10 || !strings.HasPrefix(r.target, "/") {
		return nil
	}
	answer := explain.Explain(translation.Engine, question, translation.Locate)
	if answer.URL != url {
		return nil // It has explained another URL, and shows which: this one has a fragment or an invisible byte.
	}
	o := answer.Outcome
	agrees := len(lintel.arrivals) == 0 && lintel.status == o.Status &&
		(o.Action != explain.Redirect || lintel.header.get("Location") == o.Location)
	if o.Action == explain.Forward {
		agrees = len(lintel.arrivals) == 1 && lintel.arrivals[0].target == o.URI
	}
	if !agrees {
		return fmt.Errorf("explain says %+v, but the outcome is %s", o, lintel.outcome())
	}
	unlike := slices.ContainsFunc(found, func(d difference) bool {
		return d.aspect == requestTarget || d.aspect == outcome && d.lintel == "400"
	})
	if unlike && answer.UnlikeNginx == "" {
		return fmt.Errorf("explain says %+v, and not that nginx does otherwise", o)
	}
	return nil
}
