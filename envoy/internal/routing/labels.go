package routing

import (
	"fmt"
	"slices"
	"strings"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	endpointv3 "github.com/envoyproxy/go-control-plane/envoy/config/endpoint/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
)

// Metadata would be a third of what a route costs Envoy to load, so a route is named after its
// Ingress, and states its namespace and Service only where its cluster's are not those.
const (
	namespaceKey = "namespace"
	serviceKey   = "service"
	canaryKey    = "canary"
)

// The format strings that name a request's route in access logs and metrics. Reading metadata is
// slow, so the usual request finds its labels in plain names: see LabelCluster and LabelEndpoints.
var (
	IngressLabel   = "%ROUTE_NAME%"
	NamespaceLabel = firstOf(stated("ROUTE", namespaceKey), `"UPSTREAM_CLUSTER"`)
	ServiceLabel   = firstOf(stated("ROUTE", serviceKey), `"UPSTREAM_HOST_NAME"`, stated("CLUSTER", serviceKey))
	CanaryLabel    = "%METADATA(CLUSTER:" + Namespace + ":" + canaryKey + ")%"
)

func firstOf(operators ...string) string {
	return `%COALESCE({"operators":[` + strings.Join(operators, ",") + `]})%`
}

func stated(where, key string) string {
	return fmt.Sprintf(`{"command":"METADATA","param":"%s:%s:%s"}`, where, Namespace, key)
}

func label(out *routev3.Route, r *model.Route) {
	source := r.Source.Object
	switch {
	case source.Kind == object.Ingress:
		out.Name = source.Name
	case source.Kind.IsRoute():
		out.Name = strings.ToLower(string(source.Kind)) + "/" + source.Name
	default:
		return
	}
	elsewhere := func(t model.Target) bool {
		return t.Backend.Namespace != source.Namespace || t.Backend.Service != r.Service
	}
	if r.Forward != nil && !slices.ContainsFunc(r.Forward.Targets, elsewhere) {
		return
	}
	fields := map[string]*structpb.Value{namespaceKey: structpb.NewStringValue(source.Namespace)}
	// With the label on its redirect, a TLS host's change of backend would change both ports' tables.
	// A route that shares its requests between Services leaves the label to the pod.
	if r.Service != "" && r.Redirect == nil && (source.Kind == object.Ingress || r.Forward == nil) {
		fields[serviceKey] = structpb.NewStringValue(r.Service)
	}
	out.Metadata = metadata(fields)
}

// LabelCluster gives a cluster the labels of the routes that have none of their own. Its Service is
// read only for a request that was given no pod.
func LabelCluster(c *clusterv3.Cluster, id model.BackendID) {
	if id.Service == "" {
		return
	}
	fields := map[string]*structpb.Value{serviceKey: structpb.NewStringValue(id.Service)}
	if id.Variant.Canary {
		fields[canaryKey] = structpb.NewStringValue(id.Upstream())
	}
	c.AltStatName, c.Metadata = id.Namespace, metadata(fields)
}

// LabelEndpoints names each pod after its Service. Nothing but the label reads that name.
func LabelEndpoints(a *endpointv3.ClusterLoadAssignment, id model.BackendID) {
	for _, locality := range a.GetEndpoints() {
		for _, e := range locality.GetLbEndpoints() {
			e.GetEndpoint().Hostname = id.Service
		}
	}
}

func metadata(fields map[string]*structpb.Value) *corev3.Metadata {
	return &corev3.Metadata{FilterMetadata: map[string]*structpb.Struct{Namespace: {Fields: fields}}}
}
