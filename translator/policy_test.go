package translator_test

import (
	"testing"

	"github.com/lintel-ingress/lintel/internal/problem"
)

func TestForbiddenAnnotationClosesOnlyItsIngressAndHasNoEffect(t *testing.T) {
	for key, value := range map[string]string{
		"annotation-value-word-blocklist": "load_module, stolen,",
		"annotations-risk-level":          "medium",
	} {
		c := newCluster(t)
		c.configMap("lintel/config", key, value)
		c.ingress("open", rule("shop.test", "/", "web"), annotated("proxy-body-size", "0"))
		c.ingress("risky", rule("shop.test", "/api", "api"), annotated("server-alias", "stolen.test"))
		c.want("http://shop.test/", "web /")
		c.want("http://shop.test/api", "503")
		c.want("http://stolen.test/", "404")
		wantMention(t, c.wantProblems("risky", problem.AnnotationRefused), key)
		c.wantProblems("lintel/config")

		c.configMap("lintel/config")
		c.want("http://stolen.test/api", "api /api")
	}
}

func TestSnippetsNeedBothKeysToAllowThem(t *testing.T) {
	for _, tt := range []struct{ allow, level, want string }{
		{"", "", "web /"}, {"true", "Critical", "web /"},
		{"true", "High", "503"}, {"false", "Critical", "503"}, {"yes", "Critical", "503"}, {"true", "3", "503"},
	} {
		c := newCluster(t)
		c.configMap("lintel/config", "allow-snippet-annotations", tt.allow, "annotations-risk-level", tt.level)
		c.ingress("site", rule("shop.test", "/", "web"), annotated("configuration-snippet", "expires 1h;"))
		c.want("http://shop.test/", tt.want)
	}
}

func TestStrictPathTypeIsReported(t *testing.T) {
	c := newCluster(t)
	c.ingress("site", rule("shop.test", "/~ann", "web"), rule("shop.test", "/a_b-1.0", "web"))
	c.wantProblems("site")
	c.configMap("lintel/config", "strict-validate-path-type", "true")
	wantMention(t, c.wantProblems("site", problem.PathTypeMismatch), `"/~ann"`)
	c.want("http://shop.test/~ann", "web /~ann")
}
