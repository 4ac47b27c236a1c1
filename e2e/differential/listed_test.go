package differential

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// listed has every difference of the manual's page. The first listing that covers a difference gets it.
var listed = slices.Concat(listedURLs, listedRequests, listedAnswers, listedUpgrades, listedCompression,
	listedOwnAnswers)

const served = "200 from a"

var (
	hexID  = regexp.MustCompile(`^[0-9a-f]{32}$`)
	uuidID = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

	oddRequestHeader = with("request X-Control: a\x01b", "request X-Control: a\x7fb", "request X(Paren): v",
		"request X-Café: v")
	oddAnswerHeader = with("faulty answer X-Control: a\x01b", "faulty answer X(Paren): v", "faulty answer X-Café: v")
)

func grpc(d difference) bool { return d.request.header.get("Content-Type") == "application/grpc" }

func sentInChunks(d difference) bool { return d.request.framing == chunked }

var listedRequests = []listing{
	list("Odd bytes in a request header", in(outcome), oddRequestHeader, sentOver(http1...), lintelHas("400")),
	list("Odd bytes in a request header", in(outcome), oddRequestHeader, sentOver(http20), lintelHas("0")),
	list("QUERY without a Content-Type", in(outcome), lintelHas("400"), func(d difference) bool {
		return d.request.method == "QUERY" && !d.request.header.has("Content-Type")
	}),
	list("Headers that HTTP/2 forbids", in(outcome), sentOver(http20), lintelHas("0"),
		with("request Connection: keep-alive", "request TE: gzip")),

	list("Malformed requests that both refuse", in(outcome), sentOver(http20), nginxHas("400", "404"), lintelHas("0"),
		with("Host ", "Host a b", "Host host/x", "Host ann@host", "path x y", "path x\ty", "path x\x01y", "path x\x7fy",
			"query ?q=a b", "query ?q=a\tb", "query ?q=\x7f", "request Content-Length: x", "request Content-Length: -1",
			"request Content-Length: 0|Content-Length: 0")),
	list("Malformed requests that both refuse", in(outcome), nginxHas("400"), lintelHas("404"),
		with("Host ", "Host a..host", "two Hosts", "asterisk form")),
	list("Malformed requests that both refuse", in(outcome), sentOver(http10), nginxHas("400"), lintelHas("501"),
		with("request Transfer-Encoding: gzip", "request Transfer-Encoding: identity")),
	list("Malformed requests that both refuse", in(outcome), nginxHas("405", "400"), lintelHas("400", "403", "404"),
		with("CONNECT to /", "CONNECT to host:443")),

	list("Malformed requests that only nginx refuses", in(outcome), nginxHas("400"), lintelHas(served, "308"),
		with("method get", "method V2", "method A.B")),
	list("Malformed requests that only nginx refuses", in(outcome), nginxHas("400"), lintelHas(served),
		with("request X-Folded: a\r\n b", "request Authorization: a|Authorization: b")),
	list("Malformed requests that only nginx refuses", in(outcome), nginxHas("400"), lintelHas(served),
		sentOver(http10),
		with("body without a length 1")),
	list("Request trailers over HTTP/2", in(outcome), sentOver(http20), nginxHas("0"), lintelHas(served),
		with("request trailer")),
	list("Long URLs and headers", in(outcome), nginxHas("414", "400", "0"), lintelHas(served, "308", "431", "0"),
		func(d difference) bool {
			return len(d.traits) == 1 && len(d.request.head(d.request.target)) > 8<<10
		}),
	list("Long URLs and headers", in(answerHeader+"location"), lintelHas("https://secure.test"),
		func(d difference) bool {
			return len(d.request.target) > 8<<10
		}),

	list("The form of a request ID", in(requestHeader+"x-request-id"), func(d difference) bool {
		return hexID.MatchString(d.nginx) && uuidID.MatchString(d.lintel)
	}),
	list("The case of header names", inAny(requestSpelling), sentOver(http20), lintelMakes(strings.ToLower)),
	list("The case of header names", in(requestSpelling+"x-real-ip", requestSpelling+"x-request-id"),
		lintelMakes(http.CanonicalHeaderKey)),
	list("The case of header names", inAny(answerSpelling), ownAnswer, lintelMakes(strings.ToLower)),
	list("Repeated headers", in(requestHeader+"accept", requestHeader+"user-agent"), lintelMakes(replacing("\n", ","))),
	list("Repeated headers", in(requestHeader+"x-original-forwarded-for", requestHeader+"x-original-forwarded-host"),
		lintelMakes(replacing(", ", ","))),
	list("Repeated headers", in(answerHeader+"cache-control", answerHeader+"vary"), lintelMakes(replacing("\n", ","))),
	list("Repeated headers", in(answerHeader+"content-type", answerHeader+"location", answerHeader+"etag"),
		func(d difference) bool {
			sent := d.answer.header.values(strings.TrimPrefix(d.aspect, answerHeader))
			return len(sent) == 2 && d.nginx == sent[0] && d.lintel == sent[0]+","+sent[1]
		}),
	list("A request without a body", in(requestHeader+"content-length"), nginxHas(absent), lintelHas("0")),
	list("Headers for one hop", in(requestHeader+"x-hop", requestHeader+"proxy-connection"), lintelHas(absent)),
	list("Headers for one hop", in(answerHeader+"proxy-connection", answerHeader+"upgrade"), lintelHas(absent),
		not(withStatus(http.StatusSwitchingProtocols))),
	list("Headers for one hop", in(requestHeader+"te"), nginxHas(absent), lintelHas("trailers")),
	list("Headers for one hop", in(requestHeader+"te"), upgrading, nginxHas(absent), lintelHas("gzip, trailers")),
	list("Envoy's own headers", lintelHas(absent),
		in(requestHeader+"x-envoy-max-retries", requestHeader+"x-envoy-original-path",
			requestHeader+"x-forwarded-client-cert")),
	list("A body that streams", in(requestHeader+"content-length"), on(streamingSite), sentInChunks, lintelHas(absent)),
	list("A body that streams", in(requestHeader+"transfer-encoding"), on(streamingSite), sentInChunks,
		lintelHas("chunked")),
	list("A body that streams", in(requestHeader+"content-length"), grpc, sentInChunks, lintelHas(absent)),
	list("A body that streams", in(requestHeader+"transfer-encoding"), grpc, sentInChunks, lintelHas("chunked")),
	list("100 Continue", in(answerInterim), with("Expect"), sentOver(http11), ownAnswer, nginxHas("[]"),
		lintelHas("[100]")),
	list("100 Continue", in(answerInterim), with("Expect"), sentOver(http10, http20), nginxHas("[]"),
		lintelHas("[100]")),
}

var listedAnswers = []listing{
	list("A backend's interim answers", with("interim answer 100", "interim answer 103"),
		in(answerInterim, answerHeader+"date", answerHeader+"connection", answerHeader+"vary",
			answerHeader+"strict-transport-security")),
	list("An empty reason phrase", in(answerReason), nginxHas(""),
		func(d difference) bool { return d.answer.reason == "" }),
	list("A 204 with a length", in(outcome), with("204 with the length 5", "204 in chunks"), lintelHas("502 from a")),
	list("A 204 with a length", in(answerHeader+"content-length"), with("204 with the length 0"), lintelHas(absent)),
	list("A 204 with a type", in(answerHeader+"content-type"), sentOver(http20), withStatus(http.StatusNoContent),
		nginxHas(absent)),
	list("Odd bytes in an answer's header", in(outcome), oddAnswerHeader, lintelHas("502 from a")),
	list("Long or folded headers", in(outcome), nginxHas("502 from a"), lintelHas(served),
		with("faulty answer X-Folded: a\r\n b", "faulty answer X-Long: vvvvvvvv of 5008 bytes",
			"faulty answer X-Long: vvvvvvvv of 70008 bytes")),
	list("An answer to HEAD without a length", in(answerHeader+"transfer-encoding"), not(ownAnswer), nginxHas(absent),
		lintelHas("chunked"),
		func(d difference) bool {
			return d.request.method == http.MethodHead && !d.ofLintel.header.has("Content-Length")
		}),
	list("The version and Connection", in(answerHeader+"connection"), sentOver(http10), not(ownAnswer),
		nginxHas("keep-alive"), lintelHas("close"), func(d difference) bool {
			return bodiless(d.request.method, d.ofLintel.status) && !d.ofLintel.header.has("Content-Length")
		}),
	list("The version and Connection", in(answerVersion), sentOver(http10), nginxHas(http11), lintelHas(http10)),
	list("The version and Connection", in(answerHeader+"connection"), sentOver(http11), nginxHas("keep-alive"),
		lintelHas(absent)),
}

var listedOwnAnswers = []listing{
	list("Own answers to gRPC", in(outcome), grpc, lintelHas("200"), func(d difference) bool {
		return len(d.ofNginx.arrivals) == 0 && d.ofLintel.header.has("Grpc-Status")
	}),
	list("The port in a redirect", in(answerHeader+"location"), on(pathsSite), withStatus(http.StatusMovedPermanently),
		func(d difference) bool {
			host := strings.Replace(d.request.header.get("Host"), d.site.host+".", d.site.host, 1)
			query := d.request.target[len(d.path()):]
			return d.lintel == d.scheme()+"://"+host+"/dir/"+query
		}),
	list("HSTS", in(answerHeader+"strict-transport-security"), on(movedSite), withStatus(http.StatusFound),
		nginxHas(absent),
		func(d difference) bool { return strings.HasSuffix(d.ofNginx.header.get("Location"), "/home") }),
	list("Longer paths than /healthz", in(outcome), on(unclaimedSite), nginxHas("200"), lintelHas("404"),
		func(d difference) bool {
			return strings.HasPrefix(d.path(), "/healthz") && d.path() != "/healthz"
		}),
	list("Error pages", ownAnswer, in(answerContent, answerHeader+"content-length", answerHeader+"transfer-encoding"),
		func(d difference) bool { return len(d.ofLintel.body) < 100 }),
	list("Error pages", ownAnswer, in(answerHeader+"content-type"), nginxHas("text/html"),
		lintelHas(absent, "text/plain")),
	list("Error pages", ownAnswer, in(answerHeader+"content-encoding", answerHeader+"vary")),
	list("Error pages", ownAnswer, in(answerHeader+"connection"), nginxHas("keep-alive"), lintelHas("close"),
		func(d difference) bool { return d.request.framing != unframed }),
	list("Error pages", ownAnswer, in(answerHeader+"connection"), nginxHas("keep-alive"), lintelHas("close"),
		sentOver(http10)),
	list("Error pages", in(answerHeader+"location"), with("method TRACE"), on(secureSite), nginxHas(absent)),
	list("Error pages", in(answerHeader+"connection"), with("method TRACE"), nginxHas("close"), lintelHas(absent)),
	list("Error pages", ownAnswer, in(answerReason),
		nginxHas("Moved Temporarily", "Request Entity Too Large", "Not Allowed")),
}
