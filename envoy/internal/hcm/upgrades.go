package hcm

import (
	"math"
	"net/http"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	faultv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/fault/v3"
	codecv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/upstream_codec/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/model"
)

// Envoy admits only the upgrades that its configuration names, so the connection manager and the
// router are shown anyUpgrade, while the filters between them and the backend get the client's token.
// The router holds the client's bytes back until a 101, and relays any other answer. It would drop
// that answer's body if it saw "websocket".
const anyUpgrade = "lintel"

func ignoredUpgrades() []*matcherv3.StringMatcher {
	return []*matcherv3.StringMatcher{pack.Regex(model.IgnoredUpgrade)}
}

// hideUpgrade runs before the connection manager looks at the request, and drops its Transfer-Encoding.
func hideUpgrade() []*corev3.HeaderValueOption {
	return []*corev3.HeaderValueOption{
		pack.SetHeader(routing.UpgradeHeader, "%REQ(upgrade)%"),
		pack.Header("upgrade", anyUpgrade+"%REQ(transfer-encoding)%", corev3.HeaderValueOption_OVERWRITE_IF_EXISTS),
	}
}

// restoreUpgrade gives the request the token that is kept in a header.
func restoreUpgrade(from string, remove ...string) *hcmv3.HttpFilter {
	edit := editRequest(nil, pack.SetHeader("upgrade", "%REQ("+from+")%"), pack.SetHeader("connection", "upgrade"))
	edit.Mutations.RequestMutations = append(edit.Mutations.RequestMutations, routing.Mutations(remove, nil)...)
	return filter("upgrade", edit)
}

func upgradeConfigs(edge *model.Edge) []*hcmv3.HttpConnectionManager_UpgradeConfig {
	return []*hcmv3.HttpConnectionManager_UpgradeConfig{
		{UpgradeType: anyUpgrade, Filters: filters(edge, true)},
		{UpgradeType: anyUpgrade + "chunked", Filters: []*hcmv3.HttpFilter{refuseBody(), filter("router", router())}},
	}
}

// upgradeFilters surrounds the filters that guard an upgrade.
func upgradeFilters(guards []*hcmv3.HttpFilter) []*hcmv3.HttpFilter {
	positiveLength := &routev3.HeaderMatcher{
		Name: "content-length",
		HeaderMatchSpecifier: &routev3.HeaderMatcher_RangeMatch{
			RangeMatch: &typev3.Int64Range{Start: 1, End: math.MaxInt64},
		},
	}
	list := append(inspectUpgrade(), restoreUpgrade(routing.UpgradeHeader), refuseBody(positiveLength))
	list = append(list, guards...)
	last := router()
	last.UpstreamHttpFilters = []*hcmv3.HttpFilter{
		restoreUpgrade(routing.UpstreamUpgradeHeader, routing.UpstreamUpgradeHeader),
		filter("codec", &codecv3.UpstreamCodec{}),
	}
	hide := editRequest([]string{routing.UpstreamUpgradeHeader},
		pack.SetHeader(routing.UpstreamUpgradeHeader, "%REQ("+routing.UpgradeHeader+")%"),
		pack.SetHeader("upgrade", anyUpgrade))
	return append(list, filter("hide-upgrade", hide), filter("router", last))
}

// refuseBody answers 413 to an upgrade that declares a body. Envoy takes that for the start of the new
// protocol: no limit could count it, and the backend would wait for it until the timeout.
func refuseBody(when ...*routev3.HeaderMatcher) *hcmv3.HttpFilter {
	return filter("upgrade-body", &faultv3.HTTPFault{
		Headers: when,
		Abort: &faultv3.FaultAbort{
			ErrorType:  &faultv3.FaultAbort_HttpStatus{HttpStatus: http.StatusRequestEntityTooLarge},
			Percentage: &typev3.FractionalPercent{Numerator: 100},
		},
	})
}
