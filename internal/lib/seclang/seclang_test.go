package seclang

import (
	"strings"
	"testing"
)

func link(texts ...string) (*Program, error) {
	var snippets []*Snippet
	for _, text := range texts {
		s, err := Parse(text)
		if err != nil {
			return nil, err
		}
		snippets = append(snippets, s)
	}
	return Link(snippets...)
}

// refused has snippets that reach beyond the request or are malformed, with a part of the error.
var refused = map[string]string{
	"Include rules.conf":                                  "can be included",
	"Include " + coreDir + "rules/../../own.conf":         "can be included",
	"SecRemoteRules key https://rules.test/":              "beyond the request",
	"SecUploadDir uploads":                                "beyond the request",
	"SecRuleScript a.lua":                                 "beyond the request",
	`SecRule ARGS "@pmFromFile words" id:1`:               "@pmFromFile",
	`SecRule ARGS "@ipMatchFromFile ranges" id:1`:         "@ipMatchFromFile",
	`SecRule FILES "@inspectFile scan" id:1`:              "@inspectFile",
	`SecRule REMOTE_ADDR "@rbl list.test" id:1`:           "@rbl",
	`SecRule ENV:HOME a id:1`:                             "ENV",
	`SecRule ARGS "@streq %{env.HOME}" id:1`:              "ENV",
	`SecAction id:1,exec:a.sh`:                            "exec",
	`SecAction id:1,setenv:a=b`:                           "setenv",
	`SecAction id:1,setvar:ip.count=+1`:                   "outlives",
	`SecAction id:1,ctl:debugLogLevel=9`:                  "debugLogLevel",
	`SecRule ARGS a id:1,phase:4,deny`:                    "responses",
	`SecRule ARGS "(?=a)" id:1`:                           "RE2",
	`SecRule ARGS "(abcdefghijk){1000}" id:1`:             "instructions",
	`SecRule REMOTE_ADDR "@ipMatch 10.0.0.1,office" id:1`: "office",
	`SecRule ARGS a"b id:1`:                               "double quote",
	`SecRule ARGS a deny`:                                 "no id",
	`SecRule ARGS a id:1,chain`:                           "chain",
	"SecAction id:1\nSecAction id:1":                      "two rules",
	"# comment\n\nSecRuleEngine Yes":                      "line 3",
	`SecRule ARGS "a id:1`:                                "not closed",
	strings.Repeat("#", maxSnippet+1):                     "64 KiB",
}

func TestRefusals(t *testing.T) {
	for text, want := range refused {
		if _, err := link(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gives %v, want %q in it", text, err, want)
		}
	}
}

func TestLogFilesAreNotedAndNeverNamedToCoraza(t *testing.T) {
	s, err := Parse("SecAuditLog /a/file\nSecDebugLog /a/file\nSecTmpDir /a/file\nSecDataDir /a/file")
	if err != nil || len(s.Notes) != 1 {
		t.Fatalf("got %+v, %v", s, err)
	}
	if program, _ := Link(s); strings.Contains(program.Directives, "/a/file") {
		t.Error(program.Directives)
	}
}

func TestMayBlock(t *testing.T) {
	for text, want := range map[string]bool{
		"SecRuleEngine DetectionOnly\nSecAuditEngine On\nSecRuleScript a": false,
		"# SecRuleEngine On\n" + CoreRules().Text:                         false,
		`secruleengine "on"`:               true,
		"SecAction id:1,ctl:ruleEngine=On": true,
		"Include own.conf":                 true,
	} {
		if got := MayBlock(text); got != want {
			t.Errorf("%q gives %t", text, got)
		}
	}
}

// No text may have Coraza given a directive, or a file, outside these.
func FuzzOnlyKnownDirectivesAreWritten(f *testing.F) {
	const written = `SecRuleEngine SecRequestBodyAccess SecAuditEngine SecArgumentsLimit SecRequestBodyJsonDepthLimit
		SecDefaultAction SecAction SecRule SecMarker SecRuleRemoveById SecRuleRemoveByTag SecRuleUpdateTargetById
		SecRuleUpdateTargetByTag SecRuleUpdateActionById`
	for text := range refused {
		f.Add(text[:min(len(text), 100)])
	}
	f.Add(recommended + CoreRules().Text)
	f.Fuzz(func(t *testing.T, text string) {
		program, err := link(text)
		if err != nil {
			return
		}
		for line := range strings.SplitSeq(program.Directives, "\n") {
			name, rest, _ := strings.Cut(line, " ")
			known := oneOf(name, written) || name == "Include" && strings.HasPrefix(rest, "@owasp_crs/REQUEST-")
			if !known || strings.HasSuffix(line, `\`) || strings.HasSuffix(line, "`") {
				t.Errorf("%q is written", line)
			}
		}
	})
}
