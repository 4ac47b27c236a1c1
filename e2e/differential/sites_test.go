package differential

import (
	"slices"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
)

// site is one host, written twice by hand: as Ingresses, and as what ingress-nginx would make of them.
type site struct {
	host string
	// paths are where its rules are. A generated path starts with one of them.
	paths []string
	// rewrites is set if a rewrite directive takes the path.
	rewrites bool
	declare  func(d *declaration)
}

// declaration collects a site's two forms.
type declaration struct {
	app     *h.App
	a, b    *h.Service
	host    string
	servers []h.NginxServer
}

// ingress begins an Ingress that serves both ports.
func (d *declaration) ingress(name string, annotations ...string) *h.Ingress {
	return d.app.Ingress(name).Nginx().TLS("tls", d.host).Annotate("ssl-redirect", "false").Annotate(annotations...)
}

// server adds the location that ingress-nginx gives to a host without the path /, if it is needed.
func (d *declaration) server(snippet string, locations ...h.NginxLocation) {
	if !slices.ContainsFunc(locations, func(l h.NginxLocation) bool { return l.Match == "/" }) {
		locations = append(locations, h.NginxLocation{Match: "/"})
	}
	d.servers = append(d.servers, h.NginxServer{Host: d.host, Snippet: snippet, Locations: locations})
}

// whole is a site with the one path /.
func whole(name, snippet string, annotations ...string) *site {
	return &site{host: name + ".test", paths: []string{"/"}, declare: func(d *declaration) {
		d.ingress(name, annotations...).Prefix(d.host, "/", "a").Apply()
		d.server("", h.NginxLocation{Match: "/", Service: d.a, Snippet: snippet})
	}}
}

var (
	plainSite = whole("plain", "")

	streamingSite = whole("streaming", "proxy_request_buffering off; client_max_body_size 0;",
		"proxy-request-buffering", "off", "proxy-body-size", "0")

	bufferingSite = whole("buffering", "", "proxy-request-buffering", "on")

	limitedSite = whole("limited", "client_max_body_size 4k;", "proxy-body-size", "4k")

	editingSite = whole("editing", `
		proxy_redirect http://inner.test/ https://editing.test/outer/;
		proxy_cookie_domain inner.test .editing.test;
		proxy_cookie_path /inner /outer;`,
		"proxy-redirect-from", "http://inner.test/", "proxy-redirect-to", "https://editing.test/outer/",
		"proxy-cookie-domain", "inner.test .editing.test", "proxy-cookie-path", "/inner /outer")

	corsSite = whole("cors", `
		more_set_headers "Access-Control-Allow-Origin: *" "Access-Control-Allow-Credentials: true"
			"Access-Control-Allow-Methods: GET, POST" "Access-Control-Allow-Headers: Range"
			"Access-Control-Max-Age: 1728000";
		if ($request_method = OPTIONS) {
			more_set_headers "Content-Type: text/plain charset=UTF-8" "Content-Length: 0";
			return 204;
		}`,
		"enable-cors", "true", "cors-allow-methods", "GET, POST", "cors-allow-headers", "Range")

	pathsSite = &site{
		host: "paths.test", paths: []string{"/", "/exact", "/app", "/app/", "/app/v2/", "/dir", "/dir/", "/APP/"},
		declare: func(d *declaration) {
			d.ingress("paths").Exact(d.host, "/exact", "a").Prefix(d.host, "/app", "a").
				Prefix(d.host, "/app/v2", "b").Prefix(d.host, "/dir/", "b").Apply()
			d.server("",
				h.NginxLocation{Match: "= /exact", Service: d.a},
				h.NginxLocation{Match: "= /app", Service: d.a}, h.NginxLocation{Match: "/app/", Service: d.a},
				h.NginxLocation{Match: "= /app/v2", Service: d.b}, h.NginxLocation{Match: "/app/v2/", Service: d.b},
				h.NginxLocation{Match: "/dir/", Service: d.b})
		},
	}

	rewritingSite = &site{
		host: "rewriting.test", rewrites: true,
		paths: []string{"/api/", "/API/", "/api", "/fixed", "/away/"},
		declare: func(d *declaration) {
			var locations []h.NginxLocation
			for _, r := range []struct{ name, path, target string }{
				{"api", "/api(/|$)(.*)", "/$2"},
				{"away", "/away/(.*)", "https://other.test/$1"},
				{"fixed", "/fixed", "/index.html"},
			} {
				d.ingress(r.name, "rewrite-target", r.target, "x-forwarded-prefix", "/"+r.name).
					Specific(d.host, r.path, "a").Apply()
				locations = append(locations, h.NginxLocation{
					Match: `~* "^` + r.path + `"`, Service: d.a,
					Snippet: "proxy_set_header X-Forwarded-Prefix /" + r.name + ";",
					Rewrite: `rewrite "(?i)` + r.path + `" ` + r.target + " break;",
				})
			}
			d.server("", locations...)
		},
	}

	secureSite = &site{host: "secure.test", paths: []string{"/"}, declare: func(d *declaration) {
		d.ingress("secure", "ssl-redirect", "true").Prefix(d.host, "/", "a").Apply()
		d.server("", h.NginxLocation{Match: "/", Service: d.a, RedirectToHTTPS: true})
	}}

	movedSite = &site{host: "moved.test", paths: []string{"/", "/gone/", "/later/"}, declare: func(d *declaration) {
		d.ingress("root", "app-root", "/home").Prefix(d.host, "/", "a").Apply()
		d.ingress("gone", "permanent-redirect", "https://other.test/new").Prefix(d.host, "/gone", "a").Apply()
		d.ingress("later", "temporal-redirect", "https://other.test/soon").Prefix(d.host, "/later", "a").Apply()
		gone, later := "return 301 https://other.test/new;", "return 302 https://other.test/soon;"
		d.server("if ($uri = /) { return 302 $scheme://$http_host/home; }",
			h.NginxLocation{Match: "/", Service: d.a},
			h.NginxLocation{Match: "= /gone", Snippet: gone}, h.NginxLocation{Match: "/gone/", Snippet: gone},
			h.NginxLocation{Match: "= /later", Snippet: later}, h.NginxLocation{Match: "/later/", Snippet: later})
	}}

	unclaimedSite = &site{host: "unclaimed.test", paths: []string{"/", "/healthz"}, declare: func(*declaration) {}}

	sites = []*site{
		plainSite, streamingSite, bufferingSite, limitedSite, editingSite, corsSite, pathsSite, rewritingSite,
		secureSite, movedSite, unclaimedSite,
	}
)

// compressedTypes is the default of ingress-nginx's gzip-types. Its brotli-types has one more.
const compressedTypes = `application/atom+xml application/javascript application/x-javascript application/json
	application/rss+xml application/vnd.ms-fontobject application/x-font-ttf application/x-web-app-manifest+json
	application/xhtml+xml application/xml font/opentype image/svg+xml image/x-icon text/css text/javascript text/plain
	text/x-component`

// compression is what use-gzip and enable-brotli make ingress-nginx write.
const compression = `
	gzip on; gzip_min_length 256; gzip_proxied any; gzip_vary on; gzip_types ` + compressedTypes + `;
	brotli on; brotli_comp_level 4; brotli_min_length 20; brotli_types application/xml+rss ` + compressedTypes + `;`
