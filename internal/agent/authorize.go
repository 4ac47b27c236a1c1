package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"go.uber.org/zap"

	"github.com/lintel-ingress/lintel/internal/lib/contain"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

// authorizer is Envoy's ext_authz service.
type authorizer struct {
	authv3.UnimplementedAuthorizationServer
	policies  *policies[model.Auth]
	passwords *passwords
	external  *external
	inspector *inspector
	log       *zap.Logger
}

func newAuthorizer(dir rundir.Dir, log *zap.Logger) *authorizer {
	return &authorizer{
		policies: newPolicies(validateAuth), passwords: newPasswords(), external: newExternal(dir),
		inspector: newInspector(log), log: log,
	}
}

// check is one request and the policy that it must pass.
type check struct {
	*request
	policy   *model.Auth
	policyID digest
	hashes   string
}

// verdict is what one guard says, or all of them together.
type verdict struct {
	// status is 200, 401, 403, an error's, or 0 from a guard with no opinion.
	status int
	// challenges go to the client with a 401, as WWW-Authenticate.
	challenges []string
	// cookies are the auth server's Set-Cookie headers.
	cookies []string
	// copied are headers for the backend.
	copied      http.Header
	copiedBytes int
}

// maxCopiedBytes stops a policy from multiplying one long value by giving it many names.
const maxCopiedBytes = 256 << 10

func (v *verdict) copy(name, value string) error {
	if v.copiedBytes += len(name) + len(value); v.copiedBytes > maxCopiedBytes {
		return fmt.Errorf("the headers for the backend are over %d KiB", maxCopiedBytes>>10)
	}
	v.copied.Set(name, value)
	return nil
}

func validateAuth(policy *model.Auth) error {
	if policy.Addresses == nil && policy.Basic == nil && policy.External == nil {
		return errors.New("it has no known check")
	}
	if policy.External == nil {
		return nil
	}
	ext := policy.External
	parts := slices.Concat(ext.URL, ext.Host, ext.SignIn, ext.CacheKey)
	for _, header := range ext.Headers {
		parts = append(parts, header.Value...)
	}
	for _, part := range parts {
		if part.Variable != "" && variables[part.Variable] == nil {
			return fmt.Errorf("it has the unknown variable %q", part.Variable)
		}
	}
	return nil
}

// Check decides one request. Whatever goes wrong, the request is refused.
func (a *authorizer) Check(ctx context.Context, call *authv3.CheckRequest) (*authv3.CheckResponse, error) {
	response, stopped := contain.Call(func() *authv3.CheckResponse { return a.answer(ctx, call) })
	if stopped != nil {
		stopped.Log(a.log, "a request is refused because its check hit a bug", zap.String("host", call.GetAttributes().GetRequest().GetHttp().GetHost()))
		return refusal(http.StatusInternalServerError, nil), nil
	}
	return response, nil
}

func (a *authorizer) answer(ctx context.Context, call *authv3.CheckRequest) *authv3.CheckResponse {
	extensions := call.GetAttributes().GetContextExtensions()
	if _, ok := extensions[rundir.WAFKey]; ok {
		return a.inspector.answer(ctx, call)
	}
	policy, id, policyErr := a.policies.get(extensions[rundir.PolicyKey])
	req, requestErr := newRequest(ctx, call.GetAttributes().GetRequest().GetHttp())
	if err := errors.Join(policyErr, requestErr, checkExtensions(extensions)); err != nil {
		a.log.Error("a request is refused unchecked", zap.Error(err))
		return refusal(http.StatusInternalServerError, nil)
	}
	c := &check{request: req, policy: policy, policyID: id, hashes: extensions[rundir.HashesKey]}
	v, err := a.decide(ctx, c)
	if err != nil {
		v.status = http.StatusInternalServerError
		if errors.Is(err, errBusy) {
			v.status = http.StatusServiceUnavailable
		}
	}
	response, respondErr := c.respond(v)
	if err := errors.Join(err, respondErr); err != nil && ctx.Err() == nil {
		a.log.Warn("a request is refused because its check failed", zap.String("ingress", policy.Owner),
			zap.Int32("status", int32(response.GetDeniedResponse().GetStatus().GetCode())), zap.Error(err))
	}
	return response
}

// checkExtensions refuses what a later control plane may send beside the policy.
func checkExtensions(extensions map[string]string) error {
	for key := range extensions {
		if key != rundir.PolicyKey && key != rundir.HashesKey {
			return fmt.Errorf("the route has the unknown context extension %q", key)
		}
	}
	return nil
}

// decide is nginx's access phase. With "all" the first refusal stands. With "any" the first
// approval does, and among refusals 401 beats 403. An error ends either.
func (a *authorizer) decide(ctx context.Context, c *check) (verdict, error) {
	all := verdict{status: http.StatusOK, copied: http.Header{}}
	for _, guard := range []func(context.Context, *check) (verdict, error){checkAddress, a.passwords.check, a.external.check} {
		v, err := guard(ctx, c)
		all.challenges = append(all.challenges, v.challenges...)
		all.cookies = append(all.cookies, v.cookies...)
		maps.Copy(all.copied, v.copied)
		switch {
		case err != nil:
			return all, err
		case v.status == 0:
		case (v.status == http.StatusOK) == c.policy.Any:
			all.status = v.status
			return all, nil
		case all.status != http.StatusUnauthorized:
			all.status = v.status
		}
	}
	return all, nil
}

// checkAddress approves only a client that a rule names. Otherwise a deny list would, under
// "any", let everyone else in without a password.
func checkAddress(_ context.Context, c *check) (verdict, error) {
	list := c.policy.Addresses
	switch {
	case list == nil:
		return verdict{}, nil
	case !list.Admits(c.client):
		return verdict{status: http.StatusForbidden}, nil
	case (&model.AddressList{Rules: list.Rules}).Admits(c.client):
		return verdict{status: http.StatusOK}, nil
	default:
		return verdict{}, nil
	}
}
