package xdsauth

import "github.com/prometheus/client_golang/prometheus"

var (
	expiryMetric = prometheus.NewDesc("lintel_xds_credential_expiry_timestamp_seconds",
		"When the newest credential for Envoys expires.", nil, nil)
	renewalMetric = prometheus.NewDesc("lintel_xds_credential_issue_timestamp_seconds",
		"When the newest credential for Envoys was issued.", nil, nil)
	refusedMetric = prometheus.NewDesc("lintel_xds_refused_connections_total",
		"Connections to xDS that showed no current credential.", nil, nil)
)

// Describe implements prometheus.Collector.
func (m *Manager) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(m, out) }

// Collect implements prometheus.Collector.
func (m *Manager) Collect(out chan<- prometheus.Metric) {
	newest := m.server.keyring().newest()
	out <- prometheus.MustNewConstMetric(expiryMetric, prometheus.GaugeValue, float64(newest.expires.Unix()))
	out <- prometheus.MustNewConstMetric(renewalMetric, prometheus.GaugeValue, float64(newest.issued.Unix()))
	out <- prometheus.MustNewConstMetric(refusedMetric, prometheus.CounterValue, float64(m.server.refused.Load()))
}
