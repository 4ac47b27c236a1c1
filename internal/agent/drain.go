package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"regexp"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/lintel-ingress/lintel/internal/lib/rundir"
)

const drainPoll = 200 * time.Millisecond

// notTraffic matches the gauges of listeners that serve no client, and each worker's share of a total.
var notTraffic = regexp.MustCompile(`^listener\.(admin|probe|egress|idle)\.|\.worker_\d+\.downstream_cx_active$`)

// admin is Envoy's admin interface.
type admin struct {
	client *http.Client
	log    *zap.Logger
}

func newAdmin(dir rundir.Dir, log *zap.Logger) *admin {
	transport := &http.Transport{DialContext: dialSocket(dir.Admin()), DisableKeepAlives: true}
	return &admin{client: &http.Client{Transport: transport, Timeout: 5 * time.Second}, log: log}
}

// undrain puts back in service an Envoy that outlived the previous agent.
func (a *admin) undrain(ctx context.Context) {
	defer a.stayReady(ctx, false)
	if _, err := a.call(ctx, http.MethodPost, "/healthcheck/ok"); err != nil && !absent(err) && ctx.Err() == nil {
		a.log.Warn("cannot reach Envoy's admin interface, which draining needs", zap.Error(err))
	}
}

// drain returns when the delay has passed and Envoy has no connection left, when the timeout has
// passed as well, or when there is no Envoy.
//
// A failed health check turns /healthz to 503 and ends each connection after its next response, while
// new ones are still accepted. /drain_listeners would add nothing, and cannot be undone.
func (a *admin) drain(ctx context.Context, delay, timeout time.Duration) {
	a.log.Info("draining Envoy", zap.Stringer("shutdownDelay", delay), zap.Stringer("drainTimeout", timeout))
	start := time.Now()
	for {
		delaying := time.Since(start) < delay
		// Both are repeated, because Envoy forgets them in a restart.
		a.stayReady(ctx, delaying)
		_, err := a.call(ctx, http.MethodPost, "/healthcheck/fail")
		open := 0
		if err == nil && !delaying {
			if open, err = a.connections(ctx); err == nil && open == 0 {
				a.log.Info("Envoy is drained")
				return
			}
		}
		if absent(err) {
			a.log.Info("Envoy is not running, so there is nothing to drain")
			return
		}
		if time.Since(start) >= delay+timeout {
			a.log.Warn("--drain-timeout has passed", zap.Int("connections", open), zap.Error(err))
			return
		}
		time.Sleep(drainPoll)
	}
}

// stayReady keeps /ready at 200 although the health check has failed, or stops doing so.
//
// Its error is of no use. The bootstrap of release 0.1.0 has no runtime that can be changed, so there
// /ready follows the health check. Any other fault shows in the call for the health check too.
func (a *admin) stayReady(ctx context.Context, on bool) {
	percent := "0"
	if on {
		percent = "100"
	}
	_, _ = a.call(ctx, http.MethodPost, "/runtime_modify?"+rundir.StayReadyKey+"="+percent)
}

// connections counts those of clients.
func (a *admin) connections(ctx context.Context) (int, error) {
	gauges, err := a.gauges(ctx, `^listener\..*\.downstream_cx_active$`)
	open := 0
	for name, value := range gauges {
		if !notTraffic.MatchString(name) {
			open += int(value)
		}
	}
	return open, err
}

// gauges returns the values of those whose names match a regex.
func (a *admin) gauges(ctx context.Context, filter string) (map[string]int64, error) {
	query := url.Values{"format": {"json"}, "type": {"Gauges"}, "filter": {filter}}
	body, err := a.call(ctx, http.MethodGet, "/stats?"+query.Encode())
	if err != nil {
		return nil, err
	}
	var reply struct {
		Stats []struct {
			Name  string `json:"name"`
			Value int64  `json:"value"`
		} `json:"stats"`
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return nil, fmt.Errorf("reading Envoy's stats: %w", err)
	}
	values := map[string]int64{}
	for _, gauge := range reply.Stats {
		values[gauge.Name] = gauge.Value
	}
	return values, nil
}

func (a *admin) call(ctx context.Context, method, target string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, "http://envoy"+target, nil)
	if err != nil {
		return nil, err
	}
	resp, err := a.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s %s: %s", method, req.URL.Path, resp.Status)
	}
	return io.ReadAll(resp.Body)
}

// absent tells an Envoy that is not running from one that is merely slow.
func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED)
}
