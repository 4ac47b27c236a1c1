package envoy

import (
	"slices"

	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/lib/sizing"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/xds"
)

// listener is what has been rendered for one listener of the model. No resource belongs to two.
type listener struct {
	site
	// hosts are those of the listener's set.
	hosts map[string]*model.Host
	// fixed names the resources that do not depend on hosts.
	fixed []xds.Key
	// tables is nil for TCP and UDP, and tls for all but a TLS listener.
	tables *routeTables
	tls    *tlsListener
	// chainLoad is that of the chains that tls last put out.
	chainLoad sizing.Load
}

// newListener puts out the resources that do not depend on hosts. The rest follow with assemble.
func newListener(out *output, s site) *listener {
	l := &listener{site: s}
	var fixed []xds.Spec
	switch s.Protocol {
	case model.ListenHTTP:
		spec := listenerSpec(plainListener(s))
		spec.After, spec.ScopePrefix = scopesListener, routing.ShardPrefix(s.Name)
		l.tables, fixed = newRouteTables(s), []xds.Spec{spec}
	case model.ListenTLS:
		l.tables = newRouteTables(s)
		l.tls, fixed = newTLSListener(s)
	case model.ListenTCP, model.ListenUDP:
		fixed = streamSpecs(s)
	}
	for _, spec := range fixed {
		out.put(spec)
		l.fixed = append(l.fixed, spec.Key)
	}
	return l
}

// setHost replaces one host with another. Either may be nil.
func (l *listener) setHost(out *output, name string, old, host *model.Host) {
	l.tables.setHost(out, name, host)
	if l.tls != nil {
		l.tls.setHost(out, name, old, host)
	}
}

// assemble puts out the resources that several hosts share, if any of those has changed.
func (l *listener) assemble(out *output, all backends, changed map[model.BackendID]*model.Backend) {
	if sharesDatagrams(l.site) {
		l.assembleShares(out, all, changed)
	}
	if l.tables != nil {
		l.tables.assemble(out)
	}
	if l.tls != nil {
		if l.tls.dirty {
			l.chainLoad = chainLoad(l.tls.chains, l.tls.managerBytes)
		}
		l.tls.assemble(out)
		l.tls.passthrough.assemble(out, all, changed)
	}
}

// assembleShares puts out the endpoints of a UDP listener's own cluster, at first and when a backend changes.
func (l *listener) assembleShares(out *output, all backends, changed map[model.BackendID]*model.Backend) {
	key := xds.Key{Type: xds.Endpoints, Name: datagramCluster(l.site)}
	if !slices.Contains(l.fixed, key) {
		l.fixed = append(l.fixed, key)
	} else if !slices.ContainsFunc(l.Targets, func(t model.Target) bool { return changed[t.Backend] != nil }) {
		return
	}
	out.put(shares(l.site, all))
}

// remove withdraws all of the listener's resources.
func (l *listener) remove(out *output) {
	out.remove(l.fixed...)
	if l.tables != nil {
		l.tables.remove(out)
	}
	if l.tls != nil {
		l.tls.remove(out, l.hosts)
	}
}
