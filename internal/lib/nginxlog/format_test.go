package nginxlog

import (
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/model"
)

func TestParseFormat(t *testing.T) {
	for text, want := range map[string]string{
		`$Status ${host}s 100%`:    `${status} ${host}s 100%`,
		`\"$uri\" \'a\' \\n \d\t.`: "\"${uri}\" 'a' \\n \\d\t.",
		"{\"a\": '\n  '$status}":   `{"a": ${status}}`,
		`it's`:                     "error: a single quote",
		`costs 5$ each`:            "error: the dollar",
		`${host`:                   "error: the dollar",
		"a\xff":                    "error: it is not UTF-8",
		"a\x00":                    "error: it has a control character",
		strings.Repeat("$a", 201):  "error: it has more than 200 variables",
	} {
		format, err := ParseFormat(text, model.EscapeJSON)
		if cause, fails := strings.CutPrefix(want, "error: "); fails || err != nil {
			if !fails || err == nil || !strings.HasPrefix(err.Error(), cause) {
				t.Errorf("%q gives %v, want %s", text, err, want)
			}
		} else if got, _ := format.MarshalText(); string(got) != "escape=json "+want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
