package agent

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	commonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	ratelimitv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	lru "github.com/hashicorp/golang-lru/v2"
	"go.uber.org/zap"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lintel-ingress/lintel/internal/lib/contain"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

// Beyond this, the bucket that has been idle longest is forgotten.
const maxBuckets = 100_000

// limiter counts requests as nginx's limit_req does with nodelay.
type limiter struct {
	ratelimitv3.UnimplementedRateLimitServiceServer
	policies *policies[model.RateLimit]
	log      *zap.Logger
	now      func() time.Time

	mu sync.Mutex
	// emptyAt is when each bucket will have leaked all that it holds.
	emptyAt *lru.Cache[bucket, time.Time]
}

type bucket struct {
	owner  string
	rate   model.Rate
	client netip.Addr
	// key stands in place of client if the policy has one. It is hashed, as its length is the client's choice.
	key digest
}

func newLimiter(now func() time.Time, log *zap.Logger) *limiter {
	return &limiter{policies: newPolicies(validateRateLimit), log: log, now: now, emptyAt: newCache[bucket, time.Time](maxBuckets)}
}

func validateRateLimit(policy *model.RateLimit) error {
	if slices.ContainsFunc(policy.Rates, func(r model.Rate) bool { return r.Requests == 0 || r.Per <= 0 }) {
		return errors.New("a rate is not positive")
	}
	return nil
}

// ShouldRateLimit counts one request. Envoy lets it through on an error.
func (l *limiter) ShouldRateLimit(_ context.Context, req *ratelimitv3.RateLimitRequest) (*ratelimitv3.RateLimitResponse, error) {
	var response *ratelimitv3.RateLimitResponse
	err, stopped := contain.Call(func() (err error) {
		response, err = l.count(req)
		return err
	})
	if stopped != nil {
		stopped.Log(l.log, "a rate limit is not enforced because of a bug")
		return nil, status.Error(codes.Internal, stopped.Cause)
	}
	return response, err
}

func (l *limiter) count(req *ratelimitv3.RateLimitRequest) (*ratelimitv3.RateLimitResponse, error) {
	for _, descriptor := range req.GetDescriptors() {
		policy, _, policyErr := l.policies.get(entry(descriptor, rundir.PolicyKey))
		if err := errors.Join(policyErr, checkEntries(descriptor)); err != nil {
			// An error would have Envoy let the request through.
			l.log.Error("a request is refused uncounted", zap.Error(err))
			return &ratelimitv3.RateLimitResponse{OverallCode: ratelimitv3.RateLimitResponse_OVER_LIMIT}, nil
		}
		client, err := netip.ParseAddr(entry(descriptor, clientEntry))
		if err != nil {
			l.log.Error("a rate limit is not enforced", zap.Error(err))
			return nil, status.Error(codes.InvalidArgument, err.Error())
		}
		if !l.admit(policy, client.Unmap().WithZone(""), entry(descriptor, rundir.LimitKey)) {
			return &ratelimitv3.RateLimitResponse{OverallCode: ratelimitv3.RateLimitResponse_OVER_LIMIT}, nil
		}
	}
	return &ratelimitv3.RateLimitResponse{OverallCode: ratelimitv3.RateLimitResponse_OK}, nil
}

// clientEntry is Envoy's name for the descriptor entry with the client's address.
const clientEntry = "remote_address"

// checkEntries refuses what a later control plane may send beside the policy.
func checkEntries(descriptor *commonv3.RateLimitDescriptor) error {
	for _, e := range descriptor.GetEntries() {
		if key := e.GetKey(); key != rundir.PolicyKey && key != clientEntry && key != rundir.LimitKey {
			return fmt.Errorf("the route has the unknown descriptor entry %q", key)
		}
	}
	return nil
}

// entry joins the values of the entries that have the name.
func entry(descriptor *commonv3.RateLimitDescriptor, name string) (value string) {
	for _, e := range descriptor.GetEntries() {
		if e.GetKey() == name {
			value += e.GetValue()
		}
	}
	return value
}

// admit adds the request to every bucket of the policy, or to none.
func (l *limiter) admit(policy *model.RateLimit, client netip.Addr, key string) bool {
	if slices.ContainsFunc(policy.Exempt, func(p netip.Prefix) bool { return p.Contains(client) }) {
		return true
	}
	var keyed digest
	if len(policy.Key) > 0 {
		if key == "" {
			return true
		}
		client, keyed = netip.Addr{}, digestOf(key)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.now()
	next := make([]time.Time, len(policy.Rates))
	for i, rate := range policy.Rates {
		var backlog time.Duration
		if at, ok := l.emptyAt.Get(bucket{policy.Owner, rate, client, keyed}); ok {
			backlog = max(at.Sub(now), 0)
		}
		interval := max(rate.Per/time.Duration(rate.Requests), 1)
		// Dividing, since the burst times the interval can overflow.
		if held := (backlog + interval - 1) / interval; int64(held) > int64(rate.Burst) {
			return false
		}
		next[i] = now.Add(backlog + interval)
	}
	for i, rate := range policy.Rates {
		l.emptyAt.Add(bucket{policy.Owner, rate, client, keyed}, next[i])
	}
	return true
}
