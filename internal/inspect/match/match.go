// Package match chooses hosts and tries patterns as Envoy does, for the tools that predict it.
package match

import (
	"regexp"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/lintel-ingress/lintel/internal/model"
)

// HostNames lists the names that could take a lower-case host, the one that Envoy prefers first.
func HostNames(host string) []string {
	names := []string{host}
	for i := 1; i < len(host); i++ {
		if host[i] == '.' {
			names = append(names, "*"+host[i:])
		}
	}
	for i := len(host) - 2; i > 0; i-- {
		if host[i] == '.' {
			names = append(names, host[:i+1]+"*")
		}
	}
	return append(names, model.CatchAll)
}

// Hosts finds those of HostNames that exist. The first serves the request.
func Hosts(host string, lookup func(string) *model.Host) []*model.Host {
	var hosts []*model.Host
	for _, name := range HostNames(strings.ToLower(host)) {
		if h := lookup(name); h != nil {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// Handshake finds the host whose certificate, or passthrough, answers an SNI. It is nil for the default.
func Handshake(sni string, lookup func(string) *model.Host) *model.Host {
	for _, h := range Hosts(sni, lookup) {
		if h.Certificate != nil || h.Passthrough != nil {
			return h
		}
	}
	return nil
}

var compiled, _ = lru.New[string, *regexp.Regexp](1024) // It fails only for a size below 1.

// groups is nil unless the pattern matches the whole value. Every pattern in the model compiles.
func groups(pattern, value string) []string {
	re, ok := compiled.Get(pattern)
	if !ok {
		var err error
		if re, err = regexp.Compile(`^(?:` + pattern + `)$`); err != nil {
			return nil
		}
		compiled.Add(pattern, re)
	}
	return re.FindStringSubmatch(value)
}

// Whole reports whether a pattern of the model matches all of a value. The empty one matches anything.
func Whole(pattern, value string) bool { return pattern == "" || groups(pattern, value) != nil }

// Group is what a group of the pattern captures, or empty.
func Group(pattern, value string, group int) string {
	if all := groups(pattern, value); group < len(all) {
		return all[group]
	}
	return ""
}

// Header reports whether a header's value passes a test.
func Header(h model.HeaderMatch, value string) bool {
	if h.Regex != "" {
		return Whole(h.Regex, value) != h.Invert
	}
	return (value == h.Exact) != h.Invert
}

// Borrowed is true of the routes that a wildcard host has from the catch-all, for names of more than one label.
func Borrowed(r *model.Route) bool {
	return slices.ContainsFunc(r.Match.Headers, func(h model.HeaderMatch) bool { return h.Name == ":authority" && h.Invert })
}
