package routing

import (
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/lintel-ingress/lintel/internal/model"
)

// addCookieFlags gives the script a list for each rule: the cookie's name, and then each attribute
// followed by what replaces it.
func addCookieFlags(fields map[string]*structpb.Value, rules []model.CookieFlags) {
	if len(rules) == 0 {
		return
	}
	all := &structpb.ListValue{}
	for _, rule := range rules {
		words := []*structpb.Value{structpb.NewStringValue(rule.Name)}
		for _, a := range rule.Attributes {
			words = append(words, structpb.NewStringValue(a.From), structpb.NewStringValue(a.To))
		}
		all.Values = append(all.Values, structpb.NewListValue(&structpb.ListValue{Values: words}))
	}
	fields["flags"] = structpb.NewListValue(all)
}
