package options

import (
	"cmp"
	"reflect"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
)

// badValue suits no annotation and no key. It has what a parser might change: capitals, a variable, a space.
const badValue = "~(Bad $scheme,\x01("

// wantTold checks that a problem quotes the value and says what applies instead.
func wantTold(t *testing.T, name string, p problem.Problem) {
	t.Helper()
	p = p.On(object.Ref{})
	switch generic := (problem.Problem{Code: p.Code}).On(object.Ref{}).Instead; {
	// Here the whole of a snippet is the directive at fault.
	case problem.Confidential(name) && p.Value != "" && !strings.Contains(p.Message, "directive"):
		t.Errorf("%s is quoted, but may be secret", name)
	case !problem.Confidential(name) && p.Value != badValue:
		t.Errorf("%s is quoted as %q", name, p.Value)
	case p.Code == problem.AnnotationInvalid || p.Code == problem.SettingInvalid:
		if p.Instead == generic {
			t.Errorf("%s does not say what applies instead: add it to defaults.go", name)
		}
	case p.Instead == "" && p.Severity != problem.Info:
		t.Errorf("%s does not say what applies instead: %s", name, p.Text())
	}
}

// needed are the annotations that others have no effect without.
var needed = map[string]string{
	"rewrite-target": "/", "permanent-redirect": "/", "temporal-redirect": "/", "mirror-target": "http://a$request_uri",
	"limit-rps": "1", "limit-rpm": "1", "auth-type": "basic", "auth-url": "http://a", "auth-tls-secret": "a",
	"enable-cors": "true", "canary": "true", "canary-by-header": "a", "affinity": "cookie",
	"enable-modsecurity": "true",
}

func parseWith(g *Global, nginxClass bool, name, value string) (*Options, []annotation.Finding) {
	annotations := map[string]string{}
	for other, value := range needed {
		annotations[annotation.Key(other)] = value
	}
	annotations[annotation.Key(name)] = value
	return g.Parse(nginxClass, annotations)
}

func TestEveryBadAnnotationIsQuotedWithWhatAppliesInstead(t *testing.T) {
	g, _ := ParseGlobal(nil)
	for row := range table.Rows() {
		_, findings := parseWith(g, true, row.Name, badValue)
		told := false
		for _, f := range findings {
			if f.Setting() == row.Name {
				f.Closed, told = f.Closes != annotation.Nothing, true
				wantTold(t, row.Name, f.Problem)
			}
		}
		if !told {
			t.Errorf("%s takes %q without a word", row.Name, badValue)
		}
	}
}

func TestEveryBadKeyIsQuotedWithWhatAppliesInstead(t *testing.T) {
	for name := range keys {
		_, problems := ParseGlobal(map[string]string{name: badValue})
		if len(problems) == 1 {
			wantTold(t, name, problems[0])
		} else if name != "annotation-value-word-blocklist" { // Any text is a word.
			t.Errorf("%s gives %+v", name, problems)
		}
	}
}

func TestTheDefaultThatAProblemNamesIsWhatApplies(t *testing.T) {
	for name, usual := range defaultValues {
		for nginxClass, value := range map[bool]string{false: usual, true: cmp.Or(nginxDefaultValues[name], usual)} {
			var got [2]*Global
			for i, value := range []string{value, badValue} {
				g, _ := ParseGlobal(nil)
				var o *Options
				if _, isKey := keys[name]; isKey {
					g, _ = ParseGlobal(map[string]string{name: value})
					o = g.Defaults(nginxClass)
				} else {
					o, _ = parseWith(g, nginxClass, name, value)
				}
				// Only what has been resolved counts, and not which keys were given.
				g.native, g.nginx, g.accepted, g.hsts, g.connections = o, nil, nil, nil, connections{}
				g.RouteBytes = 0
				got[i] = g
			}
			if !reflect.DeepEqual(got[0], got[1]) {
				t.Errorf("a malformed %s is not the same as %q (nginx class: %t)", name, value, nginxClass)
			}
		}
	}
}

func TestAProblemNamesTheDefaultOfItsClassOrOfTheConfigMap(t *testing.T) {
	for _, tt := range []struct {
		configured string
		nginxClass bool
		want       string
	}{
		{"", true, `the default "1m" applies`},
		{"", false, `the default "0" applies`},
		{"8m", true, `the ConfigMap's "8m" applies`},
		{"8MB", true, `the default "1m" applies`},
	} {
		g, _ := ParseGlobal(map[string]string{"proxy-body-size": tt.configured})
		_, findings := g.Parse(tt.nginxClass, map[string]string{annotation.Key("proxy-body-size"): "10MB"})
		text := findings[0].On(object.Ref{}).Text()
		if !strings.Contains(text, `"10MB"`) || !strings.Contains(text, tt.want) {
			t.Errorf("%+v gives: %s", tt, text)
		}
	}
}
