package main

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

const bystanders = 2

// change is one write to the API server, and how to tell from an answer that it is live.
type change struct {
	site    h.Site
	request h.Request
	write   func() error
	live    func(h.Response) bool
	isNew   bool
}

// input is the API in which sites are written. Its methods return the one write that makes a change.
type input interface {
	// newHost first makes whatever else of this API the site needs.
	newHost(s h.Site) func() error
	switchBackend(s h.Site, service string) func() error
}

type ingresses struct{}

func (ingresses) newHost(s h.Site) func() error {
	ingress := s.Route(s.Name).Ingress
	return func() error { return s.Stack.Cluster.Create(ingress) }
}

func (ingresses) switchBackend(s h.Site, service string) func() error {
	return replacing(s, s.Route(service).Ingress)
}

func replacing(s h.Site, object apiserver.Object) func() error {
	return func() error { return s.Stack.Cluster.Replace(object) }
}

// changeKinds make everything that a change needs, short of its one write.
var changeKinds = []struct {
	name    string
	prepare func(in input, existing, absent h.Site) change
}{
	{"New host", func(in input, _, s h.Site) change {
		s.Apply(s.Service(s.Name), s.Pods(s.Name), s.Certificate(s.Name))
		return change{s, s.Request(), in.newHost(s), matches(s.Want()), true}
	}},
	{"Backend switch", func(in input, s, _ h.Site) change {
		next := s.Name + "-next"
		s.Apply(s.Service(next), s.Pods(next))
		return change{s, s.Request(), in.switchBackend(s, next), matches(h.Want{Service: next}), false}
	}},
	{"Moved pods", func(_ input, s, _ h.Site) change {
		slice := s.Pods(s.Name)
		return change{s, s.Request(), replacing(s, slice), func(r h.Response) bool {
			return r.Echo.Pod == slice.Endpoints[0].Addresses[0] || r.Echo.Pod == slice.Endpoints[1].Addresses[0]
		}, false}
	}},
	{"Renewed certificate", func(_ input, s, _ h.Site) change {
		return change{s, s.Request(), replacing(s, s.Certificate("renewed")), matches(h.Want{Cert: "renewed"}), false}
	}},
}

func matches(want h.Want) func(h.Response) bool {
	return func(r h.Response) bool { return want.Match(r) == nil }
}

// setting is what a run's subject serves.
type setting struct {
	workload string
	hosts    int
}

// run is the figures of one subject in one setting.
type run struct {
	subject string
	setting
	// kinds are in the order of changeKinds.
	kinds                 []cost
	coldStart             time.Duration
	controllerMB, proxyMB float64
	estimate              h.Estimate
	errors, closed        int
}

// cost is in milliseconds. All but worst are medians.
type cost struct{ latency, worst, controllerCPU, proxyCPU float64 }

func benchChanges(o options) (ok bool) {
	var runs []run
	ok = true
	for _, s := range o.settings() {
		for _, name := range o.subjects {
			// nginx is a bare one, which reads no Ingress, and Traefik is not compared on ListenerSets.
			if name == nginx || name == traefik && s.workload == listenerSetsWorkload {
				continue
			}
			ok = inScope(fmt.Sprintf("%s with %d %s hosts", name, s.hosts, s.workload), func(t testenv.TB) {
				r := run{subject: name, setting: s}
				r.measure(t, o.rounds)
				runs = append(runs, r)
			}) && ok
		}
	}
	printChanges(runs)
	return ok
}

func (r *run) measure(t testenv.TB, rounds int) {
	stack := h.New(t, h.Options{Layout: settings.Layout(r.subject), Cluster: apiserver.Start(t), DrainTime: time.Minute, Workers: 2})
	crowd := stack.Crowd(t, 50)
	crowd.Workload = workloads[r.workload]
	// Traefik's Ingress provider ignores the annotations, and would not match the paths that are regexes.
	crowd.Workload.Annotated = crowd.Workload.Annotated && r.subject != traefik
	var in input = ingresses{}
	var flags []string
	if r.workload == listenerSetsWorkload {
		in, flags = listenerSets{newGateway(t, stack, r.subject)}, gatewayFlags(stack)
	}
	crowd.Each(0, r.hosts, func(s h.Site) error {
		return errors.Join(s.Put(s.Service(s.Name), s.Pods(s.Name), s.Certificate(s.Name)), in.newHost(s)())
	})
	if r.subject != traefik {
		r.estimate = stack.Estimate(t, flags...)
	}
	s := r.start(t, stack, crowd, flags)

	// Work that is put off until a host's first visit is done before anything is timed.
	var wrong atomic.Int64
	crowd.Each(0, r.hosts, func(site h.Site) error {
		if site.Served() != nil {
			wrong.Add(1)
		}
		return nil
	})
	load := h.NewLoad(t, 50*time.Millisecond)
	for i := range bystanders {
		site := crowd.Site(r.hosts - 1 - i)
		load.Hold(stack.Client, site.Request(), site.Want())
	}
	for k, kind := range changeKinds {
		var changes []change
		for i := range rounds {
			changes = append(changes, kind.prepare(in, crowd.Site(k*rounds+i), crowd.Site(r.hosts+i)))
		}
		r.kinds = append(r.kinds, r.apply(t, s, changes))
	}
	tally := load.Stop()
	r.errors += int(wrong.Load()) + len(tally.Failed)
	r.closed, r.controllerMB = len(tally.Closed), s.controller.PeakMB()
	if s.proxy != nil {
		r.proxyMB = s.proxy.PeakMB()
	}
}

func (r *run) start(t testenv.TB, stack *h.Stack, crowd *h.Crowd, flags []string) (s subject) {
	began := time.Now()
	if r.subject == traefik {
		s = startTraefik(t, stack, nil, ingressProvider)
	} else {
		s = startLintel(stack, flags...)
	}
	for _, n := range []int{r.hosts - 1, r.hosts / 2, 0} {
		poll(t, began, crowd.Site(n).Served)
	}
	r.coldStart = time.Since(began)
	s.awaitIdle()
	return s
}

// apply makes the changes one at a time, each to an idle subject.
func (r *run) apply(t testenv.TB, s subject, changes []change) cost {
	var latency, controller, proxy []float64
	s.awaitIdle()
	for _, c := range changes {
		controllerBefore, proxyBefore, began := s.controller.CPU(), s.proxyCPU(), time.Now()
		testenv.Must(t, c.write())
		poll(t, began, func() error {
			got, err := c.site.Stack.Do(c.request)
			if err == nil && c.live(got) {
				return nil
			}
			if got.Status >= 500 || !c.isNew && got.Status != 200 {
				r.errors++
			}
			return fmt.Errorf("a change to %s is not live: status %d, error %v", c.site.Name, got.Status, err) //nolint:errorlint // err may be nil.
		})
		latency = append(latency, milliseconds(time.Since(began)))
		s.awaitIdle()
		controller = append(controller, milliseconds(s.controller.CPU()-controllerBefore))
		proxy = append(proxy, milliseconds(s.proxyCPU()-proxyBefore))
	}
	return cost{median(latency), slices.Max(latency), median(controller), median(proxy)}
}

// poll pauses for 4% of the time so far, which bounds both its error and the load that it adds.
func poll(t testenv.TB, began time.Time, try func() error) {
	for err := try(); err != nil; err = try() {
		if time.Since(began) > 10*time.Minute {
			t.Fatalf("%v", err)
		}
		time.Sleep(max(time.Since(began)/25, 500*time.Microsecond))
	}
}
