package hcm

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	statev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/common/set_filter_state/v3"
	listenerstatev3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/listener/set_filter_state/v3"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/model"
)

// The filter state that PeerState gives a connection.
const (
	// ProxyState is "true" on a connection from a proxy whose forwarded headers are believed.
	ProxyState = "lintel.proxy"
	// sourceState is the connection's true source, where Envoy holds another or an IPv4-mapped one.
	sourceState = "lintel.source"
	// portState and schemeState are what the client dialled, by the PROXY header.
	portState   = "lintel.port"
	schemeState = "lintel.scheme"
)

// PeerState is the listener filter that settles, once for each connection, how far its peer is
// trusted. It is nil when no peer is. A connection manager cannot compare addresses with ranges
// before it picks the client, and the HTTPS port has no chains to spare for the purpose.
func PeerState(edge *model.Edge, listener *model.Listener) *listenerstatev3.Config {
	var state connectionState
	believed := "true"
	if edge.ProxyProtocol {
		if trusted := edge.ProxyProtocolTrusted; len(trusted) > 0 {
			believed = state.within("DOWNSTREAM_DIRECT_REMOTE_ADDRESS_WITHOUT_PORT", trusted)
		}
		state.proxyHeader(believed, listener)
	}
	if edge.Forwarded != nil {
		proxy := state.within("DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT", proxyRanges(edge))
		state.set(ProxyState, cel(believed+" && "+proxy+" ? 'true' : ''"))
	}
	if len(state) == 0 {
		return nil
	}
	return &listenerstatev3.Config{OnAccept: state}
}

// proxyRanges adds the IPv4-mapped form of each range where a PROXY header may use it, as that of
// a load balancer with a dual-stack socket does.
func proxyRanges(edge *model.Edge) []netip.Prefix {
	ranges := slices.Clone(edge.Forwarded.From)
	for _, r := range edge.Forwarded.From {
		if edge.ProxyProtocol && r.Addr().Is4() {
			ranges = append(ranges, netip.PrefixFrom(netip.AddrFrom16(r.Addr().As16()), 96+r.Bits()))
		}
	}
	return ranges
}

// connectionState is evaluated in order, so a value can read those before it.
type connectionState []*statev3.FilterStateValue

func (s *connectionState) set(key, format string) { *s = append(*s, pack.FilterState(key, format)) }

func (s *connectionState) newKey() string { return fmt.Sprint("lintel.", len(*s)) }

// read returns a CEL expression for the bytes that a format operator gives.
func (s *connectionState) read(operator string) string {
	key := s.newKey()
	s.set(key, "%"+operator+"%")
	return "filter_state['" + key + "']"
}

// within returns a CEL expression for whether an operator's address is in one of the ranges. Envoy's
// CEL knows no ranges, but the operator can mask its address to a prefix length.
func (s *connectionState) within(operator string, ranges []netip.Prefix) string {
	byLength := map[int][]string{}
	for _, r := range ranges {
		byLength[r.Bits()] = append(byLength[r.Bits()], "b'"+r.Masked().String()+"'")
	}
	key := s.newKey() + ".within"
	for _, length := range slices.Sorted(maps.Keys(byLength)) {
		masked := s.read(fmt.Sprintf("%s(%d)", operator, length))
		for some := range slices.Chunk(byLength[length], rangesPerExpression) {
			s.set(key, cel(masked+" in ["+strings.Join(some, ",")+"] ? 'true' : ''"))
		}
	}
	return "('" + key + "' in filter_state)"
}

// rangesPerExpression keeps an expression far below the length that CEL refuses.
const rangesPerExpression = 500

// proxyHeader takes what a PROXY header says if the expression believed holds, and else undoes it.
func (s *connectionState) proxyHeader(believed string, listener *model.Listener) {
	socket := s.read("DOWNSTREAM_DIRECT_REMOTE_ADDRESS_WITHOUT_PORT")
	unmapped := `source.address.startsWith('[::ffff:') ? re.extract(source.address, '([0-9.]+)]', r'\1') : ''`
	s.set(sourceState, cel("!"+believed+" ? "+socket+" : "+unmapped))

	// The header of a load balancer's own health check names no addresses.
	claimed, direct := s.read("DOWNSTREAM_REMOTE_ADDRESS"), s.read("DOWNSTREAM_DIRECT_REMOTE_ADDRESS")
	named := believed + " && " + claimed + " != " + direct
	s.set(portState, cel(named+" ? destination.port : "+publicPort(listener)))
	// A load balancer that ends TLS says so by the port that the client dialled.
	s.set(schemeState, cel(named+" && destination.port == 443 ? 'https' : '"+string(listener.Scheme())+"'"))
}

func publicPort(listener *model.Listener) string { return strconv.Itoa(int(listener.PublicPort)) }

func cel(expression string) string { return "%CEL(" + expression + ")%" }
