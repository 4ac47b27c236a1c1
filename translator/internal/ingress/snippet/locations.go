package snippet

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
)

// Block is a location. Without a backend, it can only answer, refuse, or rewrite to a rule's path.
type Block struct {
	// Prefix is set on a plain prefix, which competes with rules by its length.
	Prefix string
	Exact  bool
	// Regex is over the path.
	Regex string
	// Steps take every request between them.
	Steps []Step

	// ofURI is Regex over the path and query.
	ofURI    string
	captures groups
}

// locations are in nginx's precedence: exact paths, regexes as written, then prefixes by length.
func (p *parser) locations(directives, inherited []directive) (blocks []Block) {
	for _, d := range directives {
		if p.exhausted() {
			break
		}
		block, err := locationPath(d.args)
		if err == nil {
			block.Steps, err = p.locationSteps(d.block, inherited, block.captures)
		}
		if p.fail(d, err); err == nil {
			blocks = append(blocks, block)
		}
	}
	rank := func(l Block) int {
		switch {
		case l.Exact:
			return 0
		case l.Prefix == "":
			return 1
		default:
			return 2 + pattern.MaxLength - len(l.Prefix)
		}
	}
	slices.SortStableFunc(blocks, func(x, y Block) int { return rank(x) - rank(y) })
	return blocks
}

// nested turns the locations of a configuration-snippet into steps of its rule.
func nested(blocks []Block) (steps []Step) {
	for _, block := range blocks {
		for _, step := range block.Steps {
			step.When = slices.Concat([]Test{pathTest(block.ofURI)}, step.When)
			steps = append(steps, step)
		}
	}
	return steps
}

func (p *parser) locationSteps(body, inherited []directive, captures groups) ([]Step, error) {
	// The snippet's variables have no one value here.
	inner := &parser{context: p.context, authVariables: p.authVariables, emitted: p.emitted, work: p.work}
	var script, edits []directive
	var addresses []model.AddressRule
	internal := false
	for _, d := range body {
		switch {
		case d.scripted():
			script = append(script, d)
		case d.isInnerEdit():
			edits = append(edits, d)
		case d.isBlock:
			inner.fail(d, errShape)
		case d.name == "allow" || d.name == "deny":
			inner.fail(d, addressRule(d, &addresses))
		case d.name == "internal":
			internal = true
		case !p.needless(d):
			inner.fail(d, errShape)
		}
	}
	if internal {
		script = nil
	}
	r := &runner{parser: inner, outer: inherit(inherited, edits)}
	r.run(script, branch{captures: captures})
	last := len(r.steps) - 1
	if last >= 0 && r.steps[last].Rewrite != nil && r.steps[last].Rewrite.Flag == Continue {
		r.steps[last].Rewrite.Flag = Last // Nothing follows it.
	}
	if last < 0 || len(r.steps[last].When) > 0 {
		r.emit(Step{Answer: &Answer{Status: http.StatusNotFound, Addresses: addresses}}, branch{})
	}
	p.emitted, p.work = inner.emitted, inner.work
	if inner.err != nil {
		if p.err == nil {
			p.Offending = inner.Offending
		}
		return nil, inner.err
	}
	return r.steps, withoutBackend(r.steps)
}

// withoutBackend checks that each step answers, or leaves the location.
func withoutBackend(steps []Step) error {
	for _, step := range steps {
		switch {
		case step.passes():
			return errors.New("an if must return or rewrite")
		case step.Rewrite != nil && step.Rewrite.Flag != Last:
			return errors.New("a rewrite must redirect or have last, as a location has no backend")
		}
	}
	return nil
}

func locationPath(args []string) (Block, error) {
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
		return Block{Exact: true, Regex: pattern.Exact(args[1]), ofURI: pattern.Exact(args[1]) + `(?:\?.*)?`}, nil
	case args[0] == "" || args[0] == "^~":
		return Block{Prefix: args[1], Regex: pattern.StartsWith(args[1]), ofURI: pattern.StartsWith(args[1])}, nil
	}
	return Block{}, errShape
}
