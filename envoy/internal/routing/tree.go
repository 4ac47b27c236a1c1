package routing

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	xdsmatcherv3 "github.com/cncf/xds/go/xds/type/matcher/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"

	"github.com/lintel-ingress/lintel/internal/model"
)

// Envoy tries a host's routes one by one. A host with many gets a tree that picks a short list for each
// request: all the routes that could match its path, unchanged and in their order. So the tree decides
// how fast a route is found, and never which.
//
// A location's stem is text that starts every path that it matches, once that path is in lower case and
// its slashes are decoded and merged. The stems of a path's candidates are therefore its longest stem
// and that one's prefixes. A leaf has a few stems, and lists their locations and those of their prefixes.
const (
	// maxFlat is the most locations that need no tree.
	maxFlat      = 16
	stemsPerLeaf = 6
	branches     = 8
	// maxStem and maxBranchStems bound the regex in front of a branch.
	maxStem        = 200
	maxBranchStems = 512
)

// branch is where the paths go that start with one of the stems, unless an earlier branch took them.
type branch struct {
	// stems are in descending order, which puts each ahead of its prefixes.
	stems []string
	next  *onMatch
}

// setRoutes gives a host its locations, as a list or as a tree.
func setRoutes(vhost *routev3.VirtualHost, locations []location) {
	if len(locations) > maxFlat {
		vhost.Matcher = newStemIndex(locations).tree()
	}
	if vhost.Matcher == nil {
		vhost.Routes = routesOf(locations)
	}
}

// stemIndex finds locations by their stems.
type stemIndex struct {
	locations []location
	byStem    map[string][]int
	// stems are in descending order, without the empty one.
	stems []string
}

func newStemIndex(locations []location) stemIndex {
	x := stemIndex{locations: locations, byStem: map[string][]int{}}
	for i, l := range locations {
		stem := stemOf(l.regex)
		if stem != "" && x.byStem[stem] == nil {
			x.stems = append(x.stems, stem)
		}
		x.byStem[stem] = append(x.byStem[stem], i)
	}
	slices.Sort(x.stems)
	slices.Reverse(x.stems)
	return x
}

// candidates are the positions of the locations that have one of the stems or a prefix of one, in order.
func (x stemIndex) candidates(stems []string) (positions []int) {
	seen := map[string]bool{}
	for _, stem := range stems {
		for end := len(stem); end >= 0 && !seen[stem[:end]]; end-- {
			seen[stem[:end]] = true
			positions = append(positions, x.byStem[stem[:end]]...)
		}
	}
	slices.Sort(positions)
	return positions
}

// leafSize grows until the leaves repeat fewer routes than the host has. It is zero if no size will do.
func (x stemIndex) leafSize() int {
	total := 0
	for _, l := range x.locations {
		total += len(l.routes)
	}
	for size := stemsPerLeaf; size < len(x.stems) && size <= maxBranchStems; size *= 2 {
		listed := 0
		for stems := range slices.Chunk(x.stems, size) {
			for _, i := range x.candidates(stems) {
				listed += len(x.locations[i].routes)
			}
		}
		if listed <= 2*total {
			return size
		}
	}
	return 0
}

func (x stemIndex) leaf(stems []string) *onMatch {
	var locations []location
	for _, i := range x.candidates(stems) {
		locations = append(locations, x.locations[i])
	}
	if len(locations) == 0 {
		return nil
	}
	return act("routes", &routev3.RouteList{Routes: routesOf(locations)})
}

// tree is nil if most locations have no stem.
func (x stemIndex) tree() *xdsmatcherv3.Matcher {
	size := x.leafSize()
	if size == 0 {
		return nil
	}
	var level []branch
	for stems := range slices.Chunk(x.stems, size) {
		level = append(level, branch{stems, x.leaf(stems)})
	}
	for ; len(level) > branches && size*branches <= maxBranchStems; size *= branches {
		var parents []branch
		for children := range slices.Chunk(level, branches) {
			parents = append(parents, parentOf(children))
		}
		level = parents
	}
	return choose(level, x.leaf([]string{""}))
}

func parentOf(children []branch) branch {
	last := len(children) - 1
	if last == 0 {
		return children[0]
	}
	parent := branch{next: descend(choose(children[:last], children[last].next))}
	for _, child := range children {
		parent.stems = append(parent.stems, child.stems...)
	}
	return parent
}

// choose tests the path with its query, which no stem reaches into.
func choose(among []branch, otherwise *onMatch) *xdsmatcherv3.Matcher {
	var cases []*fieldMatcher
	for _, b := range among {
		test := inputMatches(&matcherv3.HttpRequestHeaderMatchInput{HeaderName: ":path"}, "(?is)"+anyStem(b.stems)+".*")
		cases = append(cases, &fieldMatcher{Predicate: test, OnMatch: b.next})
	}
	return firstMatch(cases, otherwise)
}

// anyStem is a regex for every spelling of stems that are in descending order. It has each common
// prefix once, as RE2 would otherwise follow all the stems side by side.
func anyStem(stems []string) string {
	if stems[len(stems)-1] == "" {
		return ""
	}
	var ways []string
	for len(stems) > 0 {
		first := stems[0][:1]
		var rests []string
		for ; len(stems) > 0 && stems[0][:1] == first; stems = stems[1:] {
			rests = append(rests, stems[0][1:])
		}
		ways = append(ways, strings.Replace(regexp.QuoteMeta(first), "/", slashes, 1)+anyStem(rests))
	}
	if len(ways) == 1 {
		return ways[0]
	}
	return "(?:" + strings.Join(ways, "|") + ")"
}

// stemOf is empty where a regex says no more than that a path starts with a slash.
func stemOf(regex string) string {
	var stem []byte
	if parsed, err := syntax.Parse(regex, syntax.Perl); err == nil {
		extendStem(&stem, parsed)
	}
	if len(stem) < 2 {
		return ""
	}
	return string(stem[:min(len(stem), maxStem)])
}

// parsedSlashes has slashes as it is parsed with and without regard to case.
var parsedSlashes = func() (parsed []*syntax.Regexp) {
	for _, flags := range []syntax.Flags{syntax.Perl, syntax.Perl | syntax.FoldCase} {
		re, _ := syntax.Parse(slashes, flags) // It is a constant.
		parsed = append(parsed, re)
	}
	return parsed
}()

// extendStem adds the text that a regex starts with, and reports whether that was all of it.
func extendStem(stem *[]byte, re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpBeginText, syntax.OpEmptyMatch:
		return true
	case syntax.OpCapture, syntax.OpConcat:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !extendStem(stem, sub) })
	case syntax.OpLiteral:
		return !slices.ContainsFunc(re.Rune, func(c rune) bool { return !extendStemBy(stem, c) })
	default:
		return slices.ContainsFunc(parsedSlashes, re.Equal) && extendStemBy(stem, '/')
	}
}

func extendStemBy(stem *[]byte, c rune) bool {
	if c > unicode.MaxASCII || c != '/' && !model.Unreserved(byte(c)) {
		return false
	}
	if last := len(*stem) - 1; c != '/' || last < 0 || (*stem)[last] != '/' {
		*stem = append(*stem, byte(unicode.ToLower(c)))
	}
	return true
}
