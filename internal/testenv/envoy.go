package testenv

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// EnvoyOptions says how to run an Envoy.
type EnvoyOptions struct {
	// Bootstrap is YAML or JSON, and AdminSocket the path at which it puts the admin interface.
	Bootstrap   []byte
	AdminSocket string
	// DrainTime defaults to 5 seconds, and Workers to 1.
	DrainTime time.Duration
	Workers   int
	// Network, if set, is where Envoy runs.
	Network *Network
	Args    []string
	// Under is a command that runs Envoy, such as a profiler.
	Under []string
}

// Envoy is a running Envoy.
type Envoy struct {
	*Process
	admin  *http.Client
	stdout string
}

// StartEnvoy returns once the admin interface answers, which may be before Envoy is ready.
func StartEnvoy(t TB, o EnvoyOptions) *Envoy {
	t.Helper()
	dir := Dir(t)
	program, args := Program(t, "envoy"), append([]string{
		"--config-path", WriteFile(t, dir, "bootstrap.yaml", o.Bootstrap), "--disable-hot-restart",
		"--concurrency", strconv.Itoa(cmp.Or(o.Workers, 1)), "--file-flush-interval-msec", "100",
		"--drain-time-s", strconv.Itoa(int(cmp.Or(o.DrainTime, 5*time.Second).Seconds())),
	}, o.Args...)
	if len(o.Under) > 0 {
		program, args = o.Under[0], slices.Concat(o.Under[1:], []string{program}, args)
	}
	if o.Network != nil {
		program, args = Program(t, "nsenter"), o.Network.command(program, args)
	}
	stdout, err := os.Create(filepath.Join(dir, "stdout"))
	Must(t, err)
	defer stdout.Close()
	cmd := exec.Command(program, args...)
	cmd.Stdout = stdout

	e := &Envoy{Process: StartCommand(t, "envoy", cmd), stdout: stdout.Name()}
	e.admin = &http.Client{Timeout: Patience, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", o.AdminSocket)
		},
	}}
	e.Await(func() error {
		_, err := e.Admin(http.MethodGet, "/server_info")
		return err
	})
	return e
}

// Admin calls the admin interface. A status other than 200 is an error.
func (e *Envoy) Admin(method, path string) (string, error) {
	return Fetch(e.admin, method, "http://envoy"+path)
}

// Ready returns nil if Envoy says that it is ready.
func (e *Envoy) Ready() error {
	_, err := e.Admin(http.MethodGet, "/ready")
	return err
}

// AwaitReady waits until Envoy is ready.
func (e *Envoy) AwaitReady() {
	e.t.Helper()
	e.Await(e.Ready)
}

// Stat is the sum of the counters and gauges whose names match a regular expression.
func (e *Envoy) Stat(t TB, pattern string) (sum int) {
	t.Helper()
	text, err := e.Admin(http.MethodGet, "/stats?filter="+url.QueryEscape(pattern))
	Must(t, err)
	for line := range strings.Lines(text) {
		_, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		if n, err := strconv.Atoi(value); err == nil {
			sum += n
		}
	}
	return sum
}

// AccessLog is what Envoy has written to standard output.
func (e *Envoy) AccessLog(t TB) string {
	t.Helper()
	data, err := os.ReadFile(e.stdout)
	Must(t, err)
	return string(data)
}

// Fetch returns the body of an answer. A status other than 200 is an error.
func Fetch(client *http.Client, method, address string) (string, error) {
	request, err := http.NewRequestWithContext(context.Background(), method, address, nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %s: %.300s", method, address, response.Status, body)
	}
	return string(body), err
}
