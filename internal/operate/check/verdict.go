package check

import (
	"cmp"
	"slices"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// Verdict is how an Ingress fares under Lintel, compared with ingress-nginx.
type Verdict string

// The verdicts. A fault that ingress-nginx shares, such as a missing Service, leaves an Ingress Unchanged.
const (
	Unchanged Verdict = "unchanged"
	Differs   Verdict = "differs"
	// Refused means that some or all of its paths are not served.
	Refused    Verdict = "refused"
	NotChecked Verdict = "skipped"
)

// Ingress is the verdict on one.
type Ingress struct {
	Namespace string  `json:"namespace"`
	Name      string  `json:"name"`
	Class     string  `json:"class,omitempty"`
	Verdict   Verdict `json:"verdict"`
	// Reasons are the problems behind the verdict, in a line each.
	Reasons []string `json:"reasons,omitempty"`
	nginx   bool
}

var (
	refusing = []problem.Code{problem.ObjectInvalid, problem.FieldUnknown, problem.APIVersionRemoved, problem.RegexInvalid, problem.LimitExceeded,
		problem.Rejected, problem.InternalError, problem.HostInvalid, problem.HostNotAllowed, problem.PathInvalid, problem.ExternalNameRefused, problem.BackendUnsupported}
	differing = []problem.Code{problem.AnnotationDiffers, problem.AnnotationRefused, problem.AnnotationInvalid, problem.SnippetRefused,
		problem.ReferenceRefused, problem.OnlyInFiles, problem.OCSPNotStapled, problem.NetworkPolicyExcludesEnvoy}
)

func verdictOf(p problem.Problem) Verdict {
	switch {
	case !p.Absent.IsZero(), p.AsInNginx && !p.Closed:
		return Unchanged
	case p.Closed, slices.Contains(refusing, p.Code):
		return Refused
	case p.Waived, p.Unenforced, slices.Contains(differing, p.Code):
		return Differs
	default:
		return Unchanged
	}
}

// reason leaves out what is particular to one Ingress, so that like reasons can be counted.
func reason(p problem.Problem) string {
	return cmp.Or(p.Setting(), string(p.Code)) + ": " + p.Message
}

func (r *Report) judge(t *oneshot.Translation) {
	all := map[object.Ref]bool{}
	for ref := range t.Objects(object.Ingress) {
		all[ref] = true
	}
	problems := map[object.Ref][]problem.Problem{}
	var everywhere []problem.Problem
	inNamespace := map[string][]problem.Problem{}
	for _, p := range r.Problems {
		switch {
		case p.Object.Kind == object.Ingress && p.Object.Name != "":
			all[p.Object], problems[p.Object] = true, append(problems[p.Object], p)
		case p.Object == t.Flags.ConfigMap && (p.Closed || p.Unenforced):
			everywhere = append(everywhere, p)
		case p.Code == problem.NetworkPolicyExcludesEnvoy:
			inNamespace[p.Object.Namespace] = append(inNamespace[p.Object.Namespace], p)
		}
	}
	for _, ref := range sortedRefs(all) {
		ingress := Ingress{Namespace: ref.Namespace, Name: ref.Name, Verdict: Unchanged}
		if t.Object(ref) != nil {
			owner := t.Ownership(ref)
			ingress.Class, ingress.nginx = owner.Class, owner.Nginx
			if !owner.Ours {
				ingress.Verdict, ingress.Reasons = NotChecked, []string{owner.Reason}
			}
		}
		if ingress.Verdict != NotChecked {
			ingress.weigh(slices.Concat(problems[ref], inNamespace[ref.Namespace], everywhere))
		}
		r.Ingresses = append(r.Ingresses, ingress)
		r.Summary.count(ingress.Verdict)
	}
}

func (i *Ingress) weigh(problems []problem.Problem) {
	seen := map[string]bool{}
	for _, verdict := range []Verdict{Refused, Differs} {
		for _, p := range problems {
			if verdictOf(p) == verdict && !seen[reason(p)] {
				seen[reason(p)] = true
				i.Verdict, i.Reasons = verdict, append(i.Reasons, reason(p))
			}
		}
		if len(i.Reasons) > 0 {
			return
		}
	}
}

func (s *Summary) count(v Verdict) {
	switch v {
	case Unchanged:
		s.Unchanged++
	case Differs:
		s.Differs++
	case Refused:
		s.Refused++
	case NotChecked:
		s.Skipped++
	}
	s.Checked = s.Unchanged + s.Differs + s.Refused
}
