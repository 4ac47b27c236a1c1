package k8swatch

import (
	"cmp"

	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/source"
	"github.com/lintel-ingress/lintel/k8swatch/internal/provision"
	"github.com/lintel-ingress/lintel/k8swatch/internal/status"
)

const provisionPerSecond = 100

// UseProxies gives the cluster what it needs to serve Gateway API. It must be called before Run.
func (c *Cluster) UseProxies(proxies source.Proxies) { c.proxies = proxies }

func (o Options) installationLabel() string { return provision.LabelValue(o.Name + "." + o.Namespace) }

// newProvisioner leaves the provisioner nil unless dedicated Gateways are served.
func (c *Cluster) newProvisioner(leader *election) error {
	if c.options.Flags.GatewayAPI != settings.GatewaysAll {
		return nil
	}
	client, err := newClient(c.config, provisionPerSecond)
	if err != nil {
		return err
	}
	c.provisioner = provision.New(provision.Options{
		Flags: c.options.Flags, Installation: c.options.installationLabel(), Client: client, Proxies: c.proxies,
		Leading: leader.mayWrite, Yield: leader.yield, Changed: func(refs ...object.Ref) { c.status.Enqueue(refs...) },
		Log: c.log, Metrics: c.metrics,
	})
	return nil
}

func (c *Cluster) gatewayTracker(queue *source.Queue, leader *election) status.Tracker {
	o := c.options
	options := status.GatewayOptions{Flags: o.Flags, Addresses: o.PublishAddresses, Proxies: c.proxies, Yield: leader.yield}
	if len(o.PublishAddresses) == 0 {
		options.Service = cmp.Or(o.PublishService, o.Flags.EnvoyService)
	}
	if c.provisioner != nil {
		options.ExposureOf = c.provisioner.ExposureOf
	}
	return status.NewGatewayTracker(options, queue)
}

// provisionerWatches see in full the few objects that the provisioner writes or copies. Translation's
// own watches trim away their labels, annotations and nodes.
func (c *Cluster) provisionerWatches() (watches []listWatch) {
	if c.provisioner == nil {
		return nil
	}
	add := func(kind object.Kind, labels string, lw listWatch) {
		client := c.reader.kinds[kind].in(lw.namespace)
		client.kind = kinds.Of(kind).Whole(labels)
		lw.kind = client.kind
		watches = append(watches, newListWatch(client, lw))
	}
	ours := provision.InstallationLabel + "=" + c.options.installationLabel()
	for _, namespace := range c.options.gatewayNamespaces() {
		lw := listWatch{namespace: namespace, qualifier: "Gateways'", receiver: c.provisioner.ObserveOwned}
		add(object.Service, ours, lw)
		add(object.EndpointSlice, ours, lw)
	}
	installed := func(ref object.Ref, fields string) listWatch {
		return listWatch{namespace: ref.Namespace, fields: fields, qualifier: "Lintel's", receiver: c.provisioner.ObserveInstalled}
	}
	ports, service := c.options.Flags.GatewayPorts, c.options.Flags.EnvoyService
	add(object.ConfigMap, "", installed(ports, "metadata.name="+ports.Name))
	if !service.IsZero() {
		add(object.Service, "", installed(service, "metadata.name="+service.Name))
		add(object.EndpointSlice, discoveryv1.LabelServiceName+"="+service.Name, installed(service, ""))
	}
	return watches
}
