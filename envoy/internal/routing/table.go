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

// Site is where routes are served.
type Site struct {
	Listener *model.Listener
	Edge     *model.Edge
}

// addresses is the list that every table of the site holds, or nil.
func (s Site) addresses() *model.AddressList {
	if s.Listener.Dedicated {
		return nil
	}
	return s.Edge.Addresses
}

// Table is what all hosts of a route table share.
func Table(s Site) *routev3.RouteConfiguration {
	port, edge := s.Listener.Scheme(), s.Edge
	scheme := string(port)
	if port == model.HTTP && edge.SchemeForwarded() {
		scheme = operators[model.VarScheme]
	}
	table := &routev3.RouteConfiguration{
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
	if s.Listener.Dedicated {
		table.RequestHeadersToRemove = append(table.RequestHeadersToRemove, ChainHeader)
	}
	if list := s.addresses(); list != nil {
		setFilter(&table.TypedPerFilterConfig, AddressFilter, admission{addresses: list}.config())
		// Its requests have passed their own route's guards.
		setFilter(&table.VirtualHosts[0].TypedPerFilterConfig, AddressFilter, filterOff)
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
func VirtualHost(host string, routes []model.Route, s Site) *routev3.VirtualHost {
	vhost := &routev3.VirtualHost{Name: host, Domains: []string{host}, IncludeIsTimeoutRetryHeader: true}
	served := s.served(routes)
	admissions := newAdmissions(served, s.addresses())
	admissions.configureHost(vhost, s.addresses())
	var locations []location
	for _, r := range served {
		rendered := render(r, s.match(r), s, admissions)
		for _, route := range rendered {
			stateRule(route, r, host, s)
		}
		if r.Respond != nil && r.Respond.Status == http.StatusMisdirectedRequest {
			closeConnection(rendered[0])
		}
		locations = appendRoutes(locations, r.Match.Regex, rendered)
	}
	locations = withoutCovered(locations)
	hoist(vhost, locations)
	setRoutes(vhost, locations)
	return vhost
}

// asksScheme reports whether a request's scheme can differ from its connection's.
func (s Site) asksScheme() bool { return s.Listener.Scheme() == model.HTTP && s.Edge.SchemeForwarded() }

// served leaves out the routes that no request to the site can reach.
func (s Site) served(routes []model.Route) (served []*model.Route) {
	port := s.Listener.Scheme()
	for i := range routes {
		r := &routes[i]
		if m := r.Match; m.Port != "" && m.Port != port || !s.asksScheme() && m.Scheme != "" && m.Scheme != port {
			continue
		}
		if served = append(served, r); matchesAll(s.match(r)) {
			break
		}
	}
	return served
}

// match is what is left to test of a route that the site serves.
func (s Site) match(r *model.Route) model.Match {
	match := r.Match
	if !s.asksScheme() {
		match.Scheme = ""
	}
	return match
}

// Misdirected tells a client that the connection is not for the host that it asked for.
func Misdirected() *routev3.VirtualHost {
	route := &routev3.Route{Match: routeMatch(model.Match{}), Action: respond(http.StatusMisdirectedRequest, "")}
	closeConnection(route)
	setFilter(&route.TypedPerFilterConfig, AddressFilter, filterOff)
	return &routev3.VirtualHost{Name: "*", Domains: []string{"*"}, Routes: []*routev3.Route{route}}
}

// closeConnection goes with every 421. Only another handshake can mend that, and few clients but
// browsers make one unless they must.
func closeConnection(route *routev3.Route) {
	input := &structpb.Struct{Fields: map[string]*structpb.Value{"close": structpb.NewBoolValue(true)}}
	enable(route, RewritesFilter, &luav3.LuaPerRoute{FilterContext: input})
}
