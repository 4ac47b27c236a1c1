// Package guard reads the annotations that keep requests out (address lists, rate limits, passwords,
// auth servers and body size), and builds the model's guards from them. It knows nothing of Ingress,
// so any input can put the same guards on its routes.
//
// An input reads the annotations into Settings, calls Load for the Secrets and ConfigMaps that they
// name, and then calls Build for each route. Whatever either step reports as closing must answer 503.
package guard

import (
	"net/http"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Settings are the guards that an object asks for.
type Settings struct {
	Access   Access
	Limits   Limits
	Basic    Basic
	External External
	// WAF, unless nil, lacks its owner. The input makes it, as it joins the object's rules to the operator's.
	WAF *model.WAF
	// MaxBody is in bytes, and 0 is unlimited.
	MaxBody uint64
}

// Defaults guard nothing.
func Defaults() Settings {
	return Settings{
		Limits:   Limits{BurstMultiplier: 5, ConnectionStatus: http.StatusServiceUnavailable},
		External: DefaultExternal(),
	}
}

// Asks reports whether a request needs a password or an auth server's consent.
func (s *Settings) Asks() bool { return s.Basic.Enabled || s.External.Enabled() }

// Filters reports whether ModSecurity rules may refuse a request.
func (s *Settings) Filters() bool { return s.WAF != nil && s.WAF.Blocks }

// Counts reports whether a client's requests are limited in number.
func (s *Settings) Counts() bool {
	return s.Limits.PerSecond > 0 || s.Limits.PerMinute > 0 || s.Limits.Connections > 0
}

// TestsAddress reports whether there is an address list.
func (s *Settings) TestsAddress() bool { return len(s.Access.Allow)+len(s.Access.Deny) > 0 }

type row = annotation.Row[Settings]

// BodySize is the annotation that limits a request's body.
var BodySize = row{
	Name: "proxy-body-size", Does: "Answers 413 to a larger body, declared or chunked; 0 is unlimited.", Global: true,
	Difference: "gRPC has no limit, and the backend sees the start of an oversized body that has no length, " +
		"if it is not buffered or the limit is over 1 GiB, or over 16 MiB with a mirror",
	Value: annotation.Store(syntax.Size, func(o *Settings) *uint64 { return &o.MaxBody }),
}
