package snippet

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

const (
	maxVariables = 32
	maxValue     = 2 << 10
)

var (
	reference = regexp.MustCompile(`\$(?:\{\w+\}|[A-Za-z_]\w*)`)
	plainName = regexp.MustCompile(`^\$[A-Za-z_]\w*$`)
	// reserved are read by nginx or by ingress-nginx's own configuration, so setting one does more than it shows.
	reserved = regexp.MustCompile(`^(?:(?:proxy|pass|upstream|balancer|ssl|limit|opentelemetry|modsecurity)_.*|` +
		`auth_(?:cookie|path|keepalive_share_vars|response_headers)|authheader\d+|(?:tmp_)?cache_key|` +
		`connection_upgrade|full_x_forwarded_for|location_path|remote_user|loggable|literal_dollar)$`)
)

// nameOf is in lower case, as nginx ignores the case of a variable.
func nameOf(reference string) string { return strings.ToLower(strings.Trim(reference, "${}")) }

func walk(directives []directive, visit func(directive)) {
	for _, d := range directives {
		visit(d)
		walk(d.block, visit)
	}
}

// declare finds the variables of the script. One that the snippet never reads is there for something
// else, such as a plugin that guards, unless it only copies a part of the request, as for a log.
func (p *parser) declare(script, readers []directive) {
	read := map[string]bool{}
	walk(readers, func(d directive) {
		for i, arg := range d.args {
			for _, ref := range reference.FindAllString(arg, -1) {
				read[nameOf(ref)] = read[nameOf(ref)] || d.name != "set" || i > 0
			}
		}
	})
	for variable := range p.authVariables {
		read[nameOf(variable)] = false
	}
	copies := requestCopies(script)
	walk(script, func(d directive) {
		if d.name != "set" || len(d.args) != 2 || !plainName.MatchString(d.args[0]) || p.choosesUpstream(d) {
			return
		}
		switch name := nameOf(d.args[0]); {
		case slices.Contains(p.Variables, name) && (read[name] || isCopy(d.args[1], copies)):
		case syntax.IsVariable(name) || reserved.MatchString(name):
			p.fail(d, fmt.Errorf("$%.40s is one of nginx's own variables", name))
		case !read[name] && (!isCopy(d.args[1], copies) || p.authVariables[d.args[0]] != ""):
			p.fail(d, fmt.Errorf("$%.40s is for something outside the snippet's own conditions and headers", name))
		case len(p.Variables) == maxVariables:
			p.fail(d, fmt.Errorf("there are over %d variables", maxVariables))
		default:
			p.Variables = append(p.Variables, name)
		}
	})
}

// requestCopies tells, for each variable of a script, whether it only ever holds a part of the request.
func requestCopies(script []directive) map[string]bool {
	copies := map[string]bool{}
	walk(script, func(d directive) {
		if d.name == "set" && len(d.args) == 2 {
			sofar, known := copies[nameOf(d.args[0])]
			copies[nameOf(d.args[0])] = (sofar || !known) && (d.args[1] == "" || isCopy(d.args[1], copies))
		}
	})
	return copies
}

func isCopy(value string, copies map[string]bool) bool {
	name := nameOf(value)
	return (value == "$"+name || plainName.MatchString(value)) && (copies[name] || syntax.IsVariable(name))
}

// goesOn reports whether a directive is a rewrite after which the script runs on.
func goesOn(d directive) bool { return d.name == "rewrite" && len(d.args) == 2 && !absolute(d.args[1]) }

// checkSavedPaths refuses a script that reads a copy of $uri after going on from a rewrite.
// A variable stands for the text that it was set to, so it would give the new path.
func (p *parser) checkSavedPaths(script []directive) {
	saved, stale := map[string]bool{}, map[string]bool{}
	walk(script, func(d directive) {
		args, copies := d.args, false
		if len(args) > 0 && (d.name == "set" || d.name == "rewrite") {
			args = args[1:]
		}
		for _, ref := range reference.FindAllString(strings.Join(args, " "), -1) {
			name := nameOf(ref)
			if copies = copies || saved[name] || name == "uri" || name == "document_uri"; stale[name] {
				p.fail(d, fmt.Errorf("$%.40s holds $uri from before a rewrite: read it before the rewrite, or use $request_uri", name))
			}
		}
		switch {
		case d.name == "set" && copies && slices.Contains(p.Variables, nameOf(d.args[0])):
			saved[nameOf(d.args[0])] = true
		case goesOn(d):
			maps.Copy(stale, saved)
		}
	})
}

func (p *parser) set(d directive, b *branch) error {
	if p.choosesUpstream(d) {
		return p.setUpstream(d, b)
	}
	if len(d.args) != 2 || !plainName.MatchString(d.args[0]) || !slices.Contains(p.Variables, nameOf(d.args[0])) {
		return errShape
	}
	return p.store(nameOf(d.args[0]), d.args[1], b.captures, b)
}

func (p *parser) store(name, text string, captures groups, b *branch) error {
	// Braces keep a name apart from the text that comes to follow it.
	value := reference.ReplaceAllStringFunc(p.expand(text, *b), func(ref string) string { return "${" + strings.Trim(ref, "${}") + "}" })
	value = p.saveCaptures(value, captures)
	if _, err := p.text(value, syntax.ProxyOnly...); err != nil {
		return err
	}
	if len(value) > maxValue {
		return errors.New("the value is too long")
	}
	b.assign(name, value)
	return nil
}

// expand fills in the snippet's own variables. One that the branch has not set is empty.
func (p *parser) expand(text string, b branch) string {
	if p.work += len(text); len(p.Variables)+len(b.variables) == 0 {
		return text
	}
	return reference.ReplaceAllStringFunc(text, func(ref string) string {
		value, set := b.variables[nameOf(ref)]
		lookedUp := set && p.lookups[nameOf(ref)] != nil
		if !lookedUp && !slices.Contains(p.Variables, nameOf(ref)) || p.exhausted() {
			return ref
		}
		p.work, p.Growth = p.work+len(value), p.Growth+len(value)
		return value
	})
}

// expanded leaves alone a first argument in which nginx reads no variable.
func (p *parser) expanded(d directive, b branch) directive {
	d.args = slices.Clone(d.args)
	for i, arg := range d.args {
		if i > 0 || d.name != "rewrite" {
			d.args[i] = p.expand(arg, b)
		}
	}
	return d
}
