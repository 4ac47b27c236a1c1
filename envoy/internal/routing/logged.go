package routing

import (
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	statev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/common/set_filter_state/v3"
	httpstatev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/set_filter_state/v3"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/model"
)

// The access log is written when a request is over, and by then a rewrite or an error page has
// changed its headers. A route that has either first keeps what the log needs in filter state,
// which no client can set. Each key is also the header that takes it to an error page's route.
const (
	pathState    = "x-lintel-logged-path"
	hostState    = "x-lintel-logged-host"
	problemState = "x-lintel-logged-problem"
	// clientState is needed on that route alone: Envoy does not detect the client a second time.
	clientState = "x-lintel-logged-client"
)

// The format strings of the access log's fields.
var (
	LoggedPath    = firstOf(stateOperator(pathState), `{"command":"REQ","param":":path"}`)
	LoggedHost    = firstOf(stateOperator(hostState), `{"command":"REQ","param":":authority"}`)
	LoggedProblem = StateFormat(problemState)
)

var loggedStates = []string{pathState, hostState, problemState, clientState}

// LoggedClient is the format string of the access log's client.
func LoggedClient(edge *model.Edge) string {
	if edge.Forwarded == nil && !edge.ProxyProtocol {
		return clientAddress
	}
	return AddressIn(clientState)
}

// AddressIn is a format string for the address in filter state, or else the request's source address.
func AddressIn(key string) string {
	return firstOf(stateOperator(key), `"DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT"`)
}

// StateFormat is a format string for the filter state under a key.
func StateFormat(key string) string { return "%FILTER_STATE(" + key + ":PLAIN)%" }

func stateOperator(key string) string {
	return `{"command":"FILTER_STATE","param":"` + key + `:PLAIN"}`
}

// KeepForLog is the configuration of LogFilter, to which a route can add.
func KeepForLog() *httpstatev3.Config {
	return &httpstatev3.Config{OnRequestHeaders: []*statev3.FilterStateValue{
		pack.FilterState(pathState, "%REQ(:path)%"), pack.FilterState(hostState, "%REQ(:authority)%"),
	}}
}

func keepForLog(out *routev3.Route, r *model.Route) {
	rewrites := r.Forward != nil && len(r.Forward.Rewrite)+len(r.Forward.Host) > 0
	switch {
	case r.Problem != "":
		code := pack.FilterState(problemState, escape(string(r.Problem)))
		enable(out, LogFilter, &httpstatev3.Config{OnRequestHeaders: []*statev3.FilterStateValue{code}})
	case rewrites || r.ErrorPages != nil || len(r.Pages) > 0:
		enable(out, LogFilter, &httpstatev3.Config{})
	}
}

// loggedHeaders go on the request for an error page, which starts with no filter state.
func loggedHeaders() (headers []*corev3.HeaderValueOption) {
	for _, key := range loggedStates {
		header := pack.SetHeader(key, StateFormat(key))
		if key == clientState {
			header = pack.SetHeader(key, clientAddress)
		}
		header.KeepEmptyValue = true // Or the client's own would stay.
		headers = append(headers, header)
	}
	return headers
}

// logFromHeaders makes the route of error pages read loggedHeaders.
func logFromHeaders(route *routev3.Route) *routev3.Route {
	config := &httpstatev3.Config{}
	for _, key := range loggedStates {
		config.OnRequestHeaders = append(config.OnRequestHeaders, pack.FilterState(key, "%REQ("+key+")%"))
	}
	route.RequestHeadersToRemove = append(route.RequestHeadersToRemove, loggedStates...)
	route.RequestHeadersToAdd = append(route.RequestHeadersToAdd,
		pack.SetHeader("X-Real-IP", StateFormat(clientState)),
		pack.SetHeader("X-Forwarded-For", StateFormat(clientState)))
	route.TypedPerFilterConfig = map[string]*anypb.Any{LogFilter: pack.Any(config)}
	return route
}
