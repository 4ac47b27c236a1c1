package snippet

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
)

// Block is a location.
type Block struct {
	// Prefix is set on a plain prefix, which competes with rules by its length.
	Prefix string
	Exact  bool
	// SkipsRegexes is set by the modifier ^~.
	SkipsRegexes bool
	// Early is set on the copy of such a location that is tried before regexes, if the tests of Except pass.
	Early  bool
	Except []model.HeaderMatch
	// Internal is set on a location that only rewrites and error pages reach.
	Internal bool
	// Regex is over the path.
	Regex string
	// Steps take every request between them.
	Steps []Step
	// Own is set on a server snippet's location with a backend, which is served as a rule with this snippet.
	Own *Snippet
	// Slashless is set on the redirect that nginx adds for such a location's path without its final slash.
	Slashless string

	// path is the text of a prefix or of an exact path, and ofURI is Regex over the path and query.
	path, ofURI string
	captures    groups
	children    []Block
}

// IsRegex reports whether the location's path is one.
func (b *Block) IsRegex() bool { return !b.Exact && b.Prefix == "" }

// locations are in nginx's precedence: exact paths, regexes as written, then prefixes by length.
func (p *parser) locations(directives, inherited []directive, addresses []model.AddressRule) (blocks []Block) {
	for _, d := range directives {
		if p.exhausted() {
			break
		}
		if len(d.args) == 1 && strings.HasPrefix(d.args[0], "@") {
			p.fail(d, p.named(d, inherited))
			continue
		}
		before := p.failures
		block, err := locationPath(d.args, proxies(d.block))
		p.fail(d, err)
		if p.locationBody(&block, d.block, inherited, addresses); p.failures == before {
			blocks = append(blocks, block)
		}
	}
	for _, block := range blocks {
		blocks = append(blocks, p.implied(block, blocks)...)
	}
	blocks = append(blocks, early(blocks)...)
	slices.SortStableFunc(blocks, func(x, y Block) int { return x.rank() - y.rank() })
	return blocks
}

func (b *Block) rank() int {
	switch {
	case b.Exact:
		return 0
	case b.Early:
		return 1
	case b.IsRegex():
		return 2
	default:
		return 3 + pattern.MaxLength - len(b.Prefix)
	}
}

// early repeats each prefix with ^~ before the regexes, for the paths that have no longer prefix.
func early(blocks []Block) (repeated []Block) {
	if !slices.ContainsFunc(blocks, func(b Block) bool { return b.IsRegex() }) {
		return nil
	}
	for _, block := range blocks {
		if block.Early = block.SkipsRegexes; !block.Early {
			continue
		}
		for _, other := range blocks {
			if other.Prefix != block.Prefix && strings.HasPrefix(other.Prefix, block.Prefix) {
				block.Except = append(block.Except, Outside(other.Regex))
			}
		}
		repeated = append(repeated, block)
	}
	return repeated
}

// Outside is a test that a request's path does not match a regex.
func Outside(regex string) model.HeaderMatch {
	return model.HeaderMatch{Name: ":path", Regex: `(?:` + regex + `)(?:\?.*)?`, Invert: true}
}

// implied are the exact locations that follow from a prefix.
func (p *parser) implied(block Block, siblings []Block) (exact []Block) {
	regexes := slices.ContainsFunc(siblings, func(b Block) bool { return b.IsRegex() })
	if regexes && block.Prefix != "" && !block.SkipsRegexes &&
		slices.ContainsFunc(block.children, func(child Block) bool { return child.Prefix == "" }) {
		// Such a child goes before the regexes around its parent, but here it is one of its parent's steps.
		p.fail(directive{name: "location"}, errors.New(
			"one that holds exact or regex locations, beside regex locations, needs ^~"))
	}
	bare, slashed := strings.CutSuffix(block.Prefix, "/")
	if block.Own == nil || !slashed || bare == "" || !plainPath.MatchString(bare) ||
		slices.ContainsFunc(siblings, func(b Block) bool { return b.path == bare }) {
		return nil
	}
	redirect, _ := locationPath([]string{"=", bare}, false)
	location := model.Text{{Literal: "/" + strings.TrimLeft(block.Prefix, "/")}, {Variable: model.VarQuerySuffix}}
	redirect.Slashless = bare
	redirect.Steps = []Step{{Answer: &Answer{Status: http.StatusMovedPermanently, Location: location}}}
	return []Block{redirect}
}

// nested turns locations into steps of the rule or location that holds them.
func nested(blocks []Block) (steps []Step) {
	for _, block := range blocks {
		tests := []Test{pathTest(block.ofURI)}
		for _, test := range block.Except {
			tests = append(tests, Test{HeaderMatch: test, OfPath: true})
		}
		for _, step := range block.Steps {
			step.When = slices.Concat(tests, step.When)
			steps = append(steps, step)
		}
	}
	return steps
}

// locationPath reads a location's arguments. A prefix ignores case, as a backend may, unless it leads to one.
func locationPath(args []string, forwards bool) (Block, error) {
	if len(args) == 1 {
		args = []string{"", args[0]}
		// nginx needs no space after the modifier.
		for _, modifier := range []string{"=", "~*", "~"} {
			if rest, ok := strings.CutPrefix(args[1], modifier); ok {
				args = []string{modifier, rest}
				break
			}
		}
	}
	switch {
	case len(args) != 2:
	case args[0] == "~" || args[0] == "~*":
		ignoreCase := args[0] == "~*"
		regex, err := pattern.CompileTest(args[1], pattern.Mode{IgnoreCase: ignoreCase})
		if err != nil {
			return Block{}, err
		}
		ofURI, err := pattern.CompileTest(args[1], pattern.Mode{IgnoreCase: ignoreCase, Subject: pattern.PathOfURI})
		return Block{Regex: regex, ofURI: ofURI, captures: capturesOf(args[1], pattern.Mode{IgnoreCase: ignoreCase}, "")}, err
	case !strings.HasPrefix(args[1], "/") || len(args[1]) > pattern.MaxLength:
	case args[0] == "=":
		return Block{Exact: true, path: args[1], Regex: pattern.Exact(args[1]), ofURI: pattern.Exact(args[1]) + `(?:\?.*)?`}, nil
	case args[0] == "" || args[0] == "^~":
		regex := pattern.StartsWith(args[1])
		if forwards {
			regex = pattern.Exact(args[1]) + ".*"
		}
		return Block{Prefix: args[1], path: args[1], SkipsRegexes: args[0] == "^~", Regex: regex, ofURI: regex}, nil
	}
	return Block{}, errShape
}
