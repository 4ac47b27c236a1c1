package debug

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/inspect/explain"
	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
	"github.com/lintel-ingress/lintel/internal/model"
)

// example is a request for the page's form.
type example struct {
	URL      string   `json:"url"`
	Method   string   `json:"method"`
	Headers  []string `json:"headers,omitempty"`
	Listener string   `json:"listener,omitempty"`
	// Reaches is false if another route takes even the best request that was found.
	Reaches bool `json:"reaches"`
}

// example makes up a request for a route of the page, as a regex is no path and a route may want headers.
func (s server) example(w http.ResponseWriter, r *http.Request) {
	query, all := r.URL.Query(), s.capture()
	for _, host := range all.hosts {
		if host.ID().String() != query.Get("host") {
			continue
		}
		routes := servedRoutes(host)
		if i := slices.IndexFunc(routes, func(r model.Route) bool { return keyOf(&r) == query.Get("route") }); i >= 0 {
			writeJSON(w, all.exampleFor(host, &routes[i]))
			return
		}
	}
	http.Error(w, "that route is no longer served", http.StatusNotFound)
}

func (s *served) exampleFor(host *model.Host, route *model.Route) example {
	e := example{Method: http.MethodGet}
	for _, h := range route.Match.Headers {
		switch value := h.Exact + simulate.Example(h.Regex); {
		case h.Invert, h.Name == ":path":
		case h.Name == ":method":
			e.Method = value
		case h.Name == ":authority":
			e.Headers = append(e.Headers, "Host: "+value)
		default:
			e.Headers = append(e.Headers, h.Name+": "+value)
		}
	}
	if cookie := route.Match.Cookie; cookie != nil {
		e.Headers = append(e.Headers, "Cookie: "+cookie.Name+"="+cookie.Value)
	}
	var origin string
	origin, e.Listener = s.originOf(host, cmp.Or(route.Match.Port, route.Match.Scheme))
	var query string
	for _, q := range route.Match.Query {
		query += "&" + q.Name + "=" + simulate.Example(q.Regex)
	}
	query = strings.Replace(query, "&", "?", 1)

	sample, _ := simulate.SampleURI(route)
	for _, uri := range []string{route.Path, simulate.Example(route.Match.Regex), sample, "/" + simulate.ProbeName} {
		// A regex can match its own text, which nobody would ask for.
		plain := strings.HasPrefix(uri, "/") && !strings.ContainsAny(uri, `*([\`)
		if e.URL = origin + uri + query; plain && s.reaches(e, host, route) {
			e.Reaches = true
			return e
		}
	}
	e.URL = origin + sample + query
	e.Reaches = s.reaches(e, host, route)
	return e
}

// originOf is the start of a host's URLs, and the listener to name where that alone does not say it.
func (s *served) originOf(host *model.Host, scheme model.Scheme) (origin, listener string) {
	name := strings.Replace(host.Name, "*", "any", 1)
	if host.Name == model.CatchAll {
		name = "unclaimed.invalid"
	}
	if scheme == "" {
		if scheme = model.HTTP; host.Certificate != nil {
			scheme = model.HTTPS
		}
	}
	listeners := s.listenersOf[host.Set]
	if host.Set == "" || len(listeners) == 0 {
		return fmt.Sprintf("%s://%s", scheme, name), ""
	}
	l := listeners[max(0, slices.IndexFunc(listeners, func(l *model.Listener) bool { return l.Scheme() == scheme }))]
	if usual := map[model.Scheme]uint16{model.HTTP: 80, model.HTTPS: 443}; l.PublicPort != usual[l.Scheme()] {
		name = fmt.Sprint(name, ":", l.PublicPort)
	}
	return fmt.Sprintf("%s://%s", l.Scheme(), name), l.Name
}

func (s *served) reaches(e example, host *model.Host, route *model.Route) bool {
	request, err := explain.Parse(explain.Question{URL: e.URL, Method: e.Method, Headers: e.Headers})
	if err != nil {
		return false
	}
	request.Hosts, request.Trusted = host.Set, true
	return simulate.Route(s, &request.Request).Route == route
}
