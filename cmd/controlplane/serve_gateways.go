package main

import "github.com/lintel-ingress/lintel/xds"

// connectedProxies is the source.Proxies of serve. The cluster is made before the xDS server, whose
// credentials it keeps, but asks nothing until the loop has reported a batch.
type connectedProxies struct{ *xds.Server }

func (p *connectedProxies) Published() uint64 {
	if snapshot := p.Snapshot(); snapshot != nil {
		return snapshot.Seq
	}
	return 0
}
