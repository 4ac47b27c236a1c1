// Package rewrite turns the steps of a snippet (its ifs, returns and rewrites) into routes.
//
// After a rewrite, nginx sends a request through the host's locations a second time. Envoy must choose
// a route only once, because the first route decides which guards run. So this package follows the new
// path through the locations in advance, and gives the original request the answer that it would have
// reached. If the new path has captures, only the text before the first capture is known, and that must
// be enough to tell the location. Otherwise the requests are refused.
//
// The package sees a host only through Host, and the place of a snippet only through Block and Rule.
package rewrite

import (
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/snippet"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Requests is a set of requests on their way through snippets. The zero value is every request,
// before any rewrite.
type Requests struct {
	Match model.Match
	// Path is nil until the requests are rewritten. Its captures, if it has any, are the groups that
	// Captures finds in the client's path.
	Path     model.Text
	Captures pattern.Pattern
	// Query is what rewrites have done to the client's query. Its captures have their own regexes.
	Query model.Query
	// Final is set by a rewrite with the flag break, after which nothing redirects or rewrites.
	Final bool

	rewrites int
	// written is the last rewrite as its snippet has it.
	written string
	// visited are the paths for which a location has been chosen again, so that a loop is noticed.
	visited []string
	// budget is that of the Ingress whose rewrite came first.
	budget *budget
}

// lacksQuery reports whether rewrites have removed the query.
func (r *Requests) lacksQuery() bool { return r.Query.Replaces && len(r.Query.Text) == 0 }

// Owner is the Ingress that a snippet or a location belongs to.
type Owner struct {
	Ref object.Ref
	// RouteBytes is what its settings add to each of its routes.
	RouteBytes int
	// Names is how many hosts it has, and Tables how many route tables hold them in all.
	Names, Tables int
	// RelativeRedirects leaves a redirect to a path without a scheme and a host.
	RelativeRedirects bool
}

// Location is a rule of an Ingress, or a location block of a server snippet.
type Location struct {
	Owner Owner
	Match model.Match
	// Plain is set on a rule that is no regex. Every path that it matches starts with Prefix.
	Plain  bool
	Prefix string
	// Temporary is set on the rule of an ACME solver. It comes and goes, and must not close anything meanwhile.
	Temporary bool
}

// Host is what a rewritten path can lead to.
type Host interface {
	// Locations are in the order in which they are tried. The last one matches every path.
	Locations() []Location
	// Routes answers the requests as the location with that index does.
	Routes(location int, r Requests) []model.Route
}

// Block is where a snippet stands.
type Block interface {
	// Variables are those that are known there without a request.
	Variables() syntax.Route
	// Respond gives the routes for an answer of the snippet. reply adds the status to a route that
	// has everything else.
	Respond(r Requests, edits *snippet.Edits, reply func(model.Route) model.Route) []model.Route
}

// Rule is a Block that has a backend.
type Rule interface {
	Block
	// Location describes the rule.
	Location() Location
	// Serve gives the routes for requests that the snippet has finished with.
	Serve(r Requests, edits *snippet.Edits) []model.Route
	// Keeps reports whether the rule's annotations, which nginx runs after the snippet, may act on
	// rewritten requests before they leave for another location.
	Keeps(r Requests) bool
}

// Source is a snippet's place on a host.
type Source struct {
	Owner Owner
	// Annotation is the name of the annotation that holds the snippet.
	Annotation string
	// Block is a Rule, except for a server snippet and its locations.
	Block Block
}

// Target is the annotation rewrite-target on one rule. With no Captures it changes nothing.
type Target struct {
	Text     model.Text
	Captures pattern.Pattern
	// URL is set when the target redirects.
	URL bool
}
