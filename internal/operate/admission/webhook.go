// Package admission is the optional validating webhook. It refuses an edit that brings a new error in
// the object itself, and warns of the object's other problems.
//
// A review only translates, from what the control plane has in memory. It runs and dials nothing.
package admission

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/lib/terminal"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

const (
	// maxReview has room for two versions of the largest object that an API server takes, 3 MiB.
	maxReview = 7 << 20
	// maxListed keeps an answer readable. An API server cuts warnings short once they pass 4 KiB in all.
	maxListed = 8
	// parallelReviews keeps a flood of writes from taking the processors that changes need.
	parallelReviews = 2
)

// Options are what a Webhook reads.
type Options struct {
	Served Served
	// Exists reports whether the cluster has an object, without asking the API server.
	Exists func(object.Ref) bool
	// Authorised reports whether a request's path is the one that the API server was given.
	Authorised func(path string) bool
	Log        *zap.Logger
	Metrics    prometheus.Registerer
}

// Webhook answers AdmissionReviews.
type Webhook struct {
	Options
	turns   chan struct{}
	reviews *prometheus.CounterVec
}

// New registers the webhook's metric.
func New(options Options) *Webhook {
	reviews := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "lintel_webhook_reviews_total", Help: "Writes that the admission webhook was asked about.",
	}, []string{"result"})
	for _, result := range []string{"allowed", "refused", "failed"} {
		reviews.WithLabelValues(result)
	}
	options.Metrics.MustRegister(reviews)
	return &Webhook{Options: options, turns: make(chan struct{}, parallelReviews), reviews: reviews}
}

// ServeHTTP answers with an HTTP error when it cannot judge, so that the failure policy decides.
func (w *Webhook) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || !w.Authorised(r.URL.Path) {
		http.NotFound(out, r)
		return
	}
	review, err := w.review(out, r)
	if err != nil {
		w.reviews.WithLabelValues("failed").Inc()
		w.Log.Warn("cannot review a write", zap.Error(err))
		http.Error(out, err.Error(), http.StatusServiceUnavailable)
		return
	}
	if review.Response.Allowed {
		w.reviews.WithLabelValues("allowed").Inc()
	} else {
		w.reviews.WithLabelValues("refused").Inc()
	}
	out.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(out).Encode(review) // It fails only if the API server has given up.
}

func (w *Webhook) review(out http.ResponseWriter, r *http.Request) (*admissionv1.AdmissionReview, error) {
	if !w.Served.Ready() {
		return nil, errors.New("this replica has not read the cluster yet")
	}
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(http.MaxBytesReader(out, r.Body, maxReview)).Decode(&review); err != nil {
		return nil, fmt.Errorf("read the AdmissionReview: %w", err)
	} else if review.Request == nil {
		return nil, errors.New("the AdmissionReview has no request")
	}
	select {
	case w.turns <- struct{}{}:
		defer func() { <-w.turns }()
	case <-r.Context().Done():
		return nil, errors.New("the API server gave up while other writes were being reviewed")
	}
	e, matters, err := editOf(review.Request)
	var v verdict
	if matters {
		v, err = w.judge(e)
	}
	review.Request, review.Response = nil, v.response(review.Request, e.ref)
	return &review, err
}

// editOf reads a request. A write matters only if translation would see a difference, so that
// removing a finalizer or adding a label always works.
func editOf(request *admissionv1.AdmissionRequest) (e edit, matters bool, err error) {
	kind := kinds.Of(object.Kind(request.Kind.Kind))
	if kind.New == nil || kind.API.Group != request.Kind.Group || request.SubResource != "" || request.Object.Raw == nil {
		return e, false, nil
	}
	decode := func(raw []byte) (kinds.Object, error) {
		o := kind.New()
		if err := json.Unmarshal(raw, o); err != nil {
			return nil, fmt.Errorf("read the %s: %w", kind.Name, err)
		}
		kind.Trim(o)
		return o, nil
	}
	if e.after, err = decode(request.Object.Raw); err != nil {
		return e, false, err
	}
	e.ref = object.Ref{Kind: kind.Name, Namespace: e.after.GetNamespace(), Name: e.after.GetName()}
	if request.OldObject.Raw == nil {
		return e, true, nil
	}
	e.before, err = decode(request.OldObject.Raw)
	return e, err == nil && !kind.TranslatesAlike(e.before, e.after), err
}

func (v verdict) response(request *admissionv1.AdmissionRequest, ref object.Ref) *admissionv1.AdmissionResponse {
	response := &admissionv1.AdmissionResponse{UID: request.UID, Allowed: len(v.refusals) == 0}
	// kubectl prints a warning without its object, and only once for equal texts.
	response.Warnings = lines(v.warnings, ref.String()+": ")
	if !response.Allowed {
		response.Result = &metav1.Status{Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden,
			Message: fmt.Sprintf("%s would have %s:\n%s", ref, terminal.Count(len(v.refusals), "new error"),
				strings.Join(lines(v.refusals, "  "), "\n"))}
	}
	return response
}

// lines has no control characters, for which an API server would drop a warning.
func lines(problems []problem.Problem, prefix string) []string {
	var texts []string
	for _, p := range problems[:min(len(problems), maxListed)] {
		texts = append(texts, prefix+terminal.Clean(string(p.Code)+": "+p.Text()))
	}
	if more := len(problems) - maxListed; more > 0 {
		texts = append(texts, fmt.Sprintf("%sand %d more, which controlplane check lists", prefix, more))
	}
	return texts
}
