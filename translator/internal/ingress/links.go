package ingress

import (
	"cmp"
	"slices"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

// Link is a canary's path, attached to the rule with the same host, path and type.
type Link struct {
	// Primary is that rule's Service.
	Primary object.Ref

	canary        *Ingress
	path, primary *path
}

// Compare puts the link that wins first.
func (l *Link) Compare(other *Link) int {
	return cmp.Or(CompareAge(l.canary, other.canary), cmp.Compare(l.path.field, other.path.field))
}

// counterpart is the Ingress's path that a canary's path is an alternative to.
func (ing *Ingress) counterpart(host string, want *path) *path {
	if want.standalone {
		if ing.fallback != nil && ing.fallback.standalone {
			return ing.fallback
		}
		return nil
	}
	if rules := ing.rulesFor(host); rules != nil {
		if i := slices.IndexFunc(rules.paths, func(p path) bool { return p.text == want.text && p.exact() == want.exact() }); i >= 0 {
			return &rules.paths[i]
		}
	}
	return nil
}

// AttachCanary finds the primary of each of a canary's paths.
func AttachCanary(view View, canary *Ingress) (links []*Link, problems []problem.Problem) {
	r := &resolve.Report{}
	attach := func(host string, own *path) {
		first := func(isCanary bool) *Ingress {
			all := view.Claims(host)
			if i := slices.IndexFunc(all, func(ing *Ingress) bool { return ing.Canary() == isCanary && ing.counterpart(host, own) != nil }); i >= 0 {
				return all[i]
			}
			return nil
		}
		fault := problem.Problem{Code: problem.CanaryUnattached, Field: own.field, Value: own.text}
		switch primary, oldest := first(false), first(true); {
		case primary == nil || primary.counterpart(host, own).service == nil:
			fault.Message, fault.Fix = "no other Ingress has this path and type on "+host, "give the canary its primary's host, path and pathType"
			fault.Absent = object.Ref{Kind: object.Ingress, Namespace: canary.Ref.Namespace}
		case oldest != canary:
			fault.Message, fault.Fix = oldest.Ref.String()+" is an older canary for this path", "keep one canary for each path"
		default:
			theirs := primary.counterpart(host, own)
			links = append(links, &Link{Primary: resolve.ServiceRef(primary.Ref.Namespace, theirs.service.Name), canary: canary, path: own, primary: theirs})
			reportIgnoredGuards(r, canary, primary)
			return
		}
		r.Add(canary.Ref, fault)
	}
	for _, rules := range canary.hosts {
		for i := range rules.paths {
			attach(rules.name, &rules.paths[i])
		}
		if canary.fallback != nil && canary.fallback.standalone {
			attach(rules.name, canary.fallback)
		}
	}
	if canary.unsafe {
		return nil, r.Problems
	}
	return links, r.Problems
}

func reportIgnoredGuards(r *resolve.Report, canary, primary *Ingress) {
	for name, value := range canary.options.Guards {
		if primary.options.Guards[name] != value {
			r.Add(canary.Ref, problem.Problem{Code: problem.AnnotationInactive, Annotation: annotation.Key(name),
				Message: "a canary's traffic has the guards of its primary, " + primary.Ref.String(), Fix: "put the annotation on that Ingress"})
		}
	}
}
