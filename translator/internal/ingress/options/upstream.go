package options

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/guard"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// The values of backend-protocol.
const (
	HTTP     = "HTTP"
	HTTPS    = "HTTPS"
	GRPC     = "GRPC"
	GRPCS    = "GRPCS"
	AutoHTTP = "AUTO_HTTP"
	// FastCGI is one that Envoy cannot speak.
	FastCGI = "FCGI"
)

// Upstream is how the backend is spoken to.
type Upstream struct {
	// Protocol is empty unless the Ingress gives one.
	Protocol  string
	TLS       UpstreamTLS
	Host      model.Text
	ClusterIP bool

	// AddLength and Buffer are those of model.Forward.
	AddLength, Buffer bool
	// Unbuffered is set when buffering is turned off in words, so that nginx would stream too.
	Unbuffered bool
	HeaderSize uint64

	ConnectTimeout, ReadTimeout, SendTimeout time.Duration
	// BodyTimeout is the longest wait for more of a client's body, and zero unless it is given.
	BodyTimeout time.Duration
	RetryOn     RetryOn
	Tries       uint32

	// Close ends a connection after each request; the pool's limits are otherwise in force.
	Close        bool
	PoolIdle     time.Duration
	PoolRequests uint32
	PoolAge      time.Duration
}

// RetryOn is what makes another attempt.
type RetryOn struct {
	Connect, Reset, InvalidHeader, AnyMethod bool
	Statuses                                 []uint32
}

var retryCause = syntax.OneOf("error", "timeout", "invalid_header", "http_403", "http_404", "http_429",
	"http_500", "http_502", "http_503", "http_504", "non_idempotent", "off")

var retryOn = syntax.Kind[RetryOn]{Accepts: "a space-separated list, each entry " + retryCause.Accepts, Parse: func(s string) (on RetryOn, _ error) {
	for word := range strings.FieldsSeq(s) {
		cause, err := retryCause.Parse(word)
		status, _ := strconv.ParseUint(strings.TrimPrefix(cause, "http_"), 10, 32)
		switch {
		case err != nil || cause == "off":
			return RetryOn{}, err
		case cause == "non_idempotent":
			on.AnyMethod = true
		case status == 0:
			on.Connect, on.Reset, on.InvalidHeader = true, true, on.InvalidHeader || cause == "invalid_header"
		case !slices.Contains(on.Statuses, uint32(status)):
			on.Statuses = append(on.Statuses, uint32(status))
		}
	}
	return on, nil
}}

var protocol = syntax.OneOf(HTTP, HTTPS, GRPC, GRPCS, AutoHTTP)

const noFastCGI, noFastCGIFix = "Envoy cannot speak FastCGI", "put an HTTP server in front of the application"

func parseProtocol(o *Options, s string) (err error) {
	if strings.EqualFold(s, FastCGI) {
		o.Upstream.Protocol = FastCGI
		return annotation.Refuse(noFastCGI, noFastCGIFix)
	}
	o.Upstream.Protocol, err = protocol.Parse(s)
	return err
}

func parseRequestBuffering(o *Options, s string) error {
	on, err := syntax.OnOff.Parse(s)
	if err == nil {
		o.Upstream.AddLength, o.Upstream.Buffer, o.Upstream.Unbuffered = on, on, !on
	}
	return err
}

// BuffersLargeBodies reports whether bodies over rundir.MaxUnpacedBytes are admitted and read first. With a mirror
// they are not read first, as nothing shows how much of its copy Envoy holds.
func (o *Options) BuffersLargeBodies() bool {
	return o.Upstream.AddLength && o.Mirror.Origin == "" && (o.MaxBody == 0 || o.MaxBody > rundir.MaxUnpacedBytes)
}

// bodySize differs where nginx would refuse a body that the backend gets, in whole or in part.
func bodySize() Annotation {
	row := annotation.Lift(guardsOf, guard.BodySize)[0]
	row.DiffersIf = func(o *Options) bool {
		u := o.Upstream
		heldBack := u.AddLength && o.MaxBody <= rundir.MaxUnpacedBytes ||
			o.BuffersLargeBodies() && o.MaxBody <= rundir.MaxSpooledBytes
		mayBeHTTP2 := slices.Contains([]string{GRPC, GRPCS, AutoHTTP}, u.Protocol)
		return o.MaxBody > 0 && (mayBeHTTP2 || !heldBack && !u.Unbuffered)
	}
	return row
}

func unequalTimeouts(o *Options) bool { return o.Upstream.ReadTimeout != o.Upstream.SendTimeout }

const streams = "Envoy streams responses, and has no such buffer"

var upstream = []Annotation{
	{Name: "backend-protocol", Does: "What the backend speaks. TLS checks no certificate unless proxy-ssl-verify says so. FCGI is refused, and its paths answer 503.",
		Value: annotation.Parsed(protocol.Accepts, parseProtocol)},
	{Name: "upstream-vhost", Does: "The Host header that the backend gets.",
		Value: annotation.Store(syntax.Template("a host, with or without a port", `[-\w.:$\[\]{}]+`), func(o *Options) *model.Text { return &o.Upstream.Host })},
	{Name: "service-upstream", Does: "Sends to the Service's cluster address instead of its pods.", Global: true,
		Value: annotation.Store(syntax.Bool, func(o *Options) *bool { return &o.Upstream.ClusterIP })},
	bodySize(),
	{Name: "proxy-connect-timeout", Does: "How long one attempt to connect may take.", Global: true,
		Value: annotation.Store(syntax.Seconds(1), func(o *Options) *time.Duration { return &o.Upstream.ConnectTimeout })},
	{Name: "proxy-read-timeout", Does: "The longest silence of the backend.", Global: true,
		Difference: "a timeout is retried only when it is below proxy-send-timeout, and an idle WebSocket lasts for the larger of the two",
		DiffersIf:  unequalTimeouts,
		Value:      annotation.Store(syntax.Seconds(1), func(o *Options) *time.Duration { return &o.Upstream.ReadTimeout })},
	{Name: "proxy-send-timeout", Does: "The longest stall of an upload.", Global: true,
		Difference: "the larger of this and proxy-read-timeout applies",
		DiffersIf:  unequalTimeouts,
		Value:      annotation.Store(syntax.Seconds(1), func(o *Options) *time.Duration { return &o.Upstream.SendTimeout })},
	{Name: "proxy-next-upstream", Does: "What makes another pod be tried.", Global: true,
		Difference: "error and timeout each stand for both, invalid_header includes them, a status implies invalid_header, and a body over 32 KiB, or 1 MiB with HTTP/2, is not sent twice",
		DiffersIf:  func(o *Options) bool { return o.Upstream.RetryOn.Connect || len(o.Upstream.RetryOn.Statuses) > 0 },
		Value:      annotation.Store(retryOn, func(o *Options) *RetryOn { return &o.Upstream.RetryOn })},
	{Name: "proxy-next-upstream-tries", Does: "Attempts in all, up to 10; 0 means 10.", Global: true,
		Value: annotation.Store(syntax.Count, func(o *Options) *uint32 { return &o.Upstream.Tries })},
	refused("proxy-next-upstream-timeout", "Envoy cannot stop retrying at a deadline without cutting a live response",
		"bound the attempts with proxy-next-upstream-tries", annotation.Nothing, "0").WithGlobalDefault(),
	{Name: "proxy-request-buffering", Global: true,
		Does: "With on, a body is read before the backend is contacted, and arrives with its length. gRPC always streams.",
		Difference: "a body over 1 GiB streams, as does one over 16 MiB with a mirror, one over 32 KiB while the agent is down, " +
			"and one that has a length unless on is written out",
		DiffersIf: func(o *Options) bool { return !o.Upstream.Unbuffered },
		Value:     annotation.Parsed(syntax.OnOff.Accepts, parseRequestBuffering)},
	{Name: "proxy-buffer-size", Does: "Raises the limit on response headers above Envoy's 60 KiB.", Global: true,
		Value: annotation.Store(syntax.Size, func(o *Options) *uint64 { return &o.Upstream.HeaderSize })},
	notNeeded("proxy-buffering", streams, true),
	notNeeded("proxy-buffers-number", streams, true),
	notNeeded("proxy-busy-buffers-size", streams, true),
	notNeeded("proxy-max-temp-file-size", streams, true),
	notNeeded("client-body-buffer-size", "a body that is buffered goes to disk from 32 KiB on", true),
	{Name: "proxy-http-version", Does: "Envoy speaks HTTP/1.1 to backends already, and refuses 1.0", Global: true, Always: annotation.NotNeeded,
		Value: annotation.UnlessIdle[Options]("Envoy speaks HTTP/1.1 to backends, and no older version", "remove it", "1.1")},
	{Name: "connection-proxy-header", Does: "With close, each request has a backend connection of its own.",
		Difference: "upgrades still work",
		Value: annotation.Store(syntax.Is("close", "keep-alive"),
			func(o *Options) *bool { return &o.Upstream.Close })},
	{Name: "custom-headers", Does: "A ConfigMap of response headers, each listed in global-allowed-response-headers.",
		Value: annotation.Store(syntax.Reference, func(o *Options) *string { return &o.CustomHeaders })},
	notNeeded("http2-push-preload", "browsers and nginx have dropped server push", false),
	refused("fastcgi-index", noFastCGI, noFastCGIFix, annotation.Nothing),
	refused("fastcgi-params-configmap", noFastCGI, noFastCGIFix, annotation.Nothing),
}
