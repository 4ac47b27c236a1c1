// Package sizing estimates what a configuration costs Envoy and the control plane. Its rates are fitted
// to the benchmark, and e2e/scale holds them to real processes.
package sizing

import "time"

// Load is the amounts in a configuration that cost memory or time.
type Load struct {
	Hosts, Routes, Backends, Endpoints int
	// Certificates counts one for each host that presents one, and CertificateBytes their PEM.
	Certificates, CertificateBytes int
	// Chains are the filter chains of hosts, and ChainBytes their encoded size. Envoy builds a connection
	// manager for each, and ManagerBytes is the encoded size of all those.
	Chains, ChainBytes, ManagerBytes int
	// TableBytes is the encoded size of all route tables, and RegexBytes the text of their paths' regexes.
	TableBytes, RegexBytes int
	// ChangeBytes is how much of the tables Envoy reads again, on average, when one host's routes change.
	ChangeBytes int
	// GatewayObjects are the Gateways, ListenerSets and routes. The control plane holds each with its status.
	GatewayObjects int
}

// Plus is the sum of two loads.
func (l Load) Plus(m Load) Load {
	return Load{
		Hosts: l.Hosts + m.Hosts, Routes: l.Routes + m.Routes,
		Backends: l.Backends + m.Backends, Endpoints: l.Endpoints + m.Endpoints,
		Certificates: l.Certificates + m.Certificates, CertificateBytes: l.CertificateBytes + m.CertificateBytes,
		Chains: l.Chains + m.Chains, ChainBytes: l.ChainBytes + m.ChainBytes, ManagerBytes: l.ManagerBytes + m.ManagerBytes,
		TableBytes: l.TableBytes + m.TableBytes, RegexBytes: l.RegexBytes + m.RegexBytes,
		ChangeBytes: l.ChangeBytes + m.ChangeBytes, GatewayObjects: l.GatewayObjects + m.GatewayObjects,
	}
}

// Bytes is an amount of memory.
type Bytes int64

// MiB rounds up.
func (b Bytes) MiB() int { return int((b + 1<<20 - 1) >> 20) }

// Envoy is the peak resident memory of an Envoy with two workers, once every host has been visited and
// while changes are made. Open connections come on top.
func (l Load) Envoy() Bytes {
	return Bytes(73<<20 +
		l.Certificates*(48<<10) + l.CertificateBytes*4 +
		l.Chains*(24<<10) + l.ManagerBytes*3 +
		l.Backends*(44<<10) + l.Endpoints*(2<<10) +
		l.TableBytes*20 + l.RegexBytes*30)
}

// ControlPlane is the peak resident memory of one replica, if it watches no other objects than it serves.
func (l Load) ControlPlane() Bytes {
	return Bytes(80<<20 +
		l.Hosts*(8<<10) + l.Routes*(2<<10) + l.GatewayObjects*(12<<10) + l.CertificateBytes*4 +
		l.Backends*(8<<10) + l.Endpoints*512 +
		l.ChainBytes*8 + l.TableBytes*4)
}

// NewHost is the processor time that Envoy takes to read a TLS listener's chains again.
func (l Load) NewHost() time.Duration { return time.Duration(l.ChainBytes) * 430 * time.Nanosecond }

// RouteChange is the processor time that Envoy takes for a change to one host's routes.
func (l Load) RouteChange() time.Duration {
	return time.Duration(l.ChangeBytes) * 350 * time.Nanosecond
}
