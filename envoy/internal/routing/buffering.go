package routing

import (
	"slices"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

// The filters that buffer a request's body. Unlike the others they are on until a host or route turns
// them off, so that a route with nginx's default states nothing.
const (
	HoldFilter   = "hold"
	BufferFilter = "buffer"
)

const (
	// BodyPending is the value of rundir.BodyHeader that has the body buffered.
	BodyPending = "b"
	// OnceReceived is a format string that is empty until the request's last byte has arrived.
	OnceReceived = "%REQUEST_DURATION%"
)

var filterOff = pack.Any(&routev3.FilterConfig{Disabled: true})

func streams(r *model.Route) bool {
	return r.Forward != nil && !r.Forward.AddLength && !r.Forward.Buffer
}

func anyBuffers(routes []model.Route) bool {
	return slices.ContainsFunc(routes, func(r model.Route) bool { return r.Forward != nil && !streams(&r) })
}

// withoutBuffering adds to a host's or a route's filter settings, which may be nil.
func withoutBuffering(settings map[string]*anypb.Any) map[string]*anypb.Any {
	if settings == nil {
		settings = map[string]*anypb.Any{}
	}
	settings[HoldFilter], settings[BufferFilter] = filterOff, filterOff
	return settings
}

// bufferEveryBody marks a body as pending even if it has a length.
func (b *builder) bufferEveryBody() {
	b.early = append(b.early, pack.SetHeader(rundir.BodyHeader, BodyPending+OnceReceived))
}
