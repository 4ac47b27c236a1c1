package envoy

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"time"

	xdscorev3 "github.com/cncf/xds/go/xds/core/v3"
	xdsmatcherv3 "github.com/cncf/xds/go/xds/type/matcher/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/xds"
)

// encode marshals a resource without its name, as xds.Spec takes it, and clears that field.
// Nothing but text that is not UTF-8 can fail, and encodeChecked finds that in tenants' data.
func encode(m proto.Message) []byte {
	message := m.ProtoReflect()
	message.Clear(message.Descriptor().Fields().ByNumber(1))
	return pack.Any(m).GetValue()
}

// encodeChecked is encode for a message that is built from a tenant's object.
func encodeChecked(m proto.Message) ([]byte, error) {
	if err := pack.Validate(m); err != nil {
		return nil, err
	}
	data := encode(m)
	if len(data) == 0 && proto.Size(m) > 0 {
		return nil, errors.New("it holds text that is not UTF-8")
	}
	return data, nil
}

// partList is sorted by name.
type partList []*xds.Part

func (l partList) find(name string) (int, bool) {
	return slices.BinarySearchFunc(l, name, func(p *xds.Part, name string) int { return strings.Compare(p.Name(), name) })
}

// set adds, replaces or, given nil, removes a part, and reports whether that changed anything.
func (l *partList) set(name string, part *xds.Part) bool {
	switch i, found := l.find(name); {
	case part == nil && found:
		*l = slices.Delete(*l, i, i+1)
	case part == nil, found && (*l)[i].Digest() == part.Digest():
		return false
	case found:
		(*l)[i] = part
	default:
		*l = slices.Insert(*l, i, part)
	}
	return true
}

// holds reports whether the list still has this very part.
func (l partList) holds(name string, digest xds.Digest) bool {
	i, found := l.find(name)
	return found && l[i].Digest() == digest
}

// ads is the source of every dynamic resource. With a zero timeout Envoy waits for the resource
// instead of going on without it.
func ads(timeout time.Duration) *corev3.ConfigSource {
	return &corev3.ConfigSource{
		ConfigSourceSpecifier: &corev3.ConfigSource_Ads{Ads: &corev3.AggregatedConfigSource{}},
		InitialFetchTimeout:   durationpb.New(timeout),
	}
}

func socketAddress(host string, port uint16) *corev3.Address {
	return &corev3.Address{Address: &corev3.Address_SocketAddress{SocketAddress: &corev3.SocketAddress{
		Address: host, PortSpecifier: &corev3.SocketAddress_PortValue{PortValue: uint32(port)},
	}}}
}

// bindAddress takes both families if the address is the unspecified one of IPv6.
func bindAddress(ip netip.Addr, port uint16) *corev3.Address {
	address := socketAddress(ip.String(), port)
	address.GetSocketAddress().Ipv4Compat = ip == netip.IPv6Unspecified()
	return address
}

func networkFilter(name string, config proto.Message) *listenerv3.Filter {
	return &listenerv3.Filter{Name: name, ConfigType: &listenerv3.Filter_TypedConfig{TypedConfig: pack.Any(config)}}
}

func transportSocket(name string, config proto.Message) *corev3.TransportSocket {
	return &corev3.TransportSocket{Name: name, ConfigType: &corev3.TransportSocket_TypedConfig{TypedConfig: pack.Any(config)}}
}

func action(name string, config proto.Message) *xdsmatcherv3.Matcher_OnMatch {
	return &xdsmatcherv3.Matcher_OnMatch{OnMatch: &xdsmatcherv3.Matcher_OnMatch_Action{
		Action: &xdscorev3.TypedExtensionConfig{Name: name, TypedConfig: pack.Any(config)},
	}}
}

// indentedJSON is stable, which protojson's own white space is not.
func indentedJSON(m proto.Message) ([]byte, error) {
	compact, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(m)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = json.Indent(&out, compact, "", "  ")
	return append(out.Bytes(), '\n'), err
}
