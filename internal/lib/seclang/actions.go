package seclang

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	disruptive = "allow block deny drop pass redirect"

	transformations = `base64Decode base64DecodeExt cmdLine compressWhitespace cssDecode escapeSeqDecode hexDecode
		htmlEntityDecode jsDecode length lowercase md5 none normalisePath normalisePathWin normalizePath
		normalizePathWin removeComments removeCommentsChar removeNulls removeWhitespace replaceComments replaceNulls
		sha1 trim trimLeft trimRight uppercase urlDecode urlDecodeUni utf8toUnicode`
	// encoders make a value longer each time, so they may only follow a hash.
	encoders = "base64Encode hexEncode urlEncode"
)

var (
	assignment = regexp.MustCompile(`(?i)^(!?)(tx\.[-\w.]+)(?:=(.*))?$`)
	word       = regexp.MustCompile(`^[-\w.:/]+$`)
	// logText takes the characters that could end a value out of text that is only logged or compared.
	logText = strings.NewReplacer(`\'`, "’", `'`, "’", `\`, "/", `"`, "”")
)

// actions reads a list, and leaves out those that have no effect here.
func (p *parser) actions(list string) (kept []action, _ error) {
	all, err := splitActions(list)
	if err != nil {
		return nil, err
	}
	var applied []string
	for _, a := range all {
		if a.name == "t" {
			a.value, err = p.transformation(a.value, applied)
			applied = append(applied, a.value)
		} else {
			a, err = p.action(a)
		}
		if err == nil && (strings.Contains(a.value, "'") || strings.HasSuffix(a.value, `\`)) {
			err = fmt.Errorf("the value of %s has a single quote, or ends in a backslash", a.name)
		}
		if err != nil {
			return nil, err
		}
		if a.name != "" {
			kept = append(kept, a)
		}
	}
	return kept, nil
}

func (p *parser) transformation(name string, applied []string) (string, error) {
	known := spelling(name, transformations)
	if len(applied) > 0 && oneOf(applied[len(applied)-1], "md5 sha1") && known == "" {
		known = spelling(name, encoders)
	}
	if known == "" {
		return "", fmt.Errorf("the transformation %.40q is not supported here", name)
	}
	// Coraza keeps the result of each distinct sequence until the phase ends.
	if p.sequences[strings.Join(applied, " ")+" "+known] = true; len(p.sequences) > maxSequences {
		return "", fmt.Errorf("the rules have more than %d distinct steps of transformation", maxSequences)
	}
	return known, nil
}

func (p *parser) action(a action) (_ action, err error) {
	valid := true
	switch a.name {
	case "accuracy", "maturity", "rev", "ver", "auditlog", "noauditlog":
		return action{}, nil
	case "block", "capture", "chain", "deny", "drop", "log", "multimatch", "nolog", "pass":
		valid = a.value == ""
	case "allow":
		valid = a.value == "" || oneOf(a.value, "phase request")
	case "id", "skip":
		a.value, valid = within(a.value, 1, 1<<31-1)
	case "status":
		a.value, valid = within(a.value, 200, 599)
	case "phase":
		a.value, valid = within(strings.NewReplacer("request", "2", "response", "4", "logging", "5").Replace(a.value), 1, 5)
	case "severity":
		a.value = spelling(a.value, "0 1 2 3 4 5 6 7 emergency alert critical error warning notice info debug")
		valid = a.value != ""
	case "skipafter":
		valid = word.MatchString(a.value)
	case "redirect":
		valid = a.value != "" && !strings.Contains(a.value, "%{")
	case "msg", "logdata", "tag":
		// Coraza keeps a copy of a text with macros for every match. A lone macro copies nothing.
		if a.value = logText.Replace(a.value); macro.FindString(a.value) != a.value || checkMacros(a.value) != nil {
			a.value = strings.ReplaceAll(a.value, "%{", "% {")
		}
		valid = a.value != ""
	case "setvar":
		a.value, err = setVariable(a.value)
	case "ctl":
		return p.control(a.value)
	default:
		return a, fmt.Errorf("the action %.40q is not supported", a.name)
	}
	if !valid {
		err = fmt.Errorf("the value of the action %s is malformed", a.name)
	}
	return a, err
}

// within returns a number in its plain spelling.
func within(s string, low, high int) (string, bool) {
	n, err := strconv.Atoi(s)
	return strconv.Itoa(n), err == nil && low <= n && n <= high
}

func setVariable(text string) (string, error) {
	m := assignment.FindStringSubmatch(strings.Replace(text, "='", "=", 1))
	switch {
	case m == nil:
		return "", errors.New("setvar takes only a variable of TX, as in tx.name=value: nothing outlives a request")
	case m[1] != "" || !strings.Contains(text, "="):
		return m[1] + m[2] + "=1", nil // Coraza needs a value even to remove a variable.
	case strings.Contains(text, "='"):
		m[3] = strings.TrimSuffix(m[3], "'")
	}
	if m[3] == "" {
		return "", errors.New("setvar has an empty value")
	}
	return m[2] + "=" + m[3], checkMacros(m[3])
}

func (p *parser) control(text string) (_ action, err error) {
	written, value, _ := strings.Cut(text, "=")
	name := spelling(written, `auditEngine auditLogParts forceRequestBodyVariable requestBodyAccess requestBodyProcessor
		responseBodyAccess ruleEngine ruleRemoveById ruleRemoveByTag ruleRemoveTargetById ruleRemoveTargetByTag`)
	switch name {
	case "":
		return action{}, fmt.Errorf("ctl:%.40s is not supported", written)
	case "auditEngine", "auditLogParts", "responseBodyAccess":
		return action{}, nil
	case "ruleEngine":
		value = spelling(value, engineModes)
		p.turnsOn = p.turnsOn || value == "On"
	case "requestBodyAccess", "forceRequestBodyVariable":
		value = spelling(value, "On Off")
		p.readsBody = p.readsBody || name == "requestBodyAccess" && value == "On"
	case "requestBodyProcessor":
		value = spelling(value, "JSON MULTIPART URLENCODED XML")
	default:
		value, err = p.exclusion(name, value)
	}
	if err == nil && value == "" {
		err = fmt.Errorf("the value of ctl:%s is malformed", name)
	}
	return action{"ctl", name + "=" + value}, err
}

func (p *parser) exclusion(name, value string) (string, error) {
	which, target, _ := strings.Cut(value, ";")
	if strings.HasSuffix(name, "Id") {
		ids, err := parseRange(which)
		if which = ids.String(); err != nil {
			return "", err
		}
	}
	if !strings.Contains(name, "Target") {
		return which, nil
	}
	targets, err := p.targets(strings.TrimPrefix(target, "!"))
	if err == nil && len(targets) > 1 {
		err = fmt.Errorf("ctl:%s takes one variable", name)
	}
	return which + ";" + strings.Join(targets, ""), err
}

// valueOf is that of the last action of a name.
func valueOf(actions []action, name string) (value string) {
	for _, a := range actions {
		if a.name == name {
			value = a.value
		}
	}
	return value
}

func has(actions []action, names string) bool {
	return slices.ContainsFunc(actions, func(a action) bool { return oneOf(a.name, names) })
}

func without(actions []action, names string) []action {
	return slices.DeleteFunc(slices.Clone(actions), func(a action) bool { return oneOf(a.name, names) })
}

// idRange includes both ends.
type idRange struct{ first, last int }

func parseRange(s string) (idRange, error) {
	low, high, isRange := strings.Cut(s, "-")
	if !isRange {
		high = low
	}
	first, firstErr := strconv.Atoi(low)
	last, lastErr := strconv.Atoi(high)
	if firstErr != nil || lastErr != nil || first < 1 || first > last {
		return idRange{}, fmt.Errorf("%.40q is not a rule's id or a range of them", s)
	}
	return idRange{first, last}, nil
}

func (r idRange) holds(id int) bool { return r.first <= id && id <= r.last }

func (r idRange) String() string {
	if r.first == r.last {
		return strconv.Itoa(r.first)
	}
	return fmt.Sprintf("%d-%d", r.first, r.last)
}
