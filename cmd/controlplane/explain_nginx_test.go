package main

import (
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/inspect/explain"
)

func TestExplainTellsWhereEnvoyIsUnlikeNginx(t *testing.T) {
	rewriting := []string{"rewrite-target=/$1"}
	text := written{name: "store", class: "envoy", rules: []string{"a.test / web"}}.String() +
		written{name: "api", class: "envoy", annotations: rewriting, rules: []string{"b.test /api/(.*) web"}}.String() +
		runningService("web")
	for _, c := range []struct {
		question    string
		status      int
		uri, unlike string
	}{
		{"a.test/caf%C3%A9", 0, "/caf%C3%A9", ""},
		{"a.test/café", 400, "", "Browsers send /caf%C3%A9"},
		{"a.test/?q=é", 400, "", "Browsers send /?q=%C3%A9"},
		{"a.test/a|%7Eb?c|d", 0, "/a%7C~b?c|d", "as it was sent"},
		{"b.test/api/a", 0, "/a", ""},
		{"b.test/api/a%2Fb", 0, "/a/b", ""},
		{"b.test/api/a%0Ab", 0, "/a%0Ab", "ends a capture"},
		{"a.test/ -X QUERY", 400, "", "Content-Type"},
		{"a.test/ -X QUERY -H Content-Type:a/b", 0, "/", ""},
		{"a.test/ -X TRACE", 405, "", ""},
	} {
		args := append([]string{"explain", "-o", "json"}, strings.Fields(c.question)...)
		a := decoded[explain.Answer](t, piped(t, text, args, exitFine))
		told := strings.Contains(a.UnlikeNginx, c.unlike) && (c.unlike == "") == (a.UnlikeNginx == "")
		if a.Outcome.Status != c.status || a.Outcome.URI != c.uri || !told {
			t.Errorf("%s: got %+v, unlike nginx: %q", c.question, a.Outcome, a.UnlikeNginx)
		}
	}
	piped(t, text, []string{"explain", "a.test/café"}, exitFine, "400", "raw UTF-8", "docs/nginx-differences.md")
}

func TestExplainSuggestsARegexOnlyWhereItWouldMatch(t *testing.T) {
	const hint = "it would as a regex"
	for name, c := range map[string]struct {
		annotations []string
		path        string
		hinted      bool
	}{
		"plain text that a regex would match": {nil, "/v1/users", true},
		"plain text that no regex would":      {nil, "/other", false},
		"a regex already":                     {[]string{"use-regex=true"}, "/other", false},
	} {
		text := written{name: "api", class: "envoy", annotations: c.annotations, rules: []string{"a.test /v1/(.*) web"}}.String()
		output := piped(t, text+runningService("web"), []string{"explain", "http://a.test" + c.path}, exitFine)
		if strings.Contains(output, hint) != c.hinted {
			t.Errorf("%s: want the hint to be %t:\n%s", name, c.hinted, output)
		}
	}
}
