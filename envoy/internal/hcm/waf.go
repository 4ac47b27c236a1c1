package hcm

import (
	authzv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_authz/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/envoy/internal/routing"
)

// block fails closed.
func block() *authzv3.ExtAuthz {
	config := auth()
	config.StatPrefix = "waf"
	// Each route has its own limit, but Envoy reads PackAsBytes only here.
	config.WithRequestBody = &authzv3.BufferSettings{MaxRequestBytes: 1, PackAsBytes: true}
	return config
}

// detect lets the request go on whatever the agent answers, as one that is older answers 500.
func detect() *authzv3.ExtAuthz {
	config := block()
	config.ShadowMode, config.FailureModeAllow = true, true
	return config
}

// inspectUpgrade calls every upgrade a WebSocket, since ext_authz would wait for the end of any other's body.
// The agent reads the client's token from routing.UpgradeHeader.
func inspectUpgrade() []*hcmv3.HttpFilter {
	blocking, detecting := filter(routing.BlockFilter, block()), filter(routing.DetectFilter, detect())
	blocking.Disabled, detecting.Disabled = true, true
	return []*hcmv3.HttpFilter{
		filter("as-websocket", editRequest(nil, pack.SetHeader("upgrade", "websocket"))), blocking, detecting,
	}
}
