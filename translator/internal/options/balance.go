package options

import (
	"time"

	"github.com/lintel-ingress/lintel/internal/model"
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

func is(word string, others ...string) syntax.Kind[bool] {
	return syntax.Map(syntax.OneOf(append([]string{word}, others...)...), func(s string) bool { return s == word })
}

var withAffinity = condition{"affinity: cookie", func(o *Options) bool { return o.Balance.Sticky }}

const noSubsets = "Envoy cannot hash to a group of pods, so the hash picks one pod"

var balancing = []Annotation{
	{Name: "affinity", Does: "Keeps a client on one pod with a cookie.",
		Difference: "ingress-nginx's cookies name other pods here, so each session may move once; other Ingresses to the same Service are not affected",
		value:      store(is("cookie"), func(o *Options) *bool { return &o.Balance.Sticky })},
	{Name: "affinity-mode", Does: "With persistent, no session moves when pods are added; the cookie then holds the pod's address.", needs: withAffinity,
		value: store(is("persistent", "balanced"), func(o *Options) *bool { return &o.Balance.Cookie.Persistent })},
	{Name: "affinity-canary-behavior", Does: "On a canary, legacy keeps it out of the primary's sessions.", needs: withCanary,
		Difference: "a second cookie holds the choice between primary and canary",
		value:      store(is("legacy", "sticky"), func(o *Options) *bool { return &o.Canary.NoAffinity })},
	{Name: "session-cookie-name", Does: "The cookie's name; INGRESSCOOKIE by default.", needs: withAffinity,
		value: store(syntax.Token, func(o *Options) *string { return &o.Balance.Cookie.Name })},
	{Name: "session-cookie-path", Does: "Its Path; the rule's path by default, or / for a regex.", needs: withAffinity,
		value: store(syntax.Matching("a path", `/[!-:<-~]{0,1000}`), func(o *Options) *string { return &o.Balance.Cookie.Path })},
	{Name: "session-cookie-domain", Does: "Its Domain.", needs: withAffinity,
		value: store(syntax.Token, func(o *Options) *string { return &o.Balance.Cookie.Domain })},
	{Name: "session-cookie-max-age", Does: "Its Max-Age.", needs: withAffinity,
		value: store(syntax.Seconds(0), func(o *Options) *time.Duration { return &o.Balance.Cookie.MaxAge })},
	{Name: "session-cookie-expires", Does: "Its lifetime, unless a Max-Age is given.", Difference: "it is sent as Max-Age", needs: withAffinity,
		value: store(syntax.Seconds(0), func(o *Options) *time.Duration { return &o.Balance.Expires })},
	{Name: "session-cookie-secure", Does: "Marks it Secure over HTTP too.", needs: withAffinity,
		value: store(syntax.Bool, func(o *Options) *bool { return &o.Balance.Cookie.Secure })},
	{Name: "session-cookie-samesite", Does: "Its SameSite.", needs: withAffinity,
		value: store(syntax.OneOf("None", "Lax", "Strict"), func(o *Options) *string { return &o.Balance.Cookie.SameSite })},
	{Name: "session-cookie-conditional-samesite-none", Does: "Leaves out SameSite=None for browsers that refuse it.", needs: withAffinity,
		value: store(syntax.Bool, func(o *Options) *bool { return &o.Balance.SpareOldBrowsers })},
	{Name: "session-cookie-change-on-failure", Does: "Moves the session to the pod that answered after a failed attempt.", needs: withAffinity,
		Difference: "it implies affinity-mode persistent",
		value:      store(syntax.Bool, func(o *Options) *bool { return &o.Balance.ChangeOnFailure })},
	{Name: "upstream-hash-by", Does: "Picks the pod by a consistent hash of these variables.", Global: true,
		Difference: "keys map to other pods than under ingress-nginx, and a request with none of the variables goes to any pod",
		value:      store(syntax.Template("variables, such as $request_uri", `.*\$.*`), func(o *Options) *model.Text { return &o.Balance.HashBy })},
	refused("upstream-hash-by-subset", noSubsets, "remove it", Nothing, falseValues...),
	refused("upstream-hash-by-subset-size", noSubsets, "remove it", Nothing),
	{Name: "load-balance", Does: "The algorithm.", Global: true, Difference: "ewma picks the pod with fewer requests in flight",
		value: store(is("ewma", "round_robin"), func(o *Options) *bool { return &o.Balance.LeastRequest })},
}
