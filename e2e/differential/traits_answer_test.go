package differential

import (
	"net/http"
	"slices"
	"strings"
)

func setStatus(t *trial, status int) {
	t.answer.status, t.answer.reason = status, http.StatusText(status)
}

var statuses = slices.Concat(
	each("status", setStatus, 201, 202, 204, 205, 207, 301, 302, 304, 307, 400, 401, 403, 404, 408, 413, 418, 429, 500,
		502, 503, 504),
	each("status", func(t *trial, status int) { t.answer.status, t.answer.reason = status, "Own" }, 299, 499, 599),
	alone(each("status", func(t *trial, status int) { t.answer.status, t.answer.reason = status, "Own" }, 600, 999)...),
	each("reason", func(t *trial, reason string) { t.answer.reason = reason }, "All Is Well", "", "Très bien"),
)

var answerHeaders = slices.Concat(
	each("answer", setOnAnswer,
		"Server: gunicorn", "Date: Mon, 01 Jan 2024 00:00:00 GMT", "Cache-Control: no-store|Cache-Control: private",
		"Cache-Control: no-transform", `ETag: "v1"`, `ETag: W/"v1"`, "ETag: v1",
		"Last-Modified: Mon, 01 Jan 2024 00:00:00 GMT",
		"Expires: 0", "Vary: Origin", "Vary: Accept-Encoding", "Vary: Origin|Vary: Cookie", "Accept-Ranges: bytes",
		"Content-Type: text/html; charset=utf-8", "Content-Type: application/json", "Content-Type: image/png",
		"Content-Type: text/event-stream", "Content-Type: TEXT/CSS", "Content-Type: application/xml+rss",
		"Content-Encoding: own", "Content-Disposition: attachment; filename=\"café.txt\"",
		"WWW-Authenticate: Basic realm=\"a\"|WWW-Authenticate: Bearer",
		"Link: </a>; rel=preload|Link: </b>; rel=preload",
		"Strict-Transport-Security: max-age=1", "Access-Control-Allow-Origin: https://other.test", "Retry-After: 1",
		"X-Own: a|X-Own: b", "x-lOwEr-AnD-uPpEr: v", "X_Underscore: v", "X.Dot: v", "X-Empty:", "X-Bytes: \xff",
		"X-Padded:   v  ",
		"X-Request-ID: theirs", "Via: 1.1 app", "Alt-Svc: h3=\":443\"", "X-Pad: v", "X-Accel-Buffering: no",
		"X-Accel-Expires: 0", "X-Accel-Charset: utf-8", "X-Accel-Limit-Rate: off", "Connection: close",
		"Connection: keep-alive|Keep-Alive: timeout=5", "Proxy-Connection: keep-alive",
		"Proxy-Authenticate: Basic", "X-Envoy-Upstream-Service-Time: 1", "X-Envoy-Decorator-Operation: a",
		"Grpc-Status: 5"),
	[]trait{{name: "no Content-Type", apply: func(t *trial) {
		t.answer.header = t.answer.header.without("Content-Type")
	}}},
	alone(each("answer", setOnAnswer, "Upgrade: h2,h2c|Connection: Upgrade", manyHeaders(150, 5),
		"X-Long: "+strings.Repeat("v", 3000))...),
)

var editedHeaders = each("answer", setOnAnswer,
	"Location: /next?a=b", "Location: next", "Location: http://inner.test/next", "Location: http://INNER.test/next",
	"Location: http://inner.test", "Refresh: 5; url=http://inner.test/next", "Content-Location: http://inner.test/a",
	"Set-Cookie: a=1; Expires=Mon, 01 Jan 2024 00:00:00 GMT|Set-Cookie: b=2",
	"Set-Cookie: a=1; Domain=inner.test; Path=/inner/x; HttpOnly", "Set-Cookie: a=1;domain=.INNER.test;path=/innermost",
	"Set-Cookie: a=Path=/inner; Domain=a.inner.test; Path=/", "Set-Cookie: a = 1 ; Path = /inner ;; Secure")

func answerBody(f framing) func(*trial, int) {
	return func(t *trial, size int) { t.answer.framing, t.answer.body = f, text(size) }
}

var answerBodies = slices.Concat(
	each("answer with a length", answerBody(sized), 0, 1, 19, 20, 255, 256, 70000),
	each("answer in chunks", answerBody(chunked), 0, 1, 300, 70000),
	each("answer until the close", answerBody(unframed), 0, 1, 70000),
	alone(each("answer with a length", answerBody(sized), 2<<20)...),
	[]trait{
		{name: "answer in HTTP/1.0", apply: func(t *trial) { t.answer.version = http10 }},
		{name: "answer to HEAD in chunks", apply: func(t *trial) {
			t.request.method, t.answer.framing = "HEAD", chunked
		}},
		{name: "answer trailer", apply: func(t *trial) {
			answerBody(chunked)(t, 300)
			setOnAnswer(t, "Trailer: X-Sum")
			t.answer.trailer = fields{{"X-Sum", "1"}}
		}},
	},
)

func rangeOf(status int) func(*trial, string) {
	return func(t *trial, lines string) {
		asked, answered, _ := strings.Cut(lines, " -> ")
		setOnRequest(t, "Accept-Encoding: gzip, br|"+asked)
		setOnAnswer(t, answered)
		setStatus(t, status)
	}
}

var ranges = slices.Concat(
	each("range", rangeOf(http.StatusPartialContent),
		"Range: bytes=0-299 -> Content-Range: bytes 0-299/1000|Accept-Ranges: bytes",
		`Range: bytes=-300|If-Range: "v1" -> Content-Range: bytes 700-999/1000|ETag: "v1"`,
		"Range: bytes=0-9,20-29 -> Content-Type: multipart/byteranges; boundary=b"),
	each("range", rangeOf(http.StatusOK), "Range: bytes=0-9 -> Accept-Ranges: bytes",
		"Range: lines=1-2 -> Accept-Ranges: none"),
	each("range", rangeOf(http.StatusRequestedRangeNotSatisfiable),
		"Range: bytes=2000- -> Content-Range: bytes */1000"),
)

var encodings = slices.Concat(
	each("Accept-Encoding:", func(t *trial, value string) { setOnRequest(t, "Accept-Encoding: "+value) },
		"gzip", "gzip", "br", "gzip, deflate, br, zstd", "gzip, deflate, br, zstd", "br, gzip", "GZIP", "deflate",
		"identity", "*",
		"gzip;q=0", "gzip, br;q=0", "gzip;q=1.0, br;q=0.5", "identity, gzip;q=0.5", ""),
	compressedAnswers(),
)

// compressedAnswers try every kind of answer with a client that takes a compressed one.
func compressedAnswers() (traits []trait) {
	for i, tr := range slices.Concat(statuses, answerHeaders, answerBodies, methods[:1], declinedUpgrades) {
		encoding := "Accept-Encoding: " + []string{"gzip", "gzip, br"}[i%2]
		both := trait{name: tr.name + " with " + encoding, alone: true, only: tr.only, apply: func(t *trial) {
			tr.apply(t)
			setOnRequest(t, encoding)
		}}
		traits = append(traits, both)
	}
	return traits
}

func faultyAnswer(t *trial, lines string) {
	setOnAnswer(t, lines)
	t.faulty = true
}

// refusedSince123 is for answers that nginx has refused since 1.23: see ngx_http_upstream_process_content_length
// and ngx_http_upstream_process_transfer_encoding. 1.22 is given one that it refuses too.
func refusedSince123(t *trial, lines string) {
	faultyAnswer(t, lines)
	t.forOldNginx = append(t.forOldNginx, func(t *trial) { setOnAnswer(t, "X-Nul: \x00") })
}

// ignoredSince123 is for a second line of a header, which nginx has ignored since 1.23: see
// ngx_http_upstream_process_header_line. 1.22 is not sent it.
func ignoredSince123(t *trial, lines string) {
	faultyAnswer(t, lines)
	first, _, _ := strings.Cut(lines, "|")
	t.forOldNginx = append(t.forOldNginx, func(t *trial) { setOnAnswer(t, first) })
}

var faultyAnswers = slices.Concat(
	each("faulty answer", faultyAnswer, "X-Nul: a\x00b", "X-Control: a\x01b", "X Space: v", "X-Space : v",
		"X(Paren): v",
		"X-Café: v", "X-Folded: a\r\n b", "X-Long: "+strings.Repeat("v", 5000), "X-Long: "+strings.Repeat("v", 70000)),
	each("faulty answer", refusedSince123, "Content-Length: 300", "Content-Length: 1", "Transfer-Encoding: chunked"),
	each("faulty answer without a length", func(t *trial, lines string) {
		t.answer.framing = unframed
		refusedSince123(t, lines)
	}, "Content-Length: x", "Transfer-Encoding: gzip", "Transfer-Encoding: identity"),
	each("faulty answer in chunks", func(t *trial, lines string) {
		t.answer.framing = chunked
		refusedSince123(t, lines)
	}, "Transfer-Encoding: chunked"),
	each("faulty answer", ignoredSince123, "Content-Type: a/b|Content-Type: c/d", "Location: /a|Location: /b",
		`ETag: "a"|ETag: "b"`),
	each("204 with the length", func(t *trial, size int) {
		setStatus(t, http.StatusNoContent)
		answerBody(sized)(t, size)
		t.faulty = true
	}, 0, 5),
	[]trait{{name: "204 in chunks", apply: func(t *trial) {
		setStatus(t, http.StatusNoContent)
		t.answer.framing, t.faulty = chunked, true
	}}},
	each("answer cut short", func(t *trial, f framing) { t.answer.framing, t.cutShort = f, true }, sized, chunked),
	over(onlyHTTP11, each("interim answer", func(t *trial, status int) {
		t.interim, t.faulty = status, true
	}, 100, 103)...),
	each("answer in", func(t *trial, version string) { t.answer.version, t.faulty = version, true }, "HTTP/1.2"),
)
