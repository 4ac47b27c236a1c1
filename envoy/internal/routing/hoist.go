package routing

import (
	"bytes"
	"slices"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
)

// hoistedFilters mean the same whether a route or its host configures them, and are off otherwise.
var hoistedFilters = []string{
	LogFilter, ErrorPagesFilter, EarlyFilter, VariablesFilter, BodyLimitFilter, RateLimitFilter, AuthFilter,
	SessionFilter, RewritesFilter, BlockFilter, DetectFilter, SubstitutionsFilter,
}

// hoist moves to the host what its routes would each repeat.
func hoist(vhost *routev3.VirtualHost, locations []location) {
	var routes []*routev3.Route
	for _, l := range locations {
		routes = append(routes, l.routes...)
	}
	if len(routes) < 2 {
		return
	}
	for _, name := range hoistedFilters {
		hoistFilter(vhost, routes, name)
	}
	hoistRetries(vhost, routes)
	hoistHeaders(vhost, routes)
}

// hoistFilter leaves a filter alone if routes differ in it, as many filters join a route's settings to its host's.
func hoistFilter(vhost *routev3.VirtualHost, routes []*routev3.Route, name string) {
	var common *anypb.Any
	with := 0
	for _, r := range routes {
		config := r.TypedPerFilterConfig[name]
		if config == nil {
			continue
		}
		if common != nil && (common.TypeUrl != config.TypeUrl || !bytes.Equal(common.Value, config.Value)) {
			return
		}
		common, with = config, with+1
	}
	if !savesBytes((with-1)*proto.Size(common), len(routes)-with) {
		return
	}
	setFilter(&vhost.TypedPerFilterConfig, name, common)
	for _, r := range routes {
		if r.TypedPerFilterConfig[name] != nil {
			delete(r.TypedPerFilterConfig, name)
		} else {
			setFilter(&r.TypedPerFilterConfig, name, filterOff)
		}
	}
}

// savesBytes weighs what a host saves by configuring a filter against the routes that must then turn it off.
func savesBytes(saved, others int) bool { return saved > others*proto.Size(filterOff) }

func setFilter(settings *map[string]*anypb.Any, name string, config *anypb.Any) {
	if *settings == nil {
		*settings = map[string]*anypb.Any{}
	}
	(*settings)[name] = config
}

// hoistRetries takes the first policy, as a route's own replaces its host's whole.
func hoistRetries(vhost *routev3.VirtualHost, routes []*routev3.Route) {
	var actions []*routev3.RouteAction
	for _, r := range routes {
		if action := r.GetRoute(); action != nil {
			actions = append(actions, action)
		}
	}
	if len(actions) < 3 || slices.ContainsFunc(actions, func(a *routev3.RouteAction) bool { return a.RetryPolicy == nil }) {
		return
	}
	vhost.RetryPolicy = actions[0].RetryPolicy
	for _, action := range actions {
		if proto.Equal(action.RetryPolicy, vhost.RetryPolicy) {
			action.RetryPolicy = nil
		}
	}
}

// hoistHeaders moves the edits of responses if every route makes the same. Envoy applies a host's after
// the table's, as it does a route's.
func hoistHeaders(vhost *routev3.VirtualHost, routes []*routev3.Route) {
	remove, add := routes[0].ResponseHeadersToRemove, routes[0].ResponseHeadersToAdd
	equal := func(a, b *corev3.HeaderValueOption) bool { return proto.Equal(a, b) }
	for _, r := range routes[1:] {
		if !slices.Equal(r.ResponseHeadersToRemove, remove) || !slices.EqualFunc(r.ResponseHeadersToAdd, add, equal) {
			return
		}
	}
	vhost.ResponseHeadersToRemove, vhost.ResponseHeadersToAdd = remove, add
	for _, r := range routes {
		r.ResponseHeadersToRemove, r.ResponseHeadersToAdd = nil, nil
	}
}
