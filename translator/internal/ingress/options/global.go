package options

import (
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/lintel-ingress/lintel/internal/lib/suggest"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
)

// ACMEPath is where certificate authorities look for the answer to a challenge.
const ACMEPath = "/.well-known/acme-challenge"

// Global is ingress-nginx's ConfigMap.
type Global struct {
	// Edge lacks what only flags say, and what the fields below decide together with flags.
	Edge model.Edge

	Forwarding

	Tracing       bool
	CollectorHost string
	CollectorPort uint32
	TraceService  string
	TraceRatio    float64

	CrossNamespace bool
	AllowedHeaders []string
	// NoRedirect and NoAuth are prefixes of declared paths.
	NoRedirect, NoAuth []string
	BlockedRanges      []netip.Prefix
	BlockedHeaders     []model.HeaderMatch
	// AddHeaders and SetHeaders name ConfigMaps of response and request headers.
	AddHeaders, SetHeaders string

	native, nginx *Options
	allowSnippets bool
	brokenGuards  []brokenGuard

	hsts                        *bool
	hstsAge                     uint32
	hstsSubdomains, hstsPreload bool
	hidden                      []string
	serverHeader, retryAll      bool
	gzip, brotli                compression
}

type compression struct {
	on bool
	model.Compression
}

// brokenGuard closes every Ingress that has none of the annotations that replace it.
type brokenGuard struct {
	annotation.Finding
	unless []string
}

func newGlobal() *Global {
	return &Global{
		Edge: model.Edge{
			TLS: model.TLSOptions{Min: model.TLS12, Max: model.TLS13}, HTTP2: true, MaxConcurrentStreams: 100,
			IdleTimeout: 75 * time.Second, HeadersTimeout: time.Minute, MaxHeadersKB: 60, RequestID: true, AccessLog: true,
			RateLimitStatus: http.StatusServiceUnavailable, StreamIdleTimeout: 10 * time.Minute,
		},
		CollectorPort: 4317, TraceService: "lintel", TraceRatio: 0.01,
		NoRedirect: []string{ACMEPath}, NoAuth: []string{ACMEPath},
		native: new(native()), nginx: new(nginx()), allowSnippets: true,
		hstsAge: 31536000, hstsSubdomains: true,
		gzip:   compression{Compression: model.Compression{Level: 1, MinLength: 256}},
		brotli: compression{Compression: model.Compression{Level: 4, MinLength: 20}},
	}
}

// ParseGlobal reads the ConfigMap's data, which may be nil. Its problems lack their object.
func ParseGlobal(data map[string]string) (*Global, []problem.Problem) {
	g := newGlobal()
	var problems []problem.Problem
	for _, name := range slices.Sorted(maps.Keys(data)) {
		value := strings.TrimSpace(data[name])
		p := problem.Problem{Key: name, Value: annotation.RedactURL(value)}
		k, known := keys[name]
		// What we do not read may be secret, as a session ticket key is.
		if k.value.Parse == nil || strings.HasSuffix(name, "-snippet") {
			p.Value = ""
		}
		switch {
		case !known:
			nearest, _ := suggest.Nearest(name, slices.Sorted(maps.Keys(keys)))
			p.Code, p.Message, p.Fix = problem.SettingUnknown, "there is no such key", "remove it, or correct it; the nearest key is "+nearest
		case value == "" && k.guard != annotation.Nothing:
			p.Code, p.Message, p.Fix = problem.AnnotationEmpty, "it is empty, so it guards nothing", "give it a value, or remove it"
		case value == "":
		case k.value.Parse == nil:
			p.Code, p.Message, p.Fix = problem.SettingNotNeeded, "it tunes something that Envoy does not have", "nothing; the key can be removed"
		default:
			if err := k.value.Parse(g, value); err != nil {
				p.Code, p.Message, p.Fix = k.value.Explain(err, problem.SettingInvalid, problem.SettingRefused)
				p.Closed = g.failClosed(name, k, p)
			}
		}
		if p.Code != "" {
			problems = append(problems, p)
		}
	}
	g.resolve()
	return g, problems
}

func (g *Global) failClosed(name string, k key, cause problem.Problem) bool {
	if k.guard == annotation.Nothing {
		return false
	}
	g.brokenGuards = append(g.brokenGuards, brokenGuard{unless: k.unless, Finding: annotation.Finding{Closes: k.guard, Problem: problem.Problem{
		Code: cause.Code, Message: "the guard " + name + " in the controller's ConfigMap is unusable", Fix: "ask the operator to correct that key",
	}}})
	return true
}

// resolve settles what several keys decide together.
func (g *Global) resolve() {
	hsts := fmt.Sprintf("max-age=%d", g.hstsAge)
	if g.hstsSubdomains {
		hsts += "; includeSubDomains"
	}
	if g.hstsPreload {
		hsts += "; preload"
	}
	for _, o := range g.classes() {
		if g.hsts == nil && o == g.nginx || g.hsts != nil && *g.hsts {
			o.HSTS = hsts
		}
		o.Response.Remove = slices.Clone(g.hidden)
		o.External.Global = true
		o.Upstream.RetryOn.AnyMethod = o.Upstream.RetryOn.AnyMethod || g.retryAll
	}
	if !g.serverHeader {
		g.nginx.Response.Remove = append(g.nginx.Response.Remove, "Server")
	}
	if g.gzip.on {
		g.Edge.Gzip = &g.gzip.Compression
	}
	if g.brotli.on {
		g.Edge.Brotli = &g.brotli.Compression
	}
}

func (g *Global) classes() []*Options { return []*Options{g.native, g.nginx} }

// SetHeaderEdits gives every Ingress the headers of the ConfigMaps that AddHeaders and SetHeaders name.
func (g *Global) SetHeaderEdits(request, response []model.Header) {
	for _, o := range g.classes() {
		o.Request.Set, o.Response.Set = request, response
	}
}

// Defaults are the options of an Ingress without annotations.
func (g *Global) Defaults(nginxClass bool) *Options {
	if nginxClass {
		return g.nginx
	}
	return g.native
}
