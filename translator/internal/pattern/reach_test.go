package pattern

import (
	"regexp"
	"testing"
)

func TestReachUnderAPrefix(t *testing.T) {
	for expr, want := range map[string]Reach{
		`^/api`: Always, `^/api(/|$)(.*)`: Always, `v1`: Always, `^/(?:web|api)/`: Always,
		`^/web`: Never, `^/api$`: Never, `^/api/v2`: Never, `^/API`: Never,
		`^/api/v1/$`: Sometimes, `^/api/v1/.+`: Sometimes, `\.php$`: Sometimes, `/web`: Sometimes, `^/api/v1/\b`: Sometimes,
	} {
		for _, subject := range []Subject{Path, PathOfURI} {
			p, err := Compile(expr, Mode{Subject: subject})
			if got := NewProgram(p.Regex).Try("/api/v1/", false, new(Work(1e6))); err != nil || got != want {
				t.Errorf("%s has the reach %d (%v), want %d", expr, got, err, want)
			}
		}
	}
}

func TestFinalLookaheadIsSpeltOut(t *testing.T) {
	for expr, paths := range map[string]map[string]bool{
		`/\.(?!well-known).*`:  {"/.git": true, "/.": true, "/.well": true, "/.well-known/a": false, "/.well-known/.git": true, "/a.b": false},
		`^/(?!(api|app)(/|$))`: {"/": true, "/apis": true, "/ap": true, "/api": false, "/app/a": false, "//api": false, "/api%2Fa": false},
		`^/a/(?!b/.*|c$)(.*)$`: {"/a/b": true, "/a/b/": false, "/a/c": false, "/a/c/": true, "/b": false},
	} {
		regex, err := CompileTest(expr, Mode{})
		if err != nil {
			t.Fatal(err)
		}
		for path, want := range paths {
			if regexp.MustCompile(regex).MatchString(path) != want {
				t.Errorf("%s on %s is not %t", expr, path, want)
			}
		}
	}
	for _, expr := range []string{`/(?!a)b`, `/(?!.*\.js)`, `/(?!a)$`, `/(?!a)(?!b)`, `/.*(?!a)`, `/(?!a*)`} {
		if _, err := CompileTest(expr, Mode{}); err == nil {
			t.Errorf("%s is accepted", expr)
		}
	}
}
