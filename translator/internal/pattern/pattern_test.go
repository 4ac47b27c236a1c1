package pattern

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/model"
)

func matches(regex, text string) bool {
	return regexp.MustCompile("^(?:" + regex + ")$").MatchString(text)
}

// respell escapes some of what Envoy leaves escaped, and doubles some slashes.
func respell(r *rand.Rand, path string) string {
	var b strings.Builder
	for _, c := range []byte(path) {
		if c == '/' && r.IntN(3) == 0 {
			b.WriteByte('/')
		}
		if c == '%' || !model.Unreserved(c) && r.IntN(2) == 0 {
			fmt.Fprintf(&b, []string{"%%%02x", "%%%02X"}[r.IntN(2)], c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

func TestEverySpellingOfAPathMatchesAsThePathDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	segments := []string{"a", "A", "admin", "a@b", "a+b", "2F", "1", "12", "a.b", "%", "x;y"}
	for _, expr := range []string{
		`/admin(/|$)(.*)`, `/[^/]+$`, `/[^/]+/admin`, `/a.b$`, `/a[@+]b/`, `/\d{2}$`, `/(a|admin)/\w+$`, `/[^a-z]/`, `/x;y`, `/a/?$`, `/.*/admin$`,
	} {
		compiled, err := Compile(expr, Mode{IgnoreCase: true, Anchored: true})
		inURI, uriErr := Compile(expr, Mode{Subject: PathOfURI, IgnoreCase: true, Anchored: true})
		if err != nil || uriErr != nil {
			t.Fatal(err, uriErr)
		}
		nginx, ours, oursInURI := regexp.MustCompile("(?i)^"+expr), regexp.MustCompile(compiled.Regex), regexp.MustCompile(inURI.Regex)
		for range 500 {
			path := ""
			for range 1 + r.IntN(3) {
				path += "/" + segments[r.IntN(len(segments))]
			}
			spelt, want := respell(r, path), nginx.MatchString(path)
			// A run of anything can also stand for one of two doubled slashes, which errs towards matching.
			if strings.Contains(expr, ".*/") && !want {
				continue
			}
			if ours.MatchString(spelt) != want || oursInURI.MatchString(spelt+"?q=/admin") != want {
				t.Fatalf("%s on %s, spelt %s: want %v", expr, path, spelt, want)
			}
		}
	}
}

func TestDeclaredPaths(t *testing.T) {
	for _, test := range []struct {
		regex     string
		hit, miss string
	}{
		{Prefix("/a/b/"), "/a/b //a%2fb/ /a//b/c /a/b%2Fc", "/a/bc /a/B /a/b;c"},
		{Exact("/a b/ü"), "/a%20b/%C3%BC /a%20b/%c3%bc", "/a%20b/%C3%BC/"},
		{Exact("/a%2Bb"), "/a+b /a%2bb", "/aab"},
		{Evasive, "/a%2F..%2Fb /a/..%2Fb /a%2f.. /a%2F..;/b /a%00 /a%zz /a%2 /a%", "/a%2Fb /a..%2Fb /a/...%2F /a%25zz /.well-known"},
	} {
		for _, path := range strings.Fields(test.hit + " " + test.miss) {
			if want := slices.Contains(strings.Fields(test.hit), path); matches(test.regex, path) != want {
				t.Errorf("%s on %s: want %v", test.regex, path, want)
			}
		}
	}
}

func TestLiteralPrefix(t *testing.T) {
	for expr, want := range map[string]string{"/a/b(": "/a/b", "/ab?(": "/a", "/*(": "/", "/plain": "/plain", "/ab+(": "/ab"} {
		if got := LiteralPrefix(expr); got != want {
			t.Errorf("LiteralPrefix(%q) = %q, want %q", expr, got, want)
		}
	}
}

func TestOnlyALeadingLookaheadIsSplit(t *testing.T) {
	for expr, want := range map[string]string{
		"/(?!api)(.*)": "/(.*) /(?:api)", "/v1/((?!(a|b)/).*)": "/v1/(().*) /v1/(?:(a|b)/)",
		"/((?!api).)*$": " ", "/[a-z]+(?!x)": " ", "/a|/(?!x)": " ", "/(?!x": " ",
	} {
		if positive, negative, _ := splitLookahead(expr); positive+" "+negative != want {
			t.Errorf("splitLookahead(%q) = %q, %q, want %q", expr, positive, negative, want)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, seed := range []string{`/a(/|$)(.*)`, `/(?!x)[^\x00-\xff]é{2,}?\b`, `(?s).\z|(?m)^$`, `/(a{1000}){1000}`, `\pL`} {
		f.Add(seed, uint8(0))
	}
	f.Fuzz(func(t *testing.T, expr string, subject uint8) {
		splitLookahead(expr)
		p, err := Compile(expr, Mode{Subject: Subject(subject) % (Text + 1), IgnoreCase: subject > 127})
		if err != nil {
			return
		}
		if strings.ContainsFunc(p.Regex, func(r rune) bool { return r < ' ' || r > '~' }) || regexp.MustCompile(p.Regex).NumSubexp() != p.Groups {
			t.Errorf("%q became %q, with %d groups", expr, p.Regex, p.Groups)
		}
	})
}
