package e2e

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

var oddFragments = []string{
	"", " ", "\t", "\r\n", "\x00", "\x7f", "é", "\u2028", "%", "%%", "%00", "%2F", "%REQ(x)%", "%UNKNOWN%",
	"$", "$0", "$9", "${", "$nothing", "$host", `\`, `\1`, `\pL`, `\x{100}`, `\Q`, `\C`, `"`, "'", ";", "{", "}",
	"(", ")", "()", "[", "(?i)", "(?<n>a)", "(?s:.)", "(?=a)", "*", ".*", "|", "^", "{1000}", "?", "#", "//", "/..", ":", ",", "@", "..",
	"0", "-1", "4294967296", "99999999999999999999", strings.Repeat("a", 300), strings.Repeat("b", 4000), strings.Repeat("%", 9000),
}

var oddPaths = []string{
	"/", "/", "/", "/", "", "/a", "/a/", "/A", "/a//b", "//", "/a b", "/a%2Fb", "/a.b", "/a/../b", "/*", "/a(/|$)(.*)", "/(.*)", "/?(.*)",
	"/(a|b)+$", "/[a-z]{1,200}", "/(?!api).*", `/\d+\.js`, "/((a{30}){30})", "/[^/]*", "/[[:^alpha:]]", "/.well-known/acme-challenge/x", "/healthz",
}

// oddAnnotations are grouped by feature. Each entry is a name, then values at the edges of what it takes.
var oddAnnotations = [][][]string{
	{
		{"rewrite-target", "/", "/$1", "/$2/$1", "/$9", "$1", "/a?b=$1&c", "/a?", "https://x.test/$1", "/$host", "/100%25"},
		{"x-forwarded-prefix", "/a", "/$1", "%"},
	},
	{{"use-regex", "true"}, {"app-root", "/app", "/", "/a?b#c", "//x.test"}},
	{
		{"ssl-redirect", "false", "true"}, {"force-ssl-redirect", "true"}, {"preserve-trailing-slash", "true"},
		{"use-port-in-redirects", "true"}, {"relative-redirects", "true"},
	},
	{
		{"permanent-redirect", "https://x.test", "https://x.test$request_uri", "http://x.test:0/%", "https://[fd00:244::1]/", "/local", "$scheme://$host/"},
		{"permanent-redirect-code", "300", "304", "308", "309"}, {"temporal-redirect", "https://x.test/?a=%20"}, {"temporal-redirect-code", "305", "307"},
	},
	{{"server-alias", "ALIAS", "www.ALIAS,ALIAS", "*.ALIAS", "odd.*", "~^a.*", "ALIAS."}, {"from-to-www-redirect", "true"}},
	{
		{"proxy-redirect-from", "http://a.test/", "default", "off"}, {"proxy-redirect-to", "https://$host/", "/"},
		{"proxy-cookie-domain", "a.test b.test"}, {"proxy-cookie-path", "/ /a", `/ "/; Secure"`},
	},
	{
		{"backend-protocol", "HTTPS", "GRPC", "GRPCS", "AUTO_HTTP", "FCGI"}, {"proxy-ssl-secret", "NS/SECRET", "NS/ca"},
		{"proxy-ssl-verify", "on"}, {"proxy-ssl-verify-depth", "0", "100", "101", "4294967295"},
		{"proxy-ssl-name", "a.test", "$host", "*.a.test", "10.244.0.9"}, {"proxy-ssl-server-name", "on"},
		{"proxy-ssl-protocols", "TLSv1", "TLSv1.3", "TLSv1.3 TLSv1", "SSLv3"}, {"proxy-ssl-ciphers", "DEFAULT", "HIGH:!aNULL", "RC4", "!ALL"},
	},
	{
		{"backend-protocol", "HTTPS", "GRPCS"}, {"upstream-vhost", "a.test", "$service_name.$namespace", "$host:1", "$http_x"},
		{"service-upstream", "true"}, {"connection-proxy-header", "close", "keep-alive"}, {"proxy-http-version", "1.0"},
	},
	{
		{"proxy-body-size", "0", "1", "4096m", "9999g"}, {"proxy-request-buffering", "on", "off"}, {"proxy-buffering", "on"},
		{"proxy-buffer-size", "0", "61k", "8192k", "1g"}, {"limit-rate", "0", "1", "4294967295"},
	},
	{
		{"proxy-read-timeout", "0", "1", "2147483647", "9999999999"}, {"proxy-send-timeout", "0", "9999999999"},
		{"proxy-connect-timeout", "0", "1", "9999999999"}, {"proxy-next-upstream-tries", "0", "1", "4294967297"},
		{"proxy-next-upstream", "off", "error timeout http_503 non_idempotent", "http_404 http_404", "non_idempotent"},
		{"proxy-next-upstream-timeout", "1"},
	},
	{{"custom-headers", "NS/headers", "NS/bad-headers", "NS/missing"}},
	{
		{"custom-http-errors", "404", "404,404,503", "400,599", "200"}, {"default-backend", "web", "empty", "missing"},
		{"disable-proxy-intercept-errors", "true"},
	},
	{{"default-backend", "web", "empty"}},
	{
		{"mirror-target", "http://POD$request_uri", "https://POD/", "http://mirror.test:0"}, {"mirror-host", "a.test"},
		{"mirror-request-body", "off"},
	},
	{
		{"whitelist-source-range", "0.0.0.0/0", "127.0.0.1/8", "::/0", "::ffff:10.244.0.0/112", "10.244.0.1,10.244.0.1", "fd00:244::1%lo"},
		{"denylist-source-range", "0.0.0.0/0", "fd00:244::1"}, {"satisfy", "any"},
	},
	{
		{"limit-rps", "0", "1", "4294967295"}, {"limit-rpm", "1", "2147483647"}, {"limit-burst-multiplier", "0", "2147483647"},
		{"limit-connections", "1"}, {"limit-whitelist", "0.0.0.0/0", "::1"},
	},
	{{"auth-type", "basic", "digest"}, {"auth-secret", "users", "NS/users", "ca"}, {"auth-secret-type", "auth-map"}, {"auth-realm", "100% mine"}},
	{{"auth-secret", "users"}, {"auth-type", "basic"}, {"satisfy", "any"}, {"whitelist-source-range", "127.0.0.0/8"}},
	{
		{"auth-url", "http://POD/", "http://POD/$host?a=$request_uri", "http://$host/auth", "http://web.ns2.svc.cluster.local/"},
		{"auth-method", "POST", "HEAD"}, {"auth-signin", "https://$host/start?rd=$escaped_request_uri"},
		{"auth-response-headers", "X-User", "Host", "X-User,x-user", "Content-Length", "X_User"},
		{"auth-proxy-set-headers", "NS/headers", "NS/bad-headers"}, {"auth-cache-key", "$http_cookie"},
		{"auth-cache-duration", "200 1s", "0"}, {"auth-request-redirect", "/a"}, {"auth-always-set-cookie", "true"},
		{"auth-snippet", "proxy_set_header X-Method $request_method;"},
	},
	{
		{"auth-tls-secret", "NS/ca", "NS/SECRET", "NS/bad-crl", "NS/users"}, {"auth-tls-verify-client", "off", "optional", "optional_no_ca"},
		{"auth-tls-verify-depth", "0", "100", "4294967295"}, {"auth-tls-error-page", "https://x.test/%", "/error"},
		{"auth-tls-pass-certificate-to-upstream", "true"}, {"auth-tls-match-cn", "CN=a", "CN=(a|b{1000})"},
	},
	{{"ssl-passthrough", "true"}},
	{
		{"ssl-ciphers", "ECDHE-RSA-AES128-GCM-SHA256", "ALL:!aNULL", "TLS_AES_128_GCM_SHA256", "DES-CBC3-SHA", "AES128-SHA:AES128-SHA", "!ALL"},
		{"ssl-prefer-server-ciphers", "false"},
	},
	{
		{"enable-cors", "true"}, {"cors-allow-origin", "*", "null", "https://*.a.test:1, *", "https://a.test,", "a://b"},
		{"cors-allow-methods", "GET"}, {"cors-allow-headers", "X-A, X_B"}, {"cors-expose-headers", "*"},
		{"cors-max-age", "0", "-1"}, {"cors-allow-credentials", "false"},
	},
	{
		{"canary", "true"}, {"canary-weight", "0", "50", "100", "4294967295"}, {"canary-weight-total", "0", "100", "4294967295"},
		{"canary-by-header", "X-A", "Host", "a.b"}, {"canary-by-header-value", "v"}, {"canary-by-header-pattern", "a|", "^$", "(a{30}){30}"},
		{"canary-by-cookie", "c"}, {"affinity-canary-behavior", "legacy"},
	},
	{
		{"affinity", "cookie"}, {"affinity-mode", "persistent"}, {"session-cookie-name", "a", "a.b"}, {"session-cookie-path", "/", "/%"},
		{"session-cookie-domain", ".a.test"}, {"session-cookie-max-age", "0", "99999999999"}, {"session-cookie-expires", "1", "99999999999"},
		{"session-cookie-secure", "true"}, {"session-cookie-samesite", "None", "lax"},
		{"session-cookie-conditional-samesite-none", "true"}, {"session-cookie-change-on-failure", "true"},
	},
	{
		{"upstream-hash-by", "$request_uri", "$http_", "$cookie_a$arg_b", "$binary_remote_addr", "text"},
		{"upstream-hash-by-subset", "true"}, {"upstream-hash-by-subset-size", "0"}, {"load-balance", "ewma"},
	},
	{{"enable-access-log", "false"}, {"enable-opentelemetry", "true", "false"}, {"opentelemetry-operation-name", "a"}},
	{{"configuration-snippet",
		`more_set_headers "X-A: 100%";`, `more_set_headers "Host: a" ":status: 1";`, `add_header X-A $request_id always;`, `add_header X-A "";`,
		`proxy_set_header Host $http_x;`, `proxy_set_header X-A "";`, `proxy_set_header Host "";`, `more_clear_headers Host;`, `proxy_hide_header Server;`,
		`return 301 https://x.test$request_uri;`, `return 200 "a%b";`, `return 101;`, `return 444;`, `return 999;`,
		`rewrite ^/a/(.*) /$2 break;`, `rewrite ^(.*)$ $1/ permanent;`, `if ($host = a.test) { return 403; }`, `if ($http_x ~* "") { return 403; }`,
		`sub_filter "%" "$http_a$arg_b$msec";`, `sub_filter $host "";`, `rewrite ^/(a) /b?c=$1%&$uri break;`,
		`error_page 404 =200 /a;`, `error_page 403 https://%/$args;`, `limit_except GET { allow ::1; deny all; }`,
		`if ($arg_a ~ "&(.)") { set $a $1; } add_header X-A $a;`, `if ($cookie_a) { proxy_pass https://a:1; }`,
		`if ($request_method != GET) { return 405; }`, `allow 10.244.0.0/16; deny all;`, `allow all;`, `client_max_body_size 0;`,
		`proxy_set_header X-A "` + strings.Repeat("$uri", 2000) + `";`, `add_header X-A "` + strings.Repeat("%", 8000) + `$args" always;`,
		`add_header X-A "` + strings.Repeat("$args", 32) + strings.Repeat("%", 4000) + `" always;`,
		strings.Repeat("add_header X-A b always;", 400), strings.Repeat("add_header X-A b always;", 1001), alternatingRules(60),
	}},
	{{"server-snippet",
		`location /a { deny all; }`, `location = /a { return 200 "` + strings.Repeat("%", 4097) + `"; }`, `location ~* \.(a|b)$ { return 404; }`,
		`location ^~ / { return 302 /a; }`, `location "" { deny all; }`, `deny all;`, `add_header X-A b;`, `return 308 $scheme://x.test$uri;`,
		`location /a/ { proxy_pass http://a/; }`, `error_page 500 @a; location @a { return 200 "100%"; }`,
		alternatingRules(500), "location /a {" + alternatingRules(60) + "}", strings.Repeat("add_header X-A b always;", 400),
	}},
}

// alternatingRules admits each of 127.0.0.0/24, 127.0.1.0/24 and so on, but for its ninth address.
func alternatingRules(pairs int) string {
	var rules strings.Builder
	for i := range pairs {
		fmt.Fprintf(&rules, "deny 127.%[1]d.%[2]d.9; allow 127.%[1]d.%[2]d.0/24;", i/256, i%256)
	}
	return rules.String()
}

// oddCertificates returns certificates for a host by the name of their oddity.
func oddCertificates(t *testing.T, host string) map[string]*testenv.Certificate {
	withKey := func(key crypto.Signer, err error) *testenv.Certificate {
		testenv.Must(t, err)
		return testenv.NewCertificate(testenv.CertificateSpec{Name: "odd", Hosts: []string{host}, Key: key})
	}
	edited := func(edit func(*x509.Certificate)) *testenv.Certificate {
		return testenv.NewCertificate(testenv.CertificateSpec{Name: "odd", Hosts: []string{host}, Edit: edit})
	}
	extended := func(critical bool, value []byte, id ...int) *testenv.Certificate {
		return edited(func(c *x509.Certificate) {
			c.ExtraExtensions = []pkix.Extension{{Id: id, Critical: critical, Value: value}}
		})
	}
	named := func(name string) pkix.Name {
		return pkix.Name{ExtraNames: []pkix.AttributeTypeAndValue{{Type: asn1.ObjectIdentifier{2, 5, 4, 3}, Value: name}}}
	}
	good, other := testenv.SelfSigned("odd", host), testenv.NewCA("other")
	pair := func(key []byte, chain ...[]byte) *testenv.Certificate {
		return &testenv.Certificate{CertPEM: slices.Concat(chain...), KeyPEM: key}
	}
	_, edwards, err := ed25519.GenerateKey(rand.Reader)
	return map[string]*testenv.Certificate{
		"good":    good,
		"ed25519": withKey(edwards, err),
		"rsa2048": withKey(testenv.RSAKey(), nil),
		"rsa1024": withKey(rsa.GenerateKey(rand.Reader, 1024)),
		"rsa2050": withKey(rsa.GenerateKey(rand.Reader, 2050)),
		"p224":    withKey(ecdsa.GenerateKey(elliptic.P224(), rand.Reader)),
		"p384":    withKey(ecdsa.GenerateKey(elliptic.P384(), rand.Reader)),
		"p521":    withKey(ecdsa.GenerateKey(elliptic.P521(), rand.Reader)),

		"expired":        edited(func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Hour) }),
		"everlasting":    edited(func(c *x509.Certificate) { c.NotAfter = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC) }),
		"no-subject":     edited(func(c *x509.Certificate) { c.Subject = pkix.Name{} }),
		"no-name":        edited(func(c *x509.Certificate) { c.Subject, c.DNSNames = pkix.Name{}, nil }),
		"empty-name":     edited(func(c *x509.Certificate) { c.Subject = named("") }),
		"nul-name":       edited(func(c *x509.Certificate) { c.Subject = named("a\x00b") }),
		"name-only":      edited(func(c *x509.Certificate) { c.Subject, c.DNSNames = named(host), nil }),
		"empty-san":      edited(func(c *x509.Certificate) { c.DNSNames = append(c.DNSNames, "", "*", "*.") }),
		"cannot-sign":    edited(func(c *x509.Certificate) { c.KeyUsage = x509.KeyUsageKeyAgreement }),
		"client-only":    edited(func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth} }),
		"must-staple":    extended(false, []byte{0x30, 3, 2, 1, 5}, 1, 3, 6, 1, 5, 5, 7, 1, 24),
		"critical":       extended(true, []byte{5, 0}, 1, 2, 3, 4),
		"huge-extension": extended(false, make([]byte, 100_000), 1, 2, 3, 4),

		"empty":         pair([]byte{}, []byte{}),
		"garbage":       pair([]byte("key"), []byte("certificate")),
		"wrong-key":     pair(other.KeyPEM, good.CertPEM),
		"swapped":       pair(good.CertPEM, good.KeyPEM),
		"truncated":     pair(good.KeyPEM, good.CertPEM[:200]),
		"leaf-last":     pair(good.KeyPEM, other.CertPEM, good.CertPEM),
		"long-chain":    pair(good.KeyPEM, good.CertPEM, bytes.Repeat(other.CertPEM, 120)),
		"bad-chain":     pair(good.KeyPEM, good.CertPEM, []byte("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n")),
		"key-in-chain":  pair(good.KeyPEM, good.KeyPEM, good.CertPEM),
		"saved-by-hand": pair(good.KeyPEM, []byte("Bag Attributes\r\n"), bytes.ReplaceAll(good.CertPEM, []byte("\n"), []byte("\r\n")), []byte("\x00")),
	}
}
