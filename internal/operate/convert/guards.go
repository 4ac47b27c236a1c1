package convert

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
)

// changedGuard names a part of a route's guards that another route does not have in the same form, or is empty.
// It compares the guards themselves, because the words that describe one leave out most of its settings.
func changedGuard(before, after *model.Route) string {
	was, is := authOf(before), authOf(after)
	switch g := before.Guards; {
	case g.Addresses != nil && !g.Addresses.Equal(after.Guards.Addresses),
		was.Addresses != nil && !was.Addresses.Equal(is.Addresses):
		return "part of its address list"
	case was.Basic != nil && !reflect.DeepEqual(was.Basic, is.Basic):
		return "a setting of its password check"
	case g.WAF != nil && (after.Guards.WAF == nil || !slices.Equal(g.WAF.Rules, after.Guards.WAF.Rules)):
		return "part of its ModSecurity rules"
	case was.External != nil:
		if part := changedCall(callOf(was), callOf(is)); part != "" {
			return part
		}
	}
	for _, name := range before.Early.Remove {
		if !slices.Contains(after.Early.Remove, name) {
			return "the removal of a client's own " + name
		}
	}
	return ""
}

func changedCall(was, is model.ExternalAuth) string {
	switch {
	case !sameCall(model.ExternalAuth{Headers: was.Headers}, model.ExternalAuth{Headers: is.Headers}):
		return "the headers that it sends to its auth server"
	case !slices.Equal(was.Copy, is.Copy):
		return "the headers that it takes from its auth server"
	case !sameCall(was, is):
		return "a setting of its external auth"
	default:
		return ""
	}
}

// sameCall compares what the agent would be sent.
func sameCall(a, b model.ExternalAuth) bool {
	return model.JSON(&model.Auth{External: &a}) == model.JSON(&model.Auth{External: &b})
}

func authOf(r *model.Route) *model.Auth { return cmp.Or(r.Guards.Auth, &model.Auth{}) }

// callOf leaves out how the connections to the auth server are tuned.
func callOf(auth *model.Auth) model.ExternalAuth {
	call := *cmp.Or(auth.External, &model.ExternalAuth{})
	if call.Via != nil {
		via := *call.Via
		via.Variant = model.Variant{Protocol: via.Variant.Protocol, TLS: via.Variant.TLS}
		call.Via = &via
	}
	return call
}
