package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// proxiedBy has a PROXY header for a client that dialled a port, or 80.
func proxiedBy(peer, client, port string) h.Request {
	family, destination := "TCP4 ", " 192.0.2.1 50000 "
	if strings.Contains(client, ":") {
		family, destination = "TCP6 ", " 2001:db8::2 50000 "
	}
	return h.Request{Source: peer, Preface: "PROXY " + family + client + destination + cmp.Or(port, "80") + "\r\n"}
}

func TestClientByTheProxyProtocol(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		ranges := []string{proxyRange, "fd00::/8", "10.1.2.3"}
		for i := range 3000 { // More than one CEL expression holds.
			ranges = append(ranges, fmt.Sprintf("172.16.%d.%d", i/250, i%250))
		}
		config := map[string]string{"use-proxy-protocol": "true", "proxy-real-ip-cidr": strings.Join(ranges, ",")}
		f := behindProxies(t, layout, config)
		f.wantClient(proxiedBy(frontingProxy, visitor, "").With("X-Forwarded-For", "203.0.113.9"), visitor)
		f.wantClient(proxiedBy(frontingProxy, "::ffff:"+visitor, ""), visitor)
		f.wantClient(proxiedBy(frontingProxy, "2001:db8::1", ""), "2001:db8::1")
		f.wantClient(proxiedBy(frontingOther, visitor, ""), frontingOther)
		f.wantClient(proxiedBy(frontingOther, frontingProxy, ""), frontingOther)
		healthCheck := h.Request{Source: frontingProxy, Preface: "PROXY UNKNOWN\r\n"}
		f.wantClient(healthCheck, frontingProxy)
		claim := func(client string) h.Request { return proxiedBy(frontingOther, client, "") }
		f.wantOwnLimits(proxiedBy(frontingProxy, "192.0.2.1", ""),
			claim("192.0.2.1"), claim("192.0.2.2"), claim("192.0.2.3"))

		f.wantDialled(proxiedBy(frontingProxy, visitor, "4321").With("X-Forwarded-Proto", "https"),
			"http", "http", "4321")
		f.wantDialled(proxiedBy(frontingProxy, visitor, "443"), "http", "https", "443")
		f.wantDialled(proxiedBy(frontingProxy, visitor, "8443"), "https", "https", "8443")
		f.wantDialled(proxiedBy(frontingOther, visitor, "443"), "http", "http", "80")
		f.wantDialled(proxiedBy(frontingOther, visitor, "8443"), "https", "https", "443")
		f.wantDialled(healthCheck, "https", "https", "443")

		// A load balancer, and a proxy that ends TLS in front of that.
		config["use-forwarded-headers"] = "true"
		f.ConfigMap("config", config)
		through := func(peer, hop string) h.Request {
			return proxiedBy(peer, hop, "4321").With("X-Forwarded-For", visitor+":1").With("X-Forwarded-Proto", "wss")
		}
		for _, scheme := range []string{"http", "https"} {
			r := through(frontingProxy, "10.1.2.3")
			r.URL = scheme + "://" + f.Host("allow") + "/"
			f.Await(r, h.Want{Service: "web"})
		}
		for _, hop := range []string{"10.1.2.3", "::ffff:10.1.2.3", "fd00::1", "172.16.11.249"} {
			f.wantClient(through(frontingProxy, hop), visitor)
			f.wantClient(through(frontingOther, hop), frontingOther)
			f.wantDialled(through(frontingProxy, hop), "http", "https", "4321")
			f.wantDialled(through(frontingOther, hop), "http", "http", "80")
		}
		f.wantClient(through(frontingProxy, "203.0.113.9"), "203.0.113.9")
		f.wantDialled(through(frontingProxy, "203.0.113.9"), "http", "http", "4321")
	})
}

func TestStreamsBelieveOnlyTrustedPeers(t *testing.T) {
	h.EachLayout(t, testStreamsBelieveOnlyTrustedPeers)
}

func testStreamsBelieveOnlyTrustedPeers(t *testing.T, layout settings.Layout) {
	stack := h.New(t, h.Options{Layout: layout, Files: true})
	app := stack.App(t)
	app.ServiceWith("echo", h.Backend{Raw: func(conn net.Conn) { _, _ = io.Copy(conn, conn) }})
	app.ServiceWith("own", h.Backend{TLS: h.ServerTLS(testenv.SelfSigned("backend"))})
	app.Ingress("own").Annotate("ssl-passthrough", "true").Prefix(app.Host("own"), "/", "own").Apply()
	echo := app.Namespace + "/echo:http"
	app.ConfigMap("tcp", map[string]string{"555": echo + ":PROXY", "557": echo + ":PROXY:PROXY"})
	trust := func(ranges string) {
		app.ConfigMap("config", map[string]string{"use-proxy-protocol": "true", "proxy-real-ip-cidr": ranges})
	}
	trust(proxyRange + ",127.7.0.0/24," + proxyRange)
	stack.Start("--tcp-services-configmap="+app.Namespace+"/tcp", "--configmap="+app.Namespace+"/config")

	ip, _, _ := net.SplitHostPort(stack.HTTPAddress)
	try := func(peer, port, header, want string) error {
		dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(peer)}}
		conn, err := dialer.Dial("tcp", net.JoinHostPort(ip, port))
		if err != nil {
			return err
		}
		defer conn.Close()
		return firstLine(conn, header+"hello\n", want)
	}
	claim := proxiedBy("", visitor, "25").Preface
	const version2 = "\r\n\r\n\x00\r\nQUIT\n\x21\x11\x00\x0c\xc6\x33\x64\x07\xc0\x00\x02\x01\xc3\x50\x00\x19"
	for _, header := range []string{claim, version2} {
		testenv.Must(t, errors.Join(
			try(frontingProxy, "557", header, claim),
			try(frontingOther, "557", header, "PROXY TCP4 "+frontingOther+" "+ip+" "),
			try(frontingProxy, "555", header, "hello"), try(frontingOther, "555", header, "hello")))
	}
	passedOn := func(peer string) h.Request {
		return h.Request{URL: "https://" + app.Host("own") + "/", Source: peer, Preface: claim}
	}
	for _, peer := range []string{frontingProxy, frontingOther} {
		app.Check(passedOn(peer), h.Want{Service: "own", Cert: "backend"})
	}

	for _, ranges := range []string{"0.0.0.0/0", frontingOther} {
		trust(ranges)
		testenv.Eventually(t, func() error { return try(frontingOther, "557", claim, claim) })
	}
	testenv.Eventually(t, func() error { return try(frontingProxy, "557", claim, "PROXY TCP4 "+frontingProxy+" ") })

	stack.ControlPlane.Restart(frontingRange)
	testenv.Eventually(t, func() error {
		if _, err := stack.Do(passedOn(frontingOther)); err == nil || try(frontingOther, "557", claim, "PROXY") == nil {
			return errors.New("a peer outside --trusted-proxies is served")
		}
		return try(frontingProxy, "557", claim, claim)
	})
	stack.WantNoRejection(t)
}
