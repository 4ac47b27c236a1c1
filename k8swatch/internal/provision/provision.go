// Package provision gives each dedicated Gateway a port on Envoy for each of its own, and a Service whose
// EndpointSlices lead to those ports.
package provision

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/lib/metrics"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/source"
	"github.com/lintel-ingress/lintel/k8swatch/internal/workers"
)

const (
	concurrency = 4
	syncTimeout = 30 * time.Second
	// deleteGrace keeps a Service, and so its address, through a watch that lags or a class that is made again.
	deleteGrace = 5 * time.Second
)

// Options are what a Provisioner works with.
type Options struct {
	Flags settings.Flags
	// Installation is the value of InstallationLabel.
	Installation string
	Client       kubernetes.Interface
	Proxies      source.Proxies
	// Leading reports whether this replica may write.
	Leading func() bool
	// Yield is told since when a port has waited for Envoy, while this replica has none.
	Yield func(since time.Time)
	// Changed is told of a Gateway whose Exposure may have changed. It must not block.
	Changed func(...object.Ref)
	Log     *zap.Logger
	Metrics *metrics.Metrics
}

// Provisioner follows Gateways on every replica, and writes while this one leads.
type Provisioner struct {
	options Options
	// queue holds Gateways, and the ConfigMap of ports.
	queue workers.Queue

	mu sync.Mutex
	// started is set by the first batch. Until then every Service would seem to have lost its Gateway.
	started bool
	// gateways has every Gateway, and owned what was made for each, which may outlast it.
	gateways map[object.Ref]*gateway
	owned    map[object.Ref]*owned
	ownerOf  map[object.Ref]object.Ref
	// installed is the Service in front of the Envoys, and fleet has its EndpointSlices by name.
	installed *corev1.Service
	fleet     map[string]*discoveryv1.EndpointSlice
	record    record
}

type gateway struct {
	object *gatewayv1.Gateway
	// dedicated is set while the Gateway is ours, and of a dedicated class.
	dedicated bool
	ports     []gatewayapi.Port
	// snapshot is the first that had these ports, and since is when it was published.
	snapshot uint64
	since    time.Time
	// failure is why the last attempt to write its Service failed.
	failure error
}

type owned struct {
	service *corev1.Service
	slices  map[string]*discoveryv1.EndpointSlice
	// unwanted is since when the Gateway has been gone or no longer dedicated.
	unwanted time.Time
}

// New returns a Provisioner that does nothing until Run is called.
func New(options Options) *Provisioner {
	return &Provisioner{
		options: options, queue: workers.NewQueue(), gateways: map[object.Ref]*gateway{},
		owned: map[object.Ref]*owned{}, ownerOf: map[object.Ref]object.Ref{},
		fleet: map[string]*discoveryv1.EndpointSlice{}, record: record{reserved: map[object.Ref][]uint16{}},
	}
}

// Run writes until ctx ends.
func (p *Provisioner) Run(ctx context.Context) { workers.Run(ctx, p.queue, concurrency, p.sync) }

// Observe takes what came of a batch.
func (p *Provisioner) Observe(outcome source.Outcome) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, change := range outcome.Changes {
		if p.record.reserve(p.options.Flags, change) {
			p.enqueue(p.options.Flags.GatewayPorts)
		}
		if change.Ref.Kind == object.Gateway {
			p.observeGateway(change)
		}
	}
	for ref, status := range outcome.Statuses {
		g := p.gateways[ref]
		if g == nil {
			continue
		}
		dedicated := status != nil && !status.Gateway.Shared
		var ports []gatewayapi.Port
		if dedicated {
			ports = status.Gateway.Ports
		}
		if dedicated != g.dedicated || !slices.Equal(ports, g.ports) {
			g.dedicated, g.ports, g.snapshot, g.since = dedicated, ports, p.options.Proxies.Published(), time.Now()
			p.enqueue(ref, p.options.Flags.GatewayPorts)
		}
	}
	if !p.started {
		p.started = true
		p.enqueueAll()
	}
}

func (p *Provisioner) observeGateway(change object.Change) {
	in, exists := change.Object.(*gatewayv1.Gateway)
	switch g := p.gateways[change.Ref]; {
	case !exists:
		delete(p.gateways, change.Ref)
		p.enqueue(change.Ref, p.options.Flags.GatewayPorts)
	case g == nil:
		p.gateways[change.Ref] = &gateway{object: in}
	default:
		if in.UID != g.object.UID || in.Generation != g.object.Generation {
			p.enqueue(change.Ref)
		}
		g.object = in
	}
}

// ObserveOwned takes the changes of the Services and EndpointSlices that have our InstallationLabel.
func (p *Provisioner) ObserveOwned(changes ...object.Change) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, change := range changes {
		if owner, known := p.ownerOf[change.Ref]; known {
			p.setOwned(owner, object.Change{Ref: change.Ref})
			delete(p.ownerOf, change.Ref)
		}
		if owner, ok := gatewayOf(change.Object); ok {
			p.ownerOf[change.Ref] = owner
			p.setOwned(owner, change)
		}
	}
}

func (p *Provisioner) setOwned(owner object.Ref, change object.Change) {
	o := p.owned[owner]
	if o == nil {
		o = &owned{slices: map[string]*discoveryv1.EndpointSlice{}}
		p.owned[owner] = o
	}
	if change.Ref.Kind == object.Service {
		o.service, _ = change.Object.(*corev1.Service)
	} else {
		setSlice(o.slices, change)
	}
	if o.service == nil && len(o.slices) == 0 {
		delete(p.owned, owner)
	}
	p.enqueue(owner)
	p.options.Changed(owner)
}

func setSlice(byName map[string]*discoveryv1.EndpointSlice, change object.Change) {
	if slice, exists := change.Object.(*discoveryv1.EndpointSlice); exists {
		byName[change.Ref.Name] = slice
	} else {
		delete(byName, change.Ref.Name)
	}
}

// ObserveInstalled takes the changes of the installed Service, of its EndpointSlices, and of the ConfigMap of ports.
func (p *Provisioner) ObserveInstalled(changes ...object.Change) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, change := range changes {
		switch change.Ref.Kind {
		case object.Service:
			p.installed, _ = change.Object.(*corev1.Service)
			p.enqueueAll()
		case object.EndpointSlice:
			setSlice(p.fleet, change)
			p.enqueueAll()
		default:
			p.record.observe(change.Object)
			p.enqueue(change.Ref)
		}
	}
}

// Resync queues everything, for a replica that has just become the leader.
func (p *Provisioner) Resync() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.enqueueAll()
}

func (p *Provisioner) enqueueAll() {
	p.enqueue(p.options.Flags.GatewayPorts)
	for ref, g := range p.gateways {
		if g.dedicated {
			p.enqueue(ref)
		}
	}
	for ref := range p.owned {
		p.enqueue(ref)
	}
}

func (p *Provisioner) enqueue(refs ...object.Ref) {
	if p.started && p.options.Leading() {
		for _, ref := range refs {
			p.queue.Add(ref)
		}
	}
}

func (p *Provisioner) sync(ctx context.Context, ref object.Ref) error {
	if !p.options.Leading() {
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	var err error
	if ref.Kind == object.Gateway {
		err = p.syncGateway(limited, ref)
	} else {
		err = p.syncPorts(limited)
	}
	// A conflict only means that the watch is behind.
	if ctx.Err() == nil && !apierrors.IsConflict(err) {
		p.recordFailure(ref, err)
	}
	return err
}

// recordFailure keeps the result of a sync for the status of the Gateways that it concerns.
func (p *Provisioner) recordFailure(ref object.Ref, err error) {
	if err != nil && p.queue.NumRequeues(ref) == 0 {
		p.options.Log.Warn("cannot provision a Gateway; retrying", zap.Stringer("object", ref), zap.Error(err))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if ref.Kind != object.Gateway {
		p.record.failure = err
	} else if g := p.gateways[ref]; g != nil && (g.failure != nil || err != nil) {
		g.failure = err
		p.options.Changed(ref)
	}
}

// counted records a write in the metrics, and returns its error.
func (p *Provisioner) counted(what string, err error) error {
	if !apierrors.IsConflict(err) {
		p.options.Metrics.CountWrite(what, err)
	}
	return err
}
