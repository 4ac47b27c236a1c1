package simulate

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

// Expand fills in the variables of one of a route's texts.
func (x *Exchange) Expand(text model.Text, route *model.Route) string {
	return text.Expand(func(p model.Part) string { return x.variable(p, route) })
}

func (x *Exchange) variable(p model.Part, route *model.Route) string {
	uri := x.Path + x.Query
	switch p.Variable {
	case model.VarHostname:
		return x.Hostname()
	case model.VarAuthority:
		return x.Authority
	case model.VarScheme:
		return x.Field("x-forwarded-proto")
	case model.VarMethod:
		return x.Request.Method
	case model.VarURI:
		return uri
	case model.VarTrimmedURI:
		return strings.TrimSuffix(uri, "/")
	case model.VarEscapedURI:
		return EscapeBytes(uri, func(c byte) bool { return !model.Unreserved(c) })
	case model.VarPath:
		return x.Path
	case model.VarQuery:
		return strings.TrimPrefix(x.Query, "?")
	case model.VarQuerySuffix:
		return x.Query
	case model.VarClient:
		return x.Client.String()
	case model.VarHeader:
		return x.Field(p.Name)
	case model.VarCookie:
		value, _ := x.cookie(p.Name)
		return value
	case model.VarArgument:
		return group(`\?(?:[^&]*&)*?`+regexp.QuoteMeta(p.Name)+`=([^&]*).*`, x.Query, 1)
	case model.VarCapture:
		regex := cmp.Or(p.Regex, route.Captures)
		if p.Name != "" {
			return group(regex, x.Field(p.Name), p.Group)
		}
		return group(regex, x.Path, p.Group)
	case model.VarRequestID:
		return cmp.Or(x.Field("x-request-id"), "{requestID}")
	case model.VarCertSubject:
		return x.Subject()
	default:
		return fmt.Sprint(model.Text{p})
	}
}

// Subject is that of the client's certificate, or empty if none was asked for or given.
func (x *Exchange) Subject() string {
	if !x.asked || len(x.Request.Chain) == 0 {
		return ""
	}
	return distinguishedName(x.Request.Chain[0].RawSubject)
}
