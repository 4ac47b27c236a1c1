// Package hcm builds the HTTP connection manager. It holds no tenant data, because a change to it
// drains every connection.
package hcm

import (
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	casev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/http/header_formatters/preserve_case/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/model"
)

// Kind is the sort of connection that a manager serves.
type Kind int

const (
	// Plain is an HTTP listener, for any peer.
	Plain Kind = iota
	// Forwarded is an HTTP listener, for the proxies in Edge.Forwarded.
	Forwarded
	// Secure is a TLS listener.
	Secure
)

// StatPrefix is shared by all chains, so that statistics do not grow with hosts.
const StatPrefix = "ingress"

// An HTTP/2 upload moves at most one stream window in a round trip. Envoy also takes that window for
// the size of each stream's buffers, so a wider one lets a connection hold more memory. The connection's
// is wider still, so that an upload whose backend has stalled leaves room for the others.
const (
	streamWindow     = 1 << 20
	connectionWindow = 2 * streamWindow
)

// New is a connection manager that lacks only its route specifier.
func New(edge *model.Edge, listener *model.Listener, kind Kind) *hcmv3.HttpConnectionManager {
	m := &hcmv3.HttpConnectionManager{
		StatPrefix:                   StatPrefix,
		HttpFilters:                  filters(edge, false),
		AccessLog:                    accessLogs(edge, listener),
		LocalReplyConfig:             gatewayErrors(),
		NormalizePath:                wrapperspb.Bool(true),
		PathWithEscapedSlashesAction: hcmv3.HttpConnectionManager_KEEP_UNCHANGED,
		StripTrailingHostDot:         true,
		ServerHeaderTransformation:   hcmv3.HttpConnectionManager_PASS_THROUGH,
		GenerateRequestId:            wrapperspb.Bool(edge.RequestID),
		PreserveExternalRequestId:    true,
		MaxRequestHeadersKb:          wrapperspb.UInt32(edge.MaxHeadersKB),
		RequestHeadersTimeout:        durationpb.New(edge.HeadersTimeout),
		StreamIdleTimeout:            durationpb.New(routing.DefaultIdleTimeout),
		DrainTimeout:                 durationpb.New(5 * time.Second),
	}
	m.UpgradeConfigs = upgradeConfigs(edge)
	protocols(m, edge)
	// This pays for each header, so it goes ahead of what adds some.
	dropInvalidHeaders(m, edge)
	trust(m, edge, listener, kind)
	trace(m, edge.Tracing)
	m.EarlyHeaderMutationExtensions = append(m.EarlyHeaderMutationExtensions, markRequest())
	return m
}

func protocols(m *hcmv3.HttpConnectionManager, edge *model.Edge) {
	m.CommonHttpProtocolOptions = &corev3.HttpProtocolOptions{
		IdleTimeout:                  durationpb.New(edge.IdleTimeout),
		MaxHeadersCount:              wrapperspb.UInt32(1000),
		HeadersWithUnderscoresAction: corev3.HttpProtocolOptions_DROP_HEADER,
	}
	if edge.KeepUnderscores {
		m.CommonHttpProtocolOptions.HeadersWithUnderscoresAction = corev3.HttpProtocolOptions_ALLOW
	}
	if edge.MaxRequests > 0 {
		m.CommonHttpProtocolOptions.MaxRequestsPerConnection = wrapperspb.UInt32(edge.MaxRequests)
	}
	m.HttpProtocolOptions = &corev3.Http1ProtocolOptions{
		AcceptHttp_10:         true,
		DefaultHostForHttp_10: "_",
		AllowCustomMethods:    true,
		HeaderKeyFormat:       KeepCase(),
		IgnoreHttp_11Upgrade:  ignoredUpgrades(),
	}
	m.Http2ProtocolOptions = &corev3.Http2ProtocolOptions{
		MaxConcurrentStreams:        wrapperspb.UInt32(edge.MaxConcurrentStreams),
		InitialStreamWindowSize:     wrapperspb.UInt32(streamWindow),
		InitialConnectionWindowSize: wrapperspb.UInt32(connectionWindow),
	}
}

// KeepCase leaves HTTP/1.1 header names and reason phrases as they were spelt. Requests need it here, and responses
// on the cluster.
func KeepCase() *corev3.Http1ProtocolOptions_HeaderKeyFormat {
	return &corev3.Http1ProtocolOptions_HeaderKeyFormat{HeaderFormat: &corev3.Http1ProtocolOptions_HeaderKeyFormat_StatefulFormatter{
		StatefulFormatter: pack.Extension("preserve_case", &casev3.PreserveCaseFormatterConfig{
			FormatterTypeOnEnvoyHeaders: casev3.PreserveCaseFormatterConfig_PROPER_CASE,
			ForwardReasonPhrase:         true,
		}),
	}}
}
