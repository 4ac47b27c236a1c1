package routing

import (
	"fmt"
	"slices"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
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

// The format strings that name a request's route in access logs and metrics.
var (
	IngressLabel   = "%ROUTE_NAME%"
	NamespaceLabel = routeElseCluster(namespaceKey)
	ServiceLabel   = routeElseCluster(serviceKey)
	CanaryLabel    = "%METADATA(CLUSTER:" + Namespace + ":" + canaryKey + ")%"
)

func routeElseCluster(key string) string {
	const lookup = `{"command":"METADATA","param":"%s:` + Namespace + `:%s"}`
	return fmt.Sprintf(`%%COALESCE({"operators":[`+lookup+","+lookup+`]})%%`, "ROUTE", key, "CLUSTER", key)
}

func (b *builder) label() {
	r, source := b.in, b.in.Source.Object
	if source.Kind != object.Ingress {
		return
	}
	b.out.Name = source.Name
	elsewhere := func(t model.Target) bool {
		return t.Backend.Namespace != source.Namespace || t.Backend.Service != r.Service
	}
	if r.Forward != nil && !slices.ContainsFunc(r.Forward.Targets, elsewhere) {
		return
	}
	fields := map[string]*structpb.Value{namespaceKey: structpb.NewStringValue(source.Namespace)}
	// With the label on its redirect, a TLS host's change of backend would change both ports' tables.
	if r.Service != "" && r.Redirect == nil {
		fields[serviceKey] = structpb.NewStringValue(r.Service)
	}
	b.out.Metadata = metadata(fields)
}

// ClusterLabels are those of the routes that have none of their own.
func ClusterLabels(id model.BackendID) *corev3.Metadata {
	if id.Service == "" {
		return nil
	}
	fields := map[string]*structpb.Value{
		namespaceKey: structpb.NewStringValue(id.Namespace),
		serviceKey:   structpb.NewStringValue(id.Service),
	}
	if id.Variant.Canary {
		fields[canaryKey] = structpb.NewStringValue(fmt.Sprintf("%s-%s-%d", id.Namespace, id.Service, id.Port))
	}
	return metadata(fields)
}

func metadata(fields map[string]*structpb.Value) *corev3.Metadata {
	return &corev3.Metadata{FilterMetadata: map[string]*structpb.Struct{Namespace: {Fields: fields}}}
}
