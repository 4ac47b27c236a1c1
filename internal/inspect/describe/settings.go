package describe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

// Settings lists what else a route does to requests and responses.
func Settings(r *model.Route) []Fact {
	var f facts
	f.add(r.MaxBody > 0, BodyLimit, "%s", Size(r.MaxBody))
	if r.Forward != nil {
		f.forward(r.Forward)
	}
	f.headers("response headers", r.Response)
	f.add(r.HSTS != "", "HSTS", "%s", r.HSTS)
	if pages := r.ErrorPages; pages != nil {
		f.add(true, "error pages", "%v from %s", pages.Statuses, Backend(pages.Backend))
	}
	f.pages(r.Pages)
	f.add(r.NoAccessLog, "access log", "off")
	if t := r.Trace; t != nil {
		if t.Off {
			f.add(true, "tracing", "off")
		} else if t.Ratio != nil {
			f.add(true, "tracing", "%g of new traces", *t.Ratio)
		}
		name := cmp.Or(t.Operation, t.OperationText.String())
		f.add(name != "", "span name", "%s", name)
	}
	return f
}

func (f *facts) forward(to *model.Forward) {
	f.add(len(to.Rewrite) > 0, "rewrite", "%s", to.Rewrite)
	f.content(to)
	f.add(len(to.Host) > 0, "backend host", "%s", to.Host)
	usable := slices.IndexFunc(to.Targets, func(t model.Target) bool { return !t.Invalid })
	variant := to.Targets[max(usable, 0)].Backend.Variant
	f.add(Protocol(variant) != "", "protocol", "%s", Protocol(variant))
	var read string
	if to.ReadTimeout > 0 {
		read = fmt.Sprintf("read %gs, ", to.ReadTimeout.Seconds())
	}
	f.add(true, "timeouts", "connect %gs, %sidle %gs",
		cmp.Or(variant.ConnectTimeout, model.DefaultConnectTimeout).Seconds(), read, to.IdleTimeout.Seconds())
	f.add(variant.MaxAge > 0, "backend connections", "reused for %s", variant.MaxAge)
	if retry := to.Retry; retry.Retries > 0 {
		causes := "a failure to connect"
		if retry.Reset {
			causes += ", a reset or timeout"
		}
		if retry.InvalidHeader {
			causes += ", a malformed answer"
		}
		if len(retry.Statuses) > 0 {
			causes += fmt.Sprint(", the statuses ", retry.Statuses)
		}
		f.add(true, "retries", "%d, after %s", retry.Retries, causes)
	}
	f.add(variant.Balancer == model.LeastRequest, "balancing", "fewest active requests")
	f.add(len(to.HashBy) > 0, "balancing", "by a hash of %s", to.HashBy)
	if to.Affinity != nil && to.Affinity.Header {
		f.add(true, "affinity", "header %s", to.Affinity.Name)
	} else if to.Affinity != nil {
		f.add(true, "affinity", "cookie %s, path %s", to.Affinity.Name, to.Affinity.Path)
	}
	if to.Mirror != nil {
		f.add(true, "mirror", "%s", Backend(to.Mirror.Backend))
	}
	f.routeSettings(to)
	f.add(to.AddLength && !to.Buffer, "buffering", "a body without a length is read first, and given one")
	f.add(to.Buffer, "buffering", "the whole body is read first")
	f.add(to.KiBPerSecond > 0, "bandwidth", "%d KiB/s", to.KiBPerSecond)
	f.headers("request headers", to.Request)
	if r := to.Rewrites; r != nil {
		f.replacement("Location rewrite", r.Location)
		f.replacement("cookie domain", r.CookieDomain)
		f.replacement("cookie path", r.CookiePath)
		for _, rule := range r.CookieFlags {
			var changes []string
			for _, a := range rule.Attributes {
				changes = append(changes, cmp.Or(a.To, "no "+a.From))
			}
			f.add(true, "flags of "+cmp.Or(rule.Name, "any cookie"), "%s", strings.Join(changes, ", "))
		}
		f.add(r.Charset != "", "charset", "%s", r.Charset)
		f.headers("success headers", model.HeaderEdits{Add: r.OnSuccess})
	}
}

func (f *facts) replacement(name string, r *model.Replacement) {
	if r != nil {
		f.add(true, name, "%s to %s", r.From, r.To)
	}
}

// headers gives names only, since a value may be a token.
func (f *facts) headers(name string, edits model.HeaderEdits) {
	var set, parts []string
	for _, h := range slices.Concat(edits.Set, edits.Add) {
		set = append(set, h.Name)
	}
	if len(set) > 0 {
		parts = append(parts, "sets "+strings.Join(set, ", "))
	}
	if len(edits.Remove) > 0 {
		parts = append(parts, "removes "+strings.Join(edits.Remove, ", "))
	}
	f.add(len(parts) > 0, name, "%s", strings.Join(parts, "; "))
}
