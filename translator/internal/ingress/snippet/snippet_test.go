package snippet

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lintel-ingress/lintel/internal/model"
)

func TestQuotesCommentsAndLineEnds(t *testing.T) {
	got, err := Parse("# note; {\r\nmore_set_headers \"A: x; \\\"y\\\" #z\" 'B: ${host}}';\r\n\tproxy_set_header C \"\"; # gone\r\n", Location)
	if err != nil {
		t.Fatal(err)
	}
	want := []model.Header{
		{Name: "A", Value: model.Literal(`x; "y" #z`)},
		{Name: "B", Value: model.Text{{Variable: model.VarHostname}, {Literal: "}"}}},
	}
	if diff := cmp.Diff(want, got.Response.Set) + cmp.Diff([]string{"C"}, got.Request.Remove); diff != "" {
		t.Error(diff)
	}
}

func TestAnythingNotUnderstoodIsAnError(t *testing.T) {
	for text, mention := range map[string]string{
		"deny all":                                                       "semicolon",
		"add_header A 'b;":                                               "quote",
		"if ($host = a) { return 403;":                                   "braces",
		"deny all; }":                                                    "braces",
		"rewrite ^/a /$http_b last;":                                     "plain path and captures",
		"rewrite ^/a /b/../c;":                                           "plain path and captures",
		"set $proxy_upstream_name $http_a;":                              "NAMESPACE-SERVICE-PORT",
		"set $args a; add_header A $args;":                               "nginx's own",
		"set $access_action deny;":                                       "outside the snippet",
		"set $a $uri; rewrite ^ /b; if ($a) { return 403; }":             "before a rewrite",
		"set $a $uri; set $b $a; rewrite ^ /b; return 301 $b;":           "before a rewrite",
		"sub_filter a $upstream_addr;":                                   "$upstream_addr",
		"access_by_lua_block { ngx.exit(403) }":                          "scripts",
		"if ($uri ~ ^/a) { rewrite ^ /b; }":                              "needs last or break",
		"if ($http_a ~ (.*)) { set $a $1; return 301 $a; }":              "another host",
		"location ~ /a(?!b)c { deny all; }":                              "(?!",
		"set $a x;" + strings.Repeat("set $a $a$a;", 30):                 "too long",
		"set $a x;" + strings.Repeat("if ($http_a) { set $a x$a; }", 30): "branches",
		"more_set_headers -s 404 'A: b';":                                "more_set_headers",
		"more_clear_headers 'X-*';":                                      "wildcard",
		"proxy_set_header A $upstream_addr;":                             "$upstream_addr",
		"proxy_set_header X-Envoy-Retry-On 5xx;":                         "belongs to the proxy",
		`add_header A "b\nSet-Cookie: c";`:                               "control character",
		"if ($remote_addr = 10.0.0.1) { return 403; }":                   "$remote_addr",
		"if ($host = a) { proxy_pass http://$http_b; }":                  "no variable",
		"if ($host = a) { if ($uri) { return 403; } }":                   `"if"`,
		"location /a { try_files $uri /b; }":                             "no files",
		"limit_except GET { auth_basic a; }":                             "auth_basic",
		"limit_except GET { allow ::1; deny all; } rewrite ^/a /b last;": "another rule",
		"location /a { auth_basic off; proxy_pass http://a.b.svc; }":     "auth_basic",
		"auth_request_set $required_groups admins;":                      "auth_request_set",
		"set $copy $remote_addr; if ($http_a) { set $copy deny; }":       "outside the snippet",
		"error_page 404 /a?b;":                                           "plain path",
		"allow 10.0.0.0/33;":                                             "10.0.0.0/33",
		"return 99;":                                                     `"return"`,
		strings.Repeat("a {", 1000):                                      `"a"`,
	} {
		if _, err := Parse(text, Location); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("%.40q gives %v, want an error that mentions %s", text, err, mention)
		}
	}
}

func TestAuthSnippetThatIsNotWhollyUnderstoodAdmitsNobody(t *testing.T) {
	if got, err := Parse("if ($remote_addr != 10.0.0.1) { return 403; } return 200;", Auth); err == nil || len(got.Steps) > 0 {
		t.Errorf("it gives %v and %d steps", err, len(got.Steps))
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`location ~* "^/a" { allow 10.0.0.0/8; deny all; rewrite ^/(.*) https://x/$1 permanent; }`,
		`if ( $http_a !~* 'b' ) { add_header A "b"; return 204; } rewrite ^/a(.*) /$1 break;`,
		`set $a 0; if ($http_a ~ ^/(?!b|c)) { set $a "${a}1"; expires 1h; } if ($a = 01) { rewrite ^/(.*) /a/$1; } add_header A $a;`,
		`location /a/ { limit_except GET { allow ::1; } sub_filter a "$host"; proxy_pass http://a.b.svc/c/; location = /a/b { break; } }`,
		`if ($request_uri ~ ^/a/(.*)) { set $a $1; } if ($a ~ ^b) { rewrite ^/(?!c)(.*) /d?e=$a? last; } error_page 404 = @f; location @f {}`,
		`auth_request_set $u $upstream_http_u; proxy_set_header U $u; proxy_read_timeout 1h30m; if () {} if (`,
	} {
		f.Add(seed, uint8(1))
	}
	f.Fuzz(func(t *testing.T, text string, context uint8) {
		s, _ := Parse(text, Context(context%3))
		for _, headers := range [][]model.Header{s.Request.Set, s.Response.Set, s.Response.Add, s.OnSuccess} {
			for _, h := range headers {
				if strings.ContainsAny(h.Name+h.Value.String(), "\r\n\x00") {
					t.Errorf("%q gives the header %q", text, h)
				}
			}
		}
	})
}

func TestTuningStandsForAnnotationsAndHeaders(t *testing.T) {
	got, err := Parse("proxy_read_timeout 1h30m; proxy_cookie_path / /app; expires 1M; proxy_buffering off;", Location)
	if err != nil {
		t.Fatal(err)
	}
	annotations := []Annotation{{"proxy-read-timeout", "5400"}, {"proxy-cookie-path", "/ /app"}}
	headers := []model.Header{{Name: "Cache-Control", Value: model.Literal("max-age=2592000")}}
	if diff := cmp.Diff(annotations, got.Annotations) + cmp.Diff(headers, got.OnSuccess) + cmp.Diff([]string{"proxy_buffering"}, got.Ignored); diff != "" {
		t.Error(diff)
	}
}

func TestEveryObstacleIsReportedInOrder(t *testing.T) {
	got, err := Parse(`
		location /a { root /srv; }
		access_by_lua_block { local t = {"}", [[}]]} -- }
		}
		proxy_set_heder A b;
		if ($remote_addr) { return 403; }`, Location)
	want := `the directive "root" is not understood; also, ` +
		`the directive "access_by_lua_block" is not supported, as tenants' scripts are not run; also, ` +
		`the directive "proxy_set_heder" is not understood (the nearest is proxy_set_header); also, ` +
		`in if, a test of "$remote_addr" is not supported`
	if err == nil || err.Error() != want || got.Offending != "root /srv" {
		t.Errorf("it gives %v, at %q", err, got.Offending)
	}
}
