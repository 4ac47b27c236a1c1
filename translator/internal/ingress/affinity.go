package ingress

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// affinityOf is the cookie for the pods of the owner: the rule's Ingress, or its canary.
func affinityOf(l *location, owner *Ingress) *model.Affinity {
	o := l.options.Balance
	if !o.Sticky || owner != l.ing && owner.options.Canary.NoAffinity {
		return nil
	}
	cookie := o.Cookie
	cookie.Persistent, cookie.MaxAge = cookie.Persistent || o.ChangeOnFailure, cmp.Or(cookie.MaxAge, o.Expires)
	cookie.Path = cmp.Or(cookie.Path, cookiePath(l))
	return &cookie
}

var plainPath = syntax.Matching("", `[!-:<-~]+`)

// cookiePath is the rule's path, unless a browser would never send a cookie back to it.
func cookiePath(l *location) string {
	text := l.path.text
	if _, err := plainPath.Parse(text); err != nil || l.isRegex && pattern.LiteralPrefix(text) != text {
		return "/"
	}
	return text
}

// oldBrowsers refuse a cookie with SameSite=None.
const oldBrowsers = `.*(?:Chrome/[456][0-9]\.|CPU (?:iPhone )?OS 12|Macintosh; Intel Mac OS X 10_14.*Version/.*Safari).*`

func withOldBrowsers(l *location, route model.Route) []model.Route {
	if a := route.Forward.Affinity; a == nil || a.SameSite != "None" || !l.options.Balance.SpareOldBrowsers {
		return []model.Route{route}
	}
	old := route.When(model.HeaderMatch{Name: "user-agent", Regex: oldBrowsers}).Forwarding(func(f *model.Forward) {
		f.Affinity = new(*f.Affinity)
		f.Affinity.SameSite = ""
	})
	old.Why = "this browser refuses SameSite=None"
	return []model.Route{old, route}
}

// trackCookie names the cookie that keeps a session on the primary or on the canary.
func trackCookie(a *model.Affinity) string { return a.Name + "_track" }

// tracked has a route with affinity and one target set that cookie.
func tracked(route model.Route, side string) model.Route {
	return route.Forwarding(func(f *model.Forward) {
		target := f.Targets[0]
		target.Cookie = setTrackCookie(f.Affinity, side)
		f.Targets = []model.Target{target}
	})
}

func setTrackCookie(a *model.Affinity, value string) string {
	parts := []string{trackCookie(a) + "=" + value, "Path=" + a.Path, "HttpOnly"}
	if a.MaxAge > 0 {
		parts = append(parts, fmt.Sprintf("Max-Age=%d", int64(a.MaxAge.Seconds())))
	}
	if a.Domain != "" {
		parts = append(parts, "Domain="+a.Domain)
	}
	if a.SameSite != "" {
		parts = append(parts, "SameSite="+a.SameSite)
	}
	if a.Secure || a.SameSite == "None" {
		parts = append(parts, "Secure")
	}
	return strings.Join(parts, "; ")
}
