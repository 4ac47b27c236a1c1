package ingress

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/options"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/limits"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// withinLimit leaves out the annotations that are too large to read, and names one of them.
func withinLimit(annotations map[string]string) (kept map[string]string, oversized string) {
	tooLarge := func(key, value string) bool { return len(value) > limits.MaxAnnotation && annotation.Relevant(key) }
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
	for _, key := range []string{annotation.Key("rewrite-target"), annotation.Key("use-regex")} {
		if tooLarge(key, annotations[key]) {
			kept[annotation.Key("use-regex")] = "true" // So that all that the paths might match is closed.
		}
	}
	return kept, oversized
}

// checkLimits measures an Ingress, and names the first limit that it is over.
func checkLimits(ing *Ingress, global *options.Global, annotations map[string]string, oversized string) *problem.Problem {
	o := ing.options
	l := loads{o.Snippet.Load(), o.ServerSnippet.Load(), o.AuthSnippet.Load()}
	own, shared := ownRepeats(ing, global, l, annotations), configMapRepeats(ing, global)
	ing.serverSize = l.server.SharedBytes + l.server.Headers*limits.EntryBytes
	ing.routeSize = own.eachRoute + shared.eachRoute
	if oversized != "" {
		message := fmt.Sprintf("it is over the limit of %d KiB", limits.MaxAnnotation>>10)
		return new(limits.Exceeded(message, "shorten it").AtAnnotation(oversized, ""))
	}
	if fault := cmp.Or(checkPaths(ing), checkHeaders(ing, l), checkAuthorities(ing)); fault != nil {
		return fault
	}
	return checkCost(ing, measure(ing, l, own.eachHost.Plus(shared.eachHost)), own, shared)
}

// exceeded is a limit's problem with a field of the spec.
func exceeded(field, fix, message string) *problem.Problem {
	return new(limits.Exceeded(message, fix).At(field, ""))
}

// exceededBy is a limit's problem with an annotation.
func exceededBy(name, fix, message string) *problem.Problem {
	return new(limits.Exceeded(message, fix).AtAnnotation(annotation.Key(name), ""))
}

func checkPaths(ing *Ingress) *problem.Problem {
	paths := 0
	for i, host := range ing.hosts {
		if paths += max(len(host.paths), 1); i == 0 {
			paths *= 1 + len(ing.aliases)
		}
	}
	if paths <= limits.MaxPaths {
		return nil
	}
	return exceeded("spec.rules", limits.Split, fmt.Sprintf("its %d paths, counted again for each alias, are over the limit of %d", paths, limits.MaxPaths))
}

// checkHeaders blames the annotation that adds the most.
func checkHeaders(ing *Ingress, l loads) *problem.Problem {
	listed := snippet.Load{Headers: len(ing.loaded.CallHeaders)}
	for _, h := range ing.loaded.CallHeaders {
		listed.Variables += syntax.Variables(h.Value)
	}
	names := [...]string{"configuration-snippet", "server-snippet", "auth-snippet", "auth-proxy-set-headers", "custom-headers"}
	check := func(what string, limit int, counts ...int) *problem.Problem {
		sum := 0
		for _, n := range counts {
			sum += n
		}
		if sum <= limit {
			return nil
		}
		return exceededBy(names[slices.Index(counts, slices.Max(counts))], "use fewer",
			fmt.Sprintf("the Ingress's %d %s are over the limit of %d", sum, what, limit))
	}
	return cmp.Or(
		check("headers", limits.MaxHeaders, l.location.Headers, l.server.Headers, l.auth.Headers, listed.Headers, len(ing.customHeaders)),
		check("variables in headers", limits.MaxVariables, l.location.Variables, l.server.Variables, l.auth.Variables, listed.Variables))
}

func checkAuthorities(ing *Ingress) *problem.Problem {
	clients, backends := authorityBytes(ing)
	if clients+backends <= limits.MaxAuthorities {
		return nil
	}
	name := "auth-tls-secret"
	if backends > clients {
		name = "proxy-ssl-secret"
	}
	return exceededBy(name, "keep only the CAs that are needed in the Secret, or "+limits.Split,
		fmt.Sprintf("its CAs and revocation lists, copied for each host or backend, are over the limit of %d MiB", limits.MaxAuthorities>>20))
}

func checkCost(ing *Ingress, total limits.Cost, own, shared repeats) *problem.Problem {
	if !total.Excessive() {
		return nil
	}
	counted, fix := "counted for each host and alias", limits.Split
	if slices.ContainsFunc(ing.Names, func(name string) bool { return limits.Copies(name) > 1 }) {
		counted += fmt.Sprintf(" and %d times for a wildcard or no host", limits.WildcardCopies)
		fix = "name its hosts in full, or " + fix
	}
	switch {
	case total.Routes > limits.MaxRoutes:
		return exceeded("spec.rules", fix, fmt.Sprintf("its %d paths and steps of snippets, %s, are over the limit of %d", total.Routes, counted, limits.MaxRoutes))
	case total.Bytes > limits.MaxRepeated:
		message := fmt.Sprintf("its %d paths and steps of snippets times %d bytes of annotations, users and headers",
			total.Routes, ing.routeSize)
		if lists := own.eachHost.Bytes + shared.eachHost.Bytes; lists > 0 {
			message += fmt.Sprintf(", and %d bytes of lists", lists)
		}
		message += fmt.Sprintf(", %s, are over the limit of %d MiB", counted, limits.MaxRepeated>>20)
		if shared.eachRoute+shared.eachHost.Bytes > 0 {
			message += fmt.Sprintf("; the controller's ConfigMap adds %d of those bytes to each path and %d to each host",
				shared.eachRoute, shared.eachHost.Bytes)
			fix += ", or ask the operator to shorten the ConfigMap's headers and lists"
		}
		return exceeded("spec.rules", fix, message)
	default:
		return exceeded("spec.rules", "shorten repetitions such as {500}, or "+fix,
			fmt.Sprintf("its paths and regexes, %s, are over the limit of %d instructions", counted, limits.MaxInstructions))
	}
}

// shrink keeps what is refused small. Of a guarded Ingress, the paths that find no room are still
// closed, so that no other rule serves them.
func shrink(ing *Ingress) {
	declared, spent := ing.hosts, limits.Cost{}
	full := func() bool {
		return spent.Routes >= limits.MaxPaths || spent.Instructions >= limits.MaxInstructions/4
	}
	ing.hosts, ing.hostIndex, ing.aliases, ing.Names, ing.wildcardCopies = nil, map[string]int{}, nil, nil, 0
	for _, host := range declared {
		if host.dormant = full(); host.dormant && !ing.hasGuard {
			break
		}
		n, kept, before := limits.Copies(host.name), 0, spent
		for host.cost = (limits.Cost{}); kept < len(host.paths) && !full(); kept++ {
			host.cost = host.cost.Plus(limits.Cost{Routes: 1, Instructions: pattern.PlainSize(host.paths[kept].text)})
			spent = before.Plus(host.cost.Times(n))
		}
		spent.Routes = max(spent.Routes, before.Routes+n)
		cut := host.paths[kept:]
		if host.paths = slices.Clone(host.paths[:kept]); len(cut) > 0 && ing.hasGuard {
			host.paths = append(host.paths, inPlaceOf(cut...))
		}
		if !exactHost(host.name) && host.name != model.CatchAll {
			ing.wildcardCopies += n
		}
		ing.addHost(host)
	}
}
