package pattern

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// rewrite is a regex and its target, with the tests that TraversalTests gives them.
type rewrite struct {
	captures *regexp.Regexp
	target   model.Text
	tests    []*regexp.Regexp
	ok       bool
}

func newRewrite(t *testing.T, line string) (r rewrite) {
	t.Helper()
	expr, target, _ := strings.Cut(line, " ")
	p, err := Compile(expr, Mode{})
	if err != nil {
		t.Fatal(err)
	}
	if r.target, err = syntax.Text(target, model.VarCapture); err != nil {
		t.Fatal(err)
	}
	tests, ok := TraversalTests(r.target, p.Regex)
	for _, test := range tests {
		r.tests = append(r.tests, regexp.MustCompile("^(?:"+test.Regex+")$"))
	}
	r.captures, r.ok = regexp.MustCompile(p.Regex), ok
	return r
}

func (r rewrite) refuses(uri string) bool {
	return slices.ContainsFunc(r.tests, func(test *regexp.Regexp) bool { return test.MatchString(uri) })
}

func TestNoShortPathTraversesUnseen(t *testing.T) {
	evasive, traverses := regexp.MustCompile("^(?:"+Evasive+")$"), regexp.MustCompile(`(?:/|%2F)\.\.(?:/|%2F|;|$)`)
	paths := []string{"/"}
	for i := 0; len(paths) < 10000; i++ {
		for _, next := range []string{"a", "_", ".", "/", "%2F", ";"} {
			if !evasive.MatchString(paths[i] + next) {
				paths = append(paths, paths[i]+next)
			} else if next == "." {
				paths = append(paths, paths[i]+".a", paths[i]+"._", paths[i]+"..a", paths[i]+".._")
			}
		}
	}
	paths = slices.DeleteFunc(paths, evasive.MatchString)
	for _, line := range []string{
		`^/a(.*) /p/$1`, `^/a/?(.*) /$1`, `^/([^/]*)_(.*) /p/$1.$2`, `^/(.*)_(.*) /p/$1$2`, `^/(.*)_(.*) /p/$2$1/x`, `^/(.*?)a /p/$1/x`,
		`^/a(/|$)(.*) /$2`, `^/(a|_(.+))$ /p/$2`, `^/(?:_([^_]*))+ /p/$1`, `^/a(.)(.) /$1$2`, `^/a(.*) /p/.$1`, `^/(.*)a$ /p/$1./x`,
		`(\.+) /p/$1/x`, `^/a(.*) /p/$1$1`, `^/([^/]+)/(.*) /$2/$1`, `^/(.*)\.(.*) /$1/$2`, `^/(.+)_(.+)_(.*) /$1.$2.$3`,
	} {
		r := newRewrite(t, line)
		if !r.ok {
			t.Errorf("%s is refused", line)
		}
		for _, path := range paths {
			groups := r.captures.FindStringSubmatch(path)
			if groups == nil {
				continue
			}
			got := r.target.Expand(func(p model.Part) string { return groups[p.Group] })
			if traverses.MatchString(got) && (!r.refuses(path) || !r.refuses(path+"?a")) {
				t.Errorf("%s makes %s of %s", line, got, path)
				break
			}
		}
	}
}

func TestTargetThatCompletesAnEscapeTraverses(t *testing.T) {
	for line, uri := range map[string]string{
		`^/(.*)abc$ /p/$1foo`:     "/..%2abc",
		`^/(.*)abc$ /p/$1e/x`:     "/.%2abc",
		`^/(.*)abc$ /p/$1e./x`:    "/%2abc",
		`^/x(.*)abc$ /p/${1}2Foo`: "/x..%abc",
		`^/(.*)a(.*) /p/$1$2`:     "/..%2af",
	} {
		if r := newRewrite(t, line); !r.ok || !r.refuses(uri) || r.refuses("/x%20abc") {
			t.Errorf("%s must refuse %s, and no ordinary escape; it has %v", line, uri, r.tests)
		}
	}
}

func TestOrdinaryPathsDoNotTraverse(t *testing.T) {
	for line, uris := range map[string][]string{
		`^/static(.*) /public/$1`:      {"/static/a..b", "/static..b", "/static/a../b", "/static/a?b=../c"},
		`^/img/([^/]*)_(.*) /$1.$2`:    {"/img/a_png", "/img/a..b_c", "/img/a_.b", "/img/a_b?c=_./"},
		`^/u/([^/]+)/(.*) /users/$1$2`: {"/u/a.b/.hidden", "/u/a../b", "/u/%C3%A9/b"},
	} {
		for _, uri := range uris {
			if r := newRewrite(t, line); !r.ok || r.refuses(uri) {
				t.Errorf("%s refuses %s", line, uri)
			}
		}
	}
	for _, line := range []string{`^/foo(/|$)(.*) /$2`, `^/(foo)(/|$)(.*) /$1$2$3`, `^/foo/(.*) /$1`, `^/foo(/.*)?$ /bar$1`, `^/(.*) /a?b=$1`} {
		if r := newRewrite(t, line); !r.ok || len(r.tests) > 0 {
			t.Errorf("%s needs no test, and has %v", line, r.tests)
		}
	}
	for _, line := range []string{`^/a(.*) /p/..$1`, `^/a(.*) /p/.$1./x`} {
		if newRewrite(t, line).ok {
			t.Errorf("%s is accepted", line)
		}
	}
}
