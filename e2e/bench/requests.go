package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

const (
	connections = 32
	requestHost = "www.example.test"
	body        = "hello\n"
	// A shared machine's speed drifts within seconds, so the targets take short turns.
	turn = 100 * time.Millisecond
)

// target is an Envoy with one worker, and its figures for each turn.
type target struct {
	name                string
	client              h.Client
	envoy               *testenv.Envoy
	conns               []net.Conn
	perSecond, cpuMicro []float64
}

func benchRequests(t testenv.TB, o options) {
	certificate := testenv.SelfSigned("bench", requestHost)
	cluster := apiserver.Start(t)
	var targets []*target
	var pod string
	for _, layout := range slices.DeleteFunc(slices.Clone(o.subjects), func(s string) bool { return s == traefik }) {
		stack := h.New(t, h.Options{Layout: settings.Layout(layout), Cluster: cluster})
		stack.Crowd(t, 1).Each(0, o.requestHosts, h.Site.Create)
		app := stack.App(t)
		pod = app.ServiceWith("web", h.Backend{Raw: answer}).Pods[0].Address
		app.TLSSecret("web", certificate)
		app.Ingress("web").TLS("web", requestHost).Prefix(requestHost, "/", "web").Apply()
		stack.Start()
		targets = append(targets, &target{name: layout, client: stack.Client, envoy: stack.Proxies[0].Envoy})
	}
	if len(targets) == 0 {
		t.Fatalf("--subjects names no layout of Lintel")
	}
	targets = slices.Insert(targets, 0, startStatic(t, staticEnvoy, certificate, pod, o.requestHosts))
	if o.requestHosts > 0 {
		// Envoy is slower with many hosts in its heap, whoever configures it. This row shows by how much.
		targets = append(targets, startStatic(t, staticEnvoy+", one host", certificate, pod, 0))
	}

	for _, target := range targets {
		target.connect(t)
		target.drive(t, time.Second)
		target.perSecond, target.cpuMicro = nil, nil
		if got, want := target.logFields(t), targets[0].logFields(t); !slices.Equal(got, want) {
			t.Fatalf("the %s layout logs %v, but the static Envoy logs %v", target.name, got, want)
		}
	}
	for first := range o.rounds * max(1, int(o.duration/turn)) {
		for i := range targets {
			targets[(first+i)%len(targets)].drive(t, turn)
		}
	}
	printRequests(targets)
}

func (g *target) logFields(t testenv.TB) []string {
	var entry map[string]json.RawMessage
	testenv.Eventually(t, func() error { return json.NewDecoder(strings.NewReader(g.envoy.AccessLog(t))).Decode(&entry) })
	return slices.Sorted(maps.Keys(entry))
}

func (g *target) connect(t testenv.TB) {
	for range connections {
		conn, err := g.client.Dial(h.Get("https://" + requestHost))
		testenv.Must(t, err)
		t.Cleanup(func() { conn.Close() })
		g.conns = append(g.conns, conn)
	}
}

// drive keeps every connection busy for a turn.
func (g *target) drive(t testenv.TB, duration time.Duration) {
	var answered atomic.Int64
	var clients errgroup.Group
	before, began := g.envoy.CPU(), time.Now()
	for _, conn := range g.conns {
		testenv.Must(t, conn.SetDeadline(began.Add(duration+testenv.Patience)))
		clients.Go(func() error {
			for reader := bufio.NewReader(conn); time.Since(began) < duration; answered.Add(1) {
				if err := ask(conn, reader); err != nil {
					return fmt.Errorf("%s: %w", g.name, err)
				}
			}
			return nil
		})
	}
	testenv.Must(t, clients.Wait())
	n := float64(answered.Load())
	g.perSecond = append(g.perSecond, n/time.Since(began).Seconds())
	g.cpuMicro = append(g.cpuMicro, float64((g.envoy.CPU()-before).Microseconds())/n)
}

// ask and answer do the least that HTTP allows, so that Envoy is what limits the rate.
func ask(conn net.Conn, reader *bufio.Reader) error {
	if _, err := io.WriteString(conn, "GET / HTTP/1.1\r\nHost: "+requestHost+"\r\nUser-Agent: bench\r\n\r\n"); err != nil {
		return err
	}
	status, err := reader.ReadSlice('\n')
	if err != nil {
		return err
	}
	if !bytes.HasPrefix(status, []byte("HTTP/1.1 200")) {
		return fmt.Errorf("got %q", status)
	}
	if err := skipHeader(reader); err != nil {
		return err
	}
	_, err = reader.Discard(len(body))
	return err
}

func answer(conn net.Conn) {
	response := fmt.Appendf(nil, "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	for reader := bufio.NewReader(conn); skipHeader(reader) == nil; {
		if _, err := conn.Write(response); err != nil {
			return
		}
	}
}

func skipHeader(reader *bufio.Reader) error {
	for {
		if line, err := reader.ReadSlice('\n'); err != nil || len(line) == len("\r\n") {
			return err
		}
	}
}

func printRequests(targets []*target) {
	var rows [][]string
	for _, g := range targets {
		var shares []float64
		for i, rate := range g.perSecond {
			shares = append(shares, 100*rate/targets[0].perSecond[i])
		}
		slices.Sort(shares)
		rows = append(rows, []string{
			g.name, figure(median(g.perSecond)),
			fmt.Sprintf("%.0f%% (%.0f to %.0f)", median(shares), shares[len(shares)/4], shares[3*len(shares)/4]), figure(median(g.cpuMicro)),
		})
	}
	printTable("Requests through one Envoy worker: medians of the turns",
		[]string{"Subject", "Requests per second", "Against the static Envoy (quartiles)", "Processor µs per request"}, rows)
}
