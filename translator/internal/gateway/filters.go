package gateway

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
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

type filterType = gatewayv1.HTTPRouteFilterType

// singleFilters has, for some types of filter, the types of which one list can have only one.
var singleFilters = map[filterType][]filterType{
	"RequestRedirect": {"RequestRedirect", "URLRewrite"},
	"URLRewrite":      {"RequestRedirect", "URLRewrite"},
	"CORS":            {"CORS"},
}

// settingsIn counts the types of filter whose fields are set. An API server allows only one, but a file may have more.
func settingsIn(in *gatewayv1.HTTPRouteFilter) (count int) {
	for _, set := range []bool{
		in.RequestHeaderModifier != nil, in.ResponseHeaderModifier != nil, in.RequestRedirect != nil,
		in.URLRewrite != nil, in.RequestMirror != nil, in.ExternalAuth != nil, in.CORS != nil, in.ExtensionRef != nil,
	} {
		if set {
			count++
		}
	}
	return count
}

// readFilters never skips a filter that it cannot use, as that may have been a guard: the rule fails.
func (p *ruleParser) readFilters(
	r *rule, into *filters, declared []gatewayv1.HTTPRouteFilter, field string, ofBackend bool,
) {
	seen := map[filterType]bool{}
	for i := range declared {
		in, at := &declared[i], fmt.Sprintf("%s.filters[%d]", field, i)
		var f *fault
		switch kind := in.Type; {
		case settingsIn(in) > 1:
			f = unsupportedValue(at, string(kind), "it has the settings of another type of filter too",
				"give each filter an entry of its own in the list")
		case slices.ContainsFunc(singleFilters[kind], func(other filterType) bool { return seen[other] }):
			f = newFault(gatewayv1.RouteReasonIncompatibleFilters, problem.RuleInvalid, at+".type", string(kind),
				"it would undo an earlier filter", fmt.Sprint("keep only one of ", singleFilters[kind]))
		case kind == gatewayv1.HTTPRouteFilterRequestHeaderModifier && in.RequestHeaderModifier != nil:
			f = readEdits(&into.request, in.RequestHeaderModifier, &into.host, at)
		case kind == gatewayv1.HTTPRouteFilterResponseHeaderModifier && in.ResponseHeaderModifier != nil:
			f = readEdits(&into.response, in.ResponseHeaderModifier, nil, at)
		case kind == gatewayv1.HTTPRouteFilterExtensionRef:
			r.failing = true
			p.unresolved(newFault(gatewayv1.RouteReasonInvalidKind, problem.RuleInvalid, at+".extensionRef",
				string(cmp.Or(in.ExtensionRef, &gatewayv1.LocalObjectReference{}).Kind),
				"Lintel has no filters of its own",
				"use a standard filter, or a guard's annotation on the route"))
		case ofBackend:
			f = unsupportedValue(at+".type", string(kind), "a backend can have only filters that modify headers",
				"move it to the rule")
		default:
			f = p.readRuleFilter(r, in, at)
		}
		p.invalid(r, f)
		seen[in.Type] = true
	}
	if ofBackend && into.host != "" {
		p.invalid(r, unsupportedValue(field+".filters", "Host", "a backend cannot have a Host of its own",
			"set it for the rule"))
	}
}

func (p *ruleParser) readRuleFilter(r *rule, in *gatewayv1.HTTPRouteFilter, field string) (f *fault) {
	into := &r.filters
	switch kind := in.Type; {
	case kind == gatewayv1.HTTPRouteFilterRequestRedirect && in.RequestRedirect != nil:
		into.redirect, into.path = in.RequestRedirect, in.RequestRedirect.Path
		return cmp.Or(checkRedirect(in.RequestRedirect, field+".requestRedirect"),
			checkPath(into.path, field+".requestRedirect.path"))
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
