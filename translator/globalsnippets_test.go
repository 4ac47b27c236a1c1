package translator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
)

func TestWhatTheConfigMapsSnippetLacksIsLeftOutAlone(t *testing.T) {
	for snippet, mention := range map[string]string{
		"access_by_lua_block { ngx.exit(403) }":                                            "access_by_lua_block",
		"set $no 1; if ($geoip_country_code = DE) { set $no 0; } if ($no) { return 403; }": "geoip_country_code",
		"location / { auth_basic staff; auth_basic_user_file /etc/users; return 401; }":    "auth_basic",
		`set $a 0; if ($http_a) { set $a 1; } add_header A $a;`:                            "depend on a condition",
		"if ($office) { return 302 https://in.test/; }":                                    "can only decide a return 403",
		"rewrite ^/old$ /new; if ($office) { return 403; }":                                "",
		"if ($listed) { return 403; }":                                                     "include",
		"if ($loop) { return 403; }":                                                       "depends on itself",
	} {
		c := newCluster(t)
		c.configMap("lintel/config", "server-snippet", snippet+" location /admin { deny all; }", "http-snippet", `
			geo $office { 10.0.0.0/8 1; } map $uri $listed { include list.conf; } map $loop $loop { a b; }`)
		c.ingress("site", rule("shop.test", "/", "web"))
		c.want("http://shop.test/", "web /")
		c.want("http://shop.test/admin", "403")
		c.wantProblems("site")
		wantMention(t, c.wantProblems("lintel/config", problem.SettingRefused), mention)
		if shown := c.ask("http://shop.test/").Problems; len(shown) != 1 || !shown[0].Unenforced {
			t.Errorf("%s: explain shows %+v", snippet, shown)
		}
	}
}

func TestWhatCoversNoIngressIsNotCalledUnenforced(t *testing.T) {
	c := newCluster(t)
	c.configMap("lintel/config", "http-snippet", `map $status $failed { ~^5 1; } lua_shared_dict d 1m;
		proxy_read_timeout 1s; server { listen 2443; return 308 https://$host$request_uri; }`)
	c.ingress("site", rule("shop.test", "/", "web"))
	wantMention(t, c.wantProblems("lintel/config", problem.SettingRefused), "no more ports")
	if shown := c.ask("http://shop.test/").Problems; len(shown) != 0 {
		t.Errorf("explain shows %+v", shown)
	}
}

func TestTheConfigMapsSnippetMakesNoConflictBetweenIngresses(t *testing.T) {
	c := newCluster(t)
	c.configMap("lintel/config", "server-snippet", "location /admin { deny all; }")
	c.ingress("plain", rule("shop.test", "/", "web"))
	c.ingress("tuned", rule("shop.test", "/tuned", "web"), annotated("server-snippet", "client_max_body_size 2m;"))
	c.ingress("first", rule("shop.test", "/first", "web"), annotated("server-snippet", "location /a1 { return 204; }"))
	c.ingress("second", rule("shop.test", "/second", "web"), annotated("server-snippet", "add_header A b;"))
	c.want("http://shop.test/admin", "403")
	c.want("http://shop.test/a1", "204")
	c.want("http://shop.test/second", "web /second")
	for _, name := range []string{"plain", "tuned", "first", "lintel/config"} {
		c.wantProblems(name)
	}
}

func TestAWaiverKeepsTheOperatorsGuards(t *testing.T) {
	var endless strings.Builder
	for i := range 300 {
		fmt.Fprintf(&endless, "if ($http_a = %d) { return 204; } ", i)
	}
	for _, own := range []string{endless.String(), "if ($http_a) {", "access_by_lua_block { "} {
		c := newCluster(t, func(f *settings.Flags) {
			f.Waivers = []settings.Waiver{{Ingress: ref(object.Ingress, "site"), Code: problem.SnippetRefused}}
		})
		c.configMap("lintel/config", "location-snippet", "if ($http_block) { return 403; }")
		c.ingress("site", rule("shop.test", "/", "web"), annotated("configuration-snippet", own))
		c.want("http://shop.test/", "web /")
		c.want("http://shop.test/", "403", "Block: 1")
	}
}

func TestTheOperatorsLocationReachesTheOperatorsService(t *testing.T) {
	c := newCluster(t)
	c.configMap("lintel/config", "server-snippet", "location = /robots.txt { proxy_pass http://web.shop.svc; }")
	c.ingress("other/plain", rule("plain.test", "/x", "absent"))
	c.ingress("other/own", rule("own.test", "/x", "absent"), annotated("server-snippet",
		"location = /mine { proxy_pass http://web.shop.svc; }"))
	c.want("http://plain.test/robots.txt", "web /robots.txt")
	c.want("http://own.test/robots.txt", "web /robots.txt")
	c.want("http://own.test/mine", "503")
}

func TestTheConfigMapsSnippetLeavesPassthroughAlone(t *testing.T) {
	c := newCluster(t, func(f *settings.Flags) { f.SSLPassthrough = true })
	c.configMap("lintel/config", "server-snippet", "location /admin { deny all; }")
	c.ingress("site", rule("shop.test", "/", "web"), annotated("ssl-passthrough", "true"))
	c.want("https://shop.test/admin", "web")
	c.want("http://shop.test/admin", "403")
}

func TestARewriteThatCannotBeFollowedIsTheOperatorsProblem(t *testing.T) {
	c := newCluster(t)
	c.configMap("lintel/config", "server-snippet", "rewrite ^/v1/(.*) /$1 last;")
	c.ingress("site", rule("shop.test", "/", "web"), rule("shop.test", "/api", "web"))
	c.want("http://shop.test/v1/a", "503")
	c.wantProblems("site")
	wantMention(t, c.wantProblems("lintel/config", problem.SnippetRefused), "data[server-snippet]")
}

func TestWhatDependsOnALostVariableIsLeftOutToo(t *testing.T) {
	c := newCluster(t)
	c.configMap("lintel/config", "server-snippet", `if ($geoip_country_code = DE) { set $home 1; }
		set $no 1; if ($home) { set $no 0; } if ($no) { return 403; }`)
	c.ingress("site", rule("shop.test", "/", "web"))
	c.want("http://shop.test/", "web /")
}

func TestALongMapIsServedAndAnEndlessOneIsLeftOutAlone(t *testing.T) {
	for entries, want := range map[int]string{600: "429", 30000: "web /"} {
		var list strings.Builder
		for i := range entries {
			fmt.Fprintf(&list, "~*bot-%d-x 1; ", i)
		}
		c := newCluster(t)
		c.configMap("lintel/config", "http-snippet", "map $http_user_agent $bad { "+list.String()+"}",
			"server-snippet", "if ($bad) { return 429; } location /admin { deny all; }")
		c.ingress("site", rule("shop.test", "/", "web"))
		c.want("http://shop.test/", want, "User-Agent: Bot-599-X")
		c.want("http://shop.test/", "web /", "User-Agent: Mozilla")
		c.want("http://shop.test/admin", "403")
		c.wantProblems("site")
	}
}
