package explain

import (
	"strings"
	"testing"
	"unicode"
)

// The URL that an answer shows is printable, and asks the same question when it is pasted.
func FuzzParse(f *testing.F) {
	f.Add("https://ann:a%20b@Shop.example.:8443/a b/../%zz?q=é#part", "POST", "Cookie: a=b", "::ffff:10.0.0.1")
	f.Add("bücher.example?q", "", "Host: other.example:80", "")
	f.Add("ws://[::1]/\x1b[2J", "GET", "A:", "fe80::1%eth0")
	f.Add("ftp://", "CONNECT", "no colon", "nobody")
	f.Fuzz(func(t *testing.T, url, method, header, client string) {
		r, err := Parse(Question{URL: url, Method: method, Headers: []string{header}, Client: client})
		if err != nil {
			return
		}
		if strings.ContainsFunc(r.Method+r.url+r.Authority, func(c rune) bool { return c == ' ' || !unicode.IsPrint(c) }) {
			t.Errorf("%q %q with the host %q cannot be sent", r.Method, r.url, r.Authority)
		}
		again, err := Parse(Question{URL: r.url})
		if err != nil || again.url != r.url || again.URI != r.URI || again.SNI != r.SNI {
			t.Errorf("%q is shown as %q, which reads as %+v, %v", url, r.url, again, err)
		}
	})
}
