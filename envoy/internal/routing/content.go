package routing

import (
	"strconv"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	luav3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/lua/v3"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/lintel-ingress/lintel/internal/model"
)

// SubstitutionsFilter replaces text in bodies. It is off until a route has an entry under this name.
const SubstitutionsFilter = "substitutions"

// valueHeader, with a number, carries a format string's value to the filter that makes metadata of it.
const valueHeader = "x-lintel-value-"

func list(values ...*structpb.Value) *structpb.Value {
	return structpb.NewListValue(&structpb.ListValue{Values: values})
}

// scriptText is a Text as data for a script. A literal is a string. A variable is a list of its key in the
// request's metadata, and of whether it is a capture of the path.
func scriptText(value model.Text, text *formatter) *structpb.Value {
	var parts []*structpb.Value
	for _, p := range value {
		if p.Variable == "" {
			parts = append(parts, structpb.NewStringValue(p.Literal))
			continue
		}
		v, ok := text.extraction(p)
		if !ok {
			v = variable{header: valueHeader + strconv.Itoa(len(text.early))}
			text.lend(v.header, text.operator(p))
		}
		parts = append(parts, list(structpb.NewStringValue(text.metadataKey(v)), structpb.NewBoolValue(p.CapturesPath())))
	}
	return list(parts...)
}

// editHeaders turns on the script that changes the path, the query, and headers that depend on the backend's answer.
func editHeaders(out *routev3.Route, f *model.Forward, decoding bool, text *formatter) {
	if f.Rewrites == nil && f.Query.IsZero() && !decoding {
		return
	}
	input := &structpb.Struct{Fields: map[string]*structpb.Value{}}
	if f.Rewrites != nil {
		input = scriptInput(f.Rewrites)
	}
	if !f.Query.IsZero() {
		input.Fields["query"] = list(scriptText(f.Query.Text, text), structpb.NewBoolValue(f.Query.Replaces))
	}
	if decoding {
		input.Fields["target"] = scriptText(f.Rewrite, text)
		if causes := resendCauses(f.Retry); causes != "" {
			input.Fields["resend"] = structpb.NewStringValue(causes)
		}
	}
	enable(out, RewritesFilter, &luav3.LuaPerRoute{FilterContext: input})
}

func editBody(out *routev3.Route, e *model.BodyEdits, text *formatter) {
	if e == nil {
		return
	}
	var pairs, types []*structpb.Value
	for _, s := range e.Substitutions {
		pairs = append(pairs, list(scriptText(s.From, text), scriptText(s.To, text)))
	}
	fields := map[string]*structpb.Value{
		"pairs":      list(pairs...),
		"once":       structpb.NewBoolValue(e.Once),
		"validators": structpb.NewBoolValue(e.KeepValidators),
	}
	for _, mediaType := range e.Types {
		types = append(types, structpb.NewStringValue(mediaType))
		fields["types"] = list(types...)
	}
	enable(out, SubstitutionsFilter, &luav3.LuaPerRoute{FilterContext: &structpb.Struct{Fields: fields}})
}
