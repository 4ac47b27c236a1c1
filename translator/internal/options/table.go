package options

import (
	"slices"

	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Prefix starts the name of every annotation.
const Prefix = "nginx.ingress.kubernetes.io/"

// Outcome is what Lintel does with an annotation.
type Outcome string

// The outcomes.
const (
	Honoured  Outcome = "honoured"
	Differs   Outcome = "differs"
	NotNeeded Outcome = "not needed"
	Refused   Outcome = "refused"
)

// Reach is what a broken guard closes.
type Reach int

const (
	// Nothing is the reach of an annotation that is no guard.
	Nothing Reach = iota
	// Paths are the Ingress's own, but for ACME challenges.
	Paths
	// AllPaths includes those challenges, as address lists apply to them.
	AllPaths
	// Hosts are all paths of the Ingress's hosts, whoever declares them, but for ACME challenges.
	Hosts
)

// parser stores a value in a T.
type parser[T any] struct {
	accepts string
	parse   func(*T, string) error
}

func store[T, V any](kind syntax.Kind[V], field func(*T) *V) parser[T] {
	return parser[T]{kind.Accepts, func(target *T, s string) error {
		value, err := kind.Parse(s)
		if err == nil {
			*field(target) = value
		}
		return err
	}}
}

// refusal is the error of a value that is well formed, but asks for what Lintel cannot do.
type refusal struct{ why, fix string }

func (r refusal) Error() string { return r.why }

// unlessIdle refuses every value but those that ask for nothing.
func unlessIdle[T any](why, fix string, idle ...string) parser[T] {
	return parser[T]{parse: func(_ *T, s string) error {
		if slices.Contains(idle, s) {
			return nil
		}
		return refusal{why, fix}
	}}
}

var falseValues = []string{"false", "False", "FALSE", "f", "F", "0"}

// condition is what an annotation needs in order to have an effect.
type condition struct {
	text  string
	holds func(*Options) bool
}

// Annotation is a row of the table.
type Annotation struct {
	Name string
	// Does describes the effect, or why there is none.
	Does string
	// Difference from ingress-nginx, if any.
	Difference string
	Guard      Reach
	// Global annotations take their default from the ConfigMap key of the same name.
	Global bool

	outcome Outcome
	// narrower is set when the Difference is only that some values are refused. One that is
	// accepted behaves as under ingress-nginx.
	narrower bool
	// aliasOf is the name that is read in preference to this one.
	aliasOf string
	needs   condition
	value   parser[Options]
}

// Outcome is the annotation's.
func (a *Annotation) Outcome() Outcome {
	switch {
	case a.outcome != "":
		return a.outcome
	case a.Difference != "":
		return Differs
	default:
		return Honoured
	}
}

// Accepts describes the values.
func (a *Annotation) Accepts() string { return a.value.accepts }

// Needs names what must be set for the annotation to have an effect.
func (a *Annotation) Needs() string { return a.needs.text }

func notNeeded(name, why string, global bool) Annotation {
	return Annotation{Name: name, Does: why, Global: global, outcome: NotNeeded,
		value: parser[Options]{parse: func(*Options, string) error { return nil }}}
}

func refused(name, why, fix string, guard Reach, idle ...string) Annotation {
	return Annotation{Name: name, Does: why, Guard: guard, outcome: Refused, value: unlessIdle[Options](why, fix, idle...)}
}

// Family is a titled part of the table.
type Family struct {
	Title       string
	Annotations []Annotation
}

// Families is the whole table.
var Families = []Family{
	{"Rewriting", rewriting},
	{"Redirects and names", redirects},
	{"Backend protocol and limits", upstream},
	{"Backend TLS", upstreamTLS},
	{"Errors and mirroring", errorsAndMirror},
	{"Addresses and rates", access},
	{"Passwords", basicAuth},
	{"External auth", externalAuth},
	{"Client certificates and TLS", clientTLS},
	{"CORS", cors},
	{"Canaries", canary},
	{"Affinity and balancing", balancing},
	{"Logs and traces", telemetry},
	{"Snippets and WAF", snippets},
}

var byName, names = func() (map[string]*Annotation, []string) {
	index := map[string]*Annotation{}
	var ordered []string
	for _, family := range Families {
		for i := range family.Annotations {
			a := &family.Annotations[i]
			index[a.Name], ordered = a, append(ordered, a.Name)
		}
	}
	return index, ordered
}()
