package routing

import (
	"slices"
	"strings"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	previousv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/retry/host/previous_hosts/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/model"
)

// notIdempotent are the methods that nginx does not send twice. rewrites.lua lists them too.
var notIdempotent = []string{"POST", "PATCH", "LOCK"}

// resendAfterAnswers turns off the filter that keeps an answered request from being sent again,
// where the route asks for just that. HTTP/2 needs it off too: its refusals are bytes received.
func resendAfterAnswers(out *routev3.Route, f *model.Forward) {
	http2 := func(t model.Target) bool { return t.Backend.Variant.Protocol == model.HTTP2 }
	if f.Retry.InvalidHeader || len(f.Retry.Statuses) > 0 || slices.ContainsFunc(f.Targets, http2) {
		enable(out, AnsweredFilter, &routev3.FilterConfig{Disabled: true})
	}
}

// withRetries splits a route by method. One policy that is limited by method would deny a POST its
// retry on a refused connection, and a CEL expression would slow every request by a tenth. An odd
// spelling of a plain path is retried as a POST is, which spares the twin its regex. So is a request
// whose body is buffered for want of a length, which spares the twin that filter.
func withRetries(route *routev3.Route, f *model.Forward) []*routev3.Route {
	r := f.Retry
	if r.Retries == 0 || r.AnyMethod || !r.Reset && len(r.Statuses) == 0 {
		route.GetRoute().RetryPolicy = retryPolicy(f, r.AnyMethod)
		return []*routev3.Route{route}
	}
	twin := proto.CloneOf(route)
	narrowToPlainSpelling(twin.Match)
	leavePendingBodies(twin, f)
	for _, method := range notIdempotent {
		twin.Match.Headers = append(twin.Match.Headers, headerMatch(model.HeaderMatch{Name: ":method", Exact: method, Invert: true}))
	}
	twin.GetRoute().RetryPolicy = retryPolicy(f, true)
	route.GetRoute().RetryPolicy = retryPolicy(f, false)
	return []*routev3.Route{twin, route}
}

// podAttempts is how often a retry looks for a pod that has not been tried. Under hashing each look
// is the next point of the ring, which with two pods is the same one half of the time.
const podAttempts = 20

var anotherPod = []*routev3.RetryPolicy_RetryHostPredicate{{
	Name:       "previous",
	ConfigType: &routev3.RetryPolicy_RetryHostPredicate_TypedConfig{TypedConfig: pack.Any(&previousv3.PreviousHostsPredicate{})},
}}

// SideCallRetries tries two more pods, also after a reset if the call may be made twice.
func SideCallRetries(repeatable bool) *routev3.RetryPolicy {
	return retryPolicy(&model.Forward{Retry: model.Retry{Retries: 2, Reset: true}}, repeatable)
}

// retryPolicy is wider for requests that may be sent again after the backend has seen them.
func retryPolicy(f *model.Forward, wider bool) *routev3.RetryPolicy {
	policy := &routev3.RetryPolicy{NumRetries: wrapperspb.UInt32(f.Retry.Retries)}
	if f.TryTimeout > 0 {
		policy.PerTryTimeout = durationpb.New(f.TryTimeout)
	}
	if f.ReadTimeout > 0 && f.ReadTimeout < f.IdleTimeout {
		policy.PerTryIdleTimeout = durationpb.New(f.ReadTimeout)
	}
	if f.Retry.Retries == 0 {
		return policy
	}
	policy.RetryOn = "connect-failure,refused-stream,reset-before-request"
	policy.RetryHostPredicate, policy.HostSelectionRetryMaxAttempts = anotherPod, podAttempts
	if f.Retry.Backoff > 0 {
		// Envoy draws each wait from zero up to this.
		policy.RetryBackOff = &routev3.RetryPolicy_RetryBackOff{BaseInterval: durationpb.New(2 * f.Retry.Backoff)}
	}
	// The statuses count only where the causes name them.
	policy.RetriableStatusCodes = f.Retry.Statuses
	if causes := resendCauses(f.Retry); wider && causes != "" {
		policy.RetryOn += "," + causes
	}
	return policy
}

// resendCauses are Envoy's names for the failures after which only some methods may be sent again.
func resendCauses(r model.Retry) string {
	var causes []string
	if r.Retries > 0 && r.Reset {
		causes = append(causes, "reset")
	}
	if r.Retries > 0 && len(r.Statuses) > 0 {
		causes = append(causes, "retriable-status-codes")
	}
	return strings.Join(causes, ",")
}
