package e2e

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// answerAsAsked takes its status, size and headers from the query.
func answerAsAsked(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	status, _ := strconv.Atoi(cmp.Or(query.Get("status"), "200"))
	size, _ := strconv.Atoi(cmp.Or(query.Get("size"), "1000"))
	for name, value := range map[string]string{
		"Content-Type": cmp.Or(query.Get("type"), "text/css"), "Content-Length": strconv.Itoa(size), "Etag": `"1"`,
		"Accept-Ranges": "bytes", "Cache-Control": "no-transform", "Got-Encodings": r.Header.Get("Accept-Encoding"),
	} {
		w.Header().Set(name, value)
	}
	if query.Has("untyped") {
		w.Header()["Content-Type"] = nil
	}
	w.Header()["Content-Encoding"] = query["encoding"]
	w.WriteHeader(status)
	_, _ = io.WriteString(w, strings.Repeat("a", size))
}

func TestCompressionFollowsNginx(t *testing.T) {
	t.Parallel()
	stack := h.New(t, h.Options{Files: true})
	app := stack.App(t)
	host := app.Host("www")
	app.ConfigMap("settings", map[string]string{"use-gzip": "true", "enable-brotli": "true"})
	app.ServiceWith("web", h.Backend{Handler: answerAsAsked})
	app.Ingress("site").Nginx().Prefix(host, "/", "web").Apply()
	stack.Start("--configmap", app.Namespace+"/settings")
	app.Await(h.Get("http://"+host+"/"), h.Want{Status: http.StatusOK})

	for _, c := range []struct {
		query, accepted, want string
		protocol              h.Protocol
	}{
		{"", "gzip", "gzip", h.HTTP1}, {"", "gzip, deflate, br, zstd", "br", h.HTTP2},
		{"", "gzip;q=1.0, br;q=0.5", "br", h.HTTP1}, {"", "GZIP, br;q=0", "gzip", h.HTTP1},
		{"", "identity, gzip; q=0.5", "gzip", h.HTTP1}, {"", "gzip;q=0", "", h.HTTP1}, {"", "*", "", h.HTTP1},
		{"", "gzip", "", h.HTTP10}, {"", "br", "br", h.HTTP10},
		{"status=403", "gzip", "gzip", h.HTTP1}, {"status=404", "br", "br", h.HTTP1},
		{"status=206", "gzip", "", h.HTTP1}, {"status=206", "br", "", h.HTTP1},
		{"status=201", "gzip", "", h.HTTP1}, {"status=500", "br", "", h.HTTP1},
		{"size=255", "gzip", "", h.HTTP1}, {"size=255", "gzip, br", "br", h.HTTP1},
		{"type=Text/HTML%3B+charset=utf-8", "gzip", "gzip", h.HTTP1}, {"type=image/x-icon", "gzip", "gzip", h.HTTP1},
		{"type=application/xml%2Brss", "gzip", "", h.HTTP1}, {"type=application/xml%2Brss", "gzip, br", "br", h.HTTP1},
		{"type=text/xml", "gzip, br", "", h.HTTP1}, {"untyped", "gzip, br", "", h.HTTP1},
	} {
		want := h.Header{
			"Content-Encoding": c.want, "Accept-Ranges": "bytes", "Etag": `"1"`, "Got-Encodings": c.accepted,
			"Cache-Control": "no-transform", "X-Lintel-Cache-Control": "",
		}
		if c.want != "" {
			want["Accept-Ranges"], want["Etag"], want["Vary"] = "", `W/"1"`, "Accept-Encoding"
		}
		r := h.Get("http://"+host+"/?"+c.query).Over(c.protocol).With("Accept-Encoding", c.accepted)
		app.Check(r.With("Via", "1.1 cdn"), h.Want{ResponseHeader: want})
	}
	for query, want := range map[string]h.Header{
		"":              {"Vary": "Accept-Encoding", "Got-Encodings": ""},
		"status=302":    {"Vary": ""},
		"untyped":       {"Content-Type": "", "Vary": ""},
		"encoding=gzip": {"Content-Encoding": "gzip", "Accept-Ranges": "bytes", "X-Lintel-Encoded": ""},
	} {
		app.Check(h.Get("http://"+host+"/?"+query), h.Want{ResponseHeader: want})
	}
	ownType := h.Header{"Content-Type": "~^(text/.*)?$"}
	app.Check(h.Get("http://unknown.test/"), h.Want{Status: http.StatusNotFound, ResponseHeader: ownType})
}

func TestReasonPhraseIsKept(t *testing.T) {
	h.OnShared(t, func(t *testing.T, app *h.App) {
		host := app.Host("www")
		app.ServiceWith("web", h.Backend{Raw: func(conn net.Conn) {
			if _, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
				_, _ = io.WriteString(conn, "HTTP/1.1 400 Name already taken\r\nConnection: close\r\n\r\n")
			}
		}})
		app.Ingress("site").Prefix(host, "/", "web").Apply()
		app.Await(h.Get("http://"+host+"/"), h.Want{Status: http.StatusBadRequest})

		conn, err := app.Stack.Dial(h.Get("http://" + host))
		testenv.Must(t, err)
		defer conn.Close()
		_, err = fmt.Fprintf(conn, "GET / HTTP/1.1\r\nHost: %s\r\n\r\n", host)
		testenv.Must(t, err)
		if line, err := bufio.NewReader(conn).ReadString('\n'); line != "HTTP/1.1 400 Name already taken\r\n" {
			t.Errorf("the status line is %q, %v", line, err)
		}
	})
}
