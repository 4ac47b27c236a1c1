package differential

import (
	"net/http"
	"strings"
)

// upgrading holds if Envoy takes the request for an upgrade.
func upgrading(d difference) bool {
	token := d.request.header.get("Upgrade")
	return strings.Contains(d.request.header.get("Connection"), "Upgrade") &&
		token != "" && token != "h2c" && token != "TLS/1.2"
}

var listedUpgrades = []listing{
	list("An upgrade with a body", in(outcome), lintelHas("413"),
		with("upgrade with a body with a length", "upgrade with a body in chunks")),
	list("Upgrades to HTTP/2 and TLS", lintelHas(absent),
		in(requestHeader+"upgrade", requestHeader+"connection", requestHeader+"http2-settings"),
		with("request Connection: Upgrade|Upgrade: TLS/1.2",
			"request Connection: Upgrade, HTTP2-Settings|Upgrade: h2c|HTTP2-Settings: AAMAAABk")),
	list("Upgrade without Connection", in(requestHeader+"upgrade", requestHeader+"connection"), lintelHas(absent),
		with("request Upgrade: websocket")),
	list("Connection after an upgrade", in(answerHeader+"connection"), withStatus(http.StatusSwitchingProtocols),
		nginxHas("upgrade"), lintelHas("Upgrade")),
	list("Connection after an upgrade", in(answerHeader+"connection"), upgrading, nginxHas("keep-alive"),
		lintelHas("close")),
}

// ofCompression are the headers that compression changes.
var ofCompression = in(answerHeader+"content-encoding", answerHeader+"content-length", answerHeader+"transfer-encoding",
	answerHeader+"vary", answerHeader+"etag", answerHeader+"accept-ranges")

// onlyNginxCompresses holds if nginx compresses the answer, or would for another client, and Lintel leaves it be.
func onlyNginxCompresses(d difference) bool {
	encoding := d.answer.header.get("Content-Encoding")
	return d.ofLintel.header.get("Content-Encoding") == encoding &&
		(d.ofNginx.header.get("Content-Encoding") != encoding || d.aspect == answerHeader+"vary" && nginxAddsVary(d))
}

func nginxAddsVary(d difference) bool {
	return len(d.ofNginx.header.values("Vary")) > len(d.answer.header.values("Vary"))
}

var listedCompression = []listing{
	list("Vary", in(answerHeader+"vary"), nginxAddsVary, func(d difference) bool {
		own := strings.Join(d.answer.header.values("Vary"), ",")
		return own == "Accept-Encoding" && d.lintel == own || d.lintel == own+", Accept-Encoding"
	}),
	list("Answers that are not compressed", ofCompression, onlyNginxCompresses, upgrading),
	list("Answers that are not compressed", ofCompression, onlyNginxCompresses, func(d difference) bool {
		return d.request.method == http.MethodHead
	}),
	list("Answers that are not compressed", ofCompression, onlyNginxCompresses, func(d difference) bool {
		return d.answer.header.has("Upgrade")
	}),
	list("A status above 599", ofCompression, withStatus(600, 999)),
}
