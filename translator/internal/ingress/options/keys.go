package options

import (
	"maps"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

var (
	mimeTypes = syntax.Kind[[]string]{Accepts: "a space-separated list of media types", Parse: func(s string) ([]string, error) {
		// nginx always compresses HTML. No list stands for every type.
		if slices.Contains(strings.Fields(s), "*") {
			return nil, nil
		}
		return syntax.Entries(syntax.Matching("", `[-\w.+]+/[-\w.+]+`)).Parse("text/html " + s)
	}}
	errorStatus = syntax.Kind[int]{Accepts: "a registered status from 400 to 511, such as 429", Parse: func(s string) (int, error) {
		unknownToEnvoy := []int{http.StatusTeapot, http.StatusTooEarly, http.StatusUnavailableForLegalReasons}
		if n, _ := strconv.Atoi(s); n >= http.StatusBadRequest && http.StatusText(n) != "" && !slices.Contains(unknownToEnvoy, n) {
			return n, nil
		}
		return 0, syntax.ErrMalformed
	}}
	redirectStatus = syntax.Map(syntax.OneOf("301", "302", "307", "308"), func(s string) uint32 {
		n, _ := strconv.ParseUint(s, 10, 32)
		return uint32(n)
	})
	headerBuffers = syntax.Kind[uint32]{Accepts: "a count and a size, such as 4 16k", Parse: func(s string) (uint32, error) {
		count, each, _ := strings.Cut(s, " ")
		n, countErr := syntax.Int(1, 1024).Parse(count)
		size, err := syntax.Size.Parse(strings.TrimSpace(each))
		if countErr != nil || err != nil {
			return 0, syntax.ErrMalformed
		}
		return uint32(min(max(uint64(n)*min(size>>10, 8192), 60), 8192)), nil
	}}
)

func parseProtocols(g *Global, s string) error {
	versions, err := syntax.Protocols.Parse(s)
	if err == nil {
		g.Edge.TLS.Min, g.Edge.TLS.Max = versions[0], versions[len(versions)-1]
	}
	return err
}

// blocked reads nginx map keys: text to equal in any case, or a regex after ~ or ~*.
func blocked(header string) key {
	return key{guard: annotation.AllPaths, value: annotation.Parsed("a comma-separated list of values, or of regexes after ~ or ~*", func(g *Global, s string) error {
		for entry := range strings.SplitSeq(s, ",") {
			entry = strings.Trim(strings.TrimSpace(entry), `"`)
			expr, isRegex := strings.CutPrefix(entry, "~")
			expr, ignoreCase := strings.CutPrefix(expr, "*")
			if !isRegex {
				expr, ignoreCase = "^"+strings.ReplaceAll(regexp.QuoteMeta(entry), `\*`, ".*")+"$", true
			}
			p, err := pattern.Compile(expr, pattern.Mode{Subject: pattern.Text, IgnoreCase: ignoreCase})
			if err != nil {
				return err
			} else if entry != "" {
				g.BlockedHeaders = append(g.BlockedHeaders, model.HeaderMatch{Name: header, Regex: p.Regex})
			}
		}
		return nil
	})}
}

const remove = "remove it"

var ownKeys = map[string]key{
	"allow-cross-namespace-resources": flag(func(g *Global) *bool { return &g.CrossNamespace }),
	"global-allowed-response-headers": setting(syntax.Entries(syntax.Header), func(g *Global) *[]string { return &g.AllowedHeaders }),
	"block-cidrs":                     {guard: annotation.AllPaths, value: annotation.Store(syntax.Entries(syntax.Range), func(g *Global) *[]netip.Prefix { return &g.BlockedRanges })},
	"block-user-agents":               blocked("user-agent"),
	"block-referers":                  blocked("referer"),
	"limit-req-status-code":           setting(errorStatus, func(g *Global) *int { return &g.Edge.RateLimitStatus }),

	"hsts":                    setting(syntax.Optional(syntax.Bool), func(g *Global) **bool { return &g.hsts }),
	"hsts-max-age":            setting(syntax.Count, func(g *Global) *uint32 { return &g.hstsAge }),
	"hsts-include-subdomains": flag(func(g *Global) *bool { return &g.hstsSubdomains }),
	"hsts-preload":            flag(func(g *Global) *bool { return &g.hstsPreload }),
	"http-redirect-code":      everyClass(annotation.Store(redirectStatus, func(o *Options) *uint32 { return &o.Redirects.Status })),
	"ssl-protocols":           {value: annotation.Parsed(syntax.Protocols.Accepts, parseProtocols)},
	"ssl-ciphers":             setting(syntax.Ciphers, func(g *Global) *string { return &g.Edge.TLS.Ciphers }),

	"use-http2":                     flag(func(g *Global) *bool { return &g.Edge.HTTP2 }),
	"http2-max-concurrent-streams":  setting(syntax.Int(1, 1<<20), func(g *Global) *uint32 { return &g.Edge.MaxConcurrentStreams }),
	"keep-alive-requests":           setting(syntax.Count, func(g *Global) *uint32 { return &g.Edge.MaxRequests }),
	"client-header-timeout":         setting(syntax.Seconds(1), func(g *Global) *time.Duration { return &g.Edge.HeadersTimeout }),
	"large-client-header-buffers":   setting(headerBuffers, func(g *Global) *uint32 { return &g.Edge.MaxHeadersKB }),
	"enable-underscores-in-headers": flag(func(g *Global) *bool { return &g.Edge.KeepUnderscores }),
	"generate-request-id":           flag(func(g *Global) *bool { return &g.Edge.RequestID }),
	"retry-non-idempotent":          flag(func(g *Global) *bool { return &g.retryAll }),
	"upstream-keepalive-requests":   everyClass(annotation.Store(syntax.Count, func(o *Options) *uint32 { return &o.Upstream.PoolRequests })),
	"proxy-stream-timeout":          setting(syntax.Time, func(g *Global) *time.Duration { return &g.Edge.StreamIdleTimeout }),

	"add-headers":       setting(syntax.Reference, func(g *Global) *string { return &g.AddHeaders }),
	"proxy-set-headers": setting(syntax.Reference, func(g *Global) *string { return &g.SetHeaders }),
	"hide-headers":      setting(syntax.Entries(syntax.Header), func(g *Global) *[]string { return &g.hidden }),

	"use-gzip":          flag(func(g *Global) *bool { return &g.gzip.on }),
	"gzip-level":        setting(syntax.Int(1, 9), func(g *Global) *uint32 { return &g.gzip.Level }),
	"gzip-min-length":   setting(syntax.Count, func(g *Global) *uint32 { return &g.gzip.MinLength }),
	"gzip-types":        setting(mimeTypes, func(g *Global) *[]string { return &g.gzip.Types }),
	"enable-brotli":     flag(func(g *Global) *bool { return &g.brotli.on }),
	"brotli-level":      setting(syntax.Int(0, 11), func(g *Global) *uint32 { return &g.brotli.Level }),
	"brotli-min-length": setting(syntax.Count, func(g *Global) *uint32 { return &g.brotli.MinLength }),
	"brotli-types":      setting(mimeTypes, func(g *Global) *[]string { return &g.brotli.Types }),

	"ssl-ecdh-curve":          setting(syntax.Curves, func(g *Global) *string { return &g.Edge.TLS.Curves }),
	"ssl-early-data":          cannot("early data is not accepted", remove, annotation.False...),
	"plugins":                 cannot("Lua plugins cannot run here", remove).unenforced(),
	"proxy-ssl-location-only": cannot("proxy-ssl-secret is always the default for its host", "give each Ingress its own", annotation.False...),
}

// keys is the whole table, which includes the annotations that have a global default.
var keys = func() map[string]key {
	all := maps.Clone(unsupportedKeys)
	addUnusedKeys(all)
	maps.Copy(all, modSecurityKeys)
	maps.Copy(all, snippetKeys)
	for _, family := range []map[string]key{
		ownKeys, forwardingKeys, policyKeys, requestKeys, connectionKeys, tracingKeys, logKeys, accessLogKeys,
	} {
		maps.Copy(all, family)
	}
	for a := range table.Rows() {
		if !a.Global {
			continue
		}
		k := everyClass(a.Value)
		k.guard, k.refused, k.unless = a.Guard, a.Outcome() == annotation.Refused, []string{a.Name}
		if strings.HasSuffix(a.Name, "list-source-range") && a.Name != "denylist-source-range" {
			k.unless = []string{"allowlist-source-range", "whitelist-source-range"}
		}
		if a.Outcome() == annotation.NotNeeded {
			k = unneeded(a.Does)
		} else if k.refused {
			k.note = a.Does
		}
		all[a.Name] = k
	}
	for _, name := range strings.Fields(`auth-url auth-method auth-signin auth-signin-redirect-param auth-response-headers
		auth-request-redirect auth-always-set-cookie auth-cache-key auth-cache-duration auth-snippet`) {
		k := everyClass(table.Row(name).Value)
		k.guard, k.unless = table.Row(name).Guard, []string{"auth-url", "enable-global-auth"}
		all["global-"+name] = k
	}
	return all
}()

var keyNames = slices.Sorted(maps.Keys(keys))
