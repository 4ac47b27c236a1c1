package k8swatch

import (
	"slices"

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
}

func (o Options) leaseName() string       { return o.Name + "-leader" }
func (o Options) certificateName() string { return o.Name + "-default-certificate" }

func (o Options) publishes() bool { return !o.PublishService.IsZero() || len(o.PublishAddresses) > 0 }

// namespaces lists where a kind is read: the watched namespaces, and those of the objects that flags
// name. The empty string stands for the whole cluster.
func (o Options) namespaces(kind object.Kind) []string {
	if kind == object.IngressClass || len(o.Flags.WatchNamespaces) == 0 {
		return []string{""}
	}
	named := map[object.Kind][]object.Ref{
		object.Service:       {o.Flags.DefaultBackendService, o.PublishService},
		object.EndpointSlice: {o.Flags.DefaultBackendService},
		object.Secret:        {o.Flags.DefaultCertificate},
		object.ConfigMap:     o.Flags.ConfigMaps(),
	}
	namespaces := slices.Clone(o.Flags.WatchNamespaces)
	for _, ref := range named[kind] {
		if !ref.IsZero() {
			namespaces = append(namespaces, ref.Namespace)
		}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

// eventNamespaces are where Events go: beside the Ingresses, and beside the named ConfigMaps.
func (o Options) eventNamespaces() []string { return o.namespaces(object.ConfigMap) }

// Permissions lists all that the installation's account needs.
func (o Options) Permissions() []access.Permission {
	var all []access.Permission
	need := func(namespaces []string, group, resource, name string, verbs ...string) {
		for _, namespace := range namespaces {
			all = append(all, access.Permission{Group: group, Resource: resource, Name: name, Namespace: namespace}.To(verbs...)...)
		}
	}
	const networking, coordination = "networking.k8s.io", "coordination.k8s.io"
	need(o.namespaces(object.IngressClass), networking, "ingressclasses", "", "list", "watch")
	need(o.namespaces(object.Ingress), networking, "ingresses", "", "list", "watch")
	if o.publishes() {
		need(o.namespaces(object.Ingress), networking, "ingresses/status", "", "patch")
	}
	need(o.namespaces(object.Service), "", "services", "", "list", "watch")
	need(o.namespaces(object.EndpointSlice), "discovery.k8s.io", "endpointslices", "", "list", "watch")
	need(o.namespaces(object.Secret), "", "secrets", "", "get", "list", "watch")
	need(o.namespaces(object.ConfigMap), "", "configmaps", "", "get", "list", "watch")
	need(o.eventNamespaces(), "", "events", "", "create", "patch")

	// RBAC cannot narrow create to a name.
	own := []string{o.Namespace}
	need(own, "", "secrets", "", "create")
	need(own, "", "secrets", o.certificateName(), "get")
	need(own, coordination, "leases", "", "create")
	need(own, coordination, "leases", o.leaseName(), "get", "update")
	return all
}
