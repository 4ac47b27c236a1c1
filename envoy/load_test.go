package envoy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/envoy"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
)

// wholeModel has n copies of a host, with # in its name standing for the number of each.
func wholeModel(n int, host model.Host) model.Delta {
	d := delta(nil)
	d.Edge = newEdge()
	d.Listeners = listeners(d.Edge)
	for i := range n {
		copied := host
		copied.Name = strings.ReplaceAll(host.Name, "#", fmt.Sprint(i))
		d.Hosts[model.HostID{Name: copied.Name}] = &copied
	}
	return d
}

func pages(n, size int) (routes []model.Route) {
	for i := range n {
		page := &model.Respond{Status: 200, Body: strings.Repeat("x", size)}
		routes = append(routes, model.Route{Match: model.Match{Regex: fmt.Sprint("/p", i)}, Respond: page})
	}
	return routes
}

func TestALayoutIsOutgrownByCostAndNotByHosts(t *testing.T) {
	t.Parallel()
	secure := model.Host{Name: "site#.test", Certificate: certificate("shared")}
	for name, test := range map[string]struct {
		layout settings.Layout
		hosts  int
		host   model.Host
		// fix is empty where the layout suffices.
		fix string
	}{
		"TLS hosts that fit":      {settings.Standard, 1500, secure, ""},
		"too many TLS hosts":      {settings.Standard, 4000, secure, "use --layout large"},
		"the same on large":       {settings.Large, 4000, secure, ""},
		"many hosts without TLS":  {settings.Standard, 6000, model.Host{Name: "site#.test"}, ""},
		"a few costly wildcards":  {settings.Large, 10, model.Host{Name: "*.site#.test", Routes: pages(100, 4000)}, "wildcard"},
		"the same, named in full": {settings.Large, 10, model.Host{Name: "site#.test", Routes: pages(100, 4000)}, ""},
	} {
		renderer := envoy.NewRenderer(test.layout)
		renderer.Render(wholeModel(test.hosts, test.host))
		got := renderer.Problems()
		told := len(got) == 1 && got[0].Code == problem.LayoutOutgrown && strings.Contains(got[0].Fix, test.fix)
		if test.fix == "" && len(got) > 0 || test.fix != "" && !told {
			t.Errorf("%s: got %v for %+v", name, got, renderer.Load())
		}
	}
}

func TestLoadDependsOnTheModelAlone(t *testing.T) {
	t.Parallel()
	host := model.Host{Name: "site#.test", Certificate: certificate("shared"), Routes: pages(3, 1000)}
	renderer := envoy.NewRenderer(settings.Standard)
	renderer.Render(wholeModel(200, model.Host{Name: host.Name, Routes: pages(9, 10)}))
	fewer := wholeModel(100, host)
	want, _ := envoy.Measure(settings.Standard, fewer)
	for i := 100; i < 200; i++ {
		fewer.Hosts[model.HostID{Name: fmt.Sprintf("site%d.test", i)}] = nil
	}
	renderer.Render(fewer)
	if got := renderer.Load(); got != want || got.Chains != 100 || got.Routes != 300 {
		t.Errorf("after changes: %+v\nfrom nothing:  %+v", got, want)
	}
}
