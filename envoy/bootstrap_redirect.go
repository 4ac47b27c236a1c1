package envoy

import (
	"net/netip"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	proxyprotov3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/listener/proxy_protocol/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
)

// toHTTPSListener redirects every request to HTTPS. Where a load balancer ends TLS without saying so
// in a header, the HTTP port gets the decrypted traffic, and plain HTTP needs a port of its own.
func toHTTPSListener(address netip.AddrPort) *listenerv3.Listener {
	m := bareManager("tohttps")
	m.StripPortMode = &hcmv3.HttpConnectionManager_StripAnyHostPort{StripAnyHostPort: true}
	m.HttpProtocolOptions = &corev3.Http1ProtocolOptions{AcceptHttp_10: true}
	m.RequestHeadersTimeout = durationpb.New(time.Minute)
	m.CommonHttpProtocolOptions = &corev3.HttpProtocolOptions{IdleTimeout: durationpb.New(75 * time.Second)}
	l := localListener(m, bindAddress(address.Addr(), address.Port()), &routev3.Route{
		Match: &routev3.RouteMatch{PathSpecifier: &routev3.RouteMatch_Prefix{Prefix: "/"}},
		Action: &routev3.Route_Redirect{Redirect: &routev3.RedirectAction{
			SchemeRewriteSpecifier: &routev3.RedirectAction_HttpsRedirect{HttpsRedirect: true},
			ResponseCode:           routev3.RedirectAction_PERMANENT_REDIRECT,
		}},
	})
	// Clients reach it, so it is limited and drained as the other public ports are.
	l.DrainType, l.IgnoreGlobalConnLimit, l.BypassOverloadManager = listenerv3.Listener_DEFAULT, false, false
	// Nothing here depends on the client's address, so anyone may send a PROXY header, or none.
	proxyProtocol := pack.Any(&proxyprotov3.ProxyProtocol{AllowRequestsWithoutProxyProtocol: true})
	l.ListenerFilters = []*listenerv3.ListenerFilter{{
		Name: "proxy_protocol", ConfigType: &listenerv3.ListenerFilter_TypedConfig{TypedConfig: proxyProtocol},
	}}
	return l
}
