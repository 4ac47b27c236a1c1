package options

import (
	"time"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Balance is how a pod is chosen.
type Balance struct {
	Sticky  bool
	Cookie  model.Affinity
	Expires time.Duration
	// SpareOldBrowsers leaves out SameSite=None for those that would refuse the cookie.
	SpareOldBrowsers bool
	ChangeOnFailure  bool

	HashBy       model.Text
	LeastRequest bool
}

var withAffinity = annotation.Given("affinity: cookie", func(o *Options) bool { return o.Balance.Sticky })

const noSubsets = "Envoy cannot hash to a group of pods, so the hash picks one pod"

var balancing = []Annotation{
	{Name: "affinity", Does: "Keeps a client on one pod with a cookie.",
		Difference: "ingress-nginx's cookies name other pods here, so each session may move once; other Ingresses to the same Service are not affected",
		Value:      annotation.Store(syntax.Is("cookie"), func(o *Options) *bool { return &o.Balance.Sticky })},
	{Name: "affinity-mode", Does: "With persistent, no session moves when pods are added; the cookie then holds the pod's address.", Needs: withAffinity,
		Value: annotation.Store(syntax.Is("persistent", "balanced"), func(o *Options) *bool { return &o.Balance.Cookie.Persistent })},
	{Name: "affinity-canary-behavior", Does: "On a canary, legacy keeps it out of the primary's sessions.", Needs: withCanary,
		Difference: "a second cookie holds the choice between primary and canary",
		DiffersIf:  func(o *Options) bool { return !o.Canary.NoAffinity },
		Value:      annotation.Store(syntax.Is("legacy", "sticky"), func(o *Options) *bool { return &o.Canary.NoAffinity })},
	{Name: "session-cookie-name", Does: "The cookie's name; INGRESSCOOKIE by default.", Needs: withAffinity,
		Value: annotation.Store(syntax.Token, func(o *Options) *string { return &o.Balance.Cookie.Name })},
	{Name: "session-cookie-path", Does: "Its Path; the rule's path by default, or / for a regex.", Needs: withAffinity,
		Value: annotation.Store(syntax.Matching("a path", `/[!-:<-~]{0,1000}`), func(o *Options) *string { return &o.Balance.Cookie.Path })},
	{Name: "session-cookie-domain", Does: "Its Domain.", Needs: withAffinity,
		Value: annotation.Store(syntax.Token, func(o *Options) *string { return &o.Balance.Cookie.Domain })},
	{Name: "session-cookie-max-age", Does: "Its Max-Age.", Needs: withAffinity,
		Value: annotation.Store(syntax.Seconds(0), func(o *Options) *time.Duration { return &o.Balance.Cookie.MaxAge })},
	{Name: "session-cookie-expires", Does: "Its lifetime, unless a Max-Age is given.", Difference: "it is sent as Max-Age", Needs: withAffinity,
		DiffersIf: func(o *Options) bool { return o.Balance.Cookie.MaxAge == 0 },
		Value:     annotation.Store(syntax.Seconds(0), func(o *Options) *time.Duration { return &o.Balance.Expires })},
	{Name: "session-cookie-secure", Does: "Marks it Secure over HTTP too.", Needs: withAffinity,
		Value: annotation.Store(syntax.Bool, func(o *Options) *bool { return &o.Balance.Cookie.Secure })},
	{Name: "session-cookie-samesite", Does: "Its SameSite.", Needs: withAffinity,
		Value: annotation.Store(syntax.OneOf("None", "Lax", "Strict"), func(o *Options) *string { return &o.Balance.Cookie.SameSite })},
	{Name: "session-cookie-conditional-samesite-none", Does: "Leaves out SameSite=None for browsers that refuse it.", Needs: withAffinity,
		Value: annotation.Store(syntax.Bool, func(o *Options) *bool { return &o.Balance.SpareOldBrowsers })},
	{Name: "session-cookie-change-on-failure", Does: "Moves the session to the pod that answered after a failed attempt.", Needs: withAffinity,
		Difference: "it implies affinity-mode persistent",
		DiffersIf:  func(o *Options) bool { return o.Balance.ChangeOnFailure && !o.Balance.Cookie.Persistent },
		Value:      annotation.Store(syntax.Bool, func(o *Options) *bool { return &o.Balance.ChangeOnFailure })},
	{Name: "upstream-hash-by", Does: "Picks the pod by a consistent hash of these variables.", Global: true,
		Difference: "keys map to other pods than under ingress-nginx, and a request with none of the variables goes to any pod",
		Value:      annotation.Store(syntax.Template("variables, such as $request_uri", `.*\$.*`), func(o *Options) *model.Text { return &o.Balance.HashBy })},
	refused("upstream-hash-by-subset", noSubsets, "remove it", annotation.Nothing, annotation.False...),
	refused("upstream-hash-by-subset-size", noSubsets, "remove it", annotation.Nothing),
	{Name: "load-balance", Does: "The algorithm.", Global: true, Difference: "ewma picks the pod with fewer requests in flight",
		DiffersIf: func(o *Options) bool { return o.Balance.LeastRequest },
		Value:     annotation.Store(syntax.Is("ewma", "round_robin"), func(o *Options) *bool { return &o.Balance.LeastRequest })},
}
