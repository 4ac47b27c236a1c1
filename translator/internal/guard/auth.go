package guard

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Basic is password auth.
type Basic struct {
	Enabled       bool
	Secret, Realm string
	// Map reads each key of the Secret as a user, instead of the key "auth" as an htpasswd file.
	Map bool
}

// External is an auth server.
type External struct {
	URL model.Text
	// Global is set when the ConfigMap gave the URL, and Skip when the Ingress opts out of that.
	Global, Skip bool

	Method          string
	SignIn          model.Text
	ReturnParam     string
	ResponseHeaders []string
	// HeadersFrom names a ConfigMap of headers for the call.
	HeadersFrom     string
	RequestRedirect model.Text
	AlwaysSetCookie bool
	CacheKey        model.Text
	Cache           []model.CacheRule
}

// Enabled reports whether the server is asked.
func (e *External) Enabled() bool { return e.URL != nil && (!e.Global || !e.Skip) }

// Own reports whether the object names the server itself, and does not take it from the ConfigMap.
func (e *External) Own() bool { return e.URL != nil && !e.Global }

// DefaultExternal is an auth server that has no URL yet.
func DefaultExternal() External {
	const kept = 5 * time.Minute
	return External{ReturnParam: "rd", Cache: []model.CacheRule{
		{Status: http.StatusOK, For: kept}, {Status: http.StatusAccepted, For: kept}, {Status: http.StatusUnauthorized, For: kept},
	}}
}

func parseAuthType(o *Settings, s string) error {
	o.Basic.Enabled = strings.EqualFold(s, "basic")
	if strings.EqualFold(s, "digest") {
		return annotation.Refuse("digest auth is not supported", "use basic auth over HTTPS")
	} else if !o.Basic.Enabled {
		return syntax.ErrMalformed
	}
	return nil
}

var withBasic = annotation.Given("auth-type: basic", func(o *Settings) bool { return o.Basic.Enabled })

// PasswordAnnotations ask for basic auth.
var PasswordAnnotations = []row{
	{Name: "auth-type", Does: "Asks for a password. Digest is refused, and an entry with a DES hash is reported and lets nobody in.", Guard: annotation.Paths,
		Value: annotation.Parsed("basic", parseAuthType)},
	{Name: "auth-secret", Does: "The Secret with the users.", Guard: annotation.Paths, Needs: withBasic,
		Value: annotation.Store(syntax.Reference, func(o *Settings) *string { return &o.Basic.Secret })},
	{Name: "auth-secret-type", Does: "auth-file reads the key auth as an htpasswd file; auth-map reads each key as a user.", Guard: annotation.Paths, Needs: withBasic,
		Value: annotation.Store(syntax.Is("auth-map", "auth-file"),
			func(o *Settings) *bool { return &o.Basic.Map })},
	{Name: "auth-realm", Does: "The realm in the challenge.", Needs: withBasic,
		Value: annotation.Store(syntax.Matching(`printable ASCII text without " or \`, `[ !#-\[\]-~]{1,256}`), func(o *Settings) *string { return &o.Basic.Realm })},
}

var cacheRule = syntax.Kind[[]model.CacheRule]{Accepts: "statuses and a time, as in 200 202 10m", Parse: func(s string) (rules []model.CacheRule, _ error) {
	fields := strings.Fields(s)
	if len(fields) == 0 {
		return nil, syntax.ErrMalformed
	}
	kept, err := syntax.Time.Parse(fields[len(fields)-1])
	statuses := fields[:len(fields)-1]
	if len(statuses) == 0 {
		statuses = []string{"200", "301", "302"}
	}
	for _, word := range statuses {
		status, _ := strconv.Atoi(word)
		if word != "any" && (status < 100 || status > 599) {
			return nil, syntax.ErrMalformed
		}
		rules = append(rules, model.CacheRule{Status: status, For: kept})
	}
	return rules, err
}}

var cacheRules = syntax.Map(syntax.List(cacheRule), func(lists [][]model.CacheRule) (all []model.CacheRule) {
	for _, list := range lists {
		all = append(all, list...)
	}
	return all
})

var (
	signIn = syntax.Template("a URL", `[!-~]+`, model.VarEscapedURI)
	// neverSet are the variables of Vouch's recipe, which come out empty under ingress-nginx too.
	neverSet = regexp.MustCompile(`\$auth_resp_\w+`)
)

var withAuthURL = annotation.Given("auth-url", func(o *Settings) bool { return o.External.Own() })

const pooled = "connections to the auth server are always kept for reuse"

// ExternalAnnotations ask an auth server.
var ExternalAnnotations = []row{
	{Name: "auth-url", Guard: annotation.Paths,
		Does: "Asks this server about each request: 2xx admits, 401 and 403 are relayed, anything else gives 500. A URL on $host goes to the host's own rule for that path.",
		Value: annotation.Store(syntax.Template("an http(s) URL", `(?:https?|\$scheme)://[^/?#@\s]+(?:[/?][!-~]*)?`, model.VarEscapedURI),
			func(o *Settings) *model.Text { return &o.External.URL })},
	{Name: "auth-method", Does: "The method of that call; GET by default.", Guard: annotation.Paths, Needs: withAuthURL,
		Value: annotation.Store(syntax.OneOf("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE"), func(o *Settings) *string { return &o.External.Method })},
	{Name: "auth-signin", Does: "Turns a 401 into a 302 there, with the way back.", Needs: withAuthURL,
		Value: annotation.Parsed(signIn.Accepts, func(o *Settings, s string) (err error) {
			o.External.SignIn, err = signIn.Parse(neverSet.ReplaceAllString(s, ""))
			return err
		})},
	{Name: "auth-signin-redirect-param", Does: "The parameter that holds the way back; rd by default.", Needs: withAuthURL,
		Value: annotation.Store(syntax.Token, func(o *Settings) *string { return &o.External.ReturnParam })},
	{Name: "auth-response-headers", Does: "Headers copied from the answer to the backend. The client's own are removed.", Guard: annotation.Paths, Needs: withAuthURL,
		Value: annotation.Store(syntax.Entries(syntax.Header), func(o *Settings) *[]string { return &o.External.ResponseHeaders })},
	{Name: "auth-proxy-set-headers", Does: "A ConfigMap of more headers for the call.", Guard: annotation.Paths, Needs: withAuthURL,
		Value: annotation.Store(syntax.Reference, func(o *Settings) *string { return &o.External.HeadersFrom })},
	{Name: "auth-request-redirect", Does: "The call's X-Auth-Request-Redirect.", Guard: annotation.Paths, Needs: withAuthURL,
		Value: annotation.Store(syntax.Template("a URL or a path", `[!-~]+`, model.VarEscapedURI), func(o *Settings) *model.Text { return &o.External.RequestRedirect })},
	{Name: "auth-always-set-cookie", Does: "Relays the auth server's cookies with refusals too.", Guard: annotation.Paths, Needs: withAuthURL,
		Difference: "once a request is admitted, the cookies are relayed whatever the backend answers",
		DiffersIf:  func(o *Settings) bool { return !o.External.AlwaysSetCookie },
		Value:      annotation.Store(syntax.Bool, func(o *Settings) *bool { return &o.External.AlwaysSetCookie })},
	{Name: "auth-cache-key", Does: "Keeps verdicts in the agent, under this key.", Needs: withAuthURL,
		Value: annotation.Parsed("variables and text", func(o *Settings, s string) (err error) {
			// The header holds the user's name, and tells users apart at least as well.
			o.External.CacheKey, err = syntax.Text(strings.ReplaceAll(s, "$remote_user", "${http_authorization}"))
			return err
		})},
	{Name: "auth-cache-duration", Does: "How long verdicts are kept; 200 202 401 5m by default.", Guard: annotation.Paths, Needs: withAuthURL,
		Value: annotation.Store(cacheRules, func(o *Settings) *[]model.CacheRule { return &o.External.Cache })},
	annotation.Ignored[Settings]("auth-keepalive", pooled, false),
	annotation.Ignored[Settings]("auth-keepalive-requests", pooled, false),
	annotation.Ignored[Settings]("auth-keepalive-timeout", pooled, false),
	annotation.Ignored[Settings]("auth-keepalive-share-vars", "there are no nginx variables to share", false),
	{Name: "enable-global-auth", Does: "With false, the ConfigMap's global-auth-url does not apply.",
		Value: annotation.Store(syntax.Map(syntax.Bool, func(on bool) bool { return !on }), func(o *Settings) *bool { return &o.External.Skip })},
}
