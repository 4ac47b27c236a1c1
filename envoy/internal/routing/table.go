package routing

import (
	"net/http"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	luav3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/lua/v3"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

const clientAddress = "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"

// Table is what all hosts of a route table share.
func Table(name string, port model.Scheme, edge *model.Edge) *routev3.RouteConfiguration {
	scheme := string(port)
	if port == model.HTTP && edge.SchemeForwarded() {
		scheme = operators[model.VarScheme]
	}
	table := &routev3.RouteConfiguration{
		Name:                            name,
		IgnorePortInHostMatching:        true,
		MostSpecificHeaderMutationsWins: true,
		VirtualHosts:                    []*routev3.VirtualHost{errorPagesHost()},
		// Like nginx, Envoy meets 100-continue itself. A backend would refuse any other expectation.
		RequestHeadersToRemove: []string{"x-envoy-external-address", rundir.BodyHeader, UpgradeHeader, "expect"},
		RequestHeadersToAdd: []*corev3.HeaderValueOption{
			pack.SetHeader("X-Real-IP", clientAddress),
			pack.SetHeader("X-Forwarded-Scheme", scheme),
			pack.SetHeader("X-Scheme", scheme),
		},
		ResponseHeadersToRemove: model.HiddenHeaders(),
		ResponseHeadersToAdd:    []*corev3.HeaderValueOption{pack.Header("Server", "envoy", corev3.HeaderValueOption_ADD_IF_ABSENT)},
	}
	if edge.Forwarded != nil || edge.ProxyProtocol {
		table.RequestHeadersToRemove = append(table.RequestHeadersToRemove, ClientHeader)
	}
	if edge.Forwarded == nil || !edge.Forwarded.Append {
		table.RequestHeadersToAdd = append(table.RequestHeadersToAdd, pack.SetHeader("X-Forwarded-For", clientAddress))
	}
	return table
}

// VirtualHost is a host as the table of one port has it. It marks retries for AnsweredFilter.
func VirtualHost(host string, routes []model.Route, port model.Scheme, edge *model.Edge) *routev3.VirtualHost {
	vhost := &routev3.VirtualHost{Name: host, Domains: []string{host}, IncludeIsTimeoutRetryHeader: true}
	buffers := anyBuffers(routes)
	if !buffers {
		vhost.TypedPerFilterConfig = withoutBuffering(vhost.TypedPerFilterConfig)
	}
	askScheme := port == model.HTTP && edge.SchemeForwarded()
	for i := range routes {
		r := &routes[i]
		match := r.Match
		if match.Port != "" && match.Port != port || !askScheme && match.Scheme != "" && match.Scheme != port {
			continue
		}
		if !askScheme {
			match.Scheme = ""
		}
		rendered := render(r, match, port)
		if r.Respond != nil && r.Respond.Status == http.StatusMisdirectedRequest {
			closeConnection(rendered[0])
		}
		for _, route := range rendered {
			if buffers && streams(r) {
				route.TypedPerFilterConfig = withoutBuffering(route.TypedPerFilterConfig)
			}
			vhost.Routes = append(vhost.Routes, route)
		}
		if matchesAll(match) {
			break
		}
	}
	return vhost
}

// Misdirected tells a client that the connection is not for the host that it asked for.
func Misdirected() *routev3.VirtualHost {
	route := &routev3.Route{Match: routeMatch(model.Match{}), Action: respond(http.StatusMisdirectedRequest, "")}
	closeConnection(route)
	return &routev3.VirtualHost{Name: "*", Domains: []string{"*"}, Routes: []*routev3.Route{route}}
}

// closeConnection goes with every 421. Only another handshake can mend that, and few clients but
// browsers make one unless they must.
func closeConnection(route *routev3.Route) {
	input := &structpb.Struct{Fields: map[string]*structpb.Value{"close": structpb.NewBoolValue(true)}}
	(&builder{out: route}).enable(RewritesFilter, &luav3.LuaPerRoute{FilterContext: input})
}
