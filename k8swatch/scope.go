package k8swatch

import (
	"slices"

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/lib/access"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/settings"
)

// Options say what one installation reads from a cluster and writes to it.
type Options struct {
	Flags settings.Flags
	// Namespace holds the installation's Lease and Secrets, and Name starts their names.
	Namespace, Name string

	// PublishService or PublishAddresses give the status of Ingresses. With neither, none is written.
	PublishService   object.Ref
	PublishAddresses []string
	// TakeOverStatus extends that to Ingresses of an nginx class.
	TakeOverStatus bool

	// gatewaysUnasked is set if only the account's rights have turned Gateway API on.
	gatewaysUnasked bool
}

func (o Options) leaseName() string       { return o.Name + "-leader" }
func (o Options) certificateName() string { return o.Name + "-default-certificate" }

func (o Options) publishes() bool { return !o.PublishService.IsZero() || len(o.PublishAddresses) > 0 }

// namespaces lists where a kind is read: the watched namespaces, and those of the objects that flags
// name. The empty string stands for the whole cluster.
func (o Options) namespaces(k kinds.Kind) []string {
	if k.ClusterWide || len(o.Flags.WatchNamespaces) == 0 {
		return []string{""}
	}
	var named []object.Ref
	if k.NamedByFlags != nil {
		named = k.NamedByFlags(o.Flags)
	}
	if k.Name == object.Service {
		named = append(named, o.PublishService)
	}
	if o.Flags.GatewayAPI == settings.GatewaysAll {
		switch k.Name {
		case object.ConfigMap:
			named = append(named, o.gatewayPorts())
		case object.EndpointSlice:
			named = append(named, o.Flags.EnvoyService)
		default:
		}
	}
	namespaces := slices.Clone(o.Flags.WatchNamespaces)
	for _, ref := range named {
		if !ref.IsZero() {
			namespaces = append(namespaces, ref.Namespace)
		}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

// eventNamespaces are where Events go: beside the Ingresses, and beside the named ConfigMaps.
func (o Options) eventNamespaces() []string { return o.namespaces(kinds.Of(object.ConfigMap)) }

// Permissions lists all that the installation's account needs.
func (o Options) Permissions() []access.Permission {
	var all []access.Permission
	need := func(namespaces []string, group, resource, name string, verbs ...string) {
		for _, namespace := range namespaces {
			all = append(all, access.Permission{Group: group, Resource: resource, Name: name, Namespace: namespace}.To(verbs...)...)
		}
	}
	for _, k := range kinds.All() {
		if k.ForGateways && !o.needsGatewayRights() {
			continue
		}
		verbs := []string{"list", "watch"}
		if k.OnDemand != nil {
			verbs = []string{"get", "list", "watch"}
		}
		need(o.namespaces(k), k.API.Group, k.Resource, "", verbs...)
		if k.WritesStatus && (k.ForGateways || o.publishes()) {
			need(o.namespaces(k), k.API.Group, k.Resource+"/status", "", "patch")
		}
	}
	need(o.eventNamespaces(), "", "events", "", "create", "patch")

	// RBAC cannot narrow create to a name.
	const coordination = "coordination.k8s.io"
	own := []string{o.Namespace}
	need(own, "", "secrets", "", "create")
	need(own, "", "secrets", o.certificateName(), "get")
	need(own, coordination, "leases", "", "create")
	need(own, coordination, "leases", o.leaseName(), "get", "update")

	if o.Flags.GatewayAPI == settings.GatewaysAll {
		ports := o.gatewayPorts()
		need(o.gatewayNamespaces(), "", "services", "", "get", "create", "patch", "delete")
		need(o.gatewayNamespaces(), "discovery.k8s.io", "endpointslices", "", "create", "update", "delete")
		need([]string{ports.Namespace}, "", "configmaps", "", "create")
		need([]string{ports.Namespace}, "", "configmaps", ports.Name, "update")
	}
	return all
}
