package await

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/operate/installation"
	"github.com/lintel-ingress/lintel/internal/pipeline/progress"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/xds"
)

func (r *Result) block(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.Blockers, text) {
		r.Blockers = append(r.Blockers, text)
	}
}

// reportedProxy is a proxy as one replica reports it.
type reportedProxy struct {
	progress.ProxyState
	// stale says why that replica's answer is about an older version of the Ingress, if it is.
	stale string
}

// addAnswers adds one installation's answers to the result.
func (w *waiter) addAnswers(result *Result, i *installation.Installation, all answers) {
	defer func() { result.Live = len(result.Blockers) == 0 }()
	var reported []reportedProxy
	var unreachable []string
	for _, answer := range all {
		if answer.Err != nil {
			unreachable = append(unreachable, fmt.Sprintf("replica %s does not answer: %v", answer.Replica, answer.Err))
			continue
		}
		stale := w.staleness(answer)
		if answer.Value.Reason != "" && (stale == "" || !answer.Value.Known) {
			result.block("%s does not serve it: %s", strings.TrimSpace("Lintel "+i.Name()), answer.Value.Reason)
			return
		}
		if stale == "" {
			w.noteProblems(result, answer.Value.Problems)
			for _, reason := range answer.Value.Unmet {
				result.block("%s", reason)
			}
		}
		for _, proxy := range answer.Value.Proxies {
			reported = append(reported, reportedProxy{proxy, stale})
		}
	}

	connected, absent := installation.Fleet(i, reported, func(s reportedProxy) xds.Proxy { return s.Proxy })
	if len(all) == 0 {
		result.block("Lintel %s has no control-plane pod", i.Name())
	}
	// A replica that does not answer matters only if it may have an Envoy.
	if len(absent) > 0 || len(i.Envoys) == 0 {
		for _, text := range unreachable {
			result.block("%s", text)
		}
	}
	for _, pod := range absent {
		result.block("%s", strings.TrimSuffix(fmt.Sprintf("Envoy %s is connected to no replica: %s", pod.Name, installation.Trouble(&pod)), ": "))
	}
	if len(connected)+len(absent) == 0 {
		result.block("there is no Envoy to serve it")
	}
	for _, s := range connected {
		result.noteProxy(s)
	}
}

func (w *waiter) staleness(answer installation.Answer[progress.IngressState]) string {
	state := answer.Value
	if !state.Known || cmp.Or(state.Kind, object.Ingress) != w.Ingress.Kind {
		return fmt.Sprintf("replica %s has not seen %s", answer.Replica, w.Ingress)
	}
	if state.FromFiles || state.ResourceVersion == w.version {
		return ""
	}
	if order, err := resourceversion.CompareResourceVersion(state.ResourceVersion, w.version); err == nil && order > 0 {
		return ""
	}
	return fmt.Sprintf("replica %s has version %s of the %s, not yet %s",
		answer.Replica, state.ResourceVersion, w.Ingress.Kind, w.version)
}

// noteProblems records the problems, and makes a blocker of each that has the Ingress answer 503 in place
// of what it says. A missing Service or certificate is no blocker, as the Ingress itself is in force.
func (w *waiter) noteProblems(result *Result, problems []problem.Problem) {
	for _, p := range problems {
		if p.Severity == problem.Info || slices.Contains(result.Problems, p) {
			continue
		}
		result.Problems = append(result.Problems, p)
		if w.Strict || p.Closed || p.Code == problem.Rejected || p.Code == problem.LimitExceeded {
			result.block("%s: %s", p.Code, p.Text())
		}
	}
}

func (r *Result) noteProxy(s reportedProxy) {
	switch {
	case s.stale != "":
		r.block("%s", s.stale)
	case s.HasIngress:
		r.Accepted = append(r.Accepted, s.ID)
	case s.Rejecting && s.LastRejection != nil:
		r.block("Envoy %s rejects %s: %s", s.ID, s.LastRejection.Key, s.LastRejection.Reason)
	case len(s.Waiting) > 0:
		r.block("Envoy %s is behind: %s", s.ID, strings.Join(s.Waiting, "; "))
	default:
		r.block("Envoy %s has not accepted it", s.ID)
	}
}
