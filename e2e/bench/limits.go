package main

import (
	"encoding/hex"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	core "k8s.io/api/core/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/lib/certs"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/engine"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// addedCost is what one Ingress adds to Envoy: MiB at the peak, and processor milliseconds for a change by a
// neighbour in the same route table and for a request to the Ingress itself.
type addedCost struct{ memory, change, request float64 }

// bound is the most that docs/sizing.md allows. Its times hold for the machine that docs/performance.md names.
var bound = addedCost{memory: 750, change: 8000, request: 750}

// benchLimits grows each shape until the translator refuses it, and gives the largest to an Envoy.
func benchLimits(o options) (ok bool) {
	var rows [][]string
	ok = true
	for _, s := range shapes(rand.New(rand.NewPCG(o.seed, 0)), o.mixes) {
		if !strings.Contains(s.String(), o.shapes) {
			continue
		}
		ok = inScope(s.String(), func(t testenv.TB) {
			paths, b := measureShape(t, s, o.share)
			rows = append(rows, []string{s.String(), strconv.Itoa(paths), figure(b.memory), figure(b.change), figure(b.request)})
			if b.memory > bound.memory || b.change > bound.change || b.request > bound.request {
				t.Errorf("it adds %+v, and the manual allows %+v", b, bound)
			}
		}) && ok
	}
	printTable("What the largest Ingress of each shape adds to Envoy",
		[]string{"Shape", "Paths", "Memory, MiB", "A neighbour's change, ms", "A request, ms"}, rows)
	return ok
}

func measureShape(t testenv.TB, s shape, share float64) (paths int, added addedCost) {
	stack := h.New(t, h.Options{Files: true})
	app := stack.App(t)
	app.Service("web")
	headers, keys := map[string]string{}, map[string]string{}
	for name := range strings.SplitSeq(repeated(200, "Y#", ","), ",") {
		headers[name] = "a"
	}
	for _, f := range s.features {
		maps.Copy(keys, f.settings)
	}
	configMaps := []*core.ConfigMap{app.ConfigMap("settings", keys), app.ConfigMap(headersName, headers)}
	paths = largestAccepted(func(n int) bool { return accepted(t, stack, s.ingress(app, n), configMaps) })
	if paths == 0 {
		return 0, addedCost{}
	}

	envoy := stack.Start("--configmap", app.Namespace+"/settings").Proxies[0]
	alone := addedCost{change: neighboursChange(t, app, "/before")}
	alone.memory = envoy.PeakMB()
	taken := max(int(float64(paths)*share), 1)
	s.ingress(app, taken).Apply()
	// Files are read in no order, but this one is written later, and so is never read before the other.
	neighboursChange(t, app, "/settled")
	request, change := costliestRequest(t, stack, s), neighboursChange(t, app, "/after")
	stack.WantNoRejection(t)
	scale := float64(paths) / float64(taken)
	return paths, addedCost{(envoy.PeakMB() - alone.memory) * scale, (change - alone.change) * scale, request * scale}
}

// largestAccepted is right to within 3%.
func largestAccepted(accepted func(paths int) bool) int {
	low, high := 0, 1<<13
	for high-low > max(1, low/32) {
		if middle := (low + high) / 2; accepted(middle) {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

func accepted(t testenv.TB, stack *h.Stack, ingress *h.Ingress, configMaps []*core.ConfigMap) bool {
	ref := func(kind object.Kind, name string) object.Ref {
		return object.Ref{Kind: kind, Namespace: ingress.Namespace, Name: name}
	}
	flags := settings.Default()
	flags.IngressClasses, flags.NginxClasses = []string{stack.NginxClass}, []string{stack.NginxClass}
	flags.ConfigMap, flags.Loopback = ref(object.ConfigMap, configMaps[0].Name), true
	e := engine.New(flags, time.Now())
	chain, key, err := certs.GenerateDefault(time.Now())
	testenv.Must(t, err)
	testenv.Must(t, e.SetDefaultCertificate(chain, key))
	e.Apply(object.Change{Ref: ref(object.Ingress, ingress.Name), Object: ingress.Ingress})
	for _, c := range configMaps {
		e.Apply(object.Change{Ref: ref(object.ConfigMap, c.Name), Object: c})
	}
	e.Settle(nil)
	problems := e.Problems()
	if slices.ContainsFunc(problems, func(p problem.Problem) bool { return p.Code == problem.LimitExceeded }) {
		return false
	}
	for _, p := range problems {
		if p.Severity == problem.Error && p.Absent.IsZero() {
			t.Fatalf("the shape is faulty, so it would cost too little: %s", p.Text())
		}
	}
	return true
}

// neighboursChange gives another Ingress a new path, and returns what that took of Envoy.
func neighboursChange(t testenv.TB, app *h.App, path string) float64 {
	envoy, host := app.Stack.Proxies[0], sameTable(0)
	before, began := envoy.CPU(), time.Now()
	app.Ingress("neighbour").Prefix(host, path, "web").Apply()
	poll(t, began, func() error {
		_, err := app.Stack.Expect(h.Get("http://"+host+path), h.Want{Service: "web"})
		return err
	})
	app.Stack.AwaitCurrent(t)
	return milliseconds(envoy.CPU() - before)
}

// costliestRequest sends paths of 8,000 characters, which is as long as nginx takes. They match nothing, so
// every candidate is tried, and they are random, so that automata fill.
func costliestRequest(t testenv.TB, stack *h.Stack, s shape) (worst float64) {
	envoy, host := stack.Proxies[0], strings.Replace(s.hosts.host(0), "*", "www", 1)
	random, noise := rand.NewChaCha8([32]byte{}), make([]byte, 4000)
	for range 20 {
		_, _ = random.Read(noise) // It never fails.
		before := envoy.CPU()
		_, err := stack.Do(h.Get("http://" + host + "/" + hex.EncodeToString(noise)))
		testenv.Must(t, err)
		worst = max(worst, milliseconds(envoy.CPU()-before))
	}
	return worst
}
