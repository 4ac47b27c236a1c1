package convert

import (
	"cmp"
	"fmt"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/model"
)

// obstacle is why something cannot be said in Gateway API. It completes the words "the path ...".
type obstacle string

func (o obstacle) Error() string { return string(o) }

// ruleOf says one route of the model as a rule.
func ruleOf(r *model.Route, scheme model.Scheme, host string) (rule gatewayv1.HTTPRouteRule, err error) {
	if name := inexpressible(r); name != "" {
		return rule, obstacle("has " + name + ", which Gateway API lacks")
	}
	match, rewritten, err := pathOf(r)
	if err != nil {
		return rule, err
	}
	rule.Matches = []gatewayv1.HTTPRouteMatch{{Path: match}}
	if err := addConditions(&rule.Matches[0], r.Match); err != nil {
		return rule, err
	}
	response := r.Response
	if r.HSTS != "" && scheme == model.HTTPS {
		response.Set = slices.Concat(response.Set, []model.Header{{Name: "Strict-Transport-Security", Value: model.Literal(r.HSTS)}})
	}
	if filter, err := modifierOf(response); err != nil {
		return rule, err
	} else if filter != nil {
		rule.Filters = append(rule.Filters,
			gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterResponseHeaderModifier, ResponseHeaderModifier: filter})
	}
	switch {
	case r.Forward != nil:
		return rule, addForward(&rule, r, rewritten)
	case r.Redirect != nil:
		redirect, err := redirectOf(r.Redirect, scheme, host)
		rule.Filters = append(rule.Filters,
			gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterRequestRedirect, RequestRedirect: redirect})
		return rule, err
	default:
		return rule, obstacle("is answered " + describe.Status(r.Respond.Status) + " by the proxy, which a route cannot ask for")
	}
}

// inexpressible names a part of a route that no rule can have. The proof finds whatever this list lacks.
func inexpressible(r *model.Route) string {
	f := cmp.Or(r.Forward, &model.Forward{})
	for _, part := range []struct {
		has  bool
		name string
	}{
		{r.ErrorPages != nil || len(r.Pages) > 0, "error pages"},
		{f.Body != nil, "edits of the response's body"},
		{f.Rewrites != nil, "rewrites of cookies or of Location, or headers for some statuses only"},
		{!reflect.ValueOf(f.Query).IsZero(), "a rewrite of the query"},
		{len(f.HashBy) > 0, "balancing by a hash"},
		{slices.ContainsFunc(f.Targets, func(t model.Target) bool { return t.Cookie != "" }), "sessions that stay on a canary"},
	} {
		if part.has {
			return part.name
		}
	}
	return ""
}

func addConditions(match *gatewayv1.HTTPRouteMatch, m model.Match) error {
	header := func(name string, kind gatewayv1.HeaderMatchType, value string) {
		match.Headers = append(match.Headers, gatewayv1.HTTPHeaderMatch{Type: &kind, Name: gatewayv1.HTTPHeaderName(name), Value: value})
	}
	for _, h := range m.Headers {
		switch {
		case h.Invert && h.Exact+h.Regex == "" && !strings.HasPrefix(h.Name, ":"):
			if !slices.ContainsFunc(m.Headers, func(other model.HeaderMatch) bool { return other.Name == h.Name && !other.Invert }) {
				header(h.Name, gatewayv1.HeaderMatchRegularExpression, ".+")
			}
		case h.Name == ":method" && !h.Invert && h.Regex == "":
			match.Method = new(gatewayv1.HTTPMethod(h.Exact))
		case h.Invert || h.Exact+h.Regex == "" || strings.HasPrefix(h.Name, ":"):
			return obstacle("is served otherwise when " + describe.HeaderCondition(h) + ", which a match cannot test")
		case h.Regex != "":
			header(h.Name, gatewayv1.HeaderMatchRegularExpression, h.Regex)
		default:
			header(h.Name, gatewayv1.HeaderMatchExact, h.Exact)
		}
	}
	if c := m.Cookie; c != nil {
		header("Cookie", gatewayv1.HeaderMatchRegularExpression, `(?:.*; *)?`+regexp.QuoteMeta(c.Name+"="+c.Value)+`(?:;.*)?`)
	}
	if len(m.Query) > 0 {
		return obstacle("is served otherwise for some queries")
	}
	return nil
}

// modifierOf is nil for no edits.
func modifierOf(edits model.HeaderEdits) (*gatewayv1.HTTPHeaderFilter, error) {
	if len(edits.Remove)+len(edits.Set)+len(edits.Add) == 0 {
		return nil, nil
	}
	set, setErr := constantHeaders(edits.Set)
	added, addErr := constantHeaders(edits.Add)
	removed := slices.Compact(slices.Sorted(slices.Values(edits.Remove)))
	if max(len(set), len(added), len(removed)) > mostHeaders {
		return nil, obstacle(fmt.Sprintf("edits more than the %d headers that a filter can list", mostHeaders))
	}
	return &gatewayv1.HTTPHeaderFilter{Set: set, Add: added, Remove: removed}, cmp.Or(setErr, addErr)
}

// What the API allows a header filter.
const longestValue, mostHeaders = 4096, 16

var (
	headerValue = regexp.MustCompile(`^[\t -~]+$`)
	spaces      = regexp.MustCompile(`[\t ]{2,}`)
)

// constantHeaders keeps the last of several with one name, as a filter can list a name only once.
func constantHeaders(headers []model.Header) (list []gatewayv1.HTTPHeader, err error) {
	for _, h := range headers {
		value, constant := h.Value.Constant()
		if !constant || value == "" {
			return nil, obstacle("fills the header " + h.Name + " from the request, which a filter cannot")
		}
		// The API takes no run of spaces. The proof lists the difference.
		if value = spaces.ReplaceAllString(strings.Trim(value, " \t"), " "); !headerValue.MatchString(value) || len(value) > longestValue {
			return nil, obstacle(fmt.Sprintf("gives the header %s a value that a filter cannot hold, "+
				"which is up to %d characters of ASCII", h.Name, longestValue))
		}
		list = slices.DeleteFunc(list, func(earlier gatewayv1.HTTPHeader) bool { return strings.EqualFold(string(earlier.Name), h.Name) })
		list = append(list, gatewayv1.HTTPHeader{Name: gatewayv1.HTTPHeaderName(h.Name), Value: value})
	}
	return list, nil
}

// longestSilence is what a rule without timeouts allows.
const longestSilence = 5 * time.Minute

func addForward(rule *gatewayv1.HTTPRouteRule, r *model.Route, path *gatewayv1.HTTPPathModifier) error {
	f, namespace := r.Forward, r.Source.Object.Namespace
	for _, t := range f.Targets {
		ref, err := backendOf(t.Backend, namespace)
		if err != nil {
			return err
		}
		backend := gatewayv1.BackendRef{BackendObjectReference: ref}
		if len(f.Targets) > 1 {
			backend.Weight = new(int32(t.Weight))
		}
		rule.BackendRefs = append(rule.BackendRefs, gatewayv1.HTTPBackendRef{BackendRef: backend})
	}
	rewrite := &gatewayv1.HTTPURLRewriteFilter{Path: path}
	if host, constant := f.Host.Constant(); !constant || host != "" && len(validation.IsDNS1123Subdomain(host)) > 0 {
		return obstacle("gives the backend a Host that is no plain name")
	} else if host != "" {
		rewrite.Hostname = new(gatewayv1.PreciseHostname(host))
	}
	if rewrite.Path != nil || rewrite.Hostname != nil {
		rule.Filters = append(rule.Filters, gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterURLRewrite, URLRewrite: rewrite})
	}
	if f.Mirror != nil {
		return obstacle("is mirrored; write its RequestMirror filter by hand")
	}
	if f.IdleTimeout > longestSilence {
		rule.Timeouts = &gatewayv1.HTTPRouteTimeouts{Request: new(gatewayv1.Duration("0s"))}
	}
	if a := f.Affinity; a != nil {
		rule.SessionPersistence = &gatewayv1.SessionPersistence{SessionName: &a.Name}
		if a.MaxAge > 0 {
			rule.SessionPersistence.AbsoluteTimeout = new(gatewayv1.Duration(a.MaxAge.String()))
			rule.SessionPersistence.CookieConfig = &gatewayv1.CookieConfig{LifetimeType: new(gatewayv1.PermanentCookieLifetimeType)}
		}
	}
	filter, err := modifierOf(f.Request)
	if filter != nil {
		rule.Filters = append(rule.Filters,
			gatewayv1.HTTPRouteFilter{Type: gatewayv1.HTTPRouteFilterRequestHeaderModifier, RequestHeaderModifier: filter})
	}
	return err
}

func backendOf(id model.BackendID, namespace string) (ref gatewayv1.BackendObjectReference, err error) {
	switch {
	case id.Service == "" || id.Namespace != namespace:
		return ref, obstacle("goes to " + describe.Backend(id) + ", which is no Service of its namespace")
	case id.Variant.TLS.Enabled:
		return ref, obstacle("reaches its backend over TLS, for which a route needs a BackendTLSPolicy with the backend's CA")
	}
	return gatewayv1.BackendObjectReference{Name: gatewayv1.ObjectName(id.Service), Port: new(int32(id.Port))}, nil
}

func redirectOf(r *model.Redirect, scheme model.Scheme, host string) (*gatewayv1.HTTPRequestRedirectFilter, error) {
	// The client's own URI stands in the text as a path that no redirect has.
	const keep = "/\u00a7"
	plain := true
	location, err := url.Parse(r.Location.Expand(func(p model.Part) string {
		text, known := map[model.Variable]string{
			model.VarScheme: string(scheme), model.VarHostname: host, model.VarAuthority: host,
			model.VarURI: keep, model.VarTrimmedURI: keep, model.VarQuerySuffix: "",
		}[p.Variable]
		plain = plain && known
		return text
	}))
	if err != nil || !plain || location.RawQuery+location.Fragment != "" || location.Path != keep && strings.Contains(location.Path, keep) {
		return nil, obstacle("redirects to " + r.Location.String() + ", which a filter cannot say")
	}
	redirect := &gatewayv1.HTTPRequestRedirectFilter{StatusCode: &r.Status}
	if location.Scheme != "" && location.Scheme != string(scheme) {
		redirect.Scheme = &location.Scheme
	}
	if name := location.Hostname(); name != "" && name != host {
		redirect.Hostname = new(gatewayv1.PreciseHostname(name))
	}
	if port, err := strconv.ParseUint(location.Port(), 10, 16); err == nil {
		redirect.Port = new(int32(port))
	}
	if location.Path != keep {
		redirect.Path = fullPath(cmp.Or(location.EscapedPath(), "/"))
	}
	return redirect, nil
}
