package routing

import (
	"strconv"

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
func (b *builder) scriptText(text model.Text) *structpb.Value {
	var parts []*structpb.Value
	for _, p := range text {
		if p.Variable == "" {
			parts = append(parts, structpb.NewStringValue(p.Literal))
			continue
		}
		v, ok := b.extraction(p)
		if !ok {
			v = variable{header: valueHeader + strconv.Itoa(len(b.early))}
			b.lend(v.header, b.operator(p))
		}
		parts = append(parts, list(structpb.NewStringValue(b.metadataKey(v)), structpb.NewBoolValue(p.CapturesPath())))
	}
	return list(parts...)
}

// editHeaders turns on the script that changes the path, the query, and headers that depend on the backend's answer.
func (b *builder) editHeaders(f *model.Forward) {
	if f.Rewrites == nil && f.Query.IsZero() && !b.decoding {
		return
	}
	input := &structpb.Struct{Fields: map[string]*structpb.Value{}}
	if f.Rewrites != nil {
		input = scriptInput(f.Rewrites)
	}
	if !f.Query.IsZero() {
		input.Fields["query"] = list(b.scriptText(f.Query.Text), structpb.NewBoolValue(f.Query.Replaces))
	}
	if b.decoding {
		input.Fields["target"] = b.scriptText(f.Rewrite)
	}
	b.enable(RewritesFilter, &luav3.LuaPerRoute{FilterContext: input})
}

func (b *builder) editBody(e *model.BodyEdits) {
	if e == nil {
		return
	}
	var pairs, types []*structpb.Value
	for _, s := range e.Substitutions {
		pairs = append(pairs, list(b.scriptText(s.From), b.scriptText(s.To)))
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
	b.enable(SubstitutionsFilter, &luav3.LuaPerRoute{FilterContext: &structpb.Struct{Fields: fields}})
}
