package seclang

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	// logging directives name files and formats. Records go to the agent's log instead.
	logging = `secauditlog secauditlog2 secauditlogdirmode secauditlogfilemode secauditlogformat secauditlogparts
		secauditlogrelevantstatus secauditlogstoragedir secauditlogtype secdebuglog secdebugloglevel`
	// unused directives tune what Coraza lacks, or concern responses.
	unused = `seccollectiontimeout seccomponentsignature seccookieformat secdatadir secpcrematchlimit
		secpcrematchlimitrecursion secrequestbodyinmemorylimit secresponsebodyaccess secresponsebodylimit
		secresponsebodylimitaction secresponsebodymimetype secresponsebodymimetypesclear secstatusengine sectmpdir
		secunicodemapfile secwebappid`
)

var errArguments = errors.New("it has too few or too many arguments")

// directive takes its name in lower case.
func (p *parser) directive(name string, args []string) error {
	switch last := len(args) - 1; {
	case name == "secrule" && (len(args) == 2 || len(args) == 3) && args[0] != "":
		return p.rule(args[0], args[1], strings.Join(args[2:], ""))
	case name == "secaction" && len(args) == 1:
		return p.rule("", "", args[0])
	case p.chained:
		return errors.New("the rule before it has the action chain, so a rule must follow")
	case oneOf(name, logging):
		p.note("audit records go to the agent's log, in a format of its own, and there is no debug log")
	case oneOf(name, unused), name == "secargumentseparator" && slices.Equal(args, []string{"&"}):
	case last < 0, name == "secrule", name == "secaction":
		return errArguments
	case name == "secruleremovebyid":
		return p.removeByID(args)
	case oneOf(name, "secruleupdatetargetbyid secruleupdatetargetbytag secruleupdateactionbyid"):
		if last != 1 {
			return errArguments
		}
		return p.update(name, args[0], args[1])
	default:
		return p.simple(name, strings.Join(args, " "))
	}
	return nil
}

// simple reads a directive with one argument.
func (p *parser) simple(name, value string) error {
	s := &p.settings
	switch name {
	case "include":
		return p.include(value)
	case "secdefaultaction":
		return p.defaultAction(value)
	case "secmarker":
		if !word.MatchString(value) {
			return errors.New("a marker is one word")
		}
		p.statements = append(p.statements, statement{text: "SecMarker " + value})
	case "secruleremovebytag":
		p.removals = append(p.removals, `SecRuleRemoveByTag "`+logText.Replace(value)+`"`)
	case "secruleremovebymsg":
		// Coraza's own directive fails on a rule that has no message.
		p.early = append(p.early, action{"ctl", "ruleRemoveByMsg=" + logText.Replace(value)})
	case "secruleengine":
		return choose(&s.engine, value, engineModes)
	case "secrequestbodyaccess":
		return choose(&s.bodyAccess, value, "On Off")
	case "secrequestbodylimitaction":
		return choose(&s.limitAction, value, "Reject ProcessPartial")
	case "secauditengine":
		return choose(&s.audit, value, "On Off RelevantOnly")
	case "secrequestbodylimit":
		return p.limit(&s.bodyLimit, value, maxBody, "bytes of a body")
	case "secrequestbodynofileslimit":
		return p.limit(&s.fieldsLimit, value, MaxFields, "bytes of a body outside its files")
	case "secargumentslimit":
		return p.limit(&s.arguments, value, maxArguments, "arguments")
	case "secrequestbodyjsondepthlimit":
		return p.limit(&s.depthLimit, value, maxDepth, "levels of JSON")
	default:
		return errors.New("the directive is unknown, or would reach beyond the request")
	}
	return nil
}

func choose(setting *string, value, choices string) error {
	if *setting = spelling(value, choices); *setting == "" {
		return fmt.Errorf("%.40q is not one of %s", value, strings.ReplaceAll(choices, " ", ", "))
	}
	return nil
}

func (p *parser) limit(setting *int, value string, most int, unit string) error {
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil || n < 1 {
		return fmt.Errorf("%.40q is not a positive number", value)
	}
	if *setting = int(min(n, int64(most))); n > int64(most) {
		p.note(fmt.Sprintf("at most %d %s are inspected, which is the limit that holds", most, unit))
	}
	return nil
}

func (p *parser) defaultAction(list string) error {
	actions, err := p.actions(list)
	if err != nil {
		return err
	}
	// Anything else would be repeated in every rule of the Core Rule Set.
	if !has(actions, "phase") || len(without(actions, "phase tag status log nolog allow deny drop pass redirect")) > 0 {
		return errors.New("it needs a phase, and besides takes only a disruptive action, status, log, nolog and tag")
	}
	p.defaults = append(p.defaults, actions)
	return nil
}

func (p *parser) removeByID(args []string) error {
	for entry := range strings.FieldsSeq(strings.ReplaceAll(strings.Join(args, " "), ",", " ")) {
		ids, err := parseRange(entry)
		if err != nil {
			return err
		}
		p.removedIDs = append(p.removedIDs, ids)
	}
	return nil
}

func (p *parser) update(name, which, change string) (err error) {
	var u update
	if strings.HasSuffix(name, "tag") {
		if u.tag = which; !word.MatchString(which) {
			return errors.New("a tag is one word")
		}
	} else if u.ids, err = parseRange(which); err != nil {
		return err
	}
	if name == "secruleupdateactionbyid" {
		u.actions, err = p.newActions(change)
	} else {
		u.targets, err = p.targets(strings.ReplaceAll(change, ",!", "|!"))
	}
	p.updates = append(p.updates, u)
	return err
}

// newActions have no spaces, at which Coraza would cut the directive.
func (p *parser) newActions(list string) ([]action, error) {
	actions, err := p.actions(list)
	for i, a := range actions {
		joined := strings.Join(strings.Fields(a.value), "_")
		if oneOf(a.name, "id phase") || a.name == "t" && a.value != "none" ||
			joined != a.value && !oneOf(a.name, "msg logdata tag") {
			return nil, fmt.Errorf("it cannot give a rule this %s", a.name)
		}
		actions[i].value = joined
	}
	// ModSecurity has users repeat the chain of the rule that they change.
	return without(actions, "chain"), err
}
