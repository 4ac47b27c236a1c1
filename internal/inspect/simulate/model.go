// Package simulate works out from the model which route Envoy gives a request. It is the only
// evaluator of a model.Match, so the test that compares explain with a real Envoy covers diff and
// the debug page too.
package simulate

import (
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

// Model is what routing reads. It must not change during a call.
type Model interface {
	Edge() *model.Edge
	// Host is nil for one that does not exist.
	Host(id model.HostID) *model.Host
	// Listeners are sorted by name, in a slice that is the caller's.
	Listeners() []*model.Listener
}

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

// Hosts finds those of HostNames that exist. The first serves the request, and the last is the catch-all.
// Every lookup of a request's host goes through here.
func Hosts(m Model, set model.HostSet, host string) []*model.Host {
	var hosts []*model.Host
	for _, name := range HostNames(strings.ToLower(host)) {
		if h := m.Host(model.HostID{Set: set, Name: name}); h != nil {
			hosts = append(hosts, h)
		}
	}
	if len(hosts) == 0 || hosts[len(hosts)-1].Name != model.CatchAll {
		hosts = append(hosts, &model.Host{Set: set, Name: model.CatchAll}) // Envoy then answers 404.
	}
	return hosts
}

// Handshake finds the host whose certificate, or passthrough, answers an SNI. It is nil for the default.
func Handshake(m Model, set model.HostSet, sni string) *model.Host {
	for _, h := range Hosts(m, set, sni) {
		if h.Certificate != nil || h.Passthrough != nil || len(h.TCP) > 0 {
			return h
		}
	}
	return nil
}
