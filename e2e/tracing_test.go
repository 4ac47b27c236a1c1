package e2e

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// collector keeps the bytes of every OTLP/gRPC export of spans.
type collector struct {
	mu      sync.Mutex
	exports []byte
}

func (c *collector) export(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || r.URL.Path != "/opentelemetry.proto.collector.trace.v1.TraceService/Export" {
		http.NotFound(w, r)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.exports = append(c.exports, body...)
	w.Header().Set("Content-Type", "application/grpc")
	w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
	_, _ = w.Write(make([]byte, 5)) // An empty message.
}

func (c *collector) has(field []byte) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return bytes.Contains(c.exports, field)
}

func TestASpanReachesTheCollector(t *testing.T) {
	t.Parallel()
	stack := h.New(t, h.Options{})
	app := stack.App(t)
	var spans collector
	pod := app.ServiceWith("collector", h.Backend{Handler: spans.export}).Pods[0]
	stack.Start("--otlp-endpoint="+pod.Address, "--trace-sample-ratio=1")

	host := app.Host("traced")
	app.Service("web")
	app.Ingress("traced").Prefix(host, "/", "web").Apply()
	got := app.Await(h.Get("http://"+host+"/cart"), h.Want{
		Service: "web", RequestHeader: h.Header{"Traceparent": "~^00-[0-9a-f]{32}-[0-9a-f]{16}-01$"},
	})
	trace, err := hex.DecodeString(strings.Split(got.Echo.Header.Get("Traceparent"), "-")[1])
	testenv.Must(t, err)
	testenv.Eventually(t, func() error {
		if !spans.has(trace) || !spans.has([]byte("http://"+host+"/cart")) {
			return fmt.Errorf("the collector has no span of the trace %x, which the backend was told of", trace)
		}
		return nil
	})
}
