package agent

import (
	"math"
	"net/netip"
	"testing"
	"time"

	commonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	ratelimitv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"go.uber.org/zap"

	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

func rateRequest(policy, address string) *ratelimitv3.RateLimitRequest {
	return &ratelimitv3.RateLimitRequest{Descriptors: []*commonv3.RateLimitDescriptor{{Entries: []*commonv3.RateLimitDescriptor_Entry{
		{Key: rundir.PolicyKey, Value: policy}, {Key: "remote_address", Value: address},
	}}}}
}

func TestLeakyBucket(t *testing.T) {
	now := time.Now()
	l := newLimiter(func() time.Time { return now }, zap.NewNop())
	rps, rpm := model.Rate{Requests: 10, Per: time.Second, Burst: 50}, model.Rate{Requests: 60, Per: time.Minute, Burst: 300}
	limit := func(owner string, rates ...model.Rate) model.RateLimit {
		return model.RateLimit{Owner: owner, Rates: rates, Exempt: []netip.Prefix{netip.MustParsePrefix("198.51.100.0/24")}}
	}
	slow := model.Rate{Requests: 1, Per: time.Minute, Burst: 59}
	for i, step := range []struct {
		after   time.Duration
		policy  model.RateLimit
		address string
		want    int // of 400 at once
	}{
		{0, limit("a", rps), client, 51},
		{99 * time.Millisecond, limit("a", rps), client, 0},
		{time.Millisecond, limit("a", rps), client, 1},
		{time.Second, limit("a", rps), client, 10},
		{time.Hour, limit("a", rps), client, 51},
		{0, limit("a", rps), "::ffff:" + client, 0},
		{0, limit("a", rps), "2001:db8::1", 51},
		{0, limit("a", rps), "198.51.100.1", 400},
		{0, limit("b", rps), client, 51},
		{0, limit("c", rpm), client, 301},
		{time.Second, limit("c", rpm), client, 1},
		// What one rate refuses does not count against the other.
		{0, limit("d", slow, rps), client, 51},
		{10 * time.Second, limit("d", slow, rps), client, 9},
		{0, limit("e", model.Rate{Requests: 1, Per: time.Minute, Burst: math.MaxUint32}), client, 400},
		{0, limit("f", model.Rate{Requests: math.MaxUint32, Per: time.Second, Burst: 1000}), client, 400},
	} {
		now = now.Add(step.after)
		passed := 0
		for range 400 {
			resp, err := l.ShouldRateLimit(t.Context(), rateRequest(model.JSON(&step.policy), step.address))
			if err != nil {
				t.Fatal(err)
			}
			if resp.GetOverallCode() == ratelimitv3.RateLimitResponse_OK {
				passed++
			}
		}
		if passed != step.want {
			t.Errorf("step %d: %d passed, want %d", i, passed, step.want)
		}
	}
}

func TestManyClientsNeitherGrowMemoryNorFreeABusyOne(t *testing.T) {
	now := time.Now()
	l := newLimiter(func() time.Time { return now }, zap.NewNop())
	policy := &model.RateLimit{Rates: []model.Rate{{Requests: 1, Per: time.Minute}}}
	busy, other := netip.MustParseAddr(client), netip.MustParseAddr("2001:db8::")
	for i := range 110_000 {
		if i%10_000 == 0 && l.admit(policy, busy, "") != (i == 0) {
			t.Fatalf("wrong verdict on the busy client after %d others", i)
		}
		other = other.Next()
		l.admit(policy, other, "")
	}
	if got := l.emptyAt.Len(); got != 100_000 {
		t.Errorf("%d buckets, want 100000", got)
	}
}

func TestRateLimitThatIsNotWhollyUnderstoodRefuses(t *testing.T) {
	const roomy = `"rates":[{"requests":1,"per":1,"burst":100}]`
	l := newLimiter(time.Now, zap.NewNop())
	want := func(req *ratelimitv3.RateLimitRequest, code ratelimitv3.RateLimitResponse_Code) {
		t.Helper()
		if resp, err := l.ShouldRateLimit(t.Context(), req); err != nil || resp.GetOverallCode() != code {
			t.Errorf("%v: got %v, %v, want %s", req, resp, err, code)
		}
	}
	want(rateRequest(`{"format":2,"policy":{`+roomy+`}}`, client), ratelimitv3.RateLimitResponse_OK)
	for _, policy := range []string{`{`, `{"rates":[{"per":1}]}`, `{` + roomy + `,"novel":1}`, `{"format":3}`} {
		want(rateRequest(policy, client), ratelimitv3.RateLimitResponse_OVER_LIMIT)
	}
	req := rateRequest(`{`+roomy+`}`, client)
	req.Descriptors[0].Entries = append(req.Descriptors[0].Entries, &commonv3.RateLimitDescriptor_Entry{Key: "novel"})
	want(req, ratelimitv3.RateLimitResponse_OVER_LIMIT)
}

func TestRateLimitWithoutAClientIsAnError(t *testing.T) {
	if _, err := newLimiter(time.Now, zap.NewNop()).ShouldRateLimit(t.Context(), rateRequest(`{}`, "pipe")); err == nil {
		t.Error("no error")
	}
}
