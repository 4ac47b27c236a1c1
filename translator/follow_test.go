package translator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/problem"
)

// fanOut has three ways from each path to the next, and no circle.
func fanOut(depth int) string {
	var b strings.Builder
	for i := range depth {
		for _, header := range []string{"a", "b", "c"} {
			fmt.Fprintf(&b, "if ($http_%s) { rewrite ^/step%d$ /step%d last; }\n", header, i, i+1)
		}
	}
	return b.String()
}

func TestCircleOfRewritesEndsWhereItCloses(t *testing.T) {
	c := newCluster(t)
	c.ingress("site", rule("shop.test", "/", "web"), annotated("configuration-snippet", strings.Repeat(`if ($http_a) { rewrite ^ /x last; }`, 3)))
	c.want("http://shop.test/", "503", "A: 1")
	c.want("http://shop.test/", "web /")
	wantMention(t, c.wantProblems("site", problem.SnippetRefused), "circle")
	if n := len(c.Host("shop.test").Routes); n > 13 {
		t.Errorf("the host has %d routes", n)
	}
}

func TestNamesOfAnIngressShareItsBudget(t *testing.T) {
	snippet := annotated("configuration-snippet", fanOut(6))
	c := newCluster(t)
	c.ingress("site", rule("h0.test", "/", "web"), snippet)
	c.want("http://h0.test/step0", "web /step6", "A: 1")
	c.wantProblems("site")

	parts := []part{snippet}
	for i := range 60 {
		parts = append(parts, rule(fmt.Sprintf("h%d.test", i), "/", "web"))
	}
	c.ingress("site", parts...)
	c.want("http://h0.test/step0", "503", "A: 1")
	c.want("http://h0.test/step0", "web /step0")
	wantMention(t, c.wantProblems("site", problem.SnippetRefused), "too many routes")
	if n := 60 * len(c.Host("h0.test").Routes); n > 16000 {
		t.Errorf("the hosts have %d routes", n)
	}
}

func TestCopiesOfAHostShareTheBudget(t *testing.T) {
	snippet := annotated("configuration-snippet", fanOut(6))
	c := newCluster(t)
	c.ingress("site", rules(11, "*.h#.test", "/"), snippet)
	c.want("http://a.h0.test/step0", "503", "A: 1")

	c = newCluster(t)
	c.ingress("star", rule("*.shop.test", "/", "api"))
	c.ingress("site", rule("", "/", "web"), snippet)
	c.want("http://other.test/step0", "web /step6", "A: 1")
	c.want("http://a.b.shop.test/step0", "503", "A: 1")
	c.wantProblems("site", problem.SnippetRefused)
}

func TestOwnerOfManyWildcardsAnswersForWhatTheyRepeat(t *testing.T) {
	var wildcards []part
	for i := range 200 {
		wildcards = append(wildcards, rule(fmt.Sprintf("*.h%d.test", i), "/", "api"))
	}
	c := newCluster(t)
	c.ingress("stars", wildcards...)
	c.ingress("site", rule("", "/", "web"), annotated("configuration-snippet", fanOut(4)))
	c.want("http://other.test/step0", "web /step4", "A: 1")
	c.wantProblems("site")
	c.wantProblems("stars", problem.LimitExceeded)
}

func TestNoIngressSpendsAnothersBudget(t *testing.T) {
	c := newCluster(t)
	c.ingress("greedy", rule("shop.test", "/greedy", "api"), annotated("configuration-snippet", strings.ReplaceAll(fanOut(9), "/step", "/greedy/")))
	for i := range 100 {
		app := fmt.Sprintf("/app%d", i)
		parts := []part{annotated("configuration-snippet", strings.Repeat("rewrite ^"+app+"/0/old$ "+app+"/1/new last;", 6))}
		for j := range 5 {
			parts = append(parts, rule("shop.test", fmt.Sprintf("%s/%d", app, j), "web"))
		}
		c.ingress(app[1:], parts...)
	}
	c.want("http://shop.test/app0/0/old", "web /app0/1/new")
	c.wantProblems("greedy", problem.SnippetRefused)
	for i := range 100 {
		c.wantProblems(fmt.Sprintf("app%d", i))
	}
}

func TestRewriteIsFollowedOnlyFromRulesThatItCanMatch(t *testing.T) {
	c := newCluster(t)
	c.ingress("site", rule("shop.test", "/a", "web"), rule("shop.test", "/b", "api"), annotated("configuration-snippet", `rewrite ^/a/(.*) /b/$1 last;`))
	c.want("http://shop.test//a%2Fx", "api /b/x")
	if n := len(c.Host("shop.test").Routes); n != 5 {
		t.Errorf("the host has %d routes, want /b, and two each for /a and the fallback", n)
	}
}

func TestFindingTheNewRuleTakesBoundedWork(t *testing.T) {
	for _, rest := range []string{"/$1", ""} {
		c := newCluster(t)
		c.ingress("site", rule("shop.test", "/", "web"), annotated("server-snippet", "rewrite ^/old/(.*) /"+strings.Repeat("a", 900)+rest+" last;"))
		for i := range 40 {
			path := fmt.Sprintf("/(a?){900}z%d", i)
			c.ingress(fmt.Sprint("heavy", i), annotated("use-regex", "true"), rule("shop.test", path, "api"))
		}
		wantMention(t, c.wantProblems("site", problem.SnippetRefused), "too much work")
	}
}

func TestRewriteMeetsLocationsAndRulesInTheirUsualOrder(t *testing.T) {
	c := newCluster(t)
	c.ingress("site", rule("shop.test", "/", "web"), rule("shop.test", "/api/public", "api"),
		annotated("server-snippet", `location /api { deny all; } rewrite ^/a$ /api/public/x last; rewrite ^/b$ /api/x last;`))
	c.want("http://shop.test/api/public/x", "api /api/public/x")
	c.want("http://shop.test/a", "api /api/public/x")
	c.want("http://shop.test/b", "403")
}

func TestOldPathInAHeaderIsReported(t *testing.T) {
	for _, annotations := range [][]string{
		{"configuration-snippet", `rewrite ^/old/(.*) /new/$1 last; proxy_set_header X-Uri $uri;`},
		{"configuration-snippet", `proxy_set_header X-Uri $uri;`, "rewrite-target", "/new"},
	} {
		c := newCluster(t)
		c.ingress("site", rule("shop.test", "/", "web"), annotated(annotations...))
		c.wantProblems("site")
		wantMention(t, fmt.Sprint(c.Problems()), "$uri in the header X-Uri is the client's path")
	}
}

func TestTargetWhoseOwnDotsMayMeetIsClosedOnAGuardedHost(t *testing.T) {
	c := newCluster(t)
	c.ingress("site", rule("shop.test", "/a(.*)", "web"), annotated("rewrite-target", "/public/.$1./x"))
	c.want("http://shop.test/ab", "web /public/.b./x")
	c.ingress("admin", rule("shop.test", "/secret", "api"), annotated("allowlist-source-range", "10.0.0.0/8"))
	c.want("http://shop.test/ab", "503")
	c.wantProblems("site", problem.AnnotationRefused)
}
