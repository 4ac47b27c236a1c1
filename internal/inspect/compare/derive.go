package compare

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/inspect/explain"
	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
	"github.com/lintel-ingress/lintel/internal/model"
)

// Derive makes up requests for every host, path, redirect and guard of a model, on each port that serves them.
func Derive(m Model) (requests []explain.Question, err error) {
	hosts := slices.SortedFunc(m.Hosts(), func(a, b *model.Host) int { return a.ID().Compare(b.ID()) })
	if !slices.ContainsFunc(hosts, func(host *model.Host) bool { return !simulate.Unclaimed(host) }) {
		return nil, errors.New("no Ingress or route is served, so there is nothing to compare: is --ingress-class right?")
	}
	listeners := map[model.HostSet][]*model.Listener{}
	for _, l := range m.Listeners() {
		if l.Scheme() != "" && l.Port != 0 {
			listeners[l.Hosts] = append(listeners[l.Hosts], l)
		}
	}
	seen := map[string]bool{}
	for _, host := range hosts {
		for _, q := range forHost(host) {
			uri := q.URL
			for _, l := range listeners[host.Set] {
				q.URL = origin(l, simulate.SampleHost(host.Name)) + uri
				key := fmt.Sprint(q.Method, q.URL, q.Headers)
				// What a regex gives as an example is not always a request.
				if _, err := explain.Parse(q); err == nil && !seen[key] {
					seen[key], requests = true, append(requests, q)
				}
			}
		}
	}
	return requests, nil
}

func origin(l *model.Listener, host string) string {
	if l.PublicPort != simulate.UsualPort(l.Scheme()) {
		host += fmt.Sprint(":", l.PublicPort)
	}
	return string(l.Scheme()) + "://" + host
}

// forHost gives requests whose URL is only a path and a query.
func forHost(host *model.Host) []explain.Question {
	requests := []explain.Question{get("/"), get("/" + simulate.ProbeName)}
	routes := host.Routes
	if host.ClientAuth != nil {
		routes = slices.Concat(routes, host.ClientAuth.Routes)
	}
	for _, r := range routes {
		// Paths with two meanings get 400 on purpose, and no ordinary client sends one.
		if !r.Borrowed && (r.Respond == nil || r.Respond.Status != http.StatusBadRequest) {
			requests = append(requests, forRoute(&r)...)
		}
	}
	// The other controller may settle a conflict the other way.
	for _, loser := range host.Losers {
		if loser.Regex != "" {
			requests = append(requests, forRoute(&model.Route{Path: loser.Path, Match: model.Match{Regex: loser.Regex}})...)
		}
	}
	return requests
}

func get(uri string) explain.Question { return explain.Question{Method: http.MethodGet, URL: uri} }

func forRoute(r *model.Route) []explain.Question {
	uri, _ := simulate.SampleURI(r)
	if !strings.HasPrefix(uri, "/") {
		uri = "/" + uri
	}
	within := meeting(r.Match, uri)
	requests := append([]explain.Question{within}, forGuards(r.Guards, within)...)
	if r.Redirect != nil && len(r.Match.Query) == 0 && !strings.Contains(uri, "?") {
		requests = append(requests, meeting(r.Match, uri+"?"+simulate.ProbeName+"=1"))
	}
	// Controllers differ most often at the edge of a path: at its final slash, and in a longer word.
	path := strings.TrimSuffix(r.Path, "/")
	if strings.HasPrefix(path, "/") && !strings.ContainsAny(path, `\^$*+?()[]{}|`) {
		requests = append(requests, get(path), get(path+"/"), get(path+simulate.ProbeName))
	}
	return requests
}

// meeting is a request that meets a route's conditions. It meets an inverted one by lacking the header.
func meeting(m model.Match, uri string) explain.Question {
	q := get(uri)
	for _, h := range m.Headers {
		value := cmp.Or(simulate.Example(h.Regex), h.Exact)
		switch {
		case h.Invert && h.Name == ":method" && simulate.Whole(cmp.Or(h.Regex, h.Exact), q.Method):
			q.Method = http.MethodPost
		case h.Invert && value == "" && !strings.HasPrefix(h.Name, ":"):
			q.Headers = append(q.Headers, http.CanonicalHeaderKey(h.Name)+": "+simulate.ProbeName)
		case h.Invert:
		case h.Name == ":method":
			q.Method = strings.ToUpper(value)
		case value != "" && !strings.HasPrefix(h.Name, ":"):
			q.Headers = append(q.Headers, http.CanonicalHeaderKey(h.Name)+": "+value)
		}
	}
	if c := m.Cookie; c != nil {
		q.Headers = append(q.Headers, "Cookie: "+c.Name+"="+c.Value)
	}
	for _, parameter := range m.Query {
		if _, query, has := strings.Cut(q.URL, "?"); !has {
			q.URL += "?" + parameter.Name + "=" + simulate.Example(parameter.Regex)
		} else if !strings.Contains("&"+query, "&"+parameter.Name+"=") {
			q.URL += "&" + parameter.Name + "=" + simulate.Example(parameter.Regex)
		}
	}
	return q
}

// wrongPassword is lintel-probe:lintel-probe.
const wrongPassword = "Authorization: Basic bGludGVsLXByb2JlOmxpbnRlbC1wcm9iZQ=="

// forGuards adds what a request without credentials does not show: that both check a password, and that both
// believe a forwarded address or neither does.
func forGuards(g model.Guards, plain explain.Question) (requests []explain.Question) {
	with := func(header string) {
		q := plain
		q.Headers = append(slices.Clone(q.Headers), header)
		requests = append(requests, q)
	}
	list := g.Addresses
	if g.Auth != nil {
		if list = cmp.Or(g.Auth.Addresses, list); g.Auth.Basic != nil {
			with(wrongPassword)
		}
	}
	if list != nil && len(list.Rules) > 0 {
		with("X-Forwarded-For: " + list.Rules[0].Range.Addr().String())
	}
	return requests
}
