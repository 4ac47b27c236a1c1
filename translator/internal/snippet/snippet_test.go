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
		"deny all":                                     "semicolon",
		"add_header A 'b;":                             "quote",
		"if ($host = a) { return 403;":                 "braces",
		"deny all; }":                                  "braces",
		"rewrite ^/a /b last;":                         "choose a rule again",
		"more_set_headers -s 404 'A: b';":              "more_set_headers",
		"more_clear_headers 'X-*';":                    "wildcard",
		"proxy_set_header A $upstream_addr;":           "$upstream_addr",
		"proxy_set_header X-Envoy-Retry-On 5xx;":       "belongs to the proxy",
		`add_header A "b\nSet-Cookie: c";`:             "control character",
		"if ($remote_addr = 10.0.0.1) { return 403; }": "$remote_addr",
		"if ($host = a) { add_header A b; }":           "returns or redirects",
		"if ($host = a) { if ($uri) { return 403; } }": `"if"`,
		"location /a { deny all; }":                    `"location"`,
		"allow 10.0.0.0/33;":                           "10.0.0.0/33",
		"return 99;":                                   `"return"`,
		strings.Repeat("a {", 1000):                    `"a"`,
	} {
		if _, err := Parse(text, Location); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("%.40q gives %v, want an error that mentions %s", text, err, mention)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`location ~* "^/a" { allow 10.0.0.0/8; deny all; rewrite ^/(.*) https://x/$1 permanent; }`,
		`if ( $http_a !~* 'b' ) { add_header A "b"; return 204; } rewrite ^/a(.*) /$1 break;`,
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
