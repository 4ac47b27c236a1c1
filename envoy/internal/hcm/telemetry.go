package hcm

import (
	accesslogv3 "github.com/envoyproxy/go-control-plane/envoy/config/accesslog/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	statsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/access_loggers/stats/v3"
	streamv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/access_loggers/stream/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/logformat"
	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/model"
)

func accessLogs(edge *model.Edge, listener *model.Listener) []*accesslogv3.AccessLog {
	logs := []*accesslogv3.AccessLog{accessLog("metrics", metrics())}
	if edge.AccessLog {
		log := accessLog("stdout", jsonLog(edge))
		if edge.LogFormat != nil {
			log = logformat.Requests(edge, listener)
		}
		log.Filter = unlessQuiet()
		logs = append(logs, log)
	}
	return logs
}

func accessLog(name string, config proto.Message) *accesslogv3.AccessLog {
	return &accesslogv3.AccessLog{Name: name, ConfigType: &accesslogv3.AccessLog_TypedConfig{TypedConfig: pack.Any(config)}}
}

func jsonLog(edge *model.Edge) *streamv3.StdoutAccessLog {
	text := structpb.NewStringValue
	fields := map[string]*structpb.Value{
		"time":        text("%START_TIME%"),
		"client":      text(routing.LoggedClient(edge)),
		"method":      text("%REQ(:method)%"),
		"host":        text(routing.LoggedHost),
		"path":        text(routing.LoggedPath),
		"protocol":    text("%PROTOCOL%"),
		"status":      text("%RESPONSE_CODE%"),
		"flags":       text("%RESPONSE_FLAGS%"),
		"details":     text("%RESPONSE_CODE_DETAILS%"),
		"problem":     text(routing.LoggedProblem),
		"bytes_in":    text("%BYTES_RECEIVED%"),
		"bytes_out":   text("%BYTES_SENT%"),
		"duration_ms": text("%DURATION%"),
		"upstream":    text("%UPSTREAM_HOST%"),
		"request_id":  text("%REQ(x-request-id)%"),
		"user_agent":  text("%REQ(user-agent)%"),
		"namespace":   text(routing.NamespaceLabel),
		"ingress":     text(routing.IngressLabel),
		"service":     text(routing.ServiceLabel),
	}
	return &streamv3.StdoutAccessLog{AccessLogFormat: &streamv3.StdoutAccessLog_LogFormat{LogFormat: &corev3.SubstitutionFormatString{
		Format: &corev3.SubstitutionFormatString_JsonFormat{JsonFormat: &structpb.Struct{Fields: fields}},
	}}}
}

func unlessQuiet() *accesslogv3.AccessLogFilter {
	return &accesslogv3.AccessLogFilter{FilterSpecifier: &accesslogv3.AccessLogFilter_MetadataFilter{MetadataFilter: &accesslogv3.MetadataFilter{
		MatchIfKeyNotFound: wrapperspb.Bool(true),
		Matcher: &matcherv3.MetadataMatcher{
			Filter: routing.Namespace,
			Path:   []*matcherv3.MetadataMatcher_PathSegment{{Segment: &matcherv3.MetadataMatcher_PathSegment_Key{Key: routing.QuietKey}}},
			Value:  &matcherv3.ValueMatcher{MatchPattern: &matcherv3.ValueMatcher_StringMatch{StringMatch: pack.Exact("false")}},
		},
	}}}
}

// metrics are made by an Ingress's first request and evicted when it falls idle, so they cost
// nothing for the hosts that nobody visits.
func metrics() *statsv3.Config {
	tags := []*statsv3.Config_Tag{
		{Name: "namespace", ValueFormat: routing.NamespaceLabel},
		{Name: "ingress", ValueFormat: routing.IngressLabel},
		{Name: "service", ValueFormat: routing.ServiceLabel},
		{Name: "canary", ValueFormat: routing.CanaryLabel},
	}
	status := &statsv3.Config_Tag{Name: "status", ValueFormat: "%RESPONSE_CODE%"}
	return &statsv3.Config{
		// Sharing keeps the counts across chains, and across a change of the manager.
		StatsScope: &typev3.Scope{Prefix: "lintel", SharingName: "lintel", EnableEviction: true},
		Counters: []*statsv3.Config_Counter{{
			Stat:       &statsv3.Config_Stat{Name: "requests_total", Tags: append([]*statsv3.Config_Tag{status}, tags...)},
			ValueFixed: wrapperspb.UInt64(1),
		}},
		Histograms: []*statsv3.Config_Histogram{{
			Stat:        &statsv3.Config_Stat{Name: "request_duration_milliseconds", Tags: tags},
			Unit:        statsv3.Config_Histogram_Milliseconds,
			ValueFormat: "%DURATION%",
		}},
	}
}
