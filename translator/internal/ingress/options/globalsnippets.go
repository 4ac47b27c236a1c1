package options

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
)

// readFirst is a key that readSnippets has dealt with before the others are read.
var readFirst = key{value: annotation.Parsed("nginx directives from the list of idioms",
	func(*Global, string) error { return nil })}

var snippetKeys = map[string]key{
	snippet.HTTPKey: readFirst, snippet.ServerKey: readFirst, snippet.LocationKey: readFirst,

	"main-snippet": cannot("Envoy has neither nginx's modules nor its process settings", remove),
	"stream-snippet": cannot("raw TCP and UDP configuration cannot be translated",
		"use the TCP and UDP services ConfigMaps"),
}

// readSnippets makes the ConfigMap's snippets the defaults of both classes. One that is not wholly
// understood closes nothing, since that would take every host down at once.
func (g *Global) readSnippets(data map[string]string) (problems []problem.Problem) {
	snippets, outcomes := snippet.ReadConfigMap(data)
	if snippets == nil {
		return nil
	}
	// What could not be served has been left out, so these do not fail.
	location, _ := snippets.Parse("", snippet.Location)
	server, _ := snippets.Parse("", snippet.Server)
	for _, o := range g.classes() {
		o.operatorSnippets, o.Snippet, o.ServerSnippet = snippets, &location, &server
	}
	for _, outcome := range outcomes {
		if outcome.Err != nil {
			p := problem.Problem{
				Code: problem.SettingRefused, Key: outcome.Key, Value: outcome.Offending,
				Message: outcome.Err.Error(), Unenforced: outcome.Unenforced,
				Fix: "use another key or a supported idiom in its place"}
			if outcome.Served || outcome.Unenforced {
				p.Instead = "requests are served without that, and the rest of the snippet applies"
			}
			problems = append(problems, p)
		}
		problems = append(problems, g.applySnippetTuning(outcome, data)...)
	}
	return problems
}

// applySnippetTuning passes over the directives for which there is a key. ingress-nginx writes that key
// into every location, where it displaces them.
func (g *Global) applySnippetTuning(outcome snippet.Outcome, data map[string]string) (problems []problem.Problem) {
	report := func(code problem.Code, value, message, fix string) {
		problems = append(problems, problem.Problem{Code: code, Key: outcome.Key, Value: value,
			Message: message, Fix: fix, Instead: "that is ignored, and the rest of the snippet applies"})
	}
	for _, tuning := range outcome.Annotations {
		switch row := table.Row(tuning.Name); {
		case row.Global && !strings.HasPrefix(row.Name, "relative-"):
			report(problem.SettingNotNeeded, tuning.Value,
				"the key "+row.Name+" displaces a directive, as under ingress-nginx",
				"set that key, and remove the directive")
		case everyClass(row.Value).value.Parse(g, tuning.Value) != nil:
			report(problem.SettingInvalid, tuning.Value,
				"the directive that stands for "+row.Name+" is malformed", "write "+row.Value.Accepts)
		}
	}
	for _, setting := range outcome.Global {
		// The other keys have not been read yet.
		if data[setting.Key] != setting.Value {
			report(problem.SettingRefused, setting.Written, "a directive is not read in place of its key", "set "+setting.Key)
		}
	}
	if outcome.Uncached {
		report(problem.SettingRefused, outcome.Idle.Uncached, uncached, uncachedFix)
	}
	if outcome.StillHidden != "" {
		report(problem.SettingRefused, outcome.StillHidden, stillHidden, stillHiddenFix)
	}
	if len(outcome.Ignored) > 0 {
		names := slices.Compact(slices.Sorted(slices.Values(outcome.Ignored)))
		report(problem.SettingNotNeeded, outcome.Idle.Ignored, "Envoy has no use for "+strings.Join(names, ", "),
			"nothing; these directives can be removed")
	}
	return problems
}

// has reports whether what a directive asks for holds on every host anyway.
func (g *Global) has(setting snippet.GlobalSetting) bool {
	switch setting.Key {
	case "enable-underscores-in-headers":
		return setting.Value == strconv.FormatBool(g.Edge.KeepUnderscores)
	case "limit-req-status-code":
		return setting.Value == strconv.Itoa(g.Edge.RateLimitStatus)
	default:
		return false
	}
}
