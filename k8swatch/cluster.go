// Package k8swatch reads objects from a cluster or from files, and writes status and Events
// back to a cluster.
package k8swatch

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/lib/metrics"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/source"
	"github.com/lintel-ingress/lintel/k8swatch/internal/provision"
	"github.com/lintel-ingress/lintel/k8swatch/internal/status"
)

const statusPerSecond = 250

const checkAPIServer = "check that the API server is reachable and that Lintel's RBAC is intact (controlplane doctor)"

// Cluster is a source.Source that follows a cluster.
type Cluster struct {
	options Options
	config  *rest.Config
	reader  *reader
	log     *zap.Logger
	metrics *metrics.Metrics
	proxies source.Proxies

	// These are set by Run, before it marks the queue synced.
	fetcher  *fetcher
	watchers []*watcher
	status   *status.Writer
	events   *eventWriter
	// provisioner is nil unless dedicated Gateways are served.
	provisioner *provision.Provisioner
}

// NewCluster prepares the clients. It sends no request.
func NewCluster(config *rest.Config, options Options, log *zap.Logger, m *metrics.Metrics) (*Cluster, error) {
	r, err := newReader(config, options)
	if err != nil {
		return nil, err
	}
	return &Cluster{options: options, config: config, reader: r, log: log, metrics: m}, nil
}

// OwnSecrets is a client for the Secrets of the installation's namespace.
func (c *Cluster) OwnSecrets() corev1client.SecretInterface {
	return c.reader.client.CoreV1().Secrets(c.options.Namespace)
}

// Run follows the cluster and, while this replica leads, writes to it.
func (c *Cluster) Run(ctx context.Context, queue *source.Queue) error {
	var group sync.WaitGroup
	defer group.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	if c.options.readsGateways() {
		if err := c.Persist(ctx, "look for Gateway API", c.rediscover); err != nil {
			return err
		}
	}
	if err := c.startWriters(ctx, &group, queue); err != nil {
		return err
	}
	c.fetcher = newFetcher(c.reader.get, queue, c.options.Flags.ConfigMaps(), c.log)
	c.fetcher.restored = c.options.Flags.GatewayPorts
	group.Go(func() { c.fetcher.run(ctx) })
	refused := make(chan error, 1)
	for _, lw := range slices.Concat(c.reader.listWatches, c.provisionerWatches()) {
		watcher := &watcher{
			listWatch: lw, deliver: c.receiver(lw, queue), health: c.monitor(lw, queue, refused),
			synced: make(chan struct{}), log: c.log,
		}
		c.watchers = append(c.watchers, watcher)
		group.Go(func() { watcher.run(ctx) })
	}
	for _, w := range c.watchers {
		select {
		case <-w.synced:
		case err := <-refused:
			return err
		case <-ctx.Done():
			return nil
		}
	}
	if c.options.readsGateways() {
		group.Go(func() { c.followDiscovery(ctx, queue) })
	}
	found := c.fetcher.fetch(ctx, c.fetcher.named, nil)
	if err := requireNamed(c.fetcher.named, found); err != nil && ctx.Err() == nil {
		return err
	}
	if ctx.Err() == nil {
		queue.MarkSynced()
	}
	<-ctx.Done()
	return nil
}

func (c *Cluster) startWriters(ctx context.Context, group *sync.WaitGroup, queue *source.Queue) error {
	leader, err := newElection(c)
	if err != nil {
		return err
	}
	statusClient, err := newKindClients(c.config, statusPerSecond, c.reader.discovery)
	if err != nil {
		return err
	}
	eventClient, err := newClient(c.config, eventsPerSecond)
	if err != nil {
		return err
	}
	if err := c.newProvisioner(leader); err != nil {
		return err
	}
	c.status = status.NewWriter(status.Options{
		Trackers: c.statusTrackers(queue, leader), Patch: statusClient.patchStatus, Leading: leader.mayWrite,
		Log: c.log, Metrics: c.metrics,
	})
	c.events = newEventWriter(c, eventClient.CoreV1(), leader.mayWrite)
	group.Go(func() { c.status.Run(ctx) })
	group.Go(func() { c.events.run(ctx) })
	if c.provisioner != nil {
		group.Go(func() { c.provisioner.Run(ctx) })
	}
	group.Go(func() { leader.run(ctx, c.resync) })
	return nil
}

// resync has every writer look at everything, for a replica that has just become the leader.
func (c *Cluster) resync() {
	c.status.Resync()
	c.events.resync()
	if c.provisioner != nil {
		c.provisioner.Resync()
	}
}

// statusTrackers has one for each kind whose status this installation writes.
func (c *Cluster) statusTrackers(queue *source.Queue, leader *election) map[object.Kind]status.Tracker {
	trackers := map[object.Kind]status.Tracker{}
	if o := c.options; o.publishes() {
		options := status.IngressOptions{Service: o.PublishService, Addresses: o.PublishAddresses, TakeOver: o.TakeOverStatus}
		trackers[object.Ingress] = status.NewIngressTracker(options, queue)
	}
	if c.options.readsGateways() && c.proxies != nil {
		tracker := c.gatewayTracker(queue, leader)
		for _, k := range kinds.All() {
			if k.Custom() && k.WritesStatus {
				trackers[k.Name] = tracker
			}
		}
	}
	return trackers
}

// receiver is where a watch's changes go.
func (c *Cluster) receiver(w listWatch, queue *source.Queue) func(...object.Change) {
	switch {
	case w.receiver != nil:
		return w.receiver
	case w.metadataOnly:
		return c.fetcher.onMetadata
	case w.kind.OnDemand != nil:
		return c.fetcher.onFull
	default:
		return queue.Put
	}
}

// monitor returns the function that reports a watch's outages. It also sends an authorisation error to
// refused, so that start-up fails at once instead of retrying for ever.
func (c *Cluster) monitor(w listWatch, queue *source.Queue, refused chan<- error) func(error) {
	broken := false
	return func(err error) {
		if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
			select {
			case refused <- fmt.Errorf("watch %s: %w", w, err):
			default:
			}
		}
		// An expired version is routine: the reflector lists again.
		if apierrors.IsResourceExpired(err) || broken == (err != nil) {
			return
		}
		if broken = err != nil; !broken {
			c.log.Info("the watch is back", zap.Stringer("watch", w))
			c.metrics.BrokenWatches.Dec()
			queue.SetProblems(w.String())
			return
		}
		c.log.Warn("the watch is broken; retrying", zap.Stringer("watch", w), zap.Error(err))
		c.metrics.BrokenWatches.Inc()
		queue.SetProblems(w.String(), problem.Problem{
			Code: problem.WatchBroken, Message: fmt.Sprintf("cannot watch %s: %v", w, err), Fix: checkAPIServer,
		}.On(object.Ref{}))
	}
}

func requireNamed(named []object.Ref, found []object.Change) error {
	for _, ref := range named {
		if !slices.ContainsFunc(found, func(c object.Change) bool { return c.Ref == ref }) {
			return fmt.Errorf("%s does not exist: create it (kubectl create configmap -n %s %s) or correct the flag that names it",
				ref, ref.Namespace, ref.Name)
		}
	}
	return nil
}

// Fetch reads the Secrets and ConfigMaps that are watched as metadata only.
func (c *Cluster) Fetch(ctx context.Context, wanted, released []object.Ref) []object.Change {
	return c.fetcher.fetch(ctx, wanted, released)
}

// Report queues the writes that follow from a batch. It does not wait for them.
func (c *Cluster) Report(outcome source.Outcome) {
	if c.provisioner != nil {
		c.provisioner.Observe(outcome)
	}
	c.status.Observe(outcome)
	c.events.observe(outcome)
}

// uid is empty for an object that does not exist.
func (c *Cluster) uid(ref object.Ref) types.UID {
	for _, w := range c.watchers {
		if w.covers(ref) {
			if uid := w.uid(ref); uid != "" {
				return uid
			}
		}
	}
	return ""
}
