// Package pack builds the small protobuf values that every Envoy resource is made of.
package pack

import (
	"errors"
	"net/netip"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// Any packs a message so that equal messages give equal bytes. One that cannot be marshalled gives
// an empty Any, which Validate refuses.
func Any(m proto.Message) *anypb.Any {
	packed := &anypb.Any{}
	if err := anypb.MarshalFrom(packed, m, proto.MarshalOptions{Deterministic: true}); err != nil {
		return &anypb.Any{}
	}
	return packed
}

// Validate applies Envoy's schema rules to a message and to everything packed inside it.
func Validate(m proto.Message) error {
	if v, ok := m.(interface{ ValidateAll() error }); ok {
		if err := v.ValidateAll(); err != nil {
			return err
		}
	}
	return validatePacked(m.ProtoReflect())
}

func validatePacked(m protoreflect.Message) (err error) {
	if config, ok := m.Interface().(*routev3.FilterConfig); ok && config.GetConfig().GetTypeUrl() == "" {
		return nil // An empty value is how a route turns a filter on.
	}
	if packed, ok := m.Interface().(*anypb.Any); ok {
		inner, err := packed.UnmarshalNew()
		if err != nil {
			return errors.New("a typed value cannot be encoded")
		}
		return Validate(inner)
	}
	m.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.IsMap() && field.MapValue().Message() != nil:
			value.Map().Range(func(_ protoreflect.MapKey, v protoreflect.Value) bool {
				err = validatePacked(v.Message())
				return err == nil
			})
		case field.IsMap() || field.Message() == nil:
		case field.IsList():
			for i := 0; i < value.List().Len() && err == nil; i++ {
				err = validatePacked(value.List().Get(i).Message())
			}
		default:
			err = validatePacked(value.Message())
		}
		return err == nil
	})
	return err
}

// Extension names a typed configuration.
func Extension(name string, m proto.Message) *corev3.TypedExtensionConfig {
	return &corev3.TypedExtensionConfig{Name: name, TypedConfig: Any(m)}
}

// CIDR is an address range.
func CIDR(p netip.Prefix) *corev3.CidrRange {
	return &corev3.CidrRange{AddressPrefix: p.Addr().String(), PrefixLen: wrapperspb.UInt32(uint32(p.Bits()))}
}

// CIDRs is a list of address ranges.
func CIDRs(prefixes []netip.Prefix) []*corev3.CidrRange {
	ranges := make([]*corev3.CidrRange, len(prefixes))
	for i, p := range prefixes {
		ranges[i] = CIDR(p)
	}
	return ranges
}

// Inline is data given in place.
func Inline(text string) *corev3.DataSource {
	return &corev3.DataSource{Specifier: &corev3.DataSource_InlineString{InlineString: text}}
}

// Exact matches one string.
func Exact(text string) *matcherv3.StringMatcher {
	return &matcherv3.StringMatcher{MatchPattern: &matcherv3.StringMatcher_Exact{Exact: text}}
}

// Regex matches a whole string.
func Regex(pattern string) *matcherv3.StringMatcher {
	return &matcherv3.StringMatcher{MatchPattern: &matcherv3.StringMatcher_SafeRegex{SafeRegex: &matcherv3.RegexMatcher{Regex: pattern}}}
}

// SetHeader overwrites a header with a format string, unless that comes out empty.
func SetHeader(name, format string) *corev3.HeaderValueOption {
	return Header(name, format, corev3.HeaderValueOption_OVERWRITE_IF_EXISTS_OR_ADD)
}

// Header gives a header the value of a format string.
func Header(name, format string, action corev3.HeaderValueOption_HeaderAppendAction) *corev3.HeaderValueOption {
	return &corev3.HeaderValueOption{Header: &corev3.HeaderValue{Key: name, Value: format}, AppendAction: action}
}
