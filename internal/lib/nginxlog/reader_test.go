package nginxlog

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/lintel-ingress/lintel/internal/model"
)

const (
	usualLine = `192.0.2.7 - - [02/Mar/2026:10:00:00 +0000] "POST /cart?a=1 HTTP/2.0" 201 5 "-" "curl/8.5" 90 0.004 ` +
		`[shop-cart-80] [] 10.0.0.7:8080 5 0.004 201 5f0c`
	usualEntry = `POST  /cart?a=1 201 shop-cart-80 backend "curl/8.5"`
	jsonFormat = `{"host": "$host", "agent": "$http_user_agent", "status": $status, "path": "$uri", "query": "$args"}`
)

func summary(e *Entry) string {
	return fmt.Sprintf("%s %s %s %d %s %s %q", e.Method, e.Host, e.URI, e.Status, e.Upstream+e.Canary,
		[]string{"unknown", "nginx", "backend"}[e.Answerer], e.Header.Get("User-Agent"))
}

func read(format string, escape model.LogEscape, log string) (entries []string, tally Tally, err error) {
	parsed, err := ParseFormat(format, escape)
	if err != nil {
		return nil, tally, err
	}
	reader, err := NewReader(parsed)
	if err != nil {
		return nil, tally, err
	}
	err = reader.Read("log", strings.NewReader(log), func(e *Entry) error {
		entries = append(entries, summary(e))
		return nil
	})
	return entries, reader.Tally, err
}

var samples = []struct {
	name, format string
	escape       model.LogEscape
	line, want   string
}{
	{"the default", DefaultFormat, model.EscapeDefault, usualLine, usualEntry},
	{"the default beside another", jsonFormat, model.EscapeJSON, usualLine, usualEntry},
	{"kubectl's prefixes", DefaultFormat, model.EscapeDefault,
		"[pod/nginx-abc/controller] 2026-03-02T10:00:00.123456789Z " + usualLine, usualEntry},
	{"a node's file", DefaultFormat, model.EscapeDefault, "2026-03-02T10:00:00.1Z stdout F " + usualLine, usualEntry},
	{"retries, a canary, and spaces in what the client chose", DefaultFormat, model.EscapeDefault,
		`::1 - a [b] c [02/Mar/2026:10:00:00 +0000] "GET /a\x22b HTTP/1.1" 200 5 "-" "x\x22 1 0.1 [other-web-80] \x5C" 90 0.1 ` +
			`[a-web-80] [a-next-80] 10.0.0.1:80, 10.0.0.2:80 : 10.0.0.3:80 0, 0 : 5 0.1, 0.1 : 0.1 502, 502 : 200 an id`,
		`GET  /a"b 200 a-web-80a-next-80 backend "x\" 1 0.1 [other-web-80] \\"`},
	{"nginx's own answer to a request that is not HTTP", DefaultFormat, model.EscapeDefault,
		`192.0.2.7 - - [02/Mar/2026:10:00:00 +0000] "\x16\x03" 400 150 "-" "-" 0 0.001 [] [] - - - - 5f0c`,
		"\x16\x03   400  nginx \"\""},
	{"an absolute URL", `"$request" $status`, model.EscapeDefault,
		`"GET http://Shop.test.:80/a HTTP/1.1" 200`, `GET shop.test /a 200  unknown ""`},
	{"JSON with a decoded path", jsonFormat, model.EscapeJSON,
		`{"host": "a.test", "agent": "\", \"status\": 500\\", "status": 200, "path": "/a b?", "query": "x=1"}`,
		`GET a.test /a%20b%3F?x=1 200  unknown "\", \"status\": 500\\"`},
	{"variables side by side", `$scheme://$host$uri$is_args$args $status $request_uri`, model.EscapeDefault,
		`https://a.test/a/b?c=/d 200 /e`, `GET a.test /e 200  unknown ""`},
	{"a host before a URI", `$request_method $http_host$request_uri $status`, model.EscapeDefault,
		`PUT [::1]:8080/a?b 204`, `PUT [::1] /a?b 204  unknown ""`},
	{"several lines", "{\n  \"uri\": \"$request_uri\",\n  \"status\": $status\n}", model.EscapeJSON,
		"[pod/a/b] {\n[pod/a/b]   \"uri\": \"/a\",\n[pod/a/b]   \"status\": 200\n[pod/a/b] }", `GET  /a 200  unknown ""`},
	{"no escaping", `"$http_user_agent" $status $request_uri`, model.EscapeNone,
		`"a" b\" 200 /a\x22`, `GET  /a\x22 200  unknown "a\" b\\"`},
}

func TestReaderFindsTheRequest(t *testing.T) {
	for _, tt := range samples {
		got, tally, err := read(tt.format, tt.escape, tt.line)
		if err != nil || len(got) != 1 || got[0] != tt.want || tally.Unreadable > 0 {
			t.Errorf("%s gives %q, %+v and %v, want %q", tt.name, got, tally, err, tt.want)
		}
	}
}

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text)) // A buffer does not fail.
	_ = w.Close()
	return b.String()
}

func TestALogIsTheSameHoweverItWasSaved(t *testing.T) {
	log := strings.Join([]string{
		strings.Repeat("-", 79), "NGINX Ingress controller", "  Release:       v1.15.0", "",
		`I0302 10:00:00.000000       7 controller.go:213] "Backend successfully reloaded"`,
		`2026/03/02 10:00:00 [error] 25#25: *1 access forbidden by rule, request: "GET / HTTP/1.1"`,
		"[192.0.2.7] [02/Mar/2026:10:00:00 +0000] TCP 200 6 6 0.004",
		usualLine, usualLine[:70], usualLine,
	}, "\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(log)
	want := Tally{Requests: 2, Messages: 6, Unreadable: 1, FirstUnreadable: Position{"log", 9}}
	for name, saved := range map[string]string{
		"plain": log, "CRLF": strings.ReplaceAll(log, "\n", "\r\n"), "a byte order mark": "\ufeff" + log, "UTF-16": utf16,
		"gzipped": zipped(log), "gzipped in parts": zipped(log[:100]) + zipped(log[100:]),
	} {
		got, tally, err := read(DefaultFormat, model.EscapeDefault, saved)
		if err != nil || tally != want || got[1] != usualEntry {
			t.Errorf("%s gives %q, %+v and %v", name, got, tally, err)
		}
	}
}

func TestWhatToolsPutBeforeALogIsNoRequest(t *testing.T) {
	for _, before := range []string{
		"\x00\x00\x00", "\x1b[32mcontroller\x1b[0m ",
		"Found 2 pods, using pod/controller-0\nDefaulted container \"controller\" out of: controller, sysctl (init)\n",
	} {
		got, tally, err := read(DefaultFormat, model.EscapeDefault, before+usualLine)
		if err != nil || tally.Unreadable > 0 || len(got) != 1 || got[0] != usualEntry {
			t.Errorf("%q gives %q, %+v and %v", before, got, tally, err)
		}
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	for _, tt := range []struct{ format, log, want string }{
		{"$status", "", "has no path"},
		{"$request", "", "has no $status"},
		{DefaultFormat, "", "--tail=-1"},
		{DefaultFormat, "\n{}\n", "log:2: neither this line nor any other"},
		{DefaultFormat, usualLine + "\r" + usualLine, "log:1: lines end in a carriage return"},
		{DefaultFormat, usualLine + "\n" + strings.Repeat("a", 2<<20), "log:2: the line is longer than 1 MiB"},
		{DefaultFormat, zipped(usualLine)[:60], "cut short"},
		{DefaultFormat, "\xfd7zXZ\x00\x00\x04\r\xe6", "log is not text: unpack it"},
		{DefaultFormat, zipped("access.log\x00\x00ustar\x00" + usualLine), "log is not text: unpack it"},
		{DefaultFormat, strings.Join(strings.Split(usualLine, ""), "\x00"), "save it as UTF-8"},
	} {
		_, tally, err := read(tt.format, model.EscapeDefault, tt.log)
		if err == nil {
			err = tally.RequireRequests()
		}
		if err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%.40q in %.40q gives %v, want %s", tt.log, tt.format, err, tt.want)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, tt := range samples {
		f.Add(tt.format, tt.line)
	}
	f.Fuzz(func(t *testing.T, format, log string) {
		for _, escape := range []model.LogEscape{model.EscapeJSON, model.EscapeNone} {
			got, tally, _ := read(format, escape, log)
			if len(got) != tally.Requests {
				t.Errorf("%d entries were counted as %d", len(got), tally.Requests)
			}
		}
	})
}

// Whatever a client sends as its User-Agent, it changes no other field.
func FuzzUserAgent(f *testing.F) {
	f.Add(`" 1 0.1 [other-web-80] [] - - - - \`)
	f.Fuzz(func(t *testing.T, agent string) {
		if agent == "" || agent == "-" || len(agent) > 8<<10 {
			return
		}
		var escaped strings.Builder
		for _, c := range []byte(agent) {
			if c < ' ' || c > '~' || c == '"' || c == '\\' {
				fmt.Fprintf(&escaped, `\x%02X`, c)
			} else {
				escaped.WriteByte(c)
			}
		}
		got, _, err := read(DefaultFormat, model.EscapeDefault, strings.Replace(usualLine, "curl/8.5", escaped.String(), 1))
		if want := strings.Replace(usualEntry, `"curl/8.5"`, fmt.Sprintf("%q", agent), 1); len(got) != 1 || got[0] != want {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	})
}
