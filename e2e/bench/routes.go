package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

// countPatience is how long a subject may take to count its routes.
const countPatience = 30 * time.Second

// routesRun is the figures of one subject with many HTTPRoutes on one Gateway.
type routesRun struct {
	run
	newRoute cost
	// counted is how long after the last of a burst of routes attachedRoutes was right, if it was in time.
	counted time.Duration
	inTime  bool
	// writes are those of the Gateway's status, from the start of the burst until then.
	writes int
}

func benchRoutes(o options) (ok bool) {
	var runs []routesRun
	ok = true
	for _, name := range slices.DeleteFunc(slices.Clone(o.subjects), func(s string) bool { return s == nginx }) {
		ok = inScope(fmt.Sprintf("%s with %d HTTPRoutes", name, o.routes), func(t testenv.TB) {
			r := routesRun{run: run{subject: name, setting: setting{hosts: o.routes}}}
			r.measure(t, o.rounds)
			runs = append(runs, r)
		}) && ok
	}
	printRoutes(runs, o.routes)
	return ok
}

func routeRequest(s h.Site) h.Request { return h.Get("http://" + s.Host(s.Name) + "/") }

func routeServed(s h.Site) error {
	_, err := s.Stack.Expect(routeRequest(s), h.Want{Service: s.Name})
	return err
}

func (r *routesRun) measure(t testenv.TB, rounds int) {
	stack := h.New(t, h.Options{
		Layout: settings.Layout(r.subject), Cluster: apiserver.Start(t), DrainTime: time.Minute, Workers: 2,
	})
	crowd, g := stack.Crowd(t, 50), newGateway(t, stack, r.subject)
	attach := func(s h.Site) error { return writeRoute(s, g.ref(), s.Name)() }
	total := r.hosts + rounds + r.hosts/3
	crowd.Each(0, total, func(s h.Site) error { return s.Put(s.Service(s.Name), s.Pods(s.Name)) })
	crowd.Each(0, r.hosts, attach)

	var s subject
	if r.subject == traefik {
		crowd.Each(0, r.hosts, g.acceptForTraefik)
		s = startTraefik(t, stack, nil, "--providers.kubernetesgateway")
	} else {
		s = startLintel(stack, append(gatewayFlags(stack), "--publish-address", "192.0.2.1")...)
	}
	poll(t, time.Now(), func() error { return errors.Join(routeServed(crowd.Site(0)), routeServed(crowd.Site(r.hosts-1))) })
	var wrong atomic.Int64
	crowd.Each(0, r.hosts, func(site h.Site) error {
		if routeServed(site) != nil {
			wrong.Add(1)
		}
		return nil
	})
	g.awaitAttached(t, r.hosts)

	load, bystander := h.NewLoad(t, 50*time.Millisecond), crowd.Site(0)
	load.Hold(stack.Client, routeRequest(bystander), h.Want{Service: bystander.Name})
	var changes []change
	for n := r.hosts; n < r.hosts+rounds; n++ {
		site := crowd.Site(n)
		live := matches(h.Want{Service: site.Name})
		changes = append(changes, change{site, routeRequest(site), writeRoute(site, g.ref(), site.Name), live, true})
	}
	r.newRoute = r.apply(t, s, changes)

	before := g.statusWrites(t)
	crowd.Each(r.hosts+rounds, total, attach)
	r.counted, r.inTime = g.awaitAttached(t, total)
	r.writes = g.statusWrites(t) - before
	r.errors += int(wrong.Load()) + len(load.Stop().Failed)
}

// awaitAttached waits until the Gateway's listener counts so many routes.
func (g gateway) awaitAttached(t testenv.TB, routes int) (took time.Duration, inTime bool) {
	for began := time.Now(); time.Since(began) < countPatience; time.Sleep(20 * time.Millisecond) {
		body, err := g.Stack.Cluster.CoreV1().RESTClient().Get().SetHeader("Accept", "application/json").
			AbsPath("apis", gatewayv1.GroupName, "v1/namespaces", g.Namespace, "gateways", gatewayName).
			DoRaw(context.Background())
		testenv.Must(t, err)
		var got gatewayv1.Gateway
		testenv.Must(t, json.Unmarshal(body, &got))
		if listeners := got.Status.Listeners; len(listeners) == 1 && int(listeners[0].AttachedRoutes) == routes {
			return time.Since(began), true
		}
	}
	return 0, false
}

// statusWrites is the API server's own count, which includes writes that it refused.
func (g gateway) statusWrites(t testenv.TB) (writes int) {
	metrics, err := g.Stack.Cluster.CoreV1().RESTClient().Get().AbsPath("metrics").
		SetHeader("Accept", "text/plain").DoRaw(context.Background())
	testenv.Must(t, err)
	for line := range strings.Lines(string(metrics)) {
		if strings.HasPrefix(line, "apiserver_request_total{") && strings.Contains(line, `resource="gateways"`) &&
			strings.Contains(line, `subresource="status"`) && !strings.Contains(line, `verb="GET"`) {
			n, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndex(line, " "):]), 64)
			testenv.Must(t, err)
			writes += int(n)
		}
	}
	return writes
}

func printRoutes(runs []routesRun, routes int) {
	peer := slices.IndexFunc(runs, func(r routesRun) bool { return r.subject == traefik })
	var rows [][]string
	for _, r := range runs {
		sooner, counted := "-", fmt.Sprintf("not in %.0f", countPatience.Seconds())
		if peer >= 0 && r.subject != traefik {
			sooner = figure(runs[peer].newRoute.latency / r.newRoute.latency)
		}
		if r.inTime {
			counted = figure(r.counted.Seconds())
		}
		rows = append(rows, []string{
			r.subject, figure(r.newRoute.latency) + " (" + figure(r.newRoute.worst) + ")", sooner,
			strconv.Itoa(r.errors), counted, strconv.Itoa(r.writes),
		})
	}
	printTable(fmt.Sprintf("%d HTTPRoutes on one Gateway", routes), []string{
		"Subject", "A new route answers, ms: median (worst)", "Times sooner than Traefik", "Errors",
		fmt.Sprintf("`attachedRoutes` is right after %d more, s", routes/3), "Writes of the Gateway meanwhile",
	}, rows)
}
