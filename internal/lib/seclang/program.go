package seclang

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The most that is inspected of a request, whatever the rules ask for.
const (
	maxBody = 13107200
	// MaxFields is the bytes of a body outside its uploaded files. Every rule may scan all of them.
	MaxFields    = 1 << 20
	maxArguments = 10000
	maxDepth     = 1024
)

const (
	// maxUpdates bounds the variables and actions that updates add to rules.
	maxUpdates = 20000
	// rulesOfATag is what an update by tag counts as.
	rulesOfATag = 100
)

// Program is several snippets as one rule set.
type Program struct {
	// Directives are for Coraza, with the Core Rule Set as its file system.
	Directives string
	// Off is set if no rule runs, and Blocks if one may refuse a request.
	Off, Blocks bool
	CoreRules   bool
	// BodyLimit is the most bytes of a body that are inspected, or 0 if bodies are not. FieldsLimit is the most
	// outside the files of a body that is parsed.
	BodyLimit, FieldsLimit int
	// Partial inspects the start of a longer body, instead of refusing it.
	Partial bool
	// AuditAll asks for a record of every request. Tags go in each record.
	AuditAll bool
	Tags     []string
}

// Link joins snippets as ModSecurity does. Rules run in the order given, the first snippet with a setting decides
// it, and exclusions and default actions hold for all rules, wherever they stand.
func Link(snippets ...*Snippet) (*Program, error) {
	l := &linker{owners: map[int]*Snippet{}, files: map[string]bool{}}
	for _, s := range snippets {
		l.merge(s)
	}
	program := l.program()
	l.writeSettings()
	for _, s := range snippets {
		if err := l.writeRules(s); err != nil {
			return nil, err
		}
	}
	if err := l.writeUpdates(); err != nil {
		return nil, err
	}
	for _, ids := range l.removedIDs {
		l.write("SecRuleRemoveById %s", ids)
	}
	program.Directives = strings.Join(append(l.out, l.removals...), "\n")
	for line := range strings.Lines(program.Directives) {
		if len(line) > maxDirective {
			return nil, fmt.Errorf("a directive is over the limit of %d KiB", maxDirective>>10)
		}
	}
	program.CoreRules = len(l.files) > 0
	return program, nil
}

type linker struct {
	// Snippet is the sum of all, but for their statements.
	Snippet
	out    []string
	owners map[int]*Snippet
	files  map[string]bool
}

func (l *linker) write(format string, args ...any) {
	l.out = append(l.out, fmt.Sprintf(format, args...))
}

func (l *linker) merge(s *Snippet) {
	a, b := l.settings, s.settings
	l.settings = settings{
		cmp.Or(a.engine, b.engine), cmp.Or(a.bodyAccess, b.bodyAccess), cmp.Or(a.limitAction, b.limitAction),
		cmp.Or(a.audit, b.audit), cmp.Or(a.bodyLimit, b.bodyLimit), cmp.Or(a.fieldsLimit, b.fieldsLimit),
		cmp.Or(a.arguments, b.arguments), cmp.Or(a.depthLimit, b.depthLimit),
	}
	l.defaults, l.updates = append(l.defaults, s.defaults...), append(l.updates, s.updates...)
	l.removals, l.removedIDs = append(l.removals, s.removals...), append(l.removedIDs, s.removedIDs...)
	l.early = append(l.early, s.early...)
	l.turnsOn, l.readsBody = l.turnsOn || s.turnsOn, l.readsBody || s.readsBody
}

// limit is a setting that ModSecurity enforces only through a rule, which users may remove.
func (l *linker) limit(setting, rule, most int) int {
	if setting == 0 || slices.ContainsFunc(l.removedIDs, func(r idRange) bool { return r.holds(rule) }) {
		return most
	}
	return setting
}

func (l *linker) program() *Program {
	s := l.settings
	p := &Program{
		Off: s.engine == "Off", Blocks: s.engine == "On" || l.turnsOn && s.engine != "Off",
		FieldsLimit: l.limit(s.fieldsLimit, bodyErrorRule, MaxFields),
		Partial:     s.limitAction == "ProcessPartial", AuditAll: s.audit == "On",
	}
	if s.bodyAccess != "Off" || l.readsBody {
		p.BodyLimit = cmp.Or(s.bodyLimit, maxBody)
	}
	if !p.Blocks {
		p.BodyLimit = min(p.BodyLimit, MaxFields) // Holding more would delay an upload for a line in the log.
	}
	for _, a := range slices.Concat(l.defaults...) {
		if a.name == "tag" && !slices.Contains(p.Tags, a.value) {
			p.Tags = append(p.Tags, a.value)
		}
	}
	return p
}

// defaultsOf has one action of each kind, and the disruptive one first. A later action displaces an earlier.
func (l *linker) defaultsOf(phase string) []action {
	merged := []action{{name: "pass"}, {name: "log"}, {"phase", phase}}
	for _, list := range l.defaults {
		if valueOf(list, "phase") != phase {
			continue
		}
		for _, a := range list {
			switch {
			case oneOf(a.name, disruptive):
				merged[0] = a
			case oneOf(a.name, "log nolog"):
				merged[1] = a
			case a.name == "status":
				merged = append(merged[:3], a)
			}
		}
	}
	return merged
}

func (l *linker) writeSettings() {
	s := l.settings
	l.write("SecRuleEngine %s", cmp.Or(s.engine, "DetectionOnly"))
	l.write("SecRequestBodyAccess %s", cmp.Or(s.bodyAccess, "On"))
	l.write("SecAuditEngine Off")
	l.write("SecArgumentsLimit %d", l.limit(s.arguments, argumentsRule, maxArguments))
	l.write("SecRequestBodyJsonDepthLimit %d", cmp.Or(s.depthLimit, maxDepth))
	for _, phase := range []string{"1", "2", "5"} {
		l.write("SecDefaultAction %s", joinActions(l.defaultsOf(phase)))
	}
	for _, a := range l.early {
		l.write("SecAction %s", joinActions([]action{{"phase", "1"}, {name: "pass"}, {name: "nolog"}, a}))
	}
}

func (l *linker) writeRules(s *Snippet) error {
	for _, st := range s.statements {
		ids, text := []int{st.id}, st.text
		switch owner := l.owners[st.id]; {
		case st.file != "" && (l.files[st.file] || !runs(st.file)):
			continue
		case st.file != "":
			ids, text, l.files[st.file] = coreIDs()[st.file], coreText(st.file), true
		case owner != nil && owner != s && st.anonymous != "":
			// ModSecurity lets an Ingress and the ConfigMap each have a SecAction of one id.
			ids, text = nil, st.anonymous
		case st.id == 0:
			ids = nil
		}
		for _, id := range ids {
			if l.owners[id] != nil {
				return fmt.Errorf("two rules have the id %d", id)
			}
			l.owners[id] = s
		}
		l.out = append(l.out, text)
	}
	return nil
}

// writeUpdates leaves out those of rules that are not loaded, which ModSecurity ignores and Coraza refuses.
func (l *linker) writeUpdates() error {
	ids, total := slices.Sorted(maps.Keys(l.owners)), 0
	for _, u := range l.updates {
		targets, actions := strings.Join(u.targets, "|"), slices.Clone(u.actions)
		if i := slices.Index(actions, action{name: "block"}); i >= 0 {
			actions[i] = l.defaultsOf("2")[0]
		}
		size := len(u.targets) + len(actions) + len(targets)/64
		if u.tag != "" {
			l.write("SecRuleUpdateTargetByTag %s %s", u.tag, quoted(targets))
			total += size * rulesOfATag
		}
		for _, id := range ids {
			if !u.ids.holds(id) || total > maxUpdates {
				continue
			}
			if total += size; targets != "" {
				l.write("SecRuleUpdateTargetById %d %s", id, quoted(targets))
			} else if len(actions) > 0 {
				list := joinActions(actions)
				l.write("SecRuleUpdateActionById %d %s", id, list)
				total += len(list) / 64
			}
		}
		if total > maxUpdates {
			return fmt.Errorf("the updates of rules add more than %d variables and actions", maxUpdates)
		}
	}
	return nil
}

func quoted(s string) string { return `"` + s + `"` }
