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
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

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
	status, scheme, port := resolve.Or(in.StatusCode, http.StatusFound), resolve.Or(in.Scheme,
		"http"), resolve.Or(in.Port, 1)
	switch {
	case !slices.Contains([]int{301, 302, 303, 307, 308}, status):
		return unsupportedValue(field+".statusCode", fmt.Sprint(status), "it is no status of a redirect",
			"write 301, 302, 303, 307 or 308")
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
