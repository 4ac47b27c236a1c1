// Package await finds out whether every Envoy has accepted an Ingress, a Gateway or a route, and what holds it up.
package await

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/operate/installation"
	"github.com/lintel-ingress/lintel/internal/pipeline/progress"
	"github.com/lintel-ingress/lintel/internal/problem"
)

const pollInterval = 250 * time.Millisecond

// Options say what to wait for and whom to ask.
type Options struct {
	// Ingress may also be a Gateway, a ListenerSet or a route.
	Ingress object.Ref
	// Strict also waits until the Ingress has no error or warning.
	Strict bool

	// Cluster is called when it is first needed, which is never for replicas that serve files.
	Cluster  func() (*installation.Cluster, error)
	Selector installation.Selector
	// Direct, unless empty, are asked in place of the installation's pods.
	Direct       []installation.Replica
	DebugAddress func(args []string) string
}

// Result is how far the Ingress has come.
type Result struct {
	Ingress         string      `json:"ingress"`
	Kind            object.Kind `json:"kind"`
	ResourceVersion string      `json:"resourceVersion,omitempty"`
	Live            bool        `json:"live"`
	// Accepted names the Envoys that hold this version.
	Accepted []string `json:"accepted"`
	// Blockers say what it is waiting for.
	Blockers []string          `json:"holds"`
	Problems []problem.Problem `json:"problems"`
}

// Wait returns once the Ingress is live or ctx ends. It calls progress whenever the blockers change.
// Only the first poll can fail. After that, an API server that does not answer is one more blocker.
func Wait(ctx context.Context, o Options, timeout time.Duration, progress func(Result)) (Result, error) {
	w := &waiter{Options: o}
	// The first poll is not cut short, so that even a timeout of zero gets an answer.
	deadline := time.Now().Add(timeout)
	result, err := w.poll(ctx)
	if err != nil {
		return result, err
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	var told []string
	for !result.Live {
		select {
		case <-ctx.Done():
			return result, nil
		case <-time.After(pollInterval):
		}
		next, err := w.poll(ctx)
		if err != nil {
			next.Blockers = []string{err.Error()}
		}
		if !next.Live && !time.Now().Before(deadline) || errors.Is(ctx.Err(), context.Canceled) {
			break
		}
		// A blocker is reported only once two polls in a row have seen it.
		if slices.Equal(next.Blockers, result.Blockers) && !slices.Equal(next.Blockers, told) {
			told = next.Blockers
			progress(next)
		}
		result = next
	}
	return result, nil
}

type waiter struct {
	Options
	// version is the first resourceVersion seen, so that a later edit of the Ingress does not prolong the wait.
	version string
}

type answers = []installation.Answer[progress.IngressState]

func (w *waiter) ask(ctx context.Context, replicas []installation.Replica) answers {
	query := url.Values{"name": {w.Ingress.Key()}, "kind": {string(w.Ingress.Kind)}}
	return installation.Ask[progress.IngressState](ctx, replicas, "/debug/ingress?"+query.Encode())
}

// readVersion tries each version of the API that Lintel reads, as a cluster may have older CRDs.
func (w *waiter) readVersion(ctx context.Context, cluster *installation.Cluster) (version string, err error) {
	kind := kinds.Of(w.Ingress.Kind)
	var body []byte
	for _, api := range kind.Versions() {
		body, err = cluster.Client.CoreV1().RESTClient().Get().AbsPath("apis", kind.API.Group, api).
			Namespace(w.Ingress.Namespace).Resource(kind.Resource).Name(w.Ingress.Name).
			SetHeader("Accept", "application/json").Do(ctx).Raw()
		if !apierrors.IsNotFound(err) {
			break
		}
	}
	if err != nil {
		return "", err
	}
	var found metav1.PartialObjectMetadata
	err = json.Unmarshal(body, &found)
	return found.ResourceVersion, err
}

func (w *waiter) poll(ctx context.Context) (Result, error) {
	result := Result{Ingress: w.Ingress.Key(), Kind: w.Ingress.Kind,
		Accepted: []string{}, Blockers: []string{}, Problems: []problem.Problem{}}
	direct := w.ask(ctx, w.Direct)
	if len(direct) > 0 && !slices.ContainsFunc(direct, servesCluster) {
		w.addAnswers(&result, &installation.Installation{}, direct)
		return result, nil
	}

	cluster, err := w.Cluster()
	if err != nil {
		return result, err
	}
	if w.version == "" {
		w.version, err = w.readVersion(ctx, cluster)
		if apierrors.IsNotFound(err) {
			result.block("%s does not exist", w.Ingress)
			return result, nil
		} else if err != nil {
			return result, fmt.Errorf("read %s: %w", w.Ingress, err)
		}
	}
	result.ResourceVersion = w.version

	found, err := installation.Find(ctx, cluster.Client, w.Selector)
	switch {
	case len(direct) > 0 && (apierrors.IsForbidden(err) || err == nil && len(found) == 0):
		w.addAnswers(&result, &installation.Installation{}, direct)
	case err != nil:
		return result, err
	case len(direct) > 0 && len(found) > 1:
		return result, installation.Ambiguous(found)
	case len(direct) > 0:
		w.addAnswers(&result, found[0], direct)
	case len(found) == 0:
		result.block("there is no Lintel pod %s", w.Selector)
	default:
		w.addInstallations(ctx, &result, cluster, found)
	}
	return result, nil
}

func servesCluster(a installation.Answer[progress.IngressState]) bool {
	return a.Err == nil && !a.Value.FromFiles
}

// addInstallations asks every installation, and adds the answers of those that serve the Ingress. If none does,
// it adds each one's reason.
func (w *waiter) addInstallations(ctx context.Context, result *Result, cluster *installation.Cluster, found []*installation.Installation) {
	all := make([]answers, len(found))
	serves := make([]bool, len(found))
	for n, i := range found {
		all[n] = w.ask(ctx, cluster.Forwarded(i, w.DebugAddress))
		serves[n] = slices.ContainsFunc(all[n], func(a installation.Answer[progress.IngressState]) bool { return a.Value.Served })
	}
	for n, i := range found {
		if serves[n] || !slices.Contains(serves, true) {
			w.addAnswers(result, i, all[n])
		}
	}
}
