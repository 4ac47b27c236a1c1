package options

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/lib/suggest"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// oldPrefix is one that ingress-nginx stopped reading long ago, and that other controllers use.
const oldPrefix = "ingress.kubernetes.io/"

// Finding is a problem and what it closes.
type Finding struct {
	problem.Problem
	Closes Reach
}

// Field is the path of an annotation, for a problem.
func Field(name string) string { return "metadata.annotations[" + Prefix + name + "]" }

// Relevant reports whether an annotation can make a difference.
func Relevant(key string) bool { return strings.Contains(key, oldPrefix) }

// Parse applies an Ingress's annotations to the defaults of its class.
func (g *Global) Parse(nginxClass bool, annotations map[string]string) (*Options, []Finding) {
	defaults := g.Defaults(nginxClass)
	given, findings := recognise(annotations)
	for _, broken := range g.brokenGuards {
		replaced := func(name string) bool {
			return given[name] != "" && (name != "enable-global-auth" || slices.Contains(falseValues, given[name]))
		}
		if !slices.ContainsFunc(broken.unless, replaced) {
			findings = append(findings, broken.Finding)
		}
	}
	if len(given) == 0 {
		return defaults, findings
	}

	o := *defaults
	if given["auth-url"] != "" {
		// An Ingress's own auth server takes nothing from the global one.
		o.External, o.AuthSnippet = defaultExternal(), &snippet.Snippet{}
	}
	errs := map[string]error{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		a := byName[name]
		if given[a.aliasOf] == "" {
			errs[name] = g.parseValue(a, &o, given[name])
		}
	}
	o.Rewriting.Unclear = errs["rewrite-target"] != nil || errs["use-regex"] != nil
	if o.External.Global {
		// Nor can an Ingress change how the global one is asked.
		skip := o.External.Skip
		o.External, o.AuthSnippet = defaults.External, defaults.AuthSnippet
		o.External.Skip = skip
	}
	findings = append(findings, o.applyTuning(given)...)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		findings = append(findings, o.judge(byName[name], given, errs[name])...)
	}
	return &o, findings
}

func (g *Global) parseValue(a *Annotation, o *Options, value string) error {
	if strings.HasSuffix(a.Name, "-snippet") && !g.allowSnippets {
		return refusal{"the ConfigMap's allow-snippet-annotations is false", "remove the snippet, or ask the operator to allow snippets"}
	}
	return a.value.parse(o, value)
}

// recognise picks out our annotations by their short names, and leaves out the empty ones.
func recognise(annotations map[string]string) (given map[string]string, findings []Finding) {
	given = map[string]string{}
	for key, value := range annotations {
		if !Relevant(key) {
			continue
		}
		name := key[strings.LastIndex(key, "/")+1:]
		a, ours := byName[name], key == Prefix+name
		unknown := problem.Problem{Code: problem.AnnotationUnknown, Field: "metadata.annotations[" + key + "]"}
		switch value = strings.TrimSpace(value); {
		case ours && a == nil:
			nearest, _ := suggest.Nearest(name, names)
			unknown.Message, unknown.Fix = "there is no such annotation", "remove it, or correct it; the nearest name is "+Prefix+nearest
			findings = append(findings, Finding{Problem: unknown})
		case !ours && a != nil && annotations[Prefix+name] == "":
			unknown.Message, unknown.Fix = "annotations with this prefix are not read", "rename it to "+Prefix+name
			findings = append(findings, Finding{Problem: unknown})
		case ours && value != "":
			given[name] = value
		case ours && a.Guard != Nothing:
			findings = append(findings, Finding{Problem: problem.Problem{Code: problem.AnnotationEmpty, Field: Field(name),
				Message: "it is empty, so it guards nothing", Fix: "give it a value, or remove it"}})
		}
	}
	return given, findings
}

// applyTuning lets a snippet's tuning directives stand for annotations that are not given.
func (o *Options) applyTuning(given map[string]string) (findings []Finding) {
	for _, source := range []struct {
		name string
		*snippet.Snippet
	}{{"server-snippet", o.ServerSnippet}, {"configuration-snippet", o.Snippet}, {"auth-snippet", o.AuthSnippet}} {
		for _, tuning := range source.Annotations {
			a := byName[tuning.Name]
			if given[a.Name] == "" && a.value.parse(o, tuning.Value) != nil {
				findings = append(findings, Finding{Problem: problem.Problem{Code: problem.AnnotationInvalid, Field: Field(source.name),
					Value: tuning.Value, Message: "the directive that stands for " + a.Name + " is malformed", Fix: "write " + a.Accepts()}})
			}
		}
		for _, key := range source.Global {
			findings = append(findings, Finding{Problem: problem.Problem{Code: problem.AnnotationInactive, Field: Field(source.name),
				Message: "a directive sets for one host what Envoy sets for all", Fix: "ask the operator to set " + key + " in the ConfigMap"}})
		}
		if source.Uncached {
			findings = append(findings, Finding{Problem: problem.Problem{Code: problem.AnnotationInactive, Field: Field(source.name),
				Message: "nothing is cached, so every request is passed on", Fix: "remove the proxy_cache directives, and cache elsewhere if the load needs it"}})
		}
		if len(source.Ignored) > 0 {
			findings = append(findings, Finding{Problem: problem.Problem{Code: problem.AnnotationNotNeeded, Field: Field(source.name),
				Message: "Envoy has no use for " + strings.Join(source.Ignored, ", "), Fix: "nothing; these directives can be removed"}})
		}
	}
	return findings
}

// judge says what became of one annotation, once all are known.
func (o *Options) judge(a *Annotation, given map[string]string, err error) []Finding {
	value := given[a.Name]
	f := Finding{Problem: problem.Problem{Field: Field(a.Name)}}
	// A snippet can hold a token, and the message says where its fault is.
	if !strings.HasSuffix(a.Name, "-snippet") {
		f.Value = redactURL(value)
	}
	switch {
	case given[a.aliasOf] == value:
		return nil
	case given[a.aliasOf] != "":
		f.Code, f.Message, f.Fix = problem.AnnotationInactive, a.aliasOf+" is read in its place", "keep only one of the two"
	case a.needs.holds != nil && !a.needs.holds(o):
		f.Code, f.Message, f.Fix = problem.AnnotationInactive, "it has no effect without "+a.needs.text, "add that, or remove this annotation"
	case err != nil:
		f.Closes = a.Guard
		f.Code, f.Message, f.Fix = explain(err, a.Accepts(), problem.AnnotationInvalid, problem.AnnotationRefused)
		if strings.HasSuffix(a.Name, "-snippet") {
			f.Code = problem.SnippetRefused
		}
	case a.Outcome() == NotNeeded:
		f.Code, f.Message, f.Fix = problem.AnnotationNotNeeded, a.Does, "nothing; the annotation can be removed"
	case a.Outcome() == Differs && !a.narrower:
		f.Code, f.Message, f.Fix = problem.AnnotationDiffers, a.Difference, "nothing, unless the application depends on it"
	}
	if a.Guard != Nothing && (a.Outcome() != Refused || err != nil) {
		o.Guards = append(o.Guards, snippet.Annotation{Name: a.Name, Value: value})
	}
	if f.Code == "" {
		return nil
	}
	return []Finding{f}
}

func explain(err error, accepts string, invalid, refusedCode problem.Code) (code problem.Code, message, fix string) {
	if r, ok := errors.AsType[refusal](err); ok {
		return refusedCode, r.why, r.fix
	}
	return invalid, err.Error(), "write " + accepts
}

func redactURL(value string) string {
	if scheme, rest, ok := strings.Cut(value, "://"); ok {
		authority, _, _ := strings.Cut(rest, "/")
		if at := strings.LastIndex(authority, "@"); at >= 0 {
			return scheme + "://..." + rest[at:]
		}
	}
	return value
}

// entries is a comma-separated list in which empty entries do not count.
func entries[T any](item syntax.Kind[T]) syntax.Kind[[]T] {
	list := syntax.List(item)
	return syntax.Kind[[]T]{Accepts: list.Accepts, Parse: func(s string) ([]T, error) {
		return list.Parse(strings.Join(words(s), ","))
	}}
}

func words(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return strings.ContainsRune(", \t\r\n", r) })
}
