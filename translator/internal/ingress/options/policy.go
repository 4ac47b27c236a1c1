package options

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// policy is what the operator does not let tenants write. The zero value forbids nothing.
type policy struct {
	noSnippets bool
	// maxRisk is one of riskLevels, or empty.
	maxRisk      string
	blockedWords []string
	strictPaths  bool
}

// riskLevels are ingress-nginx's, in rising order.
var riskLevels = []string{"Low", "Medium", "High", "Critical"}

// risky has the level that ingress-nginx gives each annotation, unless that is Low.
var risky = map[string][]string{
	"Medium": strings.Fields(`
		affinity-mode allowlist-source-range app-root auth-cache-duration auth-cache-key auth-proxy-set-headers
		auth-realm auth-request-redirect auth-response-headers auth-secret auth-signin-redirect-param auth-tls-secret
		auth-tls-verify-client canary-by-cookie canary-by-header canary-by-header-pattern canary-by-header-value
		cors-allow-headers cors-allow-methods cors-allow-origin cors-expose-headers custom-headers
		denylist-source-range fastcgi-index fastcgi-params-configmap force-ssl-redirect opentelemetry-operation-name
		permanent-redirect preserve-trailing-slash proxy-body-size proxy-cookie-domain proxy-cookie-path
		proxy-next-upstream proxy-redirect-from proxy-redirect-to proxy-ssl-ciphers proxy-ssl-secret rewrite-target
		session-cookie-domain session-cookie-expires session-cookie-max-age session-cookie-name session-cookie-path
		temporal-redirect whitelist-source-range x-forwarded-prefix`),
	"High": strings.Fields(`
		auth-signin auth-tls-error-page auth-tls-match-cn auth-url mirror-host mirror-target
		modsecurity-transaction-id proxy-ssl-name server-alias upstream-hash-by`),
	"Critical": strings.Fields(`auth-snippet configuration-snippet modsecurity-snippet server-snippet stream-snippet`),
}

// A malformed value gives the strictest policy, as it does under ingress-nginx.
var policyKeys = map[string]key{
	"allow-snippet-annotations": {value: annotation.Parsed(syntax.Bool.Accepts, func(g *Global, s string) error {
		allowed, err := syntax.Bool.Parse(s)
		g.policy.noSnippets = !allowed
		return err
	})},
	"annotations-risk-level": {value: annotation.Parsed(riskLevel.Accepts, func(g *Global, s string) (err error) {
		if g.policy.maxRisk, err = riskLevel.Parse(s); err != nil {
			g.policy.maxRisk = riskLevels[0]
		}
		return err
	})},
	"annotation-value-word-blocklist": setting(wordList, func(g *Global) *[]string { return &g.policy.blockedWords }),
	"strict-validate-path-type": flag(func(g *Global) *bool { return &g.policy.strictPaths }).differing(
		"a path that does not suit its type is served and reported, and the admission webhook only warns of it",
		func(g *Global, _ string) bool { return g.policy.strictPaths }),
}

var (
	riskLevel = syntax.OneOf(riskLevels...)

	wordList = syntax.Kind[[]string]{
		Accepts: "a comma-separated list of words",
		Parse: func(s string) (words []string, _ error) {
			for word := range strings.SplitSeq(s, ",") {
				if word = strings.TrimSpace(word); word != "" {
					words = append(words, word)
				}
			}
			return words, nil
		},
	}
)

// forbidden has an error for each annotation that the policy does not let tenants use. ingress-nginx
// drops such an Ingress. Here its paths are closed, so that no other rule takes their requests.
func (p *policy) forbidden(given annotation.Values) annotation.Errors {
	errs := annotation.Errors{}
	for name, value := range given {
		if refusal := p.judge(table.Row(name), value); refusal.Why != "" {
			refusal.Closes = annotation.Paths
			errs[name] = refusal
		}
	}
	return errs
}

func (p *policy) judge(row *Annotation, value string) annotation.Refusal {
	if row.Snippet && p.noSnippets {
		return annotation.Refusal{Why: "the ConfigMap's allow-snippet-annotations does not allow snippets",
			Fix: "remove the snippet, or ask the operator to allow snippets"}
	}
	for _, word := range p.blockedWords {
		if strings.Contains(value, word) {
			return annotation.Refusal{
				Why:   fmt.Sprintf("it holds %.80q, which is in the ConfigMap's annotation-value-word-blocklist", word),
				Fix:   "write it without that word, or ask the operator to take the word off the list",
				Quote: word,
			}
		}
	}
	if p.maxRisk == "" {
		return annotation.Refusal{}
	}
	for _, level := range riskLevels[slices.Index(riskLevels, p.maxRisk)+1:] {
		if slices.Contains(risky[level], row.Name) {
			return annotation.Refusal{
				Why: "its risk is " + level + ", and the ConfigMap's annotations-risk-level allows only " + p.maxRisk,
				Fix: "remove the annotation, or ask the operator to raise the level",
			}
		}
	}
	return annotation.Refusal{}
}

var plainPath = regexp.MustCompile(`^/[-\w./]*$`)

// SuitsPlainType reports whether strict-validate-path-type lets a path be Exact or Prefix.
func (g *Global) SuitsPlainType(path string) bool {
	return !g.policy.strictPaths || plainPath.MatchString(path)
}
