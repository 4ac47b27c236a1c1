package routing

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestAUnionMatchesWhatItsRulesDo(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	path := func(separators ...string) (path string) {
		for range 1 + dice.IntN(3) {
			path += separators[dice.IntN(len(separators))] + []string{"a", "ab", "b", "a.b", "+", ""}[dice.IntN(6)]
		}
		return path
	}
	matched := 0
	for range 200 {
		var rules []string
		for range 1 + dice.IntN(8) {
			rule := strings.ReplaceAll(regexp.QuoteMeta(path("/")), "/", slashes) + []string{"", andBelow}[dice.IntN(2)]
			if rules = append(rules, rule); !joinable(rule) {
				t.Fatalf("%s is not joinable", rule)
			}
		}
		each := regexp.MustCompile("^(?:" + strings.Join(rules, "|") + ")$")
		union := regexp.MustCompile("^(?:" + anyRule(rules) + ")$")
		for range 100 {
			asked := path("/", "/", "/", "//", "%2F", "x")
			want := each.MatchString(asked)
			if union.MatchString(asked) != want {
				t.Fatalf("%s: %s gives %v, unlike %s", asked, union, !want, each)
			}
			if want {
				matched++
			}
		}
	}
	if matched < 1000 {
		t.Errorf("only %d paths matched", matched)
	}
}
