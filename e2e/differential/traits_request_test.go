package differential

import (
	"fmt"
	"slices"
	"strings"
)

func addToTarget(t *trial, more string) { t.request.target += more }

// lines are header lines, with a bar between them.
func setOnRequest(t *trial, lines string) { t.request.header.set(strings.Split(lines, "|")...) }
func setOnAnswer(t *trial, lines string)  { t.answer.header.set(strings.Split(lines, "|")...) }

func setMethod(t *trial, method string) { t.request.method = method }

var methods = slices.Concat(
	each("method", setMethod, "HEAD", "HEAD", "POST", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PROPFIND", "MKCOL",
		"LOCK", "REPORT", "PURGE", "QUERY", "M-SEARCH", "OWN_METHOD"),
	alone(each("method", setMethod, "TRACE", "get", "V2", "A.B")...),
	over(http1, alone(each("CONNECT to", func(t *trial, target string) {
		t.request.method, t.request.target = "CONNECT", strings.ReplaceAll(target, "host", t.site.host)
	}, "host:443", "/")...)...),
)

// unusualBytes are a sample of letters, digits, control characters and high bytes, and all the rest.
const unusualBytes = "aZ7 !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~\x00\x01\t\x7f\x80\xff"

// refusedRaw reports whether a proxy is expected to refuse a target with the byte.
func refusedRaw(c byte) bool { return c <= ' ' || c >= 0x7f || c == '#' }

func pathBytes() (traits []trait) {
	for _, c := range []byte(unusualBytes) {
		raw := each("path", addToTarget, "x"+string([]byte{c})+"y")[0]
		raw.alone = refusedRaw(c) || c == '%' || c == '?'
		escaped := each("path", addToTarget, fmt.Sprintf("x%%%02Xy", c))[0]
		escaped.alone = c == 0
		traits = append(traits, raw, escaped)
	}
	return traits
}

var pathSegments = slices.Concat(
	each("path", addToTarget, "a/", "b.html", "/", "./", "x/../", "x/%2e%2E/", "x/%2Fy", "x%2fy", "...", ".hidden",
		"caf%C3%A9", "caf%c3%a9", "%25", "%2541", ";v=1", "x;v=1/"),
	alone(each("path", addToTarget, "café", "../../../x", "x/..", "%", "%4", "%%34%31", "x%0Ay", "x%0D%0Ay",
		"x%2Fy/../",
		strings.Repeat("x", 7000), strings.Repeat("x", 9000), strings.Repeat("x", 40000))...),
	over(http1, alone(
		trait{name: "absolute form", apply: func(t *trial) {
			t.request.target = t.scheme() + "://" + t.site.host + t.path()
		}},
		trait{name: "asterisk form", apply: func(t *trial) { t.request.method, t.request.target = "OPTIONS", "*" }},
	)...),
)

func queries() []trait {
	traits := each("query", addToTarget, "?", "?a=1&a=2", "?a=/../b//", "?%41=%2f+%20", "?%zz%", "?a=%00", "??a",
		"?"+string(slices.DeleteFunc([]byte(unusualBytes), refusedRaw)))
	return append(traits,
		alone(each("query", addToTarget, "?q=café", "?q=\xff", "?q=a b", "?q=a\tb", "?q=\x7f", "?q#f")...)...)
}

func setHost(t *trial, form string) {
	setOnRequest(t, "Host: "+replacing("host", t.site.host, "HOST", strings.ToUpper(t.site.host))(form))
}

var hosts = slices.Concat(
	each("Host", setHost, "HOST", "host:80", "host:443", "host:8443", "host.", "host.:8443"),
	alone(each("Host", setHost, "host:", "host:x", "a..host", "host/x", "a b", "ann@host", "[::1]:80", "")...),
	over(http1, alone(
		trait{name: "no Host", apply: func(t *trial) { t.request.header = t.request.header.without("Host") }},
		trait{name: "two Hosts", apply: func(t *trial) { setOnRequest(t, "Host: "+t.site.host+"|Host: other.test") }},
	)...),
)

func manyHeaders(n, size int) string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprintf("X-Many-%d: %s", i, strings.Repeat("v", size))
	}
	return strings.Join(lines, "|")
}

var requestHeaders = slices.Concat(
	each("request", setOnRequest,
		"Accept: */*", "Accept: a/b|Accept: c/d", "User-Agent: curl/8", "Referer: http://other.test/a?b",
		"Origin: https://other.test", "Origin: https://other.test|Access-Control-Request-Method: PUT",
		"Authorization: Bearer a.b.c", "Proxy-Authorization: Basic YTpi", "Cache-Control: no-cache",
		"Cookie: a=1; b=2", "Cookie: a=1|Cookie: b=2", `Cookie: a="x y";b=é`, "Content-Type: application/json",
		"Content-Encoding: gzip", `If-None-Match: W/"v1"`,
		"If-Modified-Since: Mon, 01 Jan 2024 00:00:00 GMT", "Via: 1.1 cdn", "Max-Forwards: 0",
		"X-Own: a|X-Own: b", "x-lOwEr-AnD-uPpEr: v", "SOAPAction: \"a\"", "X-Empty:", "X-Bytes: café \xff",
		"X-Tab: a\tb",
		"X-Percent: %REQ(host)% $host", "X_Underscore: v", "X.Dot: v", "X-Odd!#$%&'*+^`~: v",
		"Proxy: http://other.test",
		"X-Request-ID: mine", "X-Request-ID: 9f2c7b1e-0a4d-4c1b-9e55-3d2f6a7b8c90", "X-Request-ID:",
		"X-Forwarded-For: 192.0.2.1, 192.0.2.2", "X-Forwarded-For: 192.0.2.1|X-Forwarded-For: 192.0.2.2",
		"X-Real-IP: 192.0.2.1", "X-Forwarded-Host: other.test", "X-Forwarded-Proto: https", "X-Forwarded-Proto: http",
		"X-Forwarded-Port: 1", "X-Forwarded-Scheme: ftp", "X-Scheme: ftp", "X-Forwarded-Prefix: /mine",
		"X-Original-Forwarded-For: 192.0.2.1", "X-Original-Forwarded-Host: other.test", "X-Original-URI: /mine",
		"Forwarded: for=192.0.2.1", "X-Forwarded-Client-Cert: Hash=1", "Ssl-Client-Verify: SUCCESS",
		"Traceparent: 00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01", "Grpc-Timeout: 1n",
		"X-Envoy-Max-Retries: 5", "X-Envoy-Original-Path: /mine", "X-Envoy-Own: v", "TE: trailers", "Early-Data: 1",
		"X-Long: "+strings.Repeat("v", 7000), manyHeaders(150, 5)),
	over(http1, each("request", setOnRequest,
		"Connection: close", "Connection: keep-alive|Keep-Alive: timeout=5", "Connection: X-Hop|X-Hop: v",
		"Connection: TE|TE: gzip, trailers", "Proxy-Connection: keep-alive", "X-Padded:   v  ")...),
	alone(each("request", setOnRequest,
		"X-Control: a\x01b", "X-Control: a\x7fb", "X-Nul: a\x00b", "X Space: v", "X-Space : v", "X(Paren): v",
		"X-Café: v",
		"Authorization: a|Authorization: b", "User-Agent: a|User-Agent: b", "Content-Length: x", "Content-Length: -1",
		"Content-Length: 0|Content-Length: 0", "Expect: other", `If-Match: "v2"`,
		"X-Long: "+strings.Repeat("v", 9000), manyHeaders(4, 7000), manyHeaders(6, 7000), manyHeaders(10, 7000))...),
	over(http1, alone(each("request", setOnRequest,
		"X-Folded: a\r\n b", "Transfer-Encoding: gzip", "Transfer-Encoding: identity")...)...),
	over([]string{http20}, alone(each("request", setOnRequest, "Connection: keep-alive", "TE: gzip")...)...),
	[]trait{{name: "two X-Forwarded-Host", alone: true, apply: func(t *trial) {
		setOnRequest(t, "X-Forwarded-Host: a.test|X-Forwarded-Host: b.test")
		// Since 1.23, a variable joins the lines of a header (ngx_http_variable_unknown_header).
		t.forOldNginx = append(t.forOldNginx, func(t *trial) { setOnRequest(t, "X-Forwarded-Host: a.test, b.test") })
	}}},
)

func requestBody(f framing) func(*trial, int) {
	return func(t *trial, size int) {
		if t.request.method == "GET" {
			t.request.method = "POST"
		}
		t.request.framing, t.request.body = f, text(size)
	}
}

var expectContinue = trait{name: "Expect", apply: func(t *trial) {
	requestBody(sized)(t, 10)
	setOnRequest(t, "Expect: 100-continue")
}}

var grpcRequests = each("gRPC", func(t *trial, f framing) {
	requestBody(f)(t, 10)
	setOnRequest(t, "Content-Type: application/grpc")
}, sized, chunked)

// bodyLimit is the default of proxy-body-size.
const bodyLimit = 1 << 20

var requestBodies = slices.Concat(
	each("body with a length", requestBody(sized), 0, 1, 4096, 4097, 70000),
	over(notHTTP10, each("body without a length", requestBody(chunked), 0, 1, 4096, 4097, 70000)...),
	alone(each("body with a length", requestBody(sized), bodyLimit, bodyLimit+1)...),
	over(notHTTP10, alone(each("body without a length", requestBody(chunked), bodyLimit, bodyLimit+1)...)...),
	over([]string{http10}, alone(each("body without a length", requestBody(chunked), 1)...)...),
	[]trait{
		{name: "GET with a body", apply: func(t *trial) { t.request.framing, t.request.body = sized, text(10) }},
		{name: "GET with a body without a length", only: notHTTP10, apply: func(t *trial) {
			t.request.framing, t.request.body = chunked, text(10)
		}},
		expectContinue,
		{name: "request trailer", only: notHTTP10, alone: true, apply: func(t *trial) {
			requestBody(chunked)(t, 10)
			setOnRequest(t, "Trailer: X-Sum")
			t.request.trailer = fields{{"X-Sum", "1"}}
		}},
		{name: "length and chunks", only: onlyHTTP11, alone: true, apply: func(t *trial) {
			requestBody(chunked)(t, 10)
			setOnRequest(t, "Content-Length: 10")
		}},
	},
)

// upgrade drops any body. upgradeWithBody tries the two together.
func upgrade(accept bool, connection string) func(*trial, string) {
	return func(t *trial, token string) {
		setOnRequest(t, "Connection: "+connection+"|Upgrade: "+token)
		t.request.header = t.request.header.without("Expect")
		t.request.framing, t.request.body, t.acceptUpgrade = unframed, nil, accept
	}
}

func upgradeWithBody(t *trial, f framing) {
	upgrade(false, "Upgrade")(t, "websocket")
	requestBody(f)(t, 10)
}

var declinedUpgrades = over(onlyHTTP11, each("declined upgrade", upgrade(false, "Upgrade"), "websocket", "SPDY/3.1")...)

var upgrades = over(onlyHTTP11, slices.Concat(
	each("accepted upgrade", upgrade(true, "Upgrade"),
		"websocket", "WebSocket", "SPDY/3.1", "tailscale-control-protocol", "DERP", "own-protocol"),
	each("accepted upgrade beside keep-alive", upgrade(true, "keep-alive, Upgrade"), "websocket"),
	declinedUpgrades,
	each("request", setOnRequest, "Upgrade: websocket", "Connection: Upgrade", "Connection: Upgrade|Upgrade: TLS/1.2",
		"Connection: Upgrade, HTTP2-Settings|Upgrade: h2c|HTTP2-Settings: AAMAAABk"),
	alone(each("upgrade with a body", upgradeWithBody, sized, chunked)...),
)...)
