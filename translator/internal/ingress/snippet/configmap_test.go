package snippet

import (
	"math/rand/v2"
	"net/netip"
	"testing"

	"github.com/lintel-ingress/lintel/internal/model"
)

func admits(list *model.AddressList, address netip.Addr) bool {
	for _, rule := range list.Rules {
		if rule.Range.Contains(address) {
			return rule.Allow
		}
	}
	return list.Otherwise
}

func TestAdmitNeedsBothLists(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	address := func() netip.Addr {
		if random.IntN(2) == 0 {
			return netip.AddrFrom4([4]byte{10, 0, 0, byte(random.Uint32())})
		}
		return netip.AddrFrom16([16]byte{0: 0xfd, 15: byte(random.Uint32())})
	}
	list := func() *model.AddressList {
		l := &model.AddressList{Otherwise: random.IntN(2) == 0}
		for range random.IntN(6) {
			a := address()
			within := netip.PrefixFrom(a, a.BitLen()-random.IntN(10)).Masked()
			l.Rules = append(l.Rules, model.AddressRule{Range: within, Allow: random.IntN(2) == 0})
		}
		return l
	}
	for range 300 {
		own, geo := list(), list()
		both := Admit([]model.Route{{Guards: model.Guards{Addresses: own}}}, geo)[0].Guards.Addresses
		for range 50 {
			if a := address(); admits(both, a) != (admits(own, a) && admits(geo, a)) {
				t.Fatalf("%s is misjudged by %+v with %+v", a, own, geo)
			}
		}
	}
}

// Whatever the operator writes, what is kept of it must be servable: the defaults cannot report an error.
func FuzzReadConfigMap(f *testing.F) {
	f.Add(`map $http_a $a { hostnames; default 0; .b 1; ~(?<c>d) $c; } add_header A $a; deny ::1;`,
		`if ($a) { return 403; } set $b 1; location /a { return 200 $a; }`, `set $b 2; add_header B $b;`)
	f.Add(`geo $g { default 1; 10.0.0.0/8 0; } map $g $m { 1 $m; } map "$a:$uri" $a {} server { listen 1; }`,
		`if ($g) { return 403; } lua; if ($http_a) { set $x 1; } add_header X $x;`, `if ($m) { break; } }`)
	f.Fuzz(func(t *testing.T, http, server, location string) {
		c, _ := ReadConfigMap(map[string]string{HTTPKey: http, ServerKey: server, LocationKey: location})
		for _, context := range []Context{Server, Location} {
			if _, err := c.Parse("", context); err != nil {
				t.Errorf("what is kept fails: %v", err)
			}
		}
	})
}
