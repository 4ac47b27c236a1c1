package pattern

import (
	"fmt"
	"strings"
	"testing"
)

const fullCache = cacheBytes / InstructionBytes

func TestOnlyAutomataThatGrowWithTrafficCountAsAFullCache(t *testing.T) {
	var robots []string
	for i := range 300 {
		robots = append(robots, fmt.Sprintf("%c%cbot%d", 'a'+i%26, 'a'+i/26, i))
	}
	for path, grows := range map[string]bool{
		`/api(/|$)(.*)`:                    false,
		`/(.*)/(.*)/(.*)\.(js|css|png)$`:   false,
		`/.*\.[0-9a-f]{20}\.js$`:           false,
		`/v[0-9]+/[^/]{1,64}/[a-z]{2}/.*`:  false,
		`/.*/[0-9a-f]{8}(-[0-9a-f]{4}){3}`: false,
		`/.*[a-f].{16}/v1$`:                true,
		`/.*a[ab]{20}$`:                    true,
		`/.*x(?:xx|xy|yx|yy){10}$`:         true,
	} {
		if size := PathSize(path); size >= fullCache != grows {
			t.Errorf("%s counts as %d instructions", path, size)
		}
	}
	agents, err := Compile(strings.Join(robots, "|"), Mode{Subject: Text, IgnoreCase: true})
	if size := Size(agents.Regex); err != nil || size >= fullCache {
		t.Errorf("a list of 300 user agents counts as %d instructions, error %v", size, err)
	}
}

func TestALongRegexThatGrowsCountsForItsTimeToo(t *testing.T) {
	if short, long := PathSize(`/.*a.{16}$`), PathSize(`/.*a.{160}$`); long < 4*short {
		t.Errorf("they count as %d and %d instructions", short, long)
	}
}

func TestPlainSizeIsNearTheSizeOfItsRegex(t *testing.T) {
	for _, path := range []string{"/a", "/api/v1/customers", "/" + strings.Repeat("the-quick_brown.fox/", 40)} {
		if plain, exact := PlainSize(path), Size(Prefix(path)); plain > 2*exact || exact > 2*plain {
			t.Errorf("%.40s counts as %d instructions, but its regex as %d", path, plain, exact)
		}
	}
}

func BenchmarkPathSize(b *testing.B) {
	for _, path := range []string{`/api/v1(/|$)(.*)`, `/.*[a-f].{16}/v1$`} {
		b.Run(path, func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(float64(PathSize(path)), "instructions")
			}
		})
	}
}
