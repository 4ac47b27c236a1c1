package simulate

import (
	"regexp"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/lintel-ingress/lintel/internal/model"
)

// First is the route that takes the request, or nil.
func (x *Exchange) First(routes []model.Route) *model.Route {
	for i := range routes {
		if x.Matches(routes[i].Match) {
			return &routes[i]
		}
	}
	return nil
}

// Matches reports whether the request meets all of a match.
func (x *Exchange) Matches(m model.Match) bool { return x.Unmet(m) == nil && Whole(m.Regex, x.Path) }

// Unmet is the first condition of a match, besides its path, that the request fails, or nil.
func (x *Exchange) Unmet(m model.Match) *model.Match {
	switch {
	case m.Port != "" && m.Port != x.Request.Port:
		return &model.Match{Port: m.Port}
	case m.Scheme != "" && m.Scheme != x.scheme:
		return &model.Match{Scheme: m.Scheme}
	case m.ClientCert != "" && m.ClientCert != x.cert:
		return &model.Match{ClientCert: m.ClientCert}
	case m.OtherHandshake != "" && m.OtherHandshake == x.handshakeHost:
		return &model.Match{OtherHandshake: m.OtherHandshake}
	}
	for i, h := range m.Headers {
		if !headerPasses(h, x.Field(h.Name)) {
			return &model.Match{Headers: m.Headers[i : i+1]}
		}
	}
	for i, q := range m.Query {
		if value, found := x.parameter(q.Name); !found || !Whole(q.Regex, value) {
			return &model.Match{Query: m.Query[i : i+1]}
		}
	}
	if m.Cookie != nil {
		if value, found := x.cookie(m.Cookie.Name); !found || value != m.Cookie.Value {
			return &model.Match{Cookie: m.Cookie}
		}
	}
	return nil
}

const usualCompiled = 1024

var compiled, _ = lru.New[string, *regexp.Regexp](usualCompiled) // It fails only for a size below 1.

// KeepCompiled makes room for the regexes of so many routes, for a program that routes a great many requests.
func KeepCompiled(routes int) { compiled.Resize(usualCompiled + routes) }

// whole is nil for a pattern that does not compile, which none in the model is.
func whole(pattern string) *regexp.Regexp {
	re, ok := compiled.Get(pattern)
	if !ok {
		var err error
		if re, err = regexp.Compile(`^(?:` + pattern + `)$`); err != nil {
			return nil
		}
		compiled.Add(pattern, re)
	}
	return re
}

// groups is nil unless the pattern matches the whole value.
func groups(pattern, value string) []string {
	if re := whole(pattern); re != nil {
		return re.FindStringSubmatch(value)
	}
	return nil
}

// Whole reports whether a pattern of the model matches all of a value. The empty one matches anything.
func Whole(pattern, value string) bool {
	if pattern == "" {
		return true
	}
	re := whole(pattern)
	return re != nil && re.MatchString(value)
}

// group is what a group of the pattern captures, or empty.
func group(pattern, value string, n int) string {
	if all := groups(pattern, value); n < len(all) {
		return all[n]
	}
	return ""
}

func headerPasses(h model.HeaderMatch, value string) bool {
	if h.Regex != "" {
		return Whole(h.Regex, value) != h.Invert
	}
	return (value == h.Exact) != h.Invert
}
