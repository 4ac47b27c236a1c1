package hcm

import (
	_ "embed"
	"net/http"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	brotliv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/compression/brotli/compressor/v3"
	gzipv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/compression/gzip/compressor/v3"
	compressorv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/compressor/v3"
	luav3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/lua/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/model"
)

//go:embed compression.lua
var compressionScript string

// What the script and the filter behind the compressors pass each other. The script spells them too.
const (
	acceptedHeader     = "x-lintel-accept-encoding"
	cacheControlHeader = "x-lintel-cache-control"
	encodedHeader      = "x-lintel-encoded"
	noContentType      = "lintel/none"
)

// compressionFilters compress what nginx would. Envoy's compressors decide by other rules, so a script
// in front and a header mutation behind change what they see, and undo each other's changes.
func compressionFilters(edge *model.Edge) []*hcmv3.HttpFilter {
	if edge.Gzip == nil && edge.Brotli == nil {
		return nil
	}
	list := []*hcmv3.HttpFilter{filter("encodings", &luav3.Lua{
		DefaultSourceCode: pack.Inline(compressionScript), ClearRouteCache: wrapperspb.Bool(false),
		SharedVmId: "encodings",
	})}
	if c := edge.Gzip; c != nil {
		level := gzipv3.Gzip_CompressionLevel(c.Level)
		list = append(list, compressor("gzip", c, &gzipv3.Gzip{CompressionLevel: level}))
	}
	if c := edge.Brotli; c != nil {
		list = append(list, compressor("brotli", c, &brotliv3.Brotli{Quality: wrapperspb.UInt32(c.Level)}))
	}
	behind := editRequest(nil, pack.SetHeader("accept-encoding", "%REQ("+acceptedHeader+")%"))
	edits := behind.Mutations
	edits.RequestMutations = append(edits.RequestMutations, routing.Mutations([]string{acceptedHeader}, nil)...)
	edits.ResponseMutations = append(routing.Mutations(nil, []*corev3.HeaderValueOption{
		// Envoy heeds no-transform, and compresses a response without a type. nginx does neither.
		pack.SetHeader(cacheControlHeader, "%RESP(cache-control)%"),
		pack.Header("content-type", noContentType, corev3.HeaderValueOption_ADD_IF_ABSENT),
		pack.SetHeader(encodedHeader, "%RESP(content-encoding)%"),
	}), routing.Mutations([]string{"cache-control"}, nil)...)
	return append(list, filter("compressible", behind))
}

func compressor(name string, c *model.Compression, library proto.Message) *hcmv3.HttpFilter {
	var types []*matcherv3.StringMatcher
	for _, mediaType := range c.Types {
		exact := pack.Exact(mediaType)
		exact.IgnoreCase = true
		types = append(types, exact)
	}
	if len(types) == 0 {
		types = append(types, pack.Regex(".*"))
	}
	return filter(name, &compressorv3.Compressor{
		CompressorLibrary: pack.Extension(name, library),
		ResponseDirectionConfig: &compressorv3.Compressor_ResponseDirectionConfig{
			WeakenEtagOnCompress:        true,
			UncompressibleResponseCodes: uncompressedStatuses(),
			CommonConfig: &compressorv3.Compressor_CommonDirectionConfig{
				MinContentLength: wrapperspb.UInt32(c.MinLength), ContentTypeMatcher: types,
			},
		},
	})
}

// uncompressedStatuses are all that Envoy can name, but for the three that nginx compresses.
func uncompressedStatuses() (statuses []uint32) {
	for status := uint32(http.StatusCreated); status < 600; status++ {
		if status != http.StatusForbidden && status != http.StatusNotFound {
			statuses = append(statuses, status)
		}
	}
	return statuses
}
