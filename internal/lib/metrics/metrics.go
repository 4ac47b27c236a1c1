// Package metrics defines the control plane's Prometheus metrics.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Metrics are those that count what happens. The control loop registers those that describe its state.
type Metrics struct {
	Registry *prometheus.Registry

	ChangeToACK, Translation               prometheus.Histogram
	Snapshots                              prometheus.Counter
	Pushes, PushedResources, NACKs, Writes *prometheus.CounterVec
	Leader, BrokenWatches                  prometheus.Gauge
}

// New returns metrics in a registry of their own.
func New(version string) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	auto := promauto.With(registry)
	gauge := func(name, help string) prometheus.Gauge {
		return auto.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	seconds := func(name, help string) prometheus.Histogram {
		return auto.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.0005, 2, 17)})
	}

	auto.NewGauge(prometheus.GaugeOpts{
		Name: "lintel_build_info", Help: "Always 1, with Lintel's version.", ConstLabels: prometheus.Labels{"version": version},
	}).Set(1)
	return &Metrics{
		Registry:        registry,
		ChangeToACK:     seconds("lintel_change_to_ack_seconds", "Time from seeing a change until a proxy has accepted all of it."),
		Translation:     seconds("lintel_translation_seconds", "Time to turn one batch of changes into a snapshot."),
		Snapshots:       auto.NewCounter(prometheus.CounterOpts{Name: "lintel_snapshots_total", Help: "Snapshots published."}),
		Pushes:          counters("lintel_xds_pushes_total", "xDS responses sent, by resource type.", "type"),
		PushedResources: counters("lintel_xds_pushed_resources_total", "Resources in those responses, by type.", "type"),
		NACKs:           counters("lintel_xds_nacks_total", "xDS responses that a proxy rejected, by resource type.", "type"),
		Writes:          counters("lintel_kubernetes_writes_total", "Writes to the API server.", "kind", "result"),
		Leader:          gauge("lintel_leader", "1 on the replica that writes status and Events."),
		BrokenWatches:   gauge("lintel_broken_watches", "Watches of the API server that are down."),
	}
}

// CountWrite records one write to the API server.
func (m *Metrics) CountWrite(kind string, err error) {
	result := "ok"
	if err != nil {
		result = "error"
	}
	m.Writes.WithLabelValues(kind, result).Inc()
}

// Handler serves the metrics, liveness and readiness.
func (m *Metrics) Handler(ready func() bool) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.Registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !ready() {
			http.Error(w, "the first full sync has not finished", http.StatusServiceUnavailable)
			return
		}
		_, _ = w.Write([]byte("ok\n"))
	})
	return mux
}
