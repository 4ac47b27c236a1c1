package logformat

import (
	tometadatav3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/header_to_metadata/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"

	"github.com/lintel-ingress/lintel/envoy/internal/routing"
	"github.com/lintel-ingress/lintel/internal/model"
)

// The credentials have a namespace of their own, which no filter passes on.
const (
	credentialsNamespace = "lintel.log"
	credentials          = "metadata.filter_metadata['" + credentialsNamespace + "']['basic']"
)

// RequestNotes configures a filter that notes what the log needs to know of a request as it came: that its URL
// is to be left out, and its user, as CEL cannot decode Base64. It is nil if the log needs neither.
func RequestNotes(edge *model.Edge) *tometadatav3.Config {
	var rules []*tometadatav3.Config_Rule
	if edge.UnloggedURIs != "" {
		rules = append(rules, note(":path", &tometadatav3.Config_KeyValuePair{
			MetadataNamespace: routing.Namespace, Key: routing.QuietKey,
			RegexValueRewrite: firstGroup("(" + edge.UnloggedURIs + ")"),
		}))
	}
	if edge.LogFormat.Uses("remote_user") {
		rules = append(rules, note("authorization", &tometadatav3.Config_KeyValuePair{
			MetadataNamespace: credentialsNamespace, Key: "basic", Encode: tometadatav3.Config_BASE64,
			RegexValueRewrite: firstGroup(`(?i:basic) +(\S+)`),
		}))
	}
	if !edge.AccessLog || len(rules) == 0 {
		return nil
	}
	return &tometadatav3.Config{RequestRules: rules}
}

func note(header string, as *tometadatav3.Config_KeyValuePair) *tometadatav3.Config_Rule {
	return &tometadatav3.Config_Rule{Header: header, OnHeaderPresent: as}
}

// firstGroup leaves nothing of a value that the regex does not match, and the filter notes no empty value.
// \C is any byte, so that a value which is not UTF-8 is emptied too.
func firstGroup(regex string) *matcherv3.RegexMatchAndSubstitute {
	return &matcherv3.RegexMatchAndSubstitute{
		Pattern: &matcherv3.RegexMatcher{Regex: `^(?:` + regex + `|\C*)$`}, Substitution: `\1`,
	}
}
