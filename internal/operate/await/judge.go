package await

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/lintel-ingress/lintel/internal/operate/installation"
	"github.com/lintel-ingress/lintel/internal/pipeline/progress"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/xds"
)

func (r *Result) hold(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.Holds, text) {
		r.Holds = append(r.Holds, text)
	}
}

// sighting is a proxy as one replica reports it.
type sighting struct {
	progress.ProxyState
	// stale says why that replica's word on the Ingress does not count yet.
	stale string
}

// judge adds one installation's answers to the result.
func (w *waiter) judge(result *Result, i *installation.Installation, all answers) {
	defer func() { result.Live = len(result.Holds) == 0 }()
	var sightings []sighting
	var silent []string
	for _, answer := range all {
		if answer.Err != nil {
			silent = append(silent, fmt.Sprintf("replica %s does not answer: %v", answer.Replica, answer.Err))
			continue
		}
		stale := w.staleness(answer)
		if answer.Value.Reason != "" && (stale == "" || !answer.Value.Known) {
			result.hold("%s does not serve it: %s", strings.TrimSpace("Lintel "+i.Name()), answer.Value.Reason)
			return
		}
		if stale == "" {
			w.noteProblems(result, answer.Value.Problems)
		}
		for _, proxy := range answer.Value.Proxies {
			sightings = append(sightings, sighting{proxy, stale})
		}
	}

	connected, absent := installation.Fleet(i, sightings, func(s sighting) xds.Proxy { return s.Proxy })
	if len(all) == 0 {
		result.hold("Lintel %s has no control-plane pod", i.Name())
	}
	// A silent replica matters only if it may have an Envoy.
	if len(absent) > 0 || len(i.Envoys) == 0 {
		for _, text := range silent {
			result.hold("%s", text)
		}
	}
	for _, pod := range absent {
		result.hold("%s", strings.TrimSuffix(fmt.Sprintf("Envoy %s is connected to no replica: %s", pod.Name, installation.Trouble(&pod)), ": "))
	}
	if len(connected)+len(absent) == 0 {
		result.hold("there is no Envoy to serve it")
	}
	for _, s := range connected {
		result.noteProxy(s)
	}
}

func (w *waiter) staleness(answer installation.Answer[progress.IngressState]) string {
	state := answer.Value
	if !state.Known {
		return fmt.Sprintf("replica %s has not seen %s", answer.Replica, w.Ingress)
	}
	if state.FromFiles || state.ResourceVersion == w.version {
		return ""
	}
	if order, err := resourceversion.CompareResourceVersion(state.ResourceVersion, w.version); err == nil && order > 0 {
		return ""
	}
	return fmt.Sprintf("replica %s has version %s of the Ingress, not yet %s", answer.Replica, state.ResourceVersion, w.version)
}

// noteProblems holds for those that put a 503 in the place of what the Ingress says. A missing Service
// or certificate does not: the Ingress itself is in force.
func (w *waiter) noteProblems(result *Result, problems []problem.Problem) {
	for _, p := range problems {
		if p.Severity == problem.Info || slices.Contains(result.Problems, p) {
			continue
		}
		result.Problems = append(result.Problems, p)
		if w.Strict || p.Closed || p.Code == problem.Rejected || p.Code == problem.LimitExceeded {
			result.hold("%s: %s", p.Code, p.Text())
		}
	}
}

func (r *Result) noteProxy(s sighting) {
	switch {
	case s.stale != "":
		r.hold("%s", s.stale)
	case s.HasIngress:
		r.Accepted = append(r.Accepted, s.ID)
	case s.Rejecting && s.LastRejection != nil:
		r.hold("Envoy %s rejects %s: %s", s.ID, s.LastRejection.Key, s.LastRejection.Reason)
	case len(s.Waiting) > 0:
		r.hold("Envoy %s is behind: %s", s.ID, strings.Join(s.Waiting, "; "))
	default:
		r.hold("Envoy %s has not accepted it", s.ID)
	}
}
