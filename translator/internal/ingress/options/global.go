package options

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lintel-ingress/lintel/internal/lib/suggest"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/limits"
)

// ACMEPath is where certificate authorities look for the answer to a challenge.
const ACMEPath = "/.well-known/acme-challenge"

// Global is ingress-nginx's ConfigMap.
type Global struct {
	// Edge lacks what only flags say, and what the fields below decide together with flags.
	Edge model.Edge

	Forwarding

	Tracing Tracing
	// QuietUnclaimed leaves out of the log the requests for hosts that no Ingress has.
	QuietUnclaimed bool
	NoIPv6         bool
	// OCSP asks for staples, which are reported as missing where a certificate could have one.
	OCSP bool

	CrossNamespace bool
	AllowedHeaders []string
	// NoRedirect and NoAuth are prefixes of declared paths.
	NoRedirect, NoAuth []string
	BlockedRanges      []netip.Prefix
	BlockedHeaders     []model.HeaderMatch
	// AddHeaders and SetHeaders name ConfigMaps of response and request headers.
	AddHeaders, SetHeaders string
	// RouteBytes and HostCost are what the keys add to each route and to each host of an Ingress.
	RouteBytes int
	HostCost   limits.Cost

	native, nginx *Options
	policy        policy
	modSecurity   globalModSecurity
	// accepted has the value of each key that was well formed.
	accepted     map[string]string
	brokenGuards []brokenGuard

	hsts                              *bool
	hstsAge                           uint32
	hstsSubdomains, hstsPreload       bool
	hidden                            []string
	serverTokens, backendServerHeader bool
	originalURI, retryAll             bool
	connections                       connections
	logging                           logging
	gzip, brotli                      compression
}

// The types that ingress-nginx compresses by default, and HTML, which nginx always does.
var (
	gzipTypes = strings.Fields(`text/html text/css text/javascript text/plain text/x-component
		application/javascript application/x-javascript application/json application/x-web-app-manifest+json
		application/xml application/atom+xml application/rss+xml application/xhtml+xml
		application/vnd.ms-fontobject application/x-font-ttf font/opentype image/svg+xml image/x-icon`)
	brotliTypes = slices.Concat(gzipTypes, []string{"application/xml+rss"})
)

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
			TLS: model.TLSOptions{Min: model.TLS12, Max: model.TLS13}, HTTP2: true, MaxConcurrentStreams: 128,
			IdleTimeout: 75 * time.Second, HeadersTimeout: time.Minute, MaxHeadersKB: 60, RequestID: true, AccessLog: true,
			RateLimitStatus: http.StatusServiceUnavailable, StreamIdleTimeout: 10 * time.Minute,
		},
		Tracing: defaultTracing(), accepted: map[string]string{},
		NoRedirect: []string{ACMEPath}, NoAuth: []string{ACMEPath},
		native: new(native()), nginx: new(nginx()),
		hstsAge: 31536000, hstsSubdomains: true,
		gzip:   compression{Compression: model.Compression{Level: 1, MinLength: 256, Types: gzipTypes}},
		brotli: compression{Compression: model.Compression{Level: 4, MinLength: 20, Types: brotliTypes}},
	}
}

// ParseGlobal reads the ConfigMap's data, which may be nil. Its problems lack their object.
func ParseGlobal(data map[string]string) (*Global, []problem.Problem) {
	g := newGlobal()
	problems := g.readSnippets(data)
	names := slices.Sorted(maps.Keys(data))
	for _, name := range names {
		if p := g.read(name, strings.TrimSpace(data[name])); p.Code != "" {
			problems = append(problems, p)
		}
	}
	g.resolve()
	g.measure()
	for _, name := range names {
		if value, ok := g.accepted[name]; ok && keys[name].differsAt != nil && keys[name].differsAt(g, value) {
			p := about(name, value)
			p.Code, p.Message = problem.SettingDiffers, keys[name].note
			p.Fix = "nothing, unless something depends on it"
			problems = append(problems, p)
		}
	}
	return g, append(problems, g.lackingLogVariables()...)
}

// about begins a problem with a key.
func about(name, value string) problem.Problem {
	if _, known := keys[name]; problem.Confidential(name) || !known && looksSecret.MatchString(name) {
		return problem.Problem{Key: name}
	}
	return problem.Problem{Key: name, Value: problem.Quotable(value)}
}

var looksSecret = regexp.MustCompile(`(?i)key|secret|token|passw`)

// read stores the value of one key. Its problem has no code if there is nothing to say.
func (g *Global) read(name, value string) problem.Problem {
	p := about(name, value)
	switch k, known := keys[name]; {
	case !known && table.Row(name) != nil:
		p.Code, p.Message = problem.SettingUnknown, "ingress-nginx has this only as an annotation"
		p.Fix = "remove it, and put " + annotation.Key(name) + " on each Ingress that needs it"
		p.AsInNginx = table.Row(name).Guard == annotation.Nothing
	case !known:
		nearest, slip := suggest.Nearest(name, keyNames)
		p.Code, p.Message, p.AsInNginx = problem.SettingUnknown, "there is no such key", !slip
		p.Fix = "remove it, or correct it; the nearest key is " + nearest
	case value == "" && k.guard != annotation.Nothing:
		p.Code, p.Message = problem.AnnotationEmpty, "it is empty, so it guards nothing"
		p.Fix = "give it a value, or remove it"
	case value == "" && !k.readsEmpty:
	case k.value.Parse == nil:
		p.Code, p.Message, p.Fix = problem.SettingNotNeeded, k.note, "nothing; the key can be removed"
	default:
		err := k.value.Parse(g, value)
		if err == nil {
			g.accepted[name] = value
			break
		}
		p.Code, p.Message, p.Fix = k.value.Explain(err, problem.SettingInvalid, problem.SettingRefused)
		if refusal, refused := errors.AsType[annotation.Refusal](err); refused {
			p.Value = cmp.Or(p.Value, refusal.Quote)
		} else {
			p.Instead = insteadOfKey(name)
		}
		p.Closed, p.Unenforced = g.failClosed(name, k, p), k.mayGuard
	}
	return p
}

// Written is the value of a key that is well formed.
func (g *Global) Written(name string) string { return g.accepted[name] }

func (g *Global) failClosed(name string, k key, cause problem.Problem) bool {
	if k.closesIf != nil && k.closesIf(g) {
		k.guard = annotation.Paths
	}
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
		g.modSecurity.setDefaults(o)
		o.External.Global, o.Telemetry.TrustIncoming = true, g.Tracing.TrustIncoming
		o.Upstream.RetryOn.AnyMethod = o.Upstream.RetryOn.AnyMethod || g.retryAll
	}
	g.resolveConnections()
	g.resolveLogs()
	if !g.serverTokens && !g.backendServerHeader {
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

// Defaults are the options of an Ingress without annotations.
func (g *Global) Defaults(nginxClass bool) *Options {
	if nginxClass {
		return g.nginx
	}
	return g.native
}
