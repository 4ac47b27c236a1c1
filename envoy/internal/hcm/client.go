package hcm

import (
	"cmp"
	"strings"

	mutationv3 "github.com/envoyproxy/go-control-plane/envoy/config/common/mutation_rules/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	headermutationv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/header_mutation/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	earlyv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/http/early_header_mutation/header_mutation/v3"
	customv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/http/original_ip_detection/custom_header/v3"
	xffv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/http/original_ip_detection/xff/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/model"
)

const (
	forwardedFor = "x-forwarded-for"
	// originalFor is the copy of the header that names the client, which the backend gets too.
	originalFor = "x-original-forwarded-for"
	// hopsHeader holds the backend's X-Forwarded-For while Envoy reads the client from that header.
	hopsHeader = "x-lintel-hops"
)

// edgeOnly are the headers that Envoy takes from no client, unless it detects the client's address.
var edgeOnly = []string{
	"x-envoy-original-path", "x-envoy-original-host", "x-envoy-decorator-operation",
	"x-envoy-downstream-service-cluster", "x-envoy-downstream-service-node",
}

// headerEdits are applied in order, so a value can read the headers before it. One that comes out
// empty changes nothing.
type headerEdits []*mutationv3.HeaderMutation

func (e *headerEdits) remove(names ...string) { *e = append(*e, routing.Mutations(names, nil)...) }

func (e *headerEdits) put(name, format string, action corev3.HeaderValueOption_HeaderAppendAction) {
	*e = append(*e, routing.Mutations(nil, []*corev3.HeaderValueOption{pack.Header(name, format, action)})...)
}

func (e *headerEdits) set(name, format string) {
	e.put(name, format, corev3.HeaderValueOption_OVERWRITE_IF_EXISTS_OR_ADD)
}

func headerFormat(name string) string { return "%REQ(" + name + ")%" }

// trust settles whose word is taken for the client's address, scheme, host and port.
func trust(m *hcmv3.HttpConnectionManager, edge *model.Edge, listener *model.Listener, kind Kind) {
	var edits headerEdits
	edits.remove("proxy", routing.ErrorBackendHeader)
	edits.keepOriginal("X-Original-Forwarded-For", cmp.Or(edge.ForwardedForHeader, forwardedFor), clientList(edge))
	host := cmp.Or(edge.ForwardedHostHeader, "x-forwarded-host")
	edits.keepOriginal("X-Original-Forwarded-Host", host, headerFormat(host))
	if edge.Forwarded != nil && edge.Forwarded.Append {
		edits.keepHops()
	}
	fromProxies := edge.Forwarded != nil && kind != Plain
	if fromProxies || edge.ProxyProtocol {
		edits.remove(edgeOnly...)
		m.OriginalIpDetectionExtensions = edits.detectClient(edge, fromProxies)
	} else {
		m.UseRemoteAddress, m.SkipXffAppend = wrapperspb.Bool(true), true
	}
	edits.dialled(edge, listener, kind, m.GetUseRemoteAddress().GetValue())
	m.EarlyHeaderMutationExtensions = append(m.EarlyHeaderMutationExtensions,
		pack.Extension("forwarded", &earlyv3.HeaderMutation{Mutations: edits}))
}

// clientList is a format string for all copies of the header that names the client. %REQ% gives the first
// copy of most headers, which is the client's own if the proxy only adds one.
func clientList(edge *model.Edge) string {
	name := edge.ForwardedForHeader
	if name == "" {
		return headerFormat(forwardedFor) // Envoy has joined its copies.
	}
	return cel("'" + name + "' in request.headers ? request.headers['" + name + "'] : ''")
}

// keepOriginal copies a header to another, unless the operator has named that other as the source.
func (e *headerEdits) keepOriginal(name, source, format string) {
	if !strings.EqualFold(name, source) {
		e.remove(name)
		e.set(name, format)
	}
}

// detectClient returns the extensions that find the client. The first to find one decides, and
// failing all, it is the connection's source.
func (e *headerEdits) detectClient(edge *model.Edge, fromProxies bool) []*corev3.TypedExtensionConfig {
	e.remove(routing.ClientHeader)
	if edge.ProxyProtocol {
		e.set(routing.ClientHeader, routing.StateFormat(sourceState))
	}
	fallback := pack.Extension("source", &customv3.CustomHeaderConfig{HeaderName: routing.ClientHeader})
	if !fromProxies {
		return []*corev3.TypedExtensionConfig{fallback}
	}
	if edge.ForwardedForHeader != "" {
		e.remove(forwardedFor)
		e.set(forwardedFor, headerFormat(originalFor))
	}
	proxy := "'" + ProxyState + "' in filter_state"
	if edge.ProxyProtocol {
		// Envoy would believe a stranger whose PROXY header names a trusted proxy.
		stranger := "!(" + proxy + ") && '" + sourceState + "' in filter_state"
		e.put(forwardedFor, cel(stranger+" ? filter_state['"+sourceState+"'] : ''"),
			corev3.HeaderValueOption_OVERWRITE_IF_EXISTS)
	}
	named := proxy + " && '" + originalFor + "' in request.headers"
	e.set(forwardedFor, cel(named+" ? ("+readableList("request.headers['"+originalFor+"']")+") : ''"))
	e.set(routing.ClientHeader, cel(named+" ? '"+model.UnknownClient+"' : ''"))
	return []*corev3.TypedExtensionConfig{pack.Extension("xff", &xffv3.XffConfig{
		XffTrustedCidrs: &xffv3.XffTrustedCidrs{Cidrs: pack.CIDRs(proxyRanges(edge))},
		SkipXffAppend:   wrapperspb.Bool(true),
	}), fallback}
}

// secureScheme holds when a proxy says that the client used TLS. Of a list, the first is the client's.
const secureScheme = `'x-forwarded-proto' in request.headers && ` +
	`request.headers['x-forwarded-proto'].matches('(?i)^(?:https|wss) *(?:,|$)')`

// dialled sets the scheme, host and port that the client asked for. Envoy sets the scheme itself
// where it detects no address, and elsewhere would believe any peer's.
func (e *headerEdits) dialled(edge *model.Edge, listener *model.Listener, kind Kind, envoySetsScheme bool) {
	scheme, port := string(listener.Scheme()), publicPort(listener)
	action := corev3.HeaderValueOption_OVERWRITE_IF_EXISTS_OR_ADD
	if edge.ProxyProtocol {
		scheme, port = routing.StateFormat(schemeState), routing.StateFormat(portState)
	}
	if !envoySetsScheme {
		if kind == Forwarded && edge.Forwarded.Scheme {
			action = corev3.HeaderValueOption_ADD_IF_ABSENT
			if edge.ProxyProtocol {
				scheme = cel(secureScheme + " ? 'https' : filter_state['" + schemeState + "']")
			} else {
				scheme = cel(secureScheme + " ? 'https' : 'http'")
				port = cel("request.headers['x-forwarded-proto'] == 'https' ? '443' : '" + port + "'")
			}
		}
		e.set("X-Forwarded-Proto", scheme)
	}
	e.put("X-Forwarded-Host", headerFormat(":authority"), action)
	e.put("X-Forwarded-Port", port, action)
}

// keepHops notes X-Forwarded-For as it came, followed by the connection's source.
func (e *headerEdits) keepHops() {
	source := routing.AddressIn(sourceState)
	e.remove(hopsHeader)
	e.set(hopsHeader, headerFormat(forwardedFor))
	e.put(hopsHeader, headerFormat(hopsHeader)+", "+source, corev3.HeaderValueOption_OVERWRITE_IF_EXISTS)
	e.put(hopsHeader, source, corev3.HeaderValueOption_ADD_IF_ABSENT)
}

// hopsFilter gives the backend what keepHops has noted.
func hopsFilter() *hcmv3.HttpFilter {
	var edits headerEdits
	edits.set(forwardedFor, headerFormat(hopsHeader))
	edits.remove(hopsHeader)
	mutations := &headermutationv3.Mutations{RequestMutations: edits}
	return filter("hops", &headermutationv3.HeaderMutation{Mutations: mutations})
}
