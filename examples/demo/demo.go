package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"
)

const (
	host      = "shop.localhost"
	drainTime = "5"
)

type demo struct {
	controlplane, examples string

	dir      string
	children sync.WaitGroup
	fail     context.CancelCauseFunc
}

// run returns when ctx ends or a child does, and leaves nothing behind.
func (d *demo) run(ctx context.Context) (err error) {
	if d.dir, err = os.MkdirTemp("", "lintel-demo"); err != nil {
		return err
	}
	defer os.RemoveAll(d.dir)
	ctx, d.fail = context.WithCancelCause(ctx)
	defer d.children.Wait()
	defer d.fail(nil)

	manifests, err := startBackends(d.examples, d.dir)
	if err != nil {
		return err
	}
	ports, err := choosePorts()
	if err != nil {
		return err
	}
	fmt.Println("Starting the control plane and Envoy")
	if err := d.startLintel(ctx, manifests, ports); err != nil {
		return err
	}
	if err := awaitHTTPS(ctx, ports.https); err != nil {
		return fmt.Errorf("%w\n%s", err, d.log("serve"))
	}
	curl := fmt.Sprintf("curl -k --resolve %[1]s:%[2]s:127.0.0.1 https://%[1]s:%[2]s", host, ports.https)
	fmt.Printf(`
Lintel is serving %[1]s. Try these (-k, as the certificate is self-signed):

  %[2]s/
  %[2]s/v1/orders
  %[2]s/api -H 'X-Canary: always'

And an HTTPRoute, on the same host:

  curl --resolve %[5]s:%[6]s:127.0.0.1 http://%[5]s:%[6]s/search

Debug page: http://127.0.0.1:%[3]s/
Logs:       %[4]s

Edits to the files apply at once. Press Ctrl-C to stop.
`, d.examples, curl, ports.debug, filepath.Join(d.dir, "*.log"), host, ports.http)
	<-ctx.Done()
	return context.Cause(ctx)
}

func (d *demo) startLintel(ctx context.Context, manifests []string, p ports) error {
	xds, bootstrap := "127.0.0.1:"+p.xds, filepath.Join(d.dir, "bootstrap.json")
	out, err := exec.CommandContext(ctx, d.controlplane, "bootstrap", "--xds-address", xds, "--run-dir", d.dir,
		"--drain-time", drainTime+"s", "--output", bootstrap).CombinedOutput()
	if err != nil {
		return fmt.Errorf("controlplane bootstrap: %w\n%s", err, out)
	}
	serve := []string{
		"serve", "--listen-address", "127.0.0.1", "--http-port", p.http, "--https-port", p.https,
		"--xds-address", xds, "--debug-address", "127.0.0.1:" + p.debug, "--metrics-address", "127.0.0.1:" + p.metrics,
		"--gateway-class", "lintel",
	}
	for _, path := range manifests {
		serve = append(serve, "--manifests", path)
	}
	d.start(ctx, "serve", d.controlplane, serve...)
	d.start(ctx, "agent", d.controlplane, "agent", "--run-dir", d.dir)
	d.start(ctx, "envoy", "envoy", "--config-path", bootstrap, "--disable-hot-restart", "--concurrency", "1",
		"--drain-time-s", drainTime, "--file-flush-interval-msec", "200")
	return nil
}

// start runs a program until ctx ends. If it ends sooner, so does the demo.
func (d *demo) start(ctx context.Context, name, program string, args ...string) {
	d.children.Go(func() {
		log, err := os.Create(filepath.Join(d.dir, name+".log"))
		if err != nil {
			d.fail(err)
			return
		}
		defer log.Close()
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Stdout, cmd.Stderr = log, log
		if err := cmd.Start(); err != nil {
			d.fail(err)
			return
		}
		_ = cmd.Wait() // Any end is reported alike.
		d.fail(fmt.Errorf("%s ended (%s):\n%s", name, cmd.ProcessState, d.log(name)))
	})
}

// log is the end of a child's log.
func (d *demo) log(name string) []byte {
	data, _ := os.ReadFile(filepath.Join(d.dir, name+".log")) // It only adds to another error.
	return data[max(0, len(data)-2000):]
}

// awaitHTTPS takes any answer, since the examples may have been edited.
func awaitHTTPS(ctx context.Context, port string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, 2*time.Minute, fmt.Errorf("nothing answers on port %s", port))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, "https://"+net.JoinHostPort("127.0.0.1", port), nil)
	if err != nil {
		return err
	}
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		if response, err := transport.RoundTrip(request); err == nil {
			return response.Body.Close()
		}
	}
	return context.Cause(ctx)
}
