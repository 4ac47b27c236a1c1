package options

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/guard"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
)

// Parse applies an Ingress's annotations to the defaults of its class.
func (g *Global) Parse(nginxClass bool, annotations map[string]string) (*Options, []annotation.Finding) {
	defaults := g.Defaults(nginxClass)
	given, findings := table.Recognise(annotations)
	findings = append(withKeysExplained(findings), g.inheritedFaults(given)...)
	if len(given) == 0 {
		return defaults, findings
	}

	o := *defaults
	if given["auth-url"] != "" {
		// An Ingress's own auth server takes nothing from the global one.
		o.External, o.AuthSnippet = guard.DefaultExternal(), &snippet.Snippet{}
	}
	errs := g.policy.forbidden(given)
	table.Read(&o, given, errs)
	o.Rewriting.Unclear = errs["rewrite-target"] != nil || errs["use-regex"] != nil
	if o.External.Global {
		// Nor can an Ingress change how the global one is asked.
		skip := o.External.Skip
		o.External, o.AuthSnippet = defaults.External, defaults.AuthSnippet
		o.External.Skip = skip
	}
	instead := func(name string) string { return g.insteadOfAnnotation(name, nginxClass) }
	findings = append(findings, o.applyTuning(g, given, instead)...)
	findings = append(findings, g.modSecurity.apply(&o, given)...)
	o.Guards = table.Guards(given, errs)
	for _, f := range table.Judge(&o, given, errs) {
		switch f.Code {
		case problem.AnnotationInvalid:
			f.Instead, f.AsInNginx = instead(f.Setting()), nginxDefaults(f.Setting(), given[f.Setting()])
		case problem.AnnotationRefused:
			f.Instead = malformedEffects[f.Setting()]
		}
		findings = append(findings, f)
	}
	return &o, findings
}

// withKeysExplained says so of an unknown annotation that is a key of the ConfigMap.
func withKeysExplained(findings []annotation.Finding) []annotation.Finding {
	for i := range findings {
		f := &findings[i]
		name := f.Setting()
		if k, isKey := keys[name]; isKey && f.Code == problem.AnnotationUnknown && table.Row(name) == nil {
			f.Message, f.Fix = "ingress-nginx has this only as a key of its ConfigMap", "remove it, or ask the operator to set it"
			f.AsInNginx = k.guard == annotation.Nothing
		}
	}
	return findings
}

// nginxDefaults reports whether ingress-nginx also takes the default in place of a malformed value.
// It does so for a timeout that is no number, such as 60s.
func nginxDefaults(name, value string) bool {
	_, err := strconv.Atoi(value)
	return err != nil && slices.Contains([]string{"proxy-connect-timeout", "proxy-read-timeout", "proxy-send-timeout"}, name)
}

// inheritedFaults are the ConfigMap's unusable guards that the Ingress has no annotation in place of.
func (g *Global) inheritedFaults(given annotation.Values) (findings []annotation.Finding) {
	replaced := func(name string) bool {
		isSwitch := name == "enable-global-auth" || name == enableModSecurity
		return given[name] != "" && (!isSwitch || slices.Contains(annotation.False, given[name]))
	}
	for _, broken := range g.brokenGuards {
		if !slices.ContainsFunc(broken.unless, replaced) {
			findings = append(findings, broken.Finding)
		}
	}
	return findings
}

// directive is one that stands for an annotation, and the snippet that it is in.
type directive struct {
	source string
	snippet.Annotation
}

// Directive names the snippet that has set an annotation's value, and gives that as it was written.
// Both are empty if no snippet has.
func (o *Options) Directive(name string) (source, value string) {
	for _, d := range slices.Backward(o.directives) {
		if d.Name == name {
			return d.source, d.Value
		}
	}
	return "", ""
}

const (
	uncached       = "nothing is cached, so every request is passed on"
	uncachedFix    = "remove the proxy_cache directives, and cache elsewhere if the load needs it"
	stillHidden    = "the backend's header still does not reach the client"
	stillHiddenFix = "set the header with more_set_headers"
)

// applyTuning lets a snippet's tuning directives stand for annotations that are not given.
func (o *Options) applyTuning(g *Global, given annotation.Values, instead func(string) string) (findings []annotation.Finding) {
	for _, source := range []struct {
		name string
		*snippet.Snippet
	}{{"server-snippet", o.ServerSnippet}, {"configuration-snippet", o.Snippet}, {"auth-snippet", o.AuthSnippet}} {
		report := func(code problem.Code, value, message, fix string) {
			findings = append(findings, annotation.Finding{Problem: problem.Problem{
				Code: code, Annotation: annotation.Key(source.name), Value: value, Message: message, Fix: fix,
			}})
		}
		for _, tuning := range source.Annotations {
			row := table.Row(tuning.Name)
			if given[row.Name] != "" {
				continue
			}
			if row.Value.Parse(o, tuning.Value) == nil {
				o.directives = append(o.directives, directive{source.name, tuning})
				continue
			}
			report(problem.AnnotationInvalid, tuning.Value,
				"the directive that stands for "+row.Name+" is malformed", "write "+row.Value.Accepts)
			findings[len(findings)-1].Instead = instead(row.Name)
		}
		for _, setting := range source.Global {
			if !g.has(setting) {
				report(problem.AnnotationInactive, setting.Written, "a directive sets for one host what Envoy sets for all",
					"ask the operator to set "+setting.Key+" in the ConfigMap")
			}
		}
		if source.Uncached {
			report(problem.AnnotationInactive, source.Idle.Uncached, uncached, uncachedFix)
		}
		if source.StillHidden != "" {
			report(problem.AnnotationInactive, source.StillHidden, stillHidden, stillHiddenFix)
		}
		if len(source.Ignored) > 0 {
			report(problem.AnnotationNotNeeded, source.Idle.Ignored, "Envoy has no use for "+strings.Join(source.Ignored, ", "),
				"nothing; these directives can be removed")
		}
	}
	return findings
}

// DecidingNames keeps only the annotations that decide which names an Ingress has, and whether it
// is a canary.
func DecidingNames(annotations map[string]string) map[string]string {
	kept := map[string]string{}
	for _, name := range []string{"canary", "server-alias", "from-to-www-redirect"} {
		if value, ok := annotations[annotation.Key(name)]; ok {
			kept[annotation.Key(name)] = value
		}
	}
	return kept
}
