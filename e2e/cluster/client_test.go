//go:build cluster

package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

// dialFrom connects from the network namespace at a path.
func dialFrom(ctx context.Context, namespace, network, address string) (net.Conn, error) {
	enter := func(path string) error {
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		return unix.Setns(fd, unix.CLONE_NEWNET)
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := unix.Open("/proc/thread-self/ns/net", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(home)
	if err := enter(namespace); err != nil {
		return nil, err
	}
	conn, err := (&net.Dialer{Timeout: 20 * time.Second}).DialContext(ctx, network, address)
	return conn, errors.Join(err, unix.Setns(home, unix.CLONE_NEWNET))
}

// outside is the network namespace of clientIP.
const outside = "/run/netns/client"

// newClient sends every request from outside the node to one address. It verifies certificates.
func newClient(address string, roots *x509.CertPool) *http.Client {
	return &http.Client{
		Timeout:       30 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			TLSClientConfig: &tls.Config{RootCAs: roots},
			DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
				return dialFrom(ctx, outside, network, address)
			},
		},
	}
}

// expect sends one request over plain HTTP on a new connection. headers are names and values in turn.
func expect(ip, url string, status int, headers ...string) error {
	client := newClient(ip+":80", nil)
	defer client.CloseIdleConnections()
	return expectOf(client, url, status, headers...)
}

// expectOf sends a POST, which Go does not silently send again once the server may have seen it.
func expectOf(client *http.Client, url string, status int, headers ...string) error {
	response, err := client.Post(url, "text/plain", nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status {
		return errors.Join(fmt.Errorf("%s: got %s %.200q, want %d", url, response.Status, body, status), err)
	}
	for i := 0; i < len(headers); i += 2 {
		if got := response.Header.Get(headers[i]); got != headers[i+1] {
			return fmt.Errorf("%s: %s is %q, want %q", url, headers[i], got, headers[i+1])
		}
	}
	return nil
}

func echoes(network, address string) error {
	conn, err := dialFrom(context.Background(), outside, network, address)
	if err != nil {
		return err
	}
	defer conn.Close()
	sent, got := "over "+network, make([]byte, len("over "+network))
	_ = conn.SetDeadline(time.Now().Add(3 * time.Second))
	if _, err := io.WriteString(conn, sent); err != nil {
		return err
	}
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != sent {
		return errors.Join(fmt.Errorf("%s %s: got %q, want %q", network, address, got, sent), err)
	}
	return nil
}

// load is steady HTTPS traffic, never retried: HTTP/1.1 with and without keep-alive, and HTTP/2.
type load struct {
	stop     func()
	served   atomic.Int64
	mu       sync.Mutex
	failures []string
}

func startLoad(address string, roots *x509.CertPool) *load {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Minute)
	var workers sync.WaitGroup
	l := &load{stop: func() { cancel(); workers.Wait() }}
	for _, kind := range []string{"HTTP/1.1", "HTTP/1.1, new connections", "HTTP/2"} {
		client := newClient(address, roots)
		transport := client.Transport.(*http.Transport)
		transport.DisableKeepAlives = kind == "HTTP/1.1, new connections"
		transport.ForceAttemptHTTP2 = kind == "HTTP/2"
		workers.Go(func() {
			defer client.CloseIdleConnections()
			for ; ctx.Err() == nil; time.Sleep(40 * time.Millisecond) {
				l.record(kind, expectOf(client, "https://shop.test/", http.StatusOK))
			}
		})
	}
	return l
}

func (l *load) record(kind string, err error) {
	if err == nil {
		l.served.Add(1)
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failures = append(l.failures, fmt.Sprintf("%s %s: %v", time.Now().Format(time.TimeOnly), kind, err))
}

// check reports once some more requests have been served.
func (l *load) check(t *testing.T) {
	t.Helper()
	enough := l.served.Load() + 30
	if err := testenv.Poll(testenv.Patience, func() error {
		if l.served.Load() < enough {
			return errors.New("requests are no longer served")
		}
		return nil
	}); err != nil {
		t.Error(err)
	}
	l.report(t)
}

// report fails the test for every request lost since the last report.
func (l *load) report(t *testing.T) {
	t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	t.Logf("%d requests served, %d lost", l.served.Swap(0), len(l.failures))
	for _, failure := range l.failures[:min(len(l.failures), 10)] {
		t.Error(failure)
	}
	l.failures = nil
}
