package replay

import (
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
	"github.com/lintel-ingress/lintel/internal/lib/nginxlog"
	"github.com/lintel-ingress/lintel/internal/model"
)

// Why a request cannot be judged.
const (
	malformed   = "the request was malformed or cut short"
	noHost      = "the log has no host, and no Service to infer one from; add $host to its format"
	manyHosts   = "the log has no host, and the hosts of its Service would route it differently; add $host to its format"
	noService   = "Lintel would forward it, but the log does not name its Service; add $proxy_upstream_name to its format"
	unlogged    = "its route depends on a header, cookie or certificate that the log lacks"
	rewritten   = "the log has only $uri, which a rewrite may have changed; add $request_uri to its format"
	errorPage   = "the log names the Service of an error page, and not the rule's"
	unreadable  = "the line is in neither the log's format nor ingress-nginx's default one"
	noSuchRule  = "no rule leads to that Service"
	noSuchPath  = "no rule for that Service has the path"
	guessedHost = "HOST"
)

// maxCandidates bounds the hosts that are tried for one request.
const maxCandidates = 32

// verdict is what becomes of a request on one host. It is a difference unless same or unjudged is set.
type verdict struct {
	same     bool
	unjudged string

	scheme model.Scheme
	// host is empty if none could be inferred.
	host string
	// route is nil if none takes the request. Status is 0 if it is forwarded, and why explains any other.
	route  *model.Route
	status int
	why    string
}

type judge struct {
	model     Model
	listeners []*model.Listener
	services  *services
}

func newJudge(m Model) *judge {
	j := &judge{model: m, listeners: m.Listeners(), services: indexServices(m)}
	simulate.KeepCompiled(len(j.services.names))
	return j
}

func (j *judge) entry(e *nginxlog.Entry) verdict {
	var v verdict
	switch {
	case e.URI == "":
		return verdict{unjudged: malformed}
	case e.Host != "":
		v = j.onHost(e, e.Host)
	default:
		v = j.inferringHost(e)
	}
	gaveUp := []int{http.StatusBadRequest, http.StatusRequestTimeout, http.StatusRequestURITooLong, clientLeft}
	if !v.same && e.Answerer != nginxlog.Backend && slices.Contains(gaveUp, e.Status) {
		v.unjudged = malformed
	}
	return v
}

// clientLeft is nginx's own status for a request that the client did not wait for.
const clientLeft = 499

// inferringHost tries the hosts on which a rule for the logged Service has the path. They must agree.
func (j *judge) inferringHost(e *nginxlog.Entry) verdict {
	service := loggedService(e)
	hosts := j.services.hosts[service]
	switch {
	case service == "" || service == model.DefaultUpstream || strings.HasPrefix(service, errorBackend):
		return verdict{unjudged: noHost}
	case len(hosts) > maxCandidates:
		return verdict{unjudged: manyHosts}
	case len(hosts) == 0:
		return j.guessingHost(e, j.services.neighbours(service), noSuchRule)
	case len(hosts) == 1:
		return j.onHost(e, simulate.SampleHost(hosts[0].Name))
	}
	var agreed verdict
	for _, host := range hosts {
		hasPath := func(r *model.Route) bool {
			return j.services.leadsTo(r, service) && simulate.URIMatches(model.Match{Regex: r.Match.Regex}, e.URI)
		}
		if !slices.ContainsFunc(routesOf(host), hasPath) {
			continue
		}
		if v := j.onHost(e, simulate.SampleHost(host.Name)); agreed.host == "" {
			agreed = v
		} else if v.same != agreed.same {
			agreed.same, agreed.unjudged = false, manyHosts
			break
		}
	}
	if agreed.host == "" {
		return j.guessingHost(e, hosts, noSuchPath)
	}
	return agreed
}

// guessingHost is for a request that reaches its Service on no host. What it gets instead is known only
// if there is just one that it is likely to have been for.
func (j *judge) guessingHost(e *nginxlog.Entry, likely []*model.Host, why string) verdict {
	switch {
	case len(likely) == 1:
		return j.onHost(e, simulate.SampleHost(likely[0].Name))
	case e.MayBeRewritten && why == noSuchPath:
		return verdict{unjudged: rewritten}
	default:
		return verdict{scheme: model.HTTPS, why: why}
	}
}

// onHost tries both schemes unless the log has the client's.
func (j *judge) onHost(e *nginxlog.Entry, host string) verdict {
	schemes := []model.Scheme{model.HTTPS, model.HTTP}
	if e.Scheme == model.HTTPS || e.Scheme != "" && !j.model.Edge().SchemeForwarded() {
		schemes = []model.Scheme{e.Scheme}
	}
	var best verdict
	var results []*simulate.Result
	for _, scheme := range schemes {
		result := j.send(e, scheme, host)
		v := j.compare(e, result, result.Route)
		if v.scheme, v.host = scheme, host; v.same {
			return v
		}
		// A host that is served on one port alone is judged there.
		if results = append(results, result); best.host == "" || !claimed(best.route) && claimed(v.route) {
			best = v
		}
	}
	for _, result := range results {
		if best.unjudged == "" {
			best.unjudged = j.doubt(e, result)
		}
	}
	return best
}

func claimed(r *model.Route) bool { return r != nil && !r.Unmatched && !r.Source.Object.IsZero() }

func (j *judge) send(e *nginxlog.Entry, scheme model.Scheme, host string) *simulate.Result {
	// The logged client is what nginx made of forwarded headers, so they must not be read again.
	request := &simulate.Request{
		Port: scheme, SNI: host, Trusted: true, Method: e.Method, Authority: host, URI: e.URI, Header: e.Header,
		Hosts: simulate.HostSetFor(j.model, j.listeners, scheme, host),
	}
	result := simulate.Route(j.model, request)
	if result.PassedThrough() {
		// nginx logs no request that it passed through, so this one came without SNI.
		request.SNI = ""
		result = simulate.Route(j.model, request)
	}
	return result
}

// compare holds what a route, which may be nil, does with a request against what nginx did.
func (j *judge) compare(e *nginxlog.Entry, result *simulate.Result, r *model.Route) verdict {
	v := answer(e, result, r)
	service := loggedService(e)
	switch sameRule := j.services.leadsTo(r, service); {
	case v.status != 0:
		noBackend := service == "" || service == model.DefaultUpstream || e.Answerer == nginxlog.Nginx
		v.same = v.status == e.Status && (noBackend || sameRule && e.Answerer == nginxlog.Unknown)
	case e.Answerer == nginxlog.Nginx && !mayAnswer(r, e):
	case service == "":
		v.unjudged = noService
	default:
		v.same = sameRule
	}
	return v
}

// answer is what Lintel does, as far as the log can tell: it has no passwords, and no counters of a rate limit.
func answer(e *nginxlog.Entry, result *simulate.Result, r *model.Route) verdict {
	raw := strings.ContainsFunc(e.URI, func(c rune) bool { return c > unicode.MaxASCII })
	switch {
	case raw && strings.HasPrefix(e.Protocol, "HTTP/1"):
		return verdict{route: r, status: http.StatusBadRequest, why: "over HTTP/1, Envoy refuses a URL with raw UTF-8"}
	case result.Refusal != nil:
		return verdict{status: max(result.Refusal.Status, noAnswer), why: result.Refusal.Why}
	case r == nil:
		return verdict{status: http.StatusNotFound, why: "no rule of the host matches the path"}
	case r.Guards.Addresses != nil && e.Client.IsValid() && !r.Guards.Addresses.Admits(e.Client):
		return verdict{route: r, status: http.StatusForbidden, why: "the address list refuses the client"}
	case r.Problem != "":
		return verdict{route: r, status: ownStatus(r), why: string(r.Problem)}
	default:
		return verdict{route: r, status: ownStatus(r), why: r.Why}
	}
}

// noAnswer stands for the status of a refused handshake.
const noAnswer = 1

// ownStatus is 0 for a route that forwards.
func ownStatus(r *model.Route) int {
	switch {
	case r.Redirect != nil:
		return r.Redirect.Status
	case r.Respond != nil:
		return r.Respond.Status
	default:
		return 0
	}
}

// mayAnswer reports whether a route that forwards could also have answered as nginx itself did.
func mayAnswer(r *model.Route, e *nginxlog.Entry) bool {
	switch g := r.Guards; {
	case e.Status >= clientLeft:
		return true
	case e.Status == http.StatusRequestEntityTooLarge:
		return r.MaxBody > 0
	case e.Status == http.StatusUnauthorized || e.Status == http.StatusFound:
		return g.Auth != nil || g.Check != nil
	case e.Status >= http.StatusBadRequest:
		guards := len(describe.Guards(r))
		if g.Addresses != nil && e.Client.IsValid() {
			guards-- // It has admitted this client.
		}
		return guards > 0
	default:
		return false
	}
}

// doubt says why what looks like a difference may be none, if it may.
func (j *judge) doubt(e *nginxlog.Entry, result *simulate.Result) string {
	service := loggedService(e)
	if r := result.Route; r != nil && (service == model.DefaultUpstream || strings.HasPrefix(service, errorBackend)) &&
		r.ErrorPages != nil && slices.Contains(r.ErrorPages.Statuses, e.Status) {
		return errorPage
	}
	for i := range result.Routes {
		r := &result.Routes[i]
		rewrites := r.Forward != nil && len(r.Forward.Rewrite) > 0
		if e.MayBeRewritten && rewrites && (service == "" || j.services.leadsTo(r, service)) {
			return rewritten
		}
	}
	for i := range result.Routes {
		r := &result.Routes[i]
		known, whole := loggedPart(r.Match, e.Header)
		if !result.Matches(known) {
			continue
		}
		if v := j.compare(e, result, r); v.same || v.unjudged != "" {
			return unlogged
		} else if whole {
			break
		}
	}
	return ""
}

// loggedPart is the part of a match that an entry can settle, and whether that is all of it.
func loggedPart(m model.Match, logged http.Header) (known model.Match, whole bool) {
	lacks := func(name string) bool {
		_, ok := logged[http.CanonicalHeaderKey(name)]
		return !ok && !strings.HasPrefix(name, ":")
	}
	known = m
	known.Headers = slices.DeleteFunc(slices.Clone(m.Headers), func(h model.HeaderMatch) bool { return lacks(h.Name) })
	known.ClientCert = ""
	if lacks("cookie") {
		known.Cookie = nil
	}
	return known, len(known.Headers) == len(m.Headers) && known.Cookie == m.Cookie && m.ClientCert == ""
}
