// Package options reads ingress-nginx's annotations and ConfigMap into typed values. Annotations
// are a table of small parsers, one family to a file.
package options

import (
	"net/http"
	"time"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/guard"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
)

// Options are all that an Ingress says besides its spec. Ingresses share the defaults of their
// class, so nothing is changed in place once it has been parsed.
type Options struct {
	Quirks Quirks
	guard.Settings

	Rewriting Rewriting
	Redirects Redirects
	Upstream  Upstream
	Errors    Errors
	Mirror    Mirror
	Client    Client
	TLS       TLS
	CORS      CORS
	Canary    Canary
	Balance   Balance
	Telemetry Telemetry

	modSecurity modSecurity

	// HSTS is the header's value, or empty.
	HSTS string
	// Request and Response are the ConfigMap's header edits.
	Request, Response model.HeaderEdits
	// CustomHeaders names a ConfigMap of response headers.
	CustomHeaders string

	Snippet, ServerSnippet, AuthSnippet *snippet.Snippet
	directives                          []directive
	// operatorSnippets are the ConfigMap's, which are read together with those.
	operatorSnippets *snippet.ConfigMap

	// Guards are the guard annotations as written, to compare a canary's with its primary's.
	Guards annotation.Values
}

// Quirks are where ingress-nginx departs from the Kubernetes specification.
type Quirks struct {
	// SlashRedirect sends /foo to /foo/ when only the latter is declared.
	SlashRedirect bool
	// RegexSpreads makes the Ingress's paths regexes when another Ingress on the host has one.
	RegexSpreads bool
	// CanarySpreads gives a path the canary of any other path to its backend.
	CanarySpreads bool
	// AnyTLSCounts makes every host of an Ingress with a tls section a TLS host.
	AnyTLSCounts bool
	// OldestFallback uses a defaultBackend only on hosts that the Ingress is the oldest to name,
	// and lets one without rules displace a rule for "/".
	OldestFallback    bool
	IgnoreAppProtocol bool
}

func native() Options {
	return Options{
		Redirects: Redirects{SSL: true, PreserveSlash: true, Status: http.StatusPermanentRedirect,
			PermanentStatus: http.StatusMovedPermanently, TemporalStatus: http.StatusFound},
		Upstream: Upstream{ConnectTimeout: model.DefaultConnectTimeout, ReadTimeout: time.Minute, SendTimeout: time.Minute,
			Tries: 3, RetryOn: RetryOn{Connect: true, Reset: true}},
		Settings:  guard.Defaults(),
		Client:    Client{Verify: VerifyOn, Depth: 1},
		CORS:      defaultCORS(),
		Canary:    Canary{Total: 100},
		Balance:   Balance{Cookie: model.Affinity{Name: "INGRESSCOOKIE"}},
		Telemetry: Telemetry{AccessLog: true},
		Snippet:   &snippet.Snippet{}, ServerSnippet: &snippet.Snippet{}, AuthSnippet: &snippet.Snippet{},
	}
}

func nginx() Options {
	o := native()
	o.Quirks = Quirks{
		SlashRedirect: true, RegexSpreads: true, CanarySpreads: true, AnyTLSCounts: true, OldestFallback: true, IgnoreAppProtocol: true,
	}
	o.Redirects.PreserveSlash = false
	o.MaxBody, o.Upstream.AddLength = 1<<20, true
	return o
}
