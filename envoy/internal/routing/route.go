package routing

import (
	"net/http"
	"strings"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/proto"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/model"
)

// builder renders one route. Each feature is a function of its own, which is given only what it reads.
type builder struct {
	in         *model.Route
	out        *routev3.Route
	site       Site
	admissions *admissions
	text       *formatter
	// decoding is set where a script makes the rewritten path. It also widens the retries of the methods
	// that may be sent twice, so such a route needs no twin.
	decoding bool
}

func render(r *model.Route, match model.Match, s Site, admissions *admissions) []*routev3.Route {
	plain := builder{in: r, site: s, admissions: admissions}
	if r.Forward == nil || !r.Forward.DecodeCaptures {
		return plain.build(match)
	}
	decoding := plain
	decoding.decoding = true
	// One route spares the usual requests the script. Another for POST would cost each path two more regexes.
	usual := leaveDecodable(plain.build(match)[0])
	return append([]*routev3.Route{usual}, decoding.build(match)...)
}

func (b *builder) build(match model.Match) []*routev3.Route {
	r := b.in
	b.out = &routev3.Route{Match: routeMatch(match)}
	b.text = newFormatter(r)
	label(b.out, r)
	b.out.ResponseHeadersToRemove, b.out.ResponseHeadersToAdd = b.text.edits(r.Response)
	if r.HSTS != "" && b.site.Listener.Scheme() == model.HTTPS {
		b.out.ResponseHeadersToAdd = append(b.out.ResponseHeadersToAdd, pack.SetHeader("Strict-Transport-Security", escape(r.HSTS)))
	}
	switch {
	case r.Forward != nil:
		b.forward(r.Forward)
	case r.Redirect != nil:
		b.redirect(r.Redirect)
	default:
		b.out.Action = respond(r.Respond.Status, r.Respond.Body)
	}
	b.guards()
	pageBuilder{r, b.site, b.text}.enable(b.out)
	b.trace()
	keepForLog(b.out, r)
	b.text.enableEarlyFilters(b.out, r)
	if b.decoding {
		b.out.GetRoute().RetryPolicy = retryPolicy(r.Forward, r.Forward.Retry.AnyMethod)
	} else if r.Forward != nil {
		return withRetries(b.out, r.Forward)
	}
	return []*routev3.Route{b.out}
}

func enable(out *routev3.Route, filter string, config proto.Message) {
	setFilter(&out.TypedPerFilterConfig, filter, pack.Any(config))
}

func respond(status int, body string) *routev3.Route_DirectResponse {
	action := &routev3.DirectResponseAction{Status: uint32(status)}
	if body != "" {
		action.Body = pack.Inline(body)
	}
	return &routev3.Route_DirectResponse{DirectResponse: action}
}

func (b *builder) redirect(r *model.Redirect) {
	// Most hosts have this redirect, and Envoy loads its own action faster than a format string.
	if host, ok := secureTwin(r.Location); ok && r.Status == http.StatusPermanentRedirect {
		b.out.Action = &routev3.Route_Redirect{Redirect: &routev3.RedirectAction{
			SchemeRewriteSpecifier: &routev3.RedirectAction_HttpsRedirect{HttpsRedirect: true},
			HostRedirect:           host,
			ResponseCode:           routev3.RedirectAction_PERMANENT_REDIRECT,
		}}
		return
	}
	b.out.Action = respond(r.Status, "")
	b.out.ResponseHeadersToAdd = append(b.out.ResponseHeadersToAdd, pack.SetHeader("Location", b.text.format(r.Location)))
}

// secureTwin recognises https://HOST followed by the request's own URI.
func secureTwin(location model.Text) (host string, ok bool) {
	last := len(location) - 1
	if last < 1 || location[last].Variable != model.VarURI {
		return "", false
	}
	prefix, constant := location[:last].Constant()
	host, ok = strings.CutPrefix(prefix, "https://")
	return host, constant && ok && host != "" && !strings.ContainsAny(host, "/?#:")
}

func (b *builder) trace() {
	t := b.in.Trace
	if t == nil {
		return
	}
	if t.Operation != "" {
		b.out.Decorator = &routev3.Decorator{Operation: t.Operation}
	}
	if t.Ratio == nil && len(t.OperationText) == 0 {
		return
	}
	// This replaces the manager's switch, and is on unless it says otherwise. The sampler has the ratio.
	b.out.Tracing = &routev3.Tracing{Operation: b.text.format(t.OperationText)}
	if t.Off {
		b.out.Tracing.RandomSampling, b.out.Tracing.OverallSampling = Fraction(0), Fraction(0)
	}
}

// Fraction is a ratio from 0 to 1.
func Fraction(ratio float64) *typev3.FractionalPercent {
	return &typev3.FractionalPercent{Numerator: uint32(ratio * 1e6), Denominator: typev3.FractionalPercent_MILLION}
}
