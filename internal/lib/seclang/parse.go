package seclang

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// What one snippet may hold. These bound the time and memory that compiling it takes.
const (
	maxSnippet      = 64 << 10
	maxRegex        = 10000
	maxInstructions = 50000
	maxSequences    = 64
	maxMacros       = 4
	// maxDirective is below the length of line at which Coraza stops reading without an error.
	maxDirective = 60 << 10
)

const engineModes = "On Off DetectionOnly"

// Snippet is one load of rules: the text of a modsecurity_rules directive, with what it includes.
type Snippet struct {
	// Text is the snippet as it was written.
	Text string
	// Notes say where it will not behave as under ModSecurity.
	Notes []string

	settings   settings
	statements []statement
	defaults   [][]action
	updates    []update
	// removals are directives for Coraza, and early are actions that run before any rule.
	removals   []string
	removedIDs []idRange
	early      []action
	// turnsOn and readsBody are set if a rule can switch on the engine or the body for its request.
	turnsOn, readsBody bool
}

// settings are zero where a snippet does not set them.
type settings struct {
	engine, bodyAccess, limitAction, audit        string
	bodyLimit, fieldsLimit, arguments, depthLimit int
}

// statement is a rule with its chain, a marker, or a file of the Core Rule Set.
type statement struct {
	id   int
	text string
	// anonymous, for a SecAction, is the text without its id.
	anonymous string
	file      string
}

// update changes the rules that have a tag, or else an id in the range.
type update struct {
	tag     string
	ids     idRange
	targets []string
	actions []action
}

// Error is a directive that cannot be served.
type Error struct {
	Line int
	// Directive is its name. The rest may hold a secret.
	Directive string
	Err       error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

type parser struct {
	Snippet
	instructions int
	sequences    map[string]bool
	// chained is set while the last rule waits for the next of its chain, and skipped if that rule was left out.
	chained, skipped bool
}

// Parse reads a snippet. An error about one directive is an *Error.
func Parse(text string) (*Snippet, error) {
	control := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
	if len(text) > maxSnippet {
		return nil, fmt.Errorf("it is over the limit of %d KiB", maxSnippet>>10)
	} else if !utf8.ValidString(text) || strings.ContainsFunc(text, control) {
		return nil, errors.New("it has a control character, or is not UTF-8")
	}
	p := &parser{Snippet: Snippet{Text: text}, sequences: map[string]bool{}}
	if err := p.read(text); err != nil {
		return nil, err
	}
	if p.chained {
		return nil, errors.New("its last rule has the action chain, but no rule follows")
	}
	return &p.Snippet, nil
}

var switchesOn = regexp.MustCompile(`(?i)ruleengine\W+on\b|^secremoterules`)

// MayBlock reports whether a text that Parse refuses could have had ModSecurity refuse a request.
func MayBlock(text string) bool {
	for _, line := range lines(text) {
		if switchesOn.MatchString(line) {
			return true
		}
		if strings.HasPrefix(strings.ToLower(line), "include") {
			if _, err := Parse(line); err != nil {
				return true
			}
		}
	}
	return false
}

func (p *parser) read(text string) error {
	for number, line := range lines(text) {
		all, err := words(line)
		if len(all) > 0 {
			err = p.directive(strings.ToLower(all[0]), all[1:])
		}
		if err != nil {
			name, _, _ := strings.Cut(line, " ")
			return &Error{Line: number, Directive: fmt.Sprintf("%.40s", name), Err: err}
		}
	}
	return nil
}

func (p *parser) note(text string) {
	if !slices.Contains(p.Notes, text) {
		p.Notes = append(p.Notes, text)
	}
}

// rule reads a SecRule, or a SecAction if it has no variables.
func (p *parser) rule(variables, operator, list string) error {
	actions, err := p.actions(list)
	if err != nil {
		return err
	}
	follows := p.chained
	p.chained = has(actions, "chain")
	if !follows {
		p.skipped = oneOf(valueOf(actions, "phase"), "3 4")
	}
	if p.skipped {
		if has(actions, "block deny drop redirect setvar") {
			return errors.New("responses are not inspected, so a rule of phase 3 or 4 cannot be enforced")
		}
		return nil
	}
	head := "SecAction "
	if variables != "" {
		if head, err = p.condition(variables, operator); err != nil {
			return err
		}
	}
	if follows {
		return p.link(head, actions)
	}
	id, _ := strconv.Atoi(valueOf(actions, "id"))
	if id == 0 {
		return errors.New("the rule has no id")
	}
	s := statement{id: id, text: head + joinActions(actions)}
	if variables == "" && !p.chained {
		s.anonymous = head + joinActions(append(without(actions, "id"), action{name: "nolog"}))
	}
	p.statements = append(p.statements, s)
	return nil
}

func (p *parser) condition(variables, operator string) (string, error) {
	targets, err := p.targets(variables)
	if err != nil {
		return "", err
	}
	operator, err = p.operator(operator)
	return "SecRule " + strings.Join(targets, "|") + ` "` + operator + `" `, err
}

// link adds a rule to the chain of the last one.
func (p *parser) link(head string, actions []action) error {
	if has(actions, disruptive) {
		return errors.New("only the first rule of a chain may have a disruptive action")
	}
	// Coraza takes no empty list.
	actions = append(without(actions, "id phase"), action{name: "noauditlog"})
	p.statements[len(p.statements)-1].text += "\n" + head + joinActions(actions)
	return nil
}
