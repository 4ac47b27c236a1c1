package translator_test

import (
	"fmt"
	"testing"

	"github.com/lintel-ingress/lintel/internal/problem"
)

func TestProxyRangesSayWhoIsBelieved(t *testing.T) {
	c := newCluster(t)
	for ranges, want := range map[string]string{
		"10.0.0.0/8, 10.0.0.0/8,::1": "[10.0.0.0/8 ::1/128]",
		"0.0.0.0/0":                  "[]",
	} {
		c.configMap("lintel/config", "use-proxy-protocol", "true", "proxy-real-ip-cidr", ranges)
		c.wantProblems("lintel/config")
		if edge := c.Edge(); fmt.Sprint(edge.ProxyProtocolTrusted) != want || edge.ProxyProtocolFrom != nil {
			t.Errorf("%s believes %v and admits only %v, want %s and everyone",
				ranges, edge.ProxyProtocolTrusted, edge.ProxyProtocolFrom, want)
		}
	}
}

func TestMalformedClientHeaderClosesAddressLists(t *testing.T) {
	c := newCluster(t)
	c.configMap("lintel/config", "enable-real-ip", "true", "proxy-real-ip-cidr", "10.0.0.0/8", "forwarded-for-header", "a)%")
	c.ingress("open", rule("shop.test", "/", "web"))
	c.ingress("listed", rule("shop.test", "/admin", "api"), annotated("denylist-source-range", "192.0.2.0/24"))
	c.wantProblems("lintel/config", problem.SettingInvalid)
	c.wantProblems("listed", problem.SettingInvalid)
	c.want("http://shop.test/", "web /")
	c.want("http://shop.test/admin", "503")
	if header := c.Edge().ForwardedForHeader; header != "" {
		t.Errorf("Envoy is given the header %q", header)
	}
}
