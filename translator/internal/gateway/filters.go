package gateway

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// filters are those of a rule, or of one of its backends.
type filters struct {
	request, response model.HeaderEdits
	// host, unless empty, replaces the Host header.
	host     string
	path     *gatewayv1.HTTPPathModifier
	redirect *gatewayv1.HTTPRequestRedirectFilter
	mirrors  []mirror
	cors     *cors
	auth     *externalAuth
}

type mirror struct {
	backend backend
	// share is in millionths.
	share uint32
}

func (f *filters) replacesPrefix() bool {
	return f.path != nil && f.path.Type == gatewayv1.PrefixMatchHTTPPathModifier
}

// readFilters never skips a filter that it cannot use, as that may have been a guard: the rule fails.
func (p *ruleParser) readFilters(r *rule, into *filters, declared []gatewayv1.HTTPRouteFilter, field string, ofBackend bool) {
	for i := range declared {
		in, at := &declared[i], fmt.Sprintf("%s.filters[%d]", field, i)
		var f *fault
		switch kind := in.Type; {
		case kind == gatewayv1.HTTPRouteFilterRequestHeaderModifier && in.RequestHeaderModifier != nil:
			f = readEdits(&into.request, in.RequestHeaderModifier, &into.host, at)
		case kind == gatewayv1.HTTPRouteFilterResponseHeaderModifier && in.ResponseHeaderModifier != nil:
			f = readEdits(&into.response, in.ResponseHeaderModifier, nil, at)
		case kind == gatewayv1.HTTPRouteFilterExtensionRef:
			r.failing = true
			p.unresolved(newFault(gatewayv1.RouteReasonInvalidKind, problem.RuleInvalid, at+".extensionRef",
				string(cmp.Or(in.ExtensionRef, &gatewayv1.LocalObjectReference{}).Kind), "Lintel has no filters of its own",
				"use a standard filter, or a guard's annotation on the route"))
		case ofBackend:
			f = unsupportedValue(at+".type", string(kind), "a backend can have only filters that modify headers", "move it to the rule")
		default:
			f = p.readRuleFilter(r, in, at)
		}
		p.invalid(r, f)
	}
	if ofBackend && into.host != "" {
		p.invalid(r, unsupportedValue(field+".filters", "Host", "a backend cannot have a Host of its own", "set it for the rule"))
	}
}

func (p *ruleParser) readRuleFilter(r *rule, in *gatewayv1.HTTPRouteFilter, field string) (f *fault) {
	into := &r.filters
	switch kind := in.Type; {
	case kind == gatewayv1.HTTPRouteFilterRequestRedirect && in.RequestRedirect != nil:
		into.redirect, into.path = in.RequestRedirect, in.RequestRedirect.Path
		return cmp.Or(checkRedirect(in.RequestRedirect, field+".requestRedirect"), checkPath(into.path, field+".requestRedirect.path"))
	case kind == gatewayv1.HTTPRouteFilterURLRewrite && in.URLRewrite != nil:
		into.path = in.URLRewrite.Path
		if name := in.URLRewrite.Hostname; name != nil {
			into.host, f = string(*name), checkHostname(*name, field+".urlRewrite.hostname")
		}
		return cmp.Or(f, checkPath(into.path, field+".urlRewrite.path"))
	case kind == gatewayv1.HTTPRouteFilterRequestMirror && in.RequestMirror != nil:
		// A mirror that leads nowhere costs only the copies.
		to := p.service(in.RequestMirror.BackendRef, field+".requestMirror.backendRef", "nothing is mirrored")
		if share := mirrorShare(in.RequestMirror); !to.invalid && share > 0 {
			into.mirrors = append(into.mirrors, mirror{to, share})
		}
		return nil
	case kind == gatewayv1.HTTPRouteFilterExternalAuth && in.ExternalAuth != nil:
		return p.readAuth(r, in.ExternalAuth, field+".externalAuth")
	case kind == gatewayv1.HTTPRouteFilterCORS && in.CORS != nil:
		into.cors, f = readCORS(in.CORS, field+".cors")
		return f
	default:
		return unsupportedValue(field+".type", string(kind), "Lintel has no such filter, or its settings are missing",
			"give the filter a known type and the field of the same name")
	}
}

const million = 1_000_000

func mirrorShare(in *gatewayv1.HTTPRequestMirrorFilter) uint32 {
	numerator, denominator := resolve.Or(in.Percent, 100), int32(100)
	if in.Fraction != nil {
		numerator, denominator = in.Fraction.Numerator, resolve.Or(in.Fraction.Denominator, 100)
	}
	return uint32(min(int64(max(numerator, 0))*million/int64(max(denominator, 1)), million))
}

// readEdits adds a filter's edits. Unless host is nil, setting the Host header stores it there.
func readEdits(edits *model.HeaderEdits, in *gatewayv1.HTTPHeaderFilter, host *string, field string) (f *fault) {
	usable := func(name, value string) bool {
		_, err := syntax.Header.Parse(name)
		if err = cmp.Or(err, syntax.CheckHeaderValue(value)); err != nil {
			f = cmp.Or(f, unsupportedValue(field, name, err.Error(), "edit another header, with a value on one line"))
		}
		return err == nil
	}
	for _, h := range in.Set {
		if host != nil && strings.EqualFold(string(h.Name), "host") {
			*host, f = h.Value, cmp.Or(f, checkHostname(gatewayv1.PreciseHostname(h.Value), field))
		} else if usable(string(h.Name), h.Value) {
			edits.Set = append(edits.Set, model.Header{Name: string(h.Name), Value: model.Literal(h.Value)})
		}
	}
	for _, h := range in.Add {
		if usable(string(h.Name), h.Value) {
			edits.Add = append(edits.Add, model.Header{Name: string(h.Name), Value: model.Literal(h.Value)})
		}
	}
	for _, name := range in.Remove {
		if usable(name, "") {
			edits.Remove = append(edits.Remove, name)
		}
	}
	return f
}

var authority = regexp.MustCompile(`^[-\w.]{1,253}(?::[0-9]{1,5})?$`)

func checkHostname(name gatewayv1.PreciseHostname, field string) *fault {
	if authority.MatchString(string(name)) {
		return nil
	}
	return unsupportedValue(field, string(name), "it is not a host name", "write a name such as shop.example.com")
}

func checkPath(in *gatewayv1.HTTPPathModifier, field string) *fault {
	if in == nil {
		return nil
	}
	path := in.ReplaceFullPath
	if in.Type == gatewayv1.PrefixMatchHTTPPathModifier {
		path = in.ReplacePrefixMatch
	} else if in.Type != gatewayv1.FullPathHTTPPathModifier {
		path = nil
	}
	if path != nil && (*path == "" || plainPath.MatchString(*path)) {
		return nil
	}
	return unsupportedValue(field, resolve.Or(path, string(in.Type)), "it does not give a path for its type",
		"write a path that starts with /, in the field that the type names")
}

func checkRedirect(in *gatewayv1.HTTPRequestRedirectFilter, field string) *fault {
	status, scheme, port := resolve.Or(in.StatusCode, http.StatusFound), resolve.Or(in.Scheme, "http"), resolve.Or(in.Port, 1)
	switch {
	case !slices.Contains([]int{301, 302, 303, 307, 308}, status):
		return unsupportedValue(field+".statusCode", fmt.Sprint(status), "it is no status of a redirect", "write 301, 302, 303, 307 or 308")
	case scheme != "http" && scheme != "https":
		return unsupportedValue(field+".scheme", scheme, "there is no such scheme", "write http or https")
	case port < 1 || port > math.MaxUint16:
		return unsupportedValue(field+".port", fmt.Sprint(port), "it is not a port", "write a number from 1 to 65535")
	case in.Hostname != nil:
		return checkHostname(*in.Hostname, field+".hostname")
	default:
		return nil
	}
}

// newPath is what a filter makes of the path, and the regex whose groups that uses.
func newPath(in *gatewayv1.HTTPPathModifier, m *match, anySpelling bool) (path model.Text, captures string) {
	if in.Type == gatewayv1.FullPathHTTPPathModifier {
		return model.Literal(cmp.Or(*in.ReplaceFullPath, "/")), ""
	}
	prefix := regexp.QuoteMeta(m.path)
	if anySpelling && m.path != "" {
		prefix = pattern.Exact(m.path)
	}
	rest := model.Part{Variable: model.VarCapture, Group: 1}
	if replacement := strings.TrimRight(*in.ReplacePrefixMatch, "/"); replacement != "" {
		return model.Text{{Literal: replacement}, rest}, prefix + `(.*)`
	}
	// The result must be neither empty nor start with two slashes.
	return model.Text{{Literal: "/"}, rest}, prefix + `/*(.*)`
}

// location is where a redirect sends a request that came to a listener.
func location(in *gatewayv1.HTTPRequestRedirectFilter, l *Listener, path model.Text) model.Text {
	scheme, port := strings.ToLower(string(l.protocol)), int32(l.socket.port)
	usual := map[string]int32{"http": 80, "https": 443}
	if in.Scheme != nil {
		scheme, port = *in.Scheme, usual[*in.Scheme]
	}
	text := model.Text{{Literal: scheme + "://"}, {Variable: model.VarHostname}}
	if in.Hostname != nil {
		text[1] = model.Part{Literal: string(*in.Hostname)}
	}
	if port = resolve.Or(in.Port, port); port != usual[scheme] {
		text = append(text, model.Part{Literal: fmt.Sprint(":", port)})
	}
	if path == nil {
		return append(text, model.Part{Variable: model.VarURI})
	}
	return append(append(text, path...), model.Part{Variable: model.VarQuerySuffix})
}
