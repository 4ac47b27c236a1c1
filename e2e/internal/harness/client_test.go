package harness

import (
	"testing"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m.Run) }

func TestClientAndPodAgreeOnEveryProtocol(t *testing.T) {
	app := New(t, Options{Files: true}).App(t)
	secure := Backend{TLS: ServerTLS(testenv.SelfSigned("pod"))}
	client := Client{app.Service("plain").Pods[0].Address, app.ServiceWith("secure", secure).Pods[0].Address}
	for _, protocol := range []Protocol{HTTP1, HTTP10, HTTP2, WebSocket, GRPC, GRPCStream} {
		for url, want := range map[string]Want{
			"http://a.test/x.Y/Z":  {Service: "plain", Host: "a.test", Path: "/x.Y/Z"},
			"https://a.test/x.Y/Z": {Service: "secure", Cert: "pod"},
		} {
			if _, err := client.Expect(Get(url).Over(protocol), want); err != nil {
				t.Error(err)
			}
		}
	}
	for _, protocol := range []Protocol{HTTP1, HTTP2} {
		r := Request{URL: "http://a.test//a/../%2f?q", Method: "POST", Body: []byte("abc"), Chunked: true, Protocol: protocol}
		if got, err := client.Expect(r, Want{Path: "//a/../%2f?q"}); err != nil || got.Echo.BodyBytes != 3 || got.Closing {
			t.Errorf("%s: %v, with %d bytes of body, closing %t", r, err, got.Echo.BodyBytes, got.Closing)
		}
	}
}

func TestEnvoyInItsOwnNetworkIsReachable(t *testing.T) {
	network, socket := testenv.NewNetwork(t), testenv.Dir(t)+"/admin.sock"
	testenv.StartEnvoy(t, testenv.EnvoyOptions{Network: network, AdminSocket: socket, Bootstrap: []byte(`
admin: {address: {pipe: {path: ` + socket + `}}}
static_resources:
  listeners:
  - address: {socket_address: {address: 0.0.0.0, port_value: 80}}
    filter_chains:
    - filters:
      - name: answer
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.filters.network.direct_response.v3.Config
          response: {inline_string: "HTTP/1.1 204 No Content\r\n\r\n"}
`)}).AwaitReady()
	testenv.Eventually(t, func() error {
		_, err := clientOf(network.IP.String()).Expect(Get("http://a.test/"), Want{Status: 204})
		return err
	})
}
