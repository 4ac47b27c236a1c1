package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/lib/terminal"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// The further verdicts of Gateway API's objects, for which Refused means that no part is served.
const (
	Accepted Verdict = "accepted"
	// Partial means that the object is accepted, but some condition of it is amiss.
	Partial Verdict = "partial"
)

// GatewayObject is the verdict on a Gateway, a ListenerSet or a route.
type GatewayObject struct {
	object.Ref
	Class   string  `json:"class,omitempty"`
	Verdict Verdict `json:"verdict"`
	// Reasons are the conditions behind the verdict, as the object's status would have them.
	Reasons []string `json:"reasons,omitempty"`
}

// GatewaySummary counts the objects that were checked by kind, and all of them by verdict.
type GatewaySummary struct {
	Gateways     int `json:"gateways"`
	ListenerSets int `json:"listenerSets"`
	Routes       int `json:"routes"`
	Accepted     int `json:"accepted"`
	Partial      int `json:"partial"`
	Refused      int `json:"refused"`
	Skipped      int `json:"skipped"`
}

func (s GatewaySummary) checked() int { return s.Accepted + s.Partial + s.Refused }

func (r *Report) judgeGateways(t *oneshot.Translation) error {
	refs := t.GatewayObjects()
	if t.Files != nil && len(refs) > 0 {
		// What the files merely lack must not count against an object.
		if err := t.Complete(); err != nil {
			return err
		}
	}
	unreadable := map[object.Ref][]string{}
	for _, p := range r.Problems {
		if slices.Contains(gatewayapi.Served, p.Object.Kind) && slices.Contains(notTaken, p.Code) && p.Severity == problem.Error {
			if unreadable[p.Object] == nil && t.Object(p.Object) == nil {
				refs = append(refs, p.Object)
			}
			unreadable[p.Object] = append(unreadable[p.Object], reason(p))
		}
	}
	for _, ref := range refs {
		owner := t.Ownership(ref)
		o := GatewayObject{Ref: ref, Class: owner.Class, Verdict: NotChecked, Reasons: []string{owner.Reason}}
		switch {
		case unreadable[ref] != nil:
			o.Verdict, o.Reasons = Refused, unreadable[ref]
		case owner.Ours:
			o.Verdict, o.Reasons = verdictOfStatus(t.Status(ref))
		}
		r.GatewayAPI = append(r.GatewayAPI, o)
		r.Summary.GatewayAPI.count(o)
	}
	return nil
}

// notTaken are the errors with which an object in a file is left out.
var notTaken = []problem.Code{problem.ObjectInvalid, problem.FieldUnknown, problem.APIVersionRemoved}

func verdictOfStatus(status *gatewayapi.Status) (Verdict, []string) {
	switch accepted, faults := status.Faults(); {
	case !accepted:
		return Refused, faults
	case len(faults) > 0:
		return Partial, faults
	default:
		return Accepted, nil
	}
}

func (s *GatewaySummary) count(o GatewayObject) {
	switch o.Verdict {
	case Accepted:
		s.Accepted++
	case Partial:
		s.Partial++
	case Refused:
		s.Refused++
	default:
		s.Skipped++
		return
	}
	switch o.Kind {
	case object.Gateway:
		s.Gateways++
	case object.ListenerSet:
		s.ListenerSets++
	default:
		s.Routes++
	}
}

// counted is such as "2 Ingresses, 1 Gateway and 3 routes". It leaves out the kinds that the input lacks.
func (s Summary) counted() string {
	var parts []string
	add := func(n int, noun string) {
		if n > 0 {
			parts = append(parts, terminal.Count(n, noun))
		}
	}
	add(s.Checked, "Ingress")
	add(s.GatewayAPI.Gateways, "Gateway")
	add(s.GatewayAPI.ListenerSets, "ListenerSet")
	add(s.GatewayAPI.Routes, "route")
	switch last := len(parts) - 1; {
	case last > 0:
		return strings.Join(parts[:last], ", ") + " and " + parts[last]
	case last == 0:
		return parts[0]
	case s.GatewayAPI.Skipped > 0:
		return "Nothing"
	default:
		return terminal.Count(0, "Ingress")
	}
}

func (r *Report) printGateways(p *terminal.Printer, limit int) {
	s := r.Summary.GatewayAPI
	if s.Partial+s.Refused == 0 {
		return
	}
	amiss := groups{}
	headings := map[Verdict]string{
		Partial: fmt.Sprint("Served in part: ", s.Partial), Refused: fmt.Sprint("Not served: ", s.Refused),
	}
	for _, o := range r.GatewayAPI {
		if heading := headings[o.Verdict]; heading != "" {
			amiss[heading] = append(amiss[heading], o.String())
		}
	}
	p.Printf("%s\n  Accepted: %d\n", terminal.Bold.Of("Gateway API"), s.Accepted)
	amiss.print(p, "  ", limit)
	p.Printf("\n")
}
