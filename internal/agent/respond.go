package agent

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lintel-ingress/lintel/internal/model"
)

// respond tells Envoy what to do about the verdict. An error comes with a refusal.
func (c *check) respond(v verdict) (*authv3.CheckResponse, error) {
	if v.status == http.StatusOK {
		return c.approval(v), nil
	}
	ext := c.policy.External
	cookies := headerOptions("set-cookie", v.cookies...)
	if v.status == http.StatusUnauthorized && ext != nil && len(ext.SignIn) > 0 {
		location, err := c.signInURL(ext)
		if err != nil {
			return refusal(http.StatusInternalServerError, nil), err
		}
		return refusal(http.StatusFound, append(cookies, headerOptions("location", location)...)), nil
	}
	var headers []*corev3.HeaderValueOption
	if v.status == http.StatusUnauthorized {
		headers = headerOptions("www-authenticate", v.challenges...)
	}
	if ext != nil && ext.AlwaysSetCookie {
		headers = append(headers, cookies...)
	}
	return refusal(v.status, headers), nil
}

func (c *check) approval(v verdict) *authv3.CheckResponse {
	ok := &authv3.OkHttpResponse{ResponseHeadersToAdd: headerOptions("set-cookie", v.cookies...)}
	var owned []string
	if c.policy.Basic != nil {
		if !c.policy.Basic.KeepAuthorization {
			owned = append(owned, "authorization")
		}
		for _, name := range c.policy.Basic.UserHeaders {
			owned = append(owned, strings.ToLower(name))
		}
	}
	if c.policy.External != nil {
		for _, header := range c.policy.External.Copy {
			owned = append(owned, strings.ToLower(header.To))
		}
	}
	slices.Sort(owned)
	// The client's own copy never survives: it is either overwritten or removed.
	for _, name := range slices.Compact(owned) {
		if value := v.copied.Get(name); value != "" {
			option := headerOptions(name, value)[0]
			option.AppendAction = corev3.HeaderValueOption_OVERWRITE_IF_EXISTS_OR_ADD
			ok.Headers = append(ok.Headers, option)
		} else {
			ok.HeadersToRemove = append(ok.HeadersToRemove, name)
		}
	}
	return &authv3.CheckResponse{
		Status:       status.New(codes.OK, "").Proto(),
		HttpResponse: &authv3.CheckResponse_OkResponse{OkResponse: ok},
	}
}

func refusal(code int, headers []*corev3.HeaderValueOption) *authv3.CheckResponse {
	return &authv3.CheckResponse{
		Status: status.New(codes.PermissionDenied, "").Proto(),
		HttpResponse: &authv3.CheckResponse_DeniedResponse{DeniedResponse: &authv3.DeniedHttpResponse{
			Status:  &typev3.HttpStatus{Code: typev3.StatusCode(code)},
			Headers: headers,
			Body:    fmt.Sprintf("%d %s\n", code, http.StatusText(code)),
		}},
	}
}

func headerOptions(name string, values ...string) []*corev3.HeaderValueOption {
	options := make([]*corev3.HeaderValueOption, len(values))
	for i, value := range values {
		if !utf8.ValidString(value) {
			// Envoy ignores raw_value here. Replacing the bytes could give two users one name.
			value = escape(value, func(c byte) bool { return c < utf8.RuneSelf })
		}
		options[i] = &corev3.HeaderValueOption{Header: &corev3.HeaderValue{Key: name, Value: value}}
	}
	return options
}

// signInURL adds the way back, unless the URL as it was written has one. Judging the expanded URL
// instead would let a client's own query stand in for it.
func (c *check) signInURL(ext *model.ExternalAuth) (string, error) {
	param := cmp.Or(ext.ReturnParam, "rd")
	x := newExpansion(c.request)
	location := x.expand(ext.SignIn)
	_, query, _ := strings.Cut(ext.SignIn.Expand(func(model.Part) string { return "x" }), "?")
	written := slices.ContainsFunc(strings.Split(query, "&"), func(pair string) bool {
		key, value, _ := strings.Cut(pair, "=")
		return key == param && value != ""
	})
	if !written {
		separator := "?"
		if strings.Contains(location, "?") {
			separator = "&"
		}
		location += separator + param + "=" + c.scheme() + "://" + c.authority + escape(c.uri, unreserved)
	}
	return escape(location, visible), x.err
}
