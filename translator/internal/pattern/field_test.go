package pattern

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func firstValue(list, separator, name string) string {
	for pair := range strings.SplitSeq(list, separator) {
		if key, value, ok := strings.Cut(pair, "="); ok && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

func TestRegexOverAFieldSeesThatFieldAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"ab=", "AB=", "a=", "ab", "abc=", "x", "1", "0", "=", "?", "&", "&", "&ab="}
	for _, expr := range []string{`^0?$`, `^1$`, `x`, `^(.*)1`, `x.1`, `^x|1$`, `1&`, `([^0]+)$`, `^$`} {
		direct := regexp.MustCompile(expr)
		check := func(field Field) func(header, value string) {
			p, err := field.Compile(expr, false)
			if err != nil {
				t.Fatal(err)
			}
			whole := regexp.MustCompile(p.Regex)
			return func(header, value string) {
				got, want := whole.FindStringSubmatch(header), direct.FindStringSubmatch(value)
				if (got == nil) != (want == nil) || len(want) > 1 && got[1] != want[1] {
					t.Errorf("%s finds %q in %q, want %q", expr, got, header, want)
				}
			}
		}
		query, argument, cookie := check(Query()), check(Argument("ab")), check(Cookie("ab"))
		for range 500 {
			list := ""
			for range random.IntN(7) {
				list += pieces[random.IntN(len(pieces))]
			}
			uri := strings.TrimSuffix("/ab=1?"+list, "?")
			_, rest, _ := strings.Cut(uri, "?")
			query(uri, rest)
			argument(uri, firstValue(rest, "&", "ab"))
			cookie(strings.ReplaceAll(list, "&", "; "), firstValue(list, "&", "ab"))
		}
	}
}
