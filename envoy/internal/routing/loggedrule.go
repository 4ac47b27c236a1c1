package routing

import (
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/lintel-ingress/lintel/internal/model"
)

const (
	upstreamKey = "upstream"
	ingressKey  = "ingress"
	portKey     = "port"
	locationKey = "location"
	serverKey   = "server"
	// ruleKey holds the others, apart from the labels that metrics read.
	ruleKey = "rule"
)

// LoggedRuleOperators are the format strings of nginx's variables that name a rule.
var LoggedRuleOperators = map[string]string{
	"proxy_upstream_name": ruleOperator(upstreamKey), "proxy_host": ruleOperator(upstreamKey),
	"namespace": ruleOperator(namespaceKey), "ingress_name": ruleOperator(ingressKey),
	"service_name": ruleOperator(serviceKey), "service_port": ruleOperator(portKey),
	"server_name": ruleOperator(serverKey),
}

// What a log in nginx's format reads, in CEL.
const (
	LoggedLocationCEL = "xds.route_metadata.filter_metadata['" + Namespace + "']." + ruleKey + "." + locationKey
	LoggedPathCEL     = "('" + pathState + "' in filter_state ? string(filter_state['" + pathState + "']) : request.path)"
	LoggedHostCEL     = "('" + hostState + "' in filter_state ? string(filter_state['" + hostState + "']) : request.host)"
	CanaryCEL         = "has(xds.cluster_metadata) && '" + Namespace + "' in xds.cluster_metadata.filter_metadata && '" +
		canaryKey + "' in " + clusterLabels + " ? " + clusterLabels + "." + canaryKey + " : ''"

	clusterLabels = "xds.cluster_metadata.filter_metadata['" + Namespace + "']"
)

func ruleOperator(key string) string {
	return "%METADATA(ROUTE:" + Namespace + ":" + ruleKey + ":" + key + ")%"
}

// stateRule adds to the metadata that label has given a route.
func stateRule(out *routev3.Route, r *model.Route, host string, s Site) {
	if !s.Edge.AccessLog || !s.Edge.LogFormat.Uses(model.RuleLogVariables...) {
		return
	}
	if host == model.CatchAll {
		host = "_"
	}
	text := structpb.NewStringValue
	if out.GetMetadata() == nil {
		out.Metadata = metadata(map[string]*structpb.Value{})
	}
	out.Metadata.FilterMetadata[Namespace].Fields[ruleKey] = structpb.NewStructValue(&structpb.Struct{
		Fields: map[string]*structpb.Value{
			upstreamKey: text(r.Upstream()), namespaceKey: text(r.Source.Object.Namespace),
			ingressKey: text(r.Source.Object.Name), serviceKey: text(r.Service), portKey: text(r.ServicePort),
			locationKey: text(r.Path), serverKey: text(host),
		},
	})
}
