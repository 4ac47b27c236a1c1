package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

const (
	connections = 32
	body        = "hello\n"
	// A shared machine's speed drifts within seconds, so the targets take short turns.
	turn = 100 * time.Millisecond
)

// target is one host of a proxy with one worker, and its figures for each turn.
type target struct {
	name, host string
	client     h.Client
	process    *testenv.Process
	// envoy is nil for other proxies.
	envoy *testenv.Envoy
	// manyPaths is the same proxy's pathsHost, or nil.
	manyPaths *target

	conns               []net.Conn
	perSecond, cpuMicro []float64
}

func benchRequests(t testenv.TB, o options) {
	proxies := startProxies(t, o)
	var targets []*target
	for _, proxy := range proxies {
		if targets = append(targets, proxy); proxy.manyPaths != nil {
			targets = append(targets, proxy.manyPaths)
		}
	}
	for _, target := range targets {
		target.connect(t)
		target.drive(t, 5*turn)
		target.perSecond, target.cpuMicro = nil, nil
		if target.envoy == nil {
			continue
		}
		if got, want := target.logFields(t), targets[0].logFields(t); !slices.Equal(got, want) {
			t.Fatalf("the %s layout logs %v, but the static Envoy logs %v", target.name, got, want)
		}
	}
	for first := range o.rounds * max(1, int(o.duration/turn)) {
		for i := range targets {
			targets[(first+i)%len(targets)].drive(t, turn)
		}
	}
	printRequests(proxies)
}

func (g *target) logFields(t testenv.TB) []string {
	var entry map[string]json.RawMessage
	testenv.Eventually(t, func() error { return json.NewDecoder(strings.NewReader(g.envoy.AccessLog(t))).Decode(&entry) })
	return slices.Sorted(maps.Keys(entry))
}

func (g *target) connect(t testenv.TB) {
	for range connections {
		conn, err := g.client.Dial(h.Get("https://" + g.host))
		testenv.Must(t, err)
		t.Cleanup(func() { conn.Close() })
		g.conns = append(g.conns, conn)
	}
}

// drive keeps every connection busy for a turn.
func (g *target) drive(t testenv.TB, duration time.Duration) {
	var answered atomic.Int64
	var clients errgroup.Group
	request := pageRequest(g.host)
	before, began := g.process.CPU(), time.Now()
	for _, conn := range g.conns {
		testenv.Must(t, conn.SetDeadline(began.Add(duration+testenv.Patience)))
		clients.Go(func() error {
			for reader := bufio.NewReader(conn); time.Since(began) < duration; answered.Add(1) {
				if err := ask(conn, reader, request); err != nil {
					return fmt.Errorf("%s: %w", g.name, err)
				}
			}
			return nil
		})
	}
	testenv.Must(t, clients.Wait())
	n := float64(answered.Load())
	g.perSecond = append(g.perSecond, n/time.Since(began).Seconds())
	g.cpuMicro = append(g.cpuMicro, float64((g.process.CPU()-before).Microseconds())/n)
}

// pageRequest is the GET that every subject answers. Each header is a whole line without its end.
func pageRequest(host string, headers ...string) []byte {
	request := fmt.Appendf(nil, "GET %s/page HTTP/1.1\r\nHost: %s\r\nUser-Agent: bench\r\n", lastPath, host)
	for _, header := range headers {
		request = append(request, header+"\r\n"...)
	}
	return append(request, "\r\n"...)
}

// ask and answer do the least that HTTP allows, so that the proxy is what limits the rate.
func ask(conn net.Conn, reader *bufio.Reader, request []byte) error {
	if _, err := conn.Write(request); err != nil {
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

// ratios compares each turn with the other target's neighbouring one. They come sorted.
func ratios(figures, others []float64) (all []float64) {
	for i, x := range figures {
		all = append(all, x/others[i])
	}
	slices.Sort(all)
	return all
}

func printRequests(proxies []*target) {
	var rows [][]string
	for _, g := range proxies {
		against, paths := ratios(g.cpuMicro, proxies[0].cpuMicro), "-"
		if g.manyPaths != nil {
			paths = figure(median(ratios(g.manyPaths.cpuMicro, g.cpuMicro)))
		}
		rows = append(rows, []string{
			g.name, figure(median(g.perSecond)), figure(median(g.cpuMicro)),
			fmt.Sprintf("%.2f (%.2f to %.2f)", median(against), against[len(against)/4], against[3*len(against)/4]), paths,
		})
	}
	printTable("Requests through one worker: medians of the turns", []string{
		"Subject", "Requests per second", "Processor µs each", "Times the static Envoy's (quartiles)",
		fmt.Sprintf("The last of %d paths, times its own", pathCount),
	}, rows)
}
