package routing

import (
	"maps"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

// andBelow ends the regex of a rule that also matches whatever lies below its path.
const andBelow = `(?:` + model.AnySlash + `.*)?`

// joinable is true for a rule's plain path. Joining users' regexes could multiply their automata's states.
func joinable(regex string) bool {
	path := strings.TrimSuffix(regex, andBelow)
	return strings.HasPrefix(path, slashes) && textMatch(plainSlashes.Replace(path)).GetPath() != ""
}

// anyRule matches what any of some joinable regexes does. It states what they share once, because the
// spellings of a slash are most of what such a regex costs Envoy.
func anyRule(regexes []string) string {
	var exact, prefixes, ways []string
	for _, regex := range regexes {
		if path, below := strings.CutSuffix(regex, andBelow); below {
			prefixes = append(prefixes, path)
		} else {
			exact = append(exact, path)
		}
	}
	if len(exact) > 0 {
		ways = append(ways, anyPath(exact))
	}
	if len(prefixes) > 0 {
		ways = append(ways, anyPath(prefixes)+andBelow)
	}
	return strings.Join(ways, "|")
}

// anyPath takes regexes that are each empty or start with slashes.
func anyPath(paths []string) string {
	bySegment := map[string][]string{}
	for _, path := range paths {
		if path != "" {
			segment, _, _ := strings.Cut(path[len(slashes):], slashes)
			bySegment[segment] = append(bySegment[segment], path[len(slashes)+len(segment):])
		}
	}
	if len(bySegment) == 0 {
		return ""
	}
	var ways []string
	for _, segment := range slices.Sorted(maps.Keys(bySegment)) {
		ways = append(ways, segment+anyPath(bySegment[segment]))
	}
	union := slashes + "(?:" + strings.Join(ways, "|") + ")"
	if slices.Contains(paths, "") {
		return "(?:" + union + ")?"
	}
	return union
}
