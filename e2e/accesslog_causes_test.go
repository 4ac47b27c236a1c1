package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// The manual goes from a status to its causes by the log's flags and details, so those must be the real ones.
func TestAccessLogTellsTheCausesThatTheManualNames(t *testing.T) {
	t.Parallel()
	app := h.Shared(t, settings.Standard).App(t)
	host := app.Host("www")
	replying := func(text string) h.Backend {
		return h.Backend{Raw: func(conn net.Conn) {
			_, _ = conn.Read(make([]byte, 4096))
			_, _ = io.WriteString(conn, text)
		}}
	}
	app.Service("web")
	app.Service("dead").Pods[0].Kill()
	app.ServiceWith("closing", replying(""))
	app.ServiceWith("garbled", replying("not HTTP\r\n\r\n"))
	app.ServiceWith("failing", replying("HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n"))
	app.ServiceWith("slow", h.Backend{Raw: func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }})
	site := app.Ingress("site").Annotate("proxy-body-size", "1k", "proxy-read-timeout", "1", "proxy-next-upstream", "off",
		"denylist-source-range", "192.0.2.0/24")
	for _, name := range strings.Fields("dead closing garbled failing slow web") {
		site.Prefix(host, "/"+name, name)
	}
	site.Apply()
	app.Await(h.Get("http://"+host+"/web"), h.Want{Service: "web"})
	manual, err := os.ReadFile("../docs/access-log.md")
	testenv.Must(t, err)

	get := func(path string) h.Request { return h.Get("http://" + host + path) }
	upload := h.Request{URL: "http://" + host + "/web", Method: http.MethodPost, Body: make([]byte, 2000)}
	for i, tt := range []struct {
		request        h.Request
		status         int
		flags, details string
	}{
		{get("/web").With("X(a)", "b"), 400, "DPE", "http1.codec_error"},
		{get("/web/café"), 400, "DPE", "http1.codec_error"},
		{get("/web").With("Host", h.None), 400, "-", "missing_host_header"},
		{get("/web/%00"), 400, "-", "path_normalization_failed"},
		{get("/web/..%2Fadmin"), 400, "-", "direct_response"},
		{upload, 413, "-", "request_payload_too_large"},
		{upload.With("Connection", "upgrade").With("Upgrade", "websocket"), 413, "FI", "fault_filter_abort"},
		{get("/dead"), 502, "UF", "upstream_reset_before_response_started{remote_connection_failure"},
		{get("/closing"), 502, "UC", "upstream_reset_before_response_started{connection_termination"},
		{get("/garbled"), 502, "UPE", "upstream_reset_before_response_started{protocol_error"},
		{get("/failing"), 502, "-", "via_upstream"},
		{get("/slow"), 504, "UT", "upstream_per_try_idle_timeout"},
	} {
		// A request that cannot be parsed has only its client in the log.
		tt.request.Source = fmt.Sprint("127.13.0.", i+1)
		app.Check(tt.request, h.Want{Status: tt.status})
		var got struct{ Flags, Details string }
		testenv.Eventually(t, func() error {
			line := regexp.MustCompile(`.*"` + tt.request.Source + `".*`).FindString(app.Stack.Proxies[0].AccessLog(t))
			return json.Unmarshal([]byte(line), &got)
		})
		if !strings.Contains(got.Flags, tt.flags) || !strings.HasPrefix(got.Details, tt.details) {
			t.Errorf("%s is logged with %+v, want %s and %s", tt.request, got, tt.flags, tt.details)
		}
		cause := tt.details[strings.Index(tt.details, "{")+1:]
		if !regexp.MustCompile(fmt.Sprintf(`(?m)^\| %d \|.*%s.*%s`, tt.status, tt.flags, cause)).Match(manual) {
			t.Errorf("the manual has no row for %d with %s and %s", tt.status, tt.flags, cause)
		}
	}
}
