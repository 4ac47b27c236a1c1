package translator

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/options"
)

// withinLimit leaves out the annotations that are too large to read, and names one of them.
func withinLimit(annotations map[string]string) (kept map[string]string, oversized string) {
	tooLarge := func(key, value string) bool { return len(value) > options.MaxAnnotation && options.Relevant(key) }
	for key, value := range annotations {
		if tooLarge(key, value) {
			oversized = max(oversized, key)
		}
	}
	if oversized == "" {
		return annotations, ""
	}
	kept = maps.Clone(annotations)
	maps.DeleteFunc(kept, tooLarge)
	return kept, oversized
}

func (p *ingressParser) checkLimits(annotations map[string]string, oversized string) {
	paths := 0
	for i := range p.hosts {
		host := &p.hosts[i]
		declared := len(host.paths)
		host.paths = host.paths[:min(declared, max(options.MaxPaths-paths, 0))]
		paths += max(declared, 1)
		if i == 0 {
			paths += max(declared, 1) * len(p.aliases)
		}
	}
	// Every path's routes repeat these.
	repeated := p.size + p.options.Snippet.Growth + p.options.ServerSnippet.Growth + p.options.AuthSnippet.Growth
	for key, value := range annotations {
		if options.Relevant(key) {
			repeated += len(value)
		}
	}
	p.routeSize = repeated
	repeated *= 1 + p.options.Snippet.Routes() + p.options.ServerSnippet.Routes()/max(paths, 1)
	repeated *= 1 + p.options.AuthSnippet.Routes()
	fault := problem.Problem{Code: problem.LimitExceeded, Field: "spec.rules", Fix: "split it into several Ingresses"}
	switch {
	case oversized != "":
		fault.Field, fault.Fix = "metadata.annotations["+oversized+"]", "shorten it"
		fault.Message = fmt.Sprintf("it is over the limit of %d KiB", options.MaxAnnotation>>10)
		if slices.Contains([]string{options.Field("server-snippet"), options.Field("auth-tls-secret")}, fault.Field) {
			p.closed.hosts = &fault
		}
	case paths > options.MaxPaths:
		fault.Message = fmt.Sprintf("its %d paths, counted again for each alias, are over the limit of %d", paths, options.MaxPaths)
	case paths*repeated > options.MaxRepeated:
		fault.Message = fmt.Sprintf("its %d paths times %d bytes of annotations, users and headers are over the limit of %d MiB",
			paths, repeated, options.MaxRepeated>>20)
	default:
		return
	}
	p.refuse(fault)
	// So that what is refused stays small.
	p.aliases, p.Names = nil, p.Names[:min(len(p.hosts), options.MaxPaths)]
	p.hosts = p.hosts[:len(p.Names)]
}
