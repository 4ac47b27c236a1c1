package translator_test

import (
	"testing"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
)

func TestModSecurityJoinsAnnotationsAndKeys(t *testing.T) {
	const (
		enable, snippet, core = "enable-modsecurity", "modsecurity-snippet", "enable-owasp-core-rules"
		on, unusable          = "SecRuleEngine On", "SecRuleScript a.lua\n"
		bodies                = " the Core Rule Set, reading bodies up to "
		detects               = "ModSecurity, detection only: without" + bodies + "1 MiB"
		closed                = "closed"
	)
	type list = []string
	for name, tt := range map[string]struct {
		keys, annotations list
		want              string
		problems          []problem.Code
	}{
		"nobody asks":    {},
		"an annotation":  {annotations: list{enable, "true"}, want: detects},
		"both are false": {annotations: list{enable, "false", core, "false"}},
		"a key":          {keys: list{enable, "true"}, want: detects},
		"opted out":      {keys: list{enable, "true", snippet, on}, annotations: list{enable, "false"}},
		"switched off":   {keys: list{enable, "true"}, annotations: list{snippet, "SecRuleEngine Off"}},
		"blocking": {annotations: list{enable, "true", core, "true", snippet, on + "\nSecRequestBodyLimit 2048"},
			want: "ModSecurity: with" + bodies + "2 KiB"},
		"a snippet alone":           {annotations: list{snippet, on}, problems: []problem.Code{problem.AnnotationInactive}},
		"the key's snippet alone":   {keys: list{snippet, unusable + on}, annotations: list{enable, "true"}, want: detects},
		"unusable rules that log":   {keys: list{enable, "true", snippet, unusable}, want: detects},
		"opted out of such a guard": {keys: list{enable, "true", snippet, unusable + on}, annotations: list{enable, "false"}},
		"unusable rules that block": {keys: list{enable, "true", snippet, unusable + on}, annotations: list{enable, "true"},
			want: closed, problems: []problem.Code{problem.SettingRefused}},
		"unusable rules that an Ingress enforces": {keys: list{enable, "true", snippet, unusable},
			annotations: list{snippet, on}, want: closed, problems: []problem.Code{problem.SettingRefused}},
		"an id that the ConfigMap has": {keys: list{enable, "true", snippet, "SecRule ARGS a id:1"},
			annotations: list{snippet, "SecRule ARGS b id:1"}, want: closed, problems: []problem.Code{problem.SnippetRefused}},
		"snippets are forbidden": {keys: list{"allow-snippet-annotations", "false"},
			annotations: list{enable, "true", snippet, on}, want: closed, problems: []problem.Code{problem.SnippetRefused}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, func(f *settings.Flags) { f.ConfigMap = ref(object.ConfigMap, "settings") })
			c.configMap("settings", tt.keys...)
			c.ingress("site", rule("shop.test", "/", "web"), annotated(tt.annotations...))
			answer, got := c.ask("http://shop.test/"), ""
			for _, guard := range answer.Guards {
				got += guard.Name + ": " + guard.Detail
			}
			if answer.Outcome.Status == 503 {
				got = closed
			}
			if got != tt.want {
				t.Errorf("got %q, want %q", got, tt.want)
			}
			c.wantProblems("site", tt.problems...)
		})
	}
}
