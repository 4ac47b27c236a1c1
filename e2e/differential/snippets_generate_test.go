package differential

import (
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
)

// A snippet is a random choice of idioms, in a random order. In each, <NAME> stands for one of the words of that name.
// No list has two idioms that nginx would refuse together.

var words = map[string][]string{
	"test": {
		`$request_method = POST`, `$request_method != GET`, `$http_x_in`, `$http_x_in = one`, `$http_x_in !~* ^T`,
		`$uri ~ ^/old`, `$uri !~ \.css$`, `$request_uri ~ "k=1"`, `$scheme = http`, `$arg_k = 1`, `$arg_j`, `$args ~ j=`,
		`$cookie_c = on`,
	},
	"answer": {
		`return 403;`, `return 404;`, `return 200 "fixed";`, `return 410 "lost";`, `return 301 /moved$request_uri;`,
		`return 302 https://other.test$uri$is_args$args;`,
	},
	"query":  {``, ``, `?a=1`, `?a=1?`, `?`, `?p=$1&h=$http_x_in`, `?u=$uri&$args?`},
	"flag":   {`break`, `break`, `last`},
	"switch": {`on`, `off`},
	"sought": {`</head>`, `</HEAD><body>`, `ab`, `aab`, `abab`, `http://inner`, `"\n<"`, `$host`, `$http_x_in`, `</html>!`},
	"put":    {`''`, `'<b>%s [x]</b>'`, `'$scheme://$host'`, `aab`, `'$cookie_b$http_x_in'`, `"1\n2"`},
	"office": {`allow 127.0.0.9; deny all;`, `deny 127.0.0.9;`, `deny all;`},
	"status": {``, `=200`, `=410`},
}

// scriptIdioms are of nginx's rewrite module, and fit a server as well as a location.
var scriptIdioms = []string{
	`if (<test>) { <answer> }`,
	`if (<test>) { <answer> }`,
	`rewrite ^/old/(.*) /api/v1/$1<query> <flag>;`,
	`rewrite ^/one/(\w+)$ /api/one<query> last;`,
	`rewrite ^([^.]*[^/])$ $1/ permanent;`,
	`rewrite ^/away/(.*) https://other.test/$1<query> permanent;`,
	`rewrite ^/doc/(?!public)(.*) /login?from=$1 redirect;`,
	`rewrite ^/v2/(.*) /api$uri<query> last;`,
}

var responseIdioms = []string{
	`sub_filter <sought> <put>;`,
	`sub_filter <sought> <put>; sub_filter <sought> <put>; sub_filter_once <switch>;`,
	`sub_filter_types text/css;`,
	`sub_filter_last_modified <switch>;`,
	`proxy_intercept_errors <switch>;`,
	`error_page 404 503 https://other.test/sorry;`,
	`error_page 403 500 <status> @named;`,
	`error_page 404 500 <status> /api/page;`,
	`error_page 403 503 <status> /private;`,
}

var locationIdioms = []string{
	`set $v none; if ($http_x_in ~ ^t(.+)) { set $v "<$1>"; } proxy_set_header X-Seen $v;`,
	`set $w ""; if ($uri ~ ^/(\w+)/) { set $w $1; } if (<test>) { return 302 /to/$w; }`,
	`more_set_headers 'X-Out policy: a; b';`,
	`proxy_set_header X-Uri $request_uri;`,
	`if ($request_method = POST) { proxy_pass http://<b>; }`,
	`if ($uri ~ ^/doc/) { break; }`,
	`location = /exact { if (<test>) { <answer> } }`,
	`location /in/ { <office> proxy_pass http://<b>; }`,
}

// serverIdioms state proxy_redirect, which the harness turns off where ingress-nginx leaves the default.
var serverIdioms = []string{
	`location /pass { proxy_pass http://<b>; proxy_redirect default; }`,
	`location /cut/ { proxy_pass http://<b>/base/; proxy_redirect default; sub_filter <sought> <put>; }`,
	`location /api/deep/ { <office> proxy_set_header Host $host; proxy_pass http://<b>; }`,
	`location ~* ^/in/(.+)\.css$ { rewrite ^/in/(.*) /$1<query> break; proxy_set_header X-In ""; <pass> }`,
	`location ~ ^/ap(i|e)$ { <pass> }`,
	`location /read { limit_except GET { <office> } <pass> }`,
	`location = /health { auth_basic off; <answer> }`,
	`location ~ /\. { deny all; }`,
	`location ^~ /.known { location = /.known/a { <answer> } location /.known/b { try_files $uri =404; } <answer> }`,
	`location /doc/ { <office> location /doc/public { allow all; <pass> } }`,
}

// pageLocations are in every server snippet, for error_page to name.
const pageLocations = `location @named { <answer> } location = /private { internal; <answer> }`

var snippetPaths = strings.Fields(`/ /api /api/x /api/deep/x /api/deep /old/a /old/a+b&c /old/x.css /one/x /away/x /v2/x
	/doc/x /doc/public/x /exact /in/x /in/x.css /in/x.CSS /pass /pass/x /passes /cut /cut/x /read /health /private /.git
	/.known/a /.known/b /.known/c`)

var placeholder = regexp.MustCompile(`<[a-z]+>`)

type snippetGenerator struct {
	*rand.Rand
	// service is the name of the Service b in the cluster's DNS.
	service string
}

func (g snippetGenerator) oneOf(list ...string) string { return list[g.IntN(len(list))] }

func (g snippetGenerator) snippet(most int, idioms []string, more string) string {
	var chosen []string
	for _, i := range g.Perm(len(idioms))[:g.IntN(most+1)] {
		idiom := strings.ReplaceAll(idioms[i], "<pass>", "proxy_pass http://<b>; proxy_redirect off;")
		chosen = append(chosen, strings.ReplaceAll(idiom, "<b>", g.service))
	}
	return placeholder.ReplaceAllStringFunc(strings.Join(append(chosen, more), "\n"), func(name string) string {
		if list := words[strings.Trim(name, "<>")]; list != nil {
			return g.oneOf(list...)
		}
		return name
	})
}

func (g snippetGenerator) request(host, path string) h.Request {
	r := h.Get("http://" + host + path + g.oneOf("", "", "?k=1", "?j=2&k=%20", "?K=1&j=0"))
	r.Method = g.oneOf(http.MethodGet, http.MethodGet, http.MethodPost)
	r.Source = g.oneOf("127.0.0.1", "127.0.0.9")
	r.Header = h.Header{
		"X-Status": g.oneOf("200", "200", "200", "302", "404", "500", "503"),
		"X-Type":   g.oneOf("text/html", "Text/HTML; charset=utf-8", "text/css"),
		"X-Chunk":  g.oneOf("0", "1", "3", "40"),
		"Cookie":   g.oneOf("c=on", "b=on; C=on", "c=off; c=on", "xc=on"),
	}
	if value := g.oneOf("", "one", "two"); value != "" {
		r.Header["X-In"] = value
	}
	if r.Method == http.MethodPost {
		r.Body = []byte("form")
	}
	return r
}
