package options

import (
	"errors"
	"slices"

	"github.com/lintel-ingress/lintel/internal/lib/seclang"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// modSecurity is what an Ingress, or the ConfigMap, says of ModSecurity.
type modSecurity struct {
	on, coreRules bool
	// noCoreRules is set by an annotation that says false, which needs nothing else to be true.
	noCoreRules   bool
	snippet       *seclang.Snippet
	transactionID model.Text
}

// globalModSecurity is the ConfigMap's.
type globalModSecurity struct {
	modSecurity
	// unusable is set if a key cannot be served, and mayBlock if that key might have had requests refused.
	unusable, mayBlock bool
}

const (
	enableModSecurity  = "enable-modsecurity"
	modSecuritySnippet = "modsecurity-snippet"
	enableCoreRules    = "enable-owasp-core-rules"

	onlyRequests = "only requests are inspected, so the Core Rule Set's rules for responses do not run"
	ruleFix      = "correct or remove the directive"
)

var modSecurityNames = []string{enableModSecurity, enableCoreRules, modSecuritySnippet, "modsecurity-transaction-id"}

var withModSecurity = annotation.Given(enableModSecurity, func(o *Options) bool { return o.modSecurity.on })

var modSecurityAnnotations = []Annotation{
	{Name: enableModSecurity, Guard: annotation.Paths,
		Does:  "Has [rules](modsecurity.md) inspect requests. They only log, unless a snippet says `SecRuleEngine On`.",
		Value: annotation.Store(syntax.Bool, func(o *Options) *bool { return &o.modSecurity.on })},
	{Name: enableCoreRules, Does: "Adds the OWASP Core Rule Set.", Guard: annotation.Paths,
		Needs: annotation.Given(enableModSecurity,
			func(o *Options) bool { return o.modSecurity.on || o.modSecurity.noCoreRules }),
		Difference: onlyRequests, DiffersIf: func(o *Options) bool { return o.modSecurity.coreRules },
		Value: annotation.Parsed(syntax.Bool.Accepts, func(o *Options, s string) (err error) {
			m := &o.modSecurity
			m.coreRules, err = syntax.Bool.Parse(s)
			m.noCoreRules = err == nil && !m.coreRules
			return err
		})},
	{Name: modSecuritySnippet, Does: "Rules, exclusions and settings, in place of the recommended ones.",
		Difference: "a directive that reaches beyond the request fails closed", Narrower: true,
		Snippet: true, Guard: annotation.Paths, Needs: withModSecurity,
		Value: annotation.Parsed("ModSecurity directives", func(o *Options, s string) (err error) {
			o.modSecurity.snippet, err = seclang.Parse(s)
			return refuseRules(err, ruleFix+", "+waive)
		})},
	{Name: "modsecurity-transaction-id", Does: "Names the request in its audit record.", Needs: withModSecurity,
		Value: annotation.Store(syntax.Template("printable ASCII text, with variables", `[ -~]*`),
			func(o *Options) *model.Text { return &o.modSecurity.transactionID })},
}

// The keys are read in the order of their names, so the snippet's parser knows the other two.
var modSecurityKeys = map[string]key{
	enableModSecurity: modSecurityFlag(func(m *modSecurity) *bool { return &m.on }),
	"enable-owasp-modsecurity-crs": modSecurityFlag(func(m *modSecurity) *bool { return &m.coreRules }).
		differing(onlyRequests, func(g *Global, _ string) bool { return g.modSecurity.on && g.modSecurity.coreRules }),
	modSecuritySnippet: modSecurityKey(annotation.Parsed("ModSecurity directives", readGlobalRules)).
		differing("audit records go to the agent's log, responses are not inspected, exclusion plugins are not read, "+
			"and the limits on bodies have a ceiling",
			func(g *Global, _ string) bool { return g.modSecurity.on && len(g.modSecurity.snippet.Notes) > 0 }),
}

// modSecurityKey closes Ingresses only if it may have been a guard. Rules that only log are none.
func modSecurityKey(value annotation.Value[Global]) key {
	return key{value: value, unless: []string{enableModSecurity}, mayGuard: true,
		closesIf: func(g *Global) bool { return g.modSecurity.mayBlock }}
}

func modSecurityFlag(field func(*modSecurity) *bool) key {
	return modSecurityKey(annotation.Parsed(syntax.Bool.Accepts, func(g *Global, s string) (err error) {
		m := &g.modSecurity
		*field(&m.modSecurity), err = syntax.Bool.Parse(s)
		m.mayBlock = err != nil && (m.on || field(&m.modSecurity) == &m.on)
		return err
	}))
}

func readGlobalRules(g *Global, text string) (err error) {
	m := &g.modSecurity
	if m.snippet, err = seclang.Parse(text); err == nil {
		_, err = seclang.Link(m.loads(modSecurity{})...)
	}
	if err != nil {
		m.snippet, m.unusable, m.mayBlock = nil, m.on, m.on && seclang.MayBlock(text)
	}
	return refuseRules(err, ruleFix)
}

func refuseRules(err error, fix string) error {
	if err == nil {
		return nil
	}
	refusal := annotation.Refusal{Why: err.Error(), Fix: fix}
	if fault, ok := errors.AsType[*seclang.Error](err); ok {
		refusal.Why, refusal.Quote = "the directive on "+fault.Error(), fault.Directive
	}
	return refusal
}

// loads lists the rules of an Ingress as ingress-nginx's template does: its own, and then the ConfigMap's.
func (m *globalModSecurity) loads(own modSecurity) (all []*seclang.Snippet) {
	if own.snippet != nil {
		all = append(all, own.snippet)
	} else if !m.on {
		all = append(all, seclang.Recommended())
	}
	if own.coreRules && !m.coreRules {
		all = append(all, seclang.CoreRules())
	}
	if !m.on {
		return all
	}
	if m.snippet != nil {
		all = append(all, m.snippet)
	} else {
		all = append(all, seclang.Recommended())
	}
	if m.coreRules {
		all = append(all, seclang.CoreRules())
	}
	return all
}

// link sets o.WAF from the Ingress's rules and the ConfigMap's.
func (m *globalModSecurity) link(o *Options) error {
	if o.WAF = nil; !o.modSecurity.on {
		return nil
	}
	snippets := m.loads(o.modSecurity)
	program, err := seclang.Link(snippets...)
	if err != nil || program.Off {
		return err
	}
	o.WAF = &model.WAF{Blocks: program.Blocks, CoreRules: program.CoreRules, BodyLimit: uint32(program.BodyLimit),
		TransactionID: o.modSecurity.transactionID}
	for _, s := range snippets {
		o.WAF.Rules = append(o.WAF.Rules, s.Text)
	}
	return nil
}

// setDefaults gives a class the ConfigMap's rules.
func (m *globalModSecurity) setDefaults(o *Options) {
	o.modSecurity.on = m.on
	_ = m.link(o) // readGlobalRules has dropped a snippet that does not link.
}

// apply settles the rules of an Ingress that has annotations, and says what is amiss with the whole.
func (m *globalModSecurity) apply(o *Options, given annotation.Values) (findings []annotation.Finding) {
	if !slices.ContainsFunc(modSecurityNames, func(name string) bool { return given[name] != "" }) {
		return nil
	}
	report := func(closes annotation.Reach, code problem.Code, name, message, fix string) {
		findings = append(findings, annotation.Finding{Closes: closes, Problem: problem.Problem{
			Code: code, Annotation: annotation.Key(name), Message: message, Fix: fix,
		}})
	}
	own := o.modSecurity
	if err := m.link(o); err != nil {
		report(annotation.Paths, problem.SnippetRefused, modSecuritySnippet, err.Error(), ruleFix+", "+waive)
	}
	if o.WAF == nil {
		return findings
	}
	if m.unusable && !m.mayBlock && o.WAF.Blocks {
		report(annotation.Paths, problem.SettingRefused, modSecuritySnippet,
			"it enforces the rules of the controller's ConfigMap, which are unusable", "ask the operator to correct them")
	}
	if own.coreRules && !o.WAF.CoreRules {
		report(annotation.Nothing, problem.AnnotationInactive, enableCoreRules,
			"as in ingress-nginx, it is ignored where the ConfigMap has enable-owasp-modsecurity-crs without "+enableModSecurity,
			"ask the operator to set both keys or neither")
	}
	if own.snippet != nil {
		for _, note := range own.snippet.Notes {
			report(annotation.Nothing, problem.AnnotationDiffers, modSecuritySnippet, note,
				"nothing, unless something depends on it")
		}
	}
	return findings
}
