package control

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lintel-ingress/lintel/internal/lib/metrics"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/engine"
	"github.com/lintel-ingress/lintel/internal/pipeline/progress"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/xds"
)

var (
	readyDesc     = prometheus.NewDesc("lintel_ready", "1 once the first full sync is being served.", nil, nil)
	ingressesDesc = prometheus.NewDesc("lintel_ingresses", "Ingresses served.", nil, nil)
	hostsDesc     = prometheus.NewDesc("lintel_hosts", "Hosts served.", nil, nil)
	problemsDesc  = prometheus.NewDesc("lintel_problems", "Present problems.", []string{"code", "severity"}, nil)
	proxiesDesc   = prometheus.NewDesc("lintel_proxies", "Proxies connected to this replica.", []string{"state"}, nil)
	waitingDesc   = prometheus.NewDesc("lintel_proxies_waiting", "Proxies from which this replica holds changes back.",
		[]string{"reason"}, nil)
	expiryDesc = prometheus.NewDesc("lintel_certificate_expiry_timestamp_seconds", "When a served certificate expires.",
		[]string{"namespace", "secret"}, nil)
)

// Hooks count what an xDS server does.
func Hooks(m *metrics.Metrics) xds.Hooks {
	return xds.Hooks{
		Pushed: func(t xds.Type, resources int) {
			m.PushedResources.WithLabelValues(t.String()).Add(float64(resources))
			m.Pushes.WithLabelValues(t.String()).Inc()
			// A series that began at 1 would hide the first NACK from rate().
			m.NACKs.WithLabelValues(t.String())
		},
		Nacked:   func(t xds.Type) { m.NACKs.WithLabelValues(t.String()).Inc() },
		Accepted: func(latency time.Duration) { m.ChangeToACK.Observe(latency.Seconds()) },
	}
}

// collector reads the loop's state when it is scraped, which costs a change nothing and leaves no
// stale series behind.
type collector struct{ loop *Loop }

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		readyDesc, ingressesDesc, hostsDesc, problemsDesc, proxiesDesc, waitingDesc, expiryDesc,
	} {
		out <- desc
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	proxies := map[progress.Standing]int64{progress.Current: 0, progress.Behind: 0, progress.Rejecting: 0}
	var held, paced int64
	for _, proxy := range c.loop.Proxies() {
		proxies[progress.StandingOf(proxy)]++
		if proxy.Held {
			held++
		}
		if !proxy.PacedUntil.IsZero() {
			paced++
		}
	}
	gauge(waitingDesc, held, "held")
	gauge(waitingDesc, paced, "paced")
	for standing, n := range proxies {
		gauge(proxiesDesc, n, string(standing))
	}

	problems := map[problem.Entry]int64{}
	for _, p := range append(c.loop.problems.all(), c.loop.proxyProblems()...) {
		problems[problem.Entry{Code: p.Code, Severity: p.Severity}]++
	}
	for kind, n := range problems {
		gauge(problemsDesc, n, string(kind.Code), string(kind.Severity))
	}

	if !c.loop.Ready() {
		gauge(readyDesc, 0)
		return
	}
	gauge(readyDesc, 1)
	gauge(ingressesDesc, int64(c.loop.ingresses.served()))
	hosts, expiries := c.survey()
	gauge(hostsDesc, hosts)
	for secret, expiry := range expiries {
		gauge(expiryDesc, expiry.Unix(), secret.Namespace, secret.Name)
	}
}

func (c collector) survey() (hosts int64, expiries map[object.Ref]time.Time) {
	expiries = map[object.Ref]time.Time{}
	note := func(certificate *model.Certificate) {
		if certificate != nil && !certificate.Source.Object.IsZero() {
			expiries[certificate.Source.Object] = certificate.NotAfter
		}
	}
	c.loop.Read(func(e *engine.Engine) {
		note(e.DefaultCertificate())
		for host := range e.Hosts() {
			note(host.Certificate)
			if host.Name != model.CatchAll {
				hosts++
			}
		}
	})
	return hosts, expiries
}
