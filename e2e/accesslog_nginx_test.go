package e2e

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/lib/nginxlog"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// alikeInBoth are variables that must have the very value that nginx gives them.
var alikeInBoth = strings.Fields(`remote_addr remote_user request request_method request_uri uri args is_args host
	http_host scheme https server_port server_name server_protocol status content_type content_length req_id
	http_user_agent http_referer http_x_absent http_x_odd http_x_forwarded_for proxy_add_x_forwarded_for proxy_protocol_addr
	cookie_theme arg_page sent_http_x_pod upstream_http_x_pod upstream_addr upstream_status upstream_response_length
	proxy_upstream_name proxy_alternative_upstream_name namespace ingress_name service_name service_port location_path
	ssl_protocol ssl_server_name upstream_cache_status`)

// measured are those that can only have the same form.
const measured = `$time_local $time_iso8601 $msec $request_time $upstream_response_time $upstream_connect_time ` +
	`$bytes_sent $body_bytes_sent $request_length $remote_port $connection`

func loggedRequests(host string) []h.Request {
	const hostile = "a\", \"forged\": \"%RESPONSE_CODE% \\ \t$status"
	basic := func(credentials string) string {
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(credentials))
	}
	plain, secure := "http://"+host, "https://"+host
	return []h.Request{
		h.Get(plain+"/").With("Referer", "https://example.test/?q=%22"),
		h.Get(plain + "/healthz"),
		h.Get(plain + "/Static/a.css"),
		h.Get(plain + "/healthz?full"),
		h.Get(secure+`/a?x=1&PAGE=2"\&page=3`).With("X-Odd", hostile).With("Authorization", basic(`b"o\b:secret`)),
		h.Get(secure+"/b").Over(h.HTTP2).With("Cookie", `mytheme=a; theme="dark"`).With("Authorization", "Bearer YTpi"),
		h.Get("http://"+strings.ToUpper(host)+":80/c").With("X-Forwarded-For", `192.0.2.1, "x`),
		{URL: plain + "/d", Method: http.MethodPost, Body: []byte("text"), Header: h.Header{"Content-Type": hostile}},
		h.Get(plain + "/old/e?q"),
		h.Get(plain + "/denied"),
		h.Get(plain+"/last").With("X-Odd", "caf\u00e9 \xff\"\xc3"),
	}
}

// loggedSite makes the same site in both proxies.
func loggedSite(app *h.App) h.NginxServer {
	host := app.Host("www")
	web := app.ServiceWith("web", h.Backend{Handler: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Pod", `a"b`)
		_, _ = io.WriteString(w, "hello")
	}})
	app.Ingress("site").Nginx().Annotate("ssl-redirect", "false").Secure(host).Prefix(host, "/", "web:http").Apply()
	app.Ingress("old").Nginx().Annotate("ssl-redirect", "false", "rewrite-target", "/new").
		Prefix(host, "/old", "web:80").Apply()
	app.Ingress("denied").Nginx().Annotate("ssl-redirect", "false", "allowlist-source-range", "192.0.2.0/24").
		Prefix(host, "/denied", "web:80").Apply()
	names := func(ingress, port, path string) string {
		return fmt.Sprintf(`set $namespace %[1]s; set $ingress_name %[2]s; set $service_name web; set $service_port %[3]s;
			set $location_path %[4]s; set $proxy_upstream_name %[1]s-web-%[3]s; set $proxy_alternative_upstream_name "";
			access_log access.log custom if=$loggable;`, app.Namespace, ingress, port, path)
	}
	return h.NginxServer{Host: host, Locations: []h.NginxLocation{
		{Match: "/", Service: web, Snippet: names("site", "http", "/")},
		{Match: "/old", Service: web, Snippet: names("old", "80", "/old"), Rewrite: "rewrite ^ /new break;"},
		{Match: "/denied", Service: web, Snippet: names("denied", "80", "/denied") + "deny all;"},
	}}
}

func TestAccessLogIsNginxs(t *testing.T) {
	t.Parallel()
	format := `{"literal": "100% \'a\'`
	for _, name := range alikeInBoth {
		format += `", "` + name + `": "${` + name + `}`
	}
	format += `", "measured": "` + measured + `"}`
	for escape, layout := range map[model.LogEscape]settings.Layout{
		model.EscapeDefault: settings.Standard, model.EscapeJSON: settings.Large, model.EscapeNone: settings.Standard,
	} {
		t.Run(string(escape), func(t *testing.T) {
			stack := h.New(t, h.Options{Files: true, Layout: layout})
			app := stack.App(t)
			nginx := h.StartNginx(t, h.NginxOptions{
				LogFormat: "escape=" + string(escape) + " '" + format + "'", Servers: []h.NginxServer{loggedSite(app)},
				Snippet: "map $request_uri $loggable { /healthz 0; ~*^/static/ 0; default 1; }",
			})
			app.ConfigMap("config", map[string]string{
				"log-format-upstream": format, "skip-access-log-urls": "/healthz, ~*^/static/",
				"log-format-escape-json": fmt.Sprint(escape != model.EscapeDefault),
				"log-format-escape-none": fmt.Sprint(escape == model.EscapeNone),
			})
			stack.Start("--configmap", app.Namespace+"/config")
			requests := loggedRequests(app.Host("www"))
			for i, r := range requests {
				for _, client := range []h.Client{nginx.Client, stack.Client} {
					_, err := client.Do(r.With("X-Request-ID", fmt.Sprint("id", i)).With("User-Agent", "test"))
					testenv.Must(t, err)
				}
			}
			testenv.Eventually(t, func() error {
				if last := fmt.Sprint(`"id`, len(requests)-1, `"`); !strings.Contains(nginx.AccessLog(t), last) ||
					strings.Count(stack.Proxies[0].AccessLog(t), "\n") < len(requests)-2 {
					return errors.New("not every request has been logged")
				}
				return nil
			})
			// Only nginx escapes the bytes above 127.
			want := strings.NewReplacer(`\xC3`, "\xc3", `\xA9`, "\xa9", `\xFF`, "\xff").Replace(nginx.AccessLog(t))
			testenv.Must(t, sameLines(want, stack.Proxies[0].AccessLog(t), len(requests)-2))
			for line := range strings.Lines(stack.Proxies[0].AccessLog(t)) {
				if escape == model.EscapeJSON && !json.Valid([]byte(line)) {
					t.Errorf("this is not JSON: %s", line)
				}
			}
		})
	}
}

var (
	wholeNumber = regexp.MustCompile(`\b[0-9]+`)
	digit       = regexp.MustCompile(`[0-9]`)
	decimals    = regexp.MustCompile(`\.[0-9]+`)
	requestID   = regexp.MustCompile(`"req_id": "(id[0-9]+)"`)
)

// comparableLines has each line under its request's ID, with only the form of its times and sizes.
func comparableLines(log string) map[string]string {
	lines := map[string]string{}
	for line := range strings.Lines(log) {
		alike, figures, _ := strings.Cut(line, `"measured"`)
		figures = decimals.ReplaceAllStringFunc(figures, func(s string) string { return digit.ReplaceAllString(s, "d") })
		lines[requestID.FindString(line)] += alike + wholeNumber.ReplaceAllString(figures, "N")
	}
	return lines
}

func sameLines(nginx, lintel string, count int) (err error) {
	want, got := comparableLines(nginx), comparableLines(lintel)
	if len(want) != count || len(got) != count {
		return fmt.Errorf("want %d lines of each, but nginx has\n%sand Lintel\n%s", count, nginx, lintel)
	}
	for id := range want {
		wanted, fields := strings.Split(want[id], `", "`), strings.Split(got[id], `", "`)
		if len(wanted) != len(fields) {
			return fmt.Errorf("nginx logs\n%sand Lintel\n%s", want[id], got[id])
		}
		for i := range wanted {
			if wanted[i] != fields[i] {
				err = errors.Join(err, fmt.Errorf("%s: nginx logs %s, and Lintel %s", id, wanted[i], fields[i]))
			}
		}
	}
	return err
}

func TestAccessLogHasIngressNginxsDefaultLines(t *testing.T) {
	t.Parallel()
	stack := h.New(t, h.Options{Files: true})
	app := stack.App(t)
	host, ns := app.Host("www"), app.Namespace
	app.Service("web")
	app.Service("next")
	app.Service("crashed").Pods[0].Kill()
	app.ServiceWith("echo", h.Backend{Raw: func(conn net.Conn) { _, _ = io.Copy(conn, conn) }})
	udpEcho(t, app, "camera")
	app.Ingress("site").Prefix(host, "/", "web:80").Prefix(host, "/dead", "crashed:80").Apply()
	app.Ingress("canary").Annotate("canary", "true", "canary-by-header", "Canary").Prefix(host, "/", "next:80").Apply()
	app.ConfigMap("tcp", map[string]string{"554": ns + "/echo:80", "555": ns + "/crashed:80"})
	app.ConfigMap("udp", map[string]string{"554": ns + "/camera:554"})
	app.ConfigMap("config", map[string]string{
		"log-format-upstream": "ingress-nginx", "log-format-stream": nginxlog.DefaultStreamFormat, "proxy-stream-timeout": "2s",
	})
	stack.Start("--configmap", ns+"/config", "--tcp-services-configmap", ns+"/tcp", "--udp-services-configmap", ns+"/udp")

	forger := "Basic " + base64.StdEncoding.EncodeToString([]byte("a\nforged:b"))
	app.Await(h.Get("http://"+host+"/a").With("Canary", "always").With("Authorization", forger), h.Want{Service: "next"})
	app.Await(h.Get("http://"+host+"/dead"), h.Want{Status: http.StatusBadGateway})
	app.Await(h.Get("http://other.test/"), h.Want{Status: http.StatusNotFound})
	ip, _, _ := net.SplitHostPort(stack.HTTPAddress)
	for _, to := range [][3]string{{"tcp", "554", "hello"}, {"udp", "554", "hello"}, {"tcp", "555", ""}} {
		conn, err := net.Dial(to[0], net.JoinHostPort(ip, to[1]))
		testenv.Must(t, err)
		testenv.Must(t, errors.Join(firstLine(conn, "hello\n", to[2]), conn.Close()))
	}
	const when, took = `\[\d\d/\w{3}/\d{4}(:\d\d){3} \+0000\]`, `\d+\.\d{3}`
	request := func(path, status, rest string) string {
		return `[\d.]+ - - ` + when + ` "GET ` + path + ` HTTP/1.1" ` + status + ` \d+ "-" "[^"]+" \d+ ` + took + rest + ` \S+`
	}
	for _, line := range []string{
		request("/a", "200", ` \[`+ns+`-web-80\] \[`+ns+`-next-80\] [\d.]+:10080 \d+ `+took+` 200`),
		request("/dead", "502", ` \[`+ns+`-crashed-80\] \[\] [\d.]+:10080 0 `+took+` 502`),
		request("/", "404", ` \[upstream-default-backend\] \[\] - - - -`),
		`\[[\d.]+\] ` + when + ` TCP 200 6 6 ` + took,
		`\[[\d.]+\] ` + when + ` UDP 200 6 6 \d+e-3`,
		`\[[\d.]+\] ` + when + ` TCP 502 0 \d ` + took,
	} {
		testenv.Eventually(t, func() error {
			if log := stack.Proxies[0].AccessLog(t); !regexp.MustCompile(`(?m)^` + line + `$`).MatchString(log) {
				return fmt.Errorf("no line is like %s in\n%s", line, log)
			}
			return nil
		})
	}
}

// The commonest format of all has numbers without quotes, so each needs a value whatever becomes of a request.
func TestAccessLogInJSONStaysValidForOddRequests(t *testing.T) {
	t.Parallel()
	stack := h.New(t, h.Options{Files: true})
	app := stack.App(t)
	host := app.Host("www")
	app.Service("web")
	app.Ingress("site").Prefix(host, "/", "web").Apply()
	app.ConfigMap("config", map[string]string{"log-format-escape-json": "true", "log-format-upstream": `{` +
		`"request": "$request", "host": "$host", "status": $status, "took": $request_time, "in": $request_length, ` +
		`"out": $bytes_sent, "body": $body_bytes_sent, "pid": $pid}`})
	stack.Start("--configmap", app.Namespace+"/config")
	app.Await(h.Get("http://"+host+"/").Over(h.WebSocket), h.Want{Service: "web"})
	for _, text := range []string{
		"not HTTP\r\n\r\n", "GET / HTTP/1.1\r\n\r\n", "GET /cut HTTP/1.1\r\nHo",
		"POST /left HTTP/1.1\r\nHost: " + host + "\r\nContent-Length: 5\r\n\r\n",
	} {
		conn, err := net.Dial("tcp", stack.HTTPAddress)
		testenv.Must(t, err)
		_, err = io.WriteString(conn, text)
		testenv.Must(t, errors.Join(err, conn.Close()))
	}
	var log string
	testenv.Eventually(t, func() error {
		if log = stack.Proxies[0].AccessLog(t); strings.Count(log, "\n") < 5 {
			return fmt.Errorf("the log has only\n%s", log)
		}
		return nil
	})
	for line := range strings.Lines(log) {
		if !json.Valid([]byte(line)) {
			t.Errorf("this is not JSON: %s", line)
		}
	}
	for _, status := range []string{"101", "400", "499"} {
		if !strings.Contains(log, `"status": `+status) {
			t.Errorf("no line has the status %s in\n%s", status, log)
		}
	}
}
