package agent

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

const (
	// authTimeout is nginx's, whatever the Ingress's own timeouts are.
	authTimeout  = 60 * time.Second
	callsRunning = 256
	callsWaiting = 1024
	// The body is read only so that the connection can be used again.
	maxBodyBytes = 64 << 10
	maxBodyWait  = 50 * time.Millisecond
)

// external asks auth servers. It uses transports and no client, so it follows no redirect.
type external struct {
	// Each has its own pool, so a connection made under one rule never serves another.
	egress, guarded, unguarded *http.Transport
	gates                      *gates
	verdicts                   *verdicts
}

func newExternal(dir rundir.Dir) *external {
	return &external{
		egress:    newTransport(dialSocket(dir.Egress())),
		guarded:   newTransport(dialOutside()),
		unguarded: newTransport(dialAnywhere()),
		gates:     newGates(callsRunning, callsWaiting),
		verdicts:  newVerdicts(time.Now),
	}
}

func (e *external) close() {
	for _, transport := range []*http.Transport{e.egress, e.guarded, e.unguarded} {
		transport.CloseIdleConnections()
	}
}

func (e *external) check(ctx context.Context, c *check) (verdict, error) {
	ext := c.policy.External
	if ext == nil {
		return verdict{}, nil
	}
	key, cacheable, err := cacheKey(c)
	if err != nil {
		return verdict{}, err
	}
	v, cached := e.verdicts.get(key)
	if !cached {
		status, header, err := e.call(ctx, c)
		if err != nil {
			return verdict{}, fmt.Errorf("asking the auth server: %w", err)
		}
		if v, err = readAnswer(ext, status, header); err != nil {
			return verdict{}, err
		}
		if cacheable {
			e.verdicts.keep(key, v, lifetime(ext.Cache, status, header))
		}
	}
	switch {
	case v.status/100 == 2:
		v.status = http.StatusOK
	case v.status != http.StatusUnauthorized && v.status != http.StatusForbidden:
		return v, fmt.Errorf("the auth server answered %d, and only 2xx, 401 and 403 are verdicts", v.status)
	}
	return v, nil
}

func (e *external) call(ctx context.Context, c *check) (int, http.Header, error) {
	ctx, cancel := context.WithTimeout(ctx, authTimeout)
	defer cancel()
	leave, err := e.gates.enter(ctx, c.policy.Owner)
	if err != nil {
		return 0, nil, err
	}
	defer leave()
	req, err := newSubrequest(ctx, c.request, c.policy.External)
	if err != nil {
		return 0, nil, err
	}
	attempts := directAttempts
	if c.policy.External.Via != nil {
		attempts = 1 // Envoy tries the other pods.
	}
	resp, err := roundTrip(e.transport(c.policy.External), req, attempts)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusSwitchingProtocols { // Its body would ignore the context.
		defer time.AfterFunc(maxBodyWait, cancel).Stop()
		_, _ = io.CopyN(io.Discard, resp.Body, maxBodyBytes)
	}
	return resp.StatusCode, resp.Header, nil
}

func (e *external) transport(ext *model.ExternalAuth) *http.Transport {
	switch {
	case ext.Via != nil:
		return e.egress
	case ext.Loopback:
		return e.unguarded
	default:
		return e.guarded
	}
}

// readAnswer keeps only what the policy needs. The status is still the auth server's own.
func readAnswer(ext *model.ExternalAuth, status int, header http.Header) (verdict, error) {
	v := verdict{status: status, cookies: header.Values("Set-Cookie"), copied: http.Header{}}
	if status == http.StatusUnauthorized {
		v.challenges = header.Values("Www-Authenticate")
	}
	for _, h := range ext.Copy {
		if value := strings.Join(header.Values(h.From), ", "); value != "" {
			if err := v.copy(h.To, h.Prefix+value); err != nil {
				return verdict{}, err
			}
		}
	}
	return v, nil
}
