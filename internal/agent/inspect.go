package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"time"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lintel-ingress/lintel/internal/agent/waf"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

// The bounds of each namespace's inspections.
const (
	maxWaitingInspections = 512
	maxHeldBytes          = 64 << 20
	inspectionTime        = 30 * time.Second
	recordsPerSecond      = 100
)

// inspector answers the calls of Envoy's WAF filter.
type inspector struct {
	policies   *policies[model.WAF]
	ruleSets   *ruleSets
	turns      *gates
	held       *allowances
	log, audit *zap.Logger
}

func newInspector(log *zap.Logger) *inspector {
	return &inspector{
		policies: newPolicies(validateWAF),
		ruleSets: newRuleSets(),
		turns:    newGates(max(2, runtime.GOMAXPROCS(0)/2), maxWaitingInspections),
		held:     &allowances{most: maxHeldBytes, used: map[string]int{}},
		log:      log,
		audit:    log,
	}
}

// auditTo takes a logger that is not sampled as tightly as the one for errors.
func (i *inspector) auditTo(log *zap.Logger) {
	i.audit = log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, time.Second, recordsPerSecond, 0)
	}))
}

func validateWAF(policy *model.WAF) error {
	for _, part := range policy.TransactionID {
		if part.Variable != "" && variables[part.Variable] == nil {
			return fmt.Errorf("it has the unknown variable %q", part.Variable)
		}
	}
	return nil
}

// answer refuses what it cannot inspect. Where the rules only detect, Envoy serves the request all the same.
func (i *inspector) answer(ctx context.Context, call *authv3.CheckRequest) *authv3.CheckResponse {
	attrs := call.GetAttributes().GetRequest().GetHttp()
	extensions := call.GetAttributes().GetContextExtensions()
	policy, _, policyErr := i.policies.get(extensions[rundir.WAFKey])
	if len(extensions) > 1 {
		policyErr = errors.New("the route has an unknown context extension")
	}
	req, requestErr := newRequest(ctx, attrs)
	if err := errors.Join(policyErr, requestErr); err != nil {
		i.log.Error("a request was not inspected", zap.Error(err))
		return refusal(http.StatusInternalServerError, nil)
	}
	v, err := i.inspect(ctx, policy, req, call.GetAttributes())
	if err != nil {
		i.log.Warn("a request was not inspected", zap.String("ingress", policy.Owner),
			zap.Bool("refused", policy.Blocks), zap.Error(err))
		if errors.Is(err, errBusy) || errors.Is(err, waf.ErrTooCostly) {
			return refusal(http.StatusServiceUnavailable, nil)
		}
		return refusal(http.StatusInternalServerError, nil)
	}
	if v.Record != nil {
		i.write(policy, req, v)
	}
	switch {
	case v.Status == 0:
		return &authv3.CheckResponse{Status: status.New(codes.OK, "").Proto()}
	case v.Location != "":
		return refusal(v.Status, headerOptions("location", escape(v.Location, visible)))
	default:
		return refusal(v.Status, nil)
	}
}

func (i *inspector) inspect(ctx context.Context, policy *model.WAF, req *request, attrs *authv3.AttributeContext,
) (waf.Verdict, error) {
	ctx, cancel := context.WithTimeout(ctx, inspectionTime)
	defer cancel()
	namespace, seen := namespaceOf(policy), inspected(req, attrs)
	x := newExpansion(req)
	if seen.ID = strings.TrimSpace(x.expand(policy.TransactionID)); x.err != nil {
		return waf.Verdict{}, x.err
	}
	size := req.size + len(seen.Body)
	if !i.held.take(namespace, size) {
		return waf.Verdict{}, errBusy
	}
	defer i.held.give(namespace, size)
	leave, err := i.turns.enter(ctx, namespace)
	if err != nil {
		return waf.Verdict{}, err
	}
	defer leave()
	rules, err := i.ruleSets.get(namespace, policy.Rules)
	if err != nil {
		return waf.Verdict{}, err
	}
	return rules.Inspect(ctx, seen)
}

func namespaceOf(policy *model.WAF) string {
	namespace, _, _ := strings.Cut(policy.Owner, "/")
	return namespace
}

// inspected is the request as nginx would have shown it to ModSecurity.
func inspected(req *request, attrs *authv3.AttributeContext) *waf.Request {
	r := &waf.Request{
		Client: req.client, Method: req.method, URI: req.uri, Hostname: req.hostname(), Header: req.header.Clone(),
		Protocol: attrs.GetRequest().GetHttp().GetProtocol(), Body: attrs.GetRequest().GetHttp().GetRawBody(), Port: 80,
	}
	if req.scheme() == "https" {
		r.Port = 443
	}
	r.Header.Set("Host", req.authority)
	r.Header.Del("X-Envoy-Auth-Partial-Body")
	r.Header.Del(rundir.BodyHeader)
	if token := r.Header.Get(rundir.UpgradeHeader); token != "" {
		r.Header.Set("Upgrade", token)
		r.Header.Del(rundir.UpgradeHeader)
	}
	if r.Protocol == "HTTP/2" {
		r.Protocol = "HTTP/2.0"
	} else if len(r.Body) > 0 && r.Header.Get("Content-Length") == "" {
		r.Header.Set("Transfer-Encoding", "chunked") // Envoy has removed it.
	}
	return r
}

// write logs an audit record. Clients' text is only ever in its fields, which the logger escapes. The message has
// the namespace because sampling goes by message, so one tenant's flood drops no other's records.
func (i *inspector) write(policy *model.WAF, req *request, v waf.Verdict) {
	i.audit.Info("ModSecurity audit record of "+namespaceOf(policy),
		zap.String("ingress", policy.Owner), zap.String("transaction_id", v.Record.ID),
		zap.String("request_id", waf.Clip(req.header.Get("X-Request-Id"))), zap.Stringer("client", req.client),
		zap.String("method", waf.Clip(req.method)), zap.String("host", waf.Clip(req.authority)),
		zap.String("uri", waf.Clip(req.uri)), zap.Bool("refused", v.Status != 0), zap.Int("status", v.Status),
		zap.Reflect("matches", v.Record.Matches), zap.Strings("limits", v.Record.Limits),
		zap.Strings("tags", v.Record.Tags))
}
