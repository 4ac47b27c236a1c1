package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

const (
	instructionsPart = "instructions"
	// Envoy fills its caches during the first requests, so those are not counted.
	warmRequests, countedRequests = 20, 200
)

// countedRequest is a kind of request whose instructions are counted.
type countedRequest struct {
	name, url string
	request   []byte
}

// benchInstructions compares requests with the same ones under the released commit.
func benchInstructions(t testenv.TB) {
	kinds := []countedRequest{
		{"HTTP", "http://" + requestHost, pageRequest(requestHost)},
		{"HTTPS, with a Host equal to the SNI", "https://" + requestHost, pageRequest(requestHost)},
		{"HTTPS, with a port in the Host", "https://" + requestHost, pageRequest(requestHost + ":443")},
	}
	now, before := countInstructions(t, h.Binary(), kinds), countInstructions(t, testenv.Released(t).Binary, kinds)
	var rows [][]string
	for i, kind := range kinds {
		rows = append(rows, []string{kind.name, figure(now[i]), figure(before[i]), figure(now[i] / before[i])})
	}
	printTable("Instructions for a request", []string{"Request", "Now", "Release 0.1.0", "Ratio"}, rows)
	benchForwarded(t, now[0])
}

// benchForwarded compares requests from a trusted proxy with the instructions of a direct one.
func benchForwarded(t testenv.TB, direct float64) {
	var kinds []countedRequest
	for _, entries := range []string{
		"192.0.2.1", "192.0.2.1:5000", "[2001:db8::1]:5000", "192.0.2.1, [2001:db8::1]:5000",
	} {
		request := pageRequest(requestHost, "X-Forwarded-For: "+entries)
		kinds = append(kinds, countedRequest{entries, "http://" + requestHost, request})
	}
	var rows [][]string
	for i, count := range countInstructions(t, h.Binary(), kinds, "--trusted-proxies", "127.0.0.0/8") {
		rows = append(rows, []string{kinds[i].name, figure(count), figure(count / direct)})
	}
	printTable("Instructions behind a trusted proxy", []string{"X-Forwarded-For", "Now", "Times a direct request"}, rows)
}

// countInstructions returns a figure for each kind. The flags go to serve.
func countInstructions(t testenv.TB, binary string, kinds []countedRequest, flags ...string) (each []float64) {
	profile := callgrind{out: filepath.Join(testenv.Dir(t), "callgrind")}
	stack := h.New(t, h.Options{Files: true, Binary: binary, EnvoyUnder: profile.command(t)})
	app := stack.App(t)
	app.ServiceWith("web", h.Backend{Raw: answer})
	for i, host := range []string{requestHost, "a.example.test", "b.example.test", "c.example.test"} {
		name := fmt.Sprint("site", i)
		app.TLSSecret(name, testenv.SelfSigned(name, host))
		app.Ingress(name).Nginx().TLS(name, host).Prefix(host, "/", "web").Annotate("ssl-redirect", "false").Apply()
	}
	envoy := stack.Start(flags...).Proxies[0]
	defer envoy.Kill()
	profile.pid = envoy.PID()
	profile.tell(t, "instrumentation", "on")

	for _, kind := range kinds {
		conn, err := stack.Dial(h.Get(kind.url))
		testenv.Must(t, err)
		testenv.Must(t, conn.SetDeadline(time.Now().Add(5*testenv.Patience)))
		reader := bufio.NewReader(conn)
		for n := range warmRequests + countedRequests {
			if n == warmRequests {
				profile.tell(t, "zero")
			}
			testenv.Must(t, ask(conn, reader, kind.request))
		}
		each = append(each, profile.busiestThread(t)/countedRequests)
		conn.Close()
	}
	return each
}

// callgrind drives valgrind's tool of that name.
type callgrind struct {
	out   string
	pid   int
	dumps int
}

func (c *callgrind) command(t testenv.TB) []string {
	return []string{
		testenv.Program(t, "valgrind"), "--tool=callgrind", "--instr-atstart=no", "--separate-threads=yes",
		"--callgrind-out-file=" + c.out,
	}
}

func (c *callgrind) tell(t testenv.TB, command ...string) {
	testenv.Output(t, "vgdb", append([]string{"--pid=" + strconv.Itoa(c.pid)}, command...)...)
}

var callgrindTotal = regexp.MustCompile(`(?m)^summary: (\d+)`)

// busiestThread returns the instructions of Envoy's worker since the counts were last set to zero.
func (c *callgrind) busiestThread(t testenv.TB) (most float64) {
	c.tell(t, "dump")
	c.dumps++
	threads, err := filepath.Glob(fmt.Sprintf("%s.%d-*", c.out, c.dumps))
	testenv.Must(t, err)
	for _, path := range threads {
		dump, err := os.ReadFile(path)
		testenv.Must(t, err)
		if total := callgrindTotal.FindSubmatch(dump); total != nil {
			count, err := strconv.ParseFloat(string(total[1]), 64)
			testenv.Must(t, err)
			most = max(most, count)
		}
	}
	if most == 0 {
		t.Fatalf("callgrind has counted nothing in %v", threads)
	}
	return most
}
