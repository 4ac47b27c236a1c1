package debug

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// A host shows this many routes, unless it is the only one that was found.
const routesShown = 8

// unclaimedTitle is the page's name for a catch-all.
const unclaimedTitle = "Unclaimed hosts"

type hostView struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Title string `json:"title"`
	// Listeners are left out for the hosts of the usual HTTP and HTTPS ports.
	Listeners   []string   `json:"listeners,omitempty"`
	Certificate string     `json:"certificate,omitempty"`
	Secret      object.Ref `json:"secret,omitzero"`
	// Fallback is set when the host wanted a certificate and got the default.
	Fallback    bool        `json:"fallback,omitempty"`
	NotAfter    time.Time   `json:"notAfter,omitzero"`
	ClientAuth  bool        `json:"clientAuth,omitempty"`
	Passthrough string      `json:"passthrough,omitempty"`
	Routes      []routeView `json:"routes"`
	More        int         `json:"more,omitempty"`
}

type routeView struct {
	// Key identifies a route of a host for as long as it matches the same requests. Connections have none.
	Key      string `json:"key,omitempty"`
	Path     string `json:"path,omitempty"`
	PathType string `json:"pathType,omitempty"`
	// Label stands in for Path on a route that no rule declares.
	Label   string     `json:"label,omitempty"`
	Object  object.Ref `json:"object,omitzero"`
	Ingress string     `json:"ingress,omitempty"`
	Canary  object.Ref `json:"canary,omitzero"`
	// Parents are the Gateways and ListenerSets of a route of Gateway API.
	Parents []object.Ref `json:"parents,omitempty"`
	// Troubled is set when the object has an error or a warning, and Severity says which.
	Troubled bool             `json:"troubled,omitempty"`
	Severity problem.Severity `json:"severity,omitempty"`
	When     []string         `json:"when,omitempty"`
	ToHTTPS  bool             `json:"toHTTPS,omitempty"`
	Guards   []describe.Fact  `json:"guards,omitempty"`
	Rewrite  string           `json:"rewrite,omitempty"`
	// Answer is set in place of Backends.
	Answer   string        `json:"answer,omitempty"`
	Status   int           `json:"status,omitempty"`
	Why      string        `json:"why,omitempty"`
	Problem  problem.Code  `json:"problem,omitempty"`
	Backends []backendView `json:"backends,omitempty"`

	// objects are all that the route is built from.
	objects []object.Ref
}

func titleOf(host *model.Host) string {
	if host.Name == model.CatchAll {
		return unclaimedTitle
	}
	return host.Name
}

func servedRoutes(host *model.Host) []model.Route {
	if host.ClientAuth != nil {
		return host.ClientAuth.Routes
	}
	return host.Routes
}

// headOf is a host's view without its routes, and the objects that hold for the whole host.
func (s *served) headOf(host *model.Host) (view hostView, objects []object.Ref) {
	view = hostView{ID: host.ID().String(), Name: host.Name, Title: titleOf(host), Routes: []routeView{}}
	if c := host.Certificate; c != nil {
		view.Certificate, view.Secret, view.Fallback = describe.Certificate(c), c.Source.Object, c.Default
		view.NotAfter, objects = c.NotAfter, append(objects, c.Source.Object)
	}
	if auth := host.ClientAuth; auth != nil {
		view.ClientAuth, objects = true, append(objects, auth.Source.Object, auth.Trust.Source.Object)
	}
	if host.Passthrough != nil {
		view.Passthrough = describe.Backend(*host.Passthrough)
	}
	if host.Set != "" {
		objects = append(objects, host.Source.Object)
		for _, l := range s.listenersOf[host.Set] {
			view.Listeners, objects = append(view.Listeners, l.Name), append(objects, l.Source.Object)
		}
	}
	return view, objects
}

// routesOf draws all that a tenant or the operator has asked for.
func (s *served) routesOf(host *model.Host) (views []routeView) {
	if host.Passthrough != nil {
		views = append(views, s.connections("TLS, unopened", host.Source, []model.Target{{Backend: *host.Passthrough}}))
	} else if len(host.TCP) > 0 {
		views = append(views, s.connections("TLS connections", host.Source, host.TCP))
	}
	toHTTPS := map[model.Source]bool{}
	routes := servedRoutes(host)
	for i := range routes {
		switch r := &routes[i]; {
		case redirectsToHTTPS(host, r):
			toHTTPS[r.Source] = true
		case !routine(r):
			views = append(views, s.viewRoute(r, toHTTPS[r.Source] && r.Match.Scheme == model.HTTPS))
		}
	}
	return views
}

// redirectsToHTTPS is true of the redirect that the page draws as a mark on the rule's other routes.
func redirectsToHTTPS(host *model.Host, r *model.Route) bool {
	if r.Redirect == nil || r.Match.Scheme != model.HTTP || len(r.Redirect.Location) < 2 {
		return false
	}
	origin, next := r.Redirect.Location[0].Literal, r.Redirect.Location[1].Variable
	return strings.HasPrefix(origin+":", "https://"+host.Name+":") || origin == "https://" && next == model.VarHostname
}

// routine is true of the routes that nobody has asked for: Lintel's answers to probes and to malformed or
// misdirected requests, and the copies for deeper names and for other client certificates.
func routine(r *model.Route) bool {
	own := r.Source.Object.IsZero() && r.Respond != nil &&
		slices.Contains([]int{http.StatusOK, http.StatusBadRequest, http.StatusMisdirectedRequest}, r.Respond.Status)
	return own || r.Borrowed || r.Match.ClientCert == model.CertAbsent || r.Match.ClientCert == model.CertUntrusted
}

func keyOf(r *model.Route) string {
	match, _ := json.Marshal(r.Match) // A Match holds only strings and flags.
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE(append(match, r.Source.Object.String()...)))
}

// flagGroup matches a group without others in it that only sets flags, which clutters a label.
var flagGroup = regexp.MustCompile(`\(\?-?[is]+:([^()|]*)\)([^*+?{]|$)`)

func labelOf(r *model.Route) string {
	switch {
	case r.Path != "":
		return ""
	case r.Match.Regex != "":
		return flagGroup.ReplaceAllString(strings.ReplaceAll(r.Match.Regex, model.AnySlash+"+", "/"), "$1$2")
	case r.Unmatched || r.Service != "":
		return "other paths"
	default:
		return "any path"
	}
}

func (s *served) viewRoute(r *model.Route, toHTTPS bool) routeView {
	conditions := r.Match
	if conditions.ClientCert = ""; toHTTPS {
		conditions.Scheme = ""
	}
	view := routeView{
		Key: keyOf(r), Path: r.Path, PathType: r.PathType, Label: labelOf(r), Canary: r.Canary, ToHTTPS: toHTTPS,
		When: describe.Conditions(conditions), Guards: describe.Guards(r), Why: r.Why, Problem: r.Problem,
	}
	if !r.Unmatched || len(view.Guards) > 0 {
		s.attribute(&view, r.Source.Object)
	}
	view.objects = append(view.objects, r.Canary)
	for _, id := range r.Backends() {
		view.objects = append(view.objects, serviceOf(id))
	}
	if r.Service != "" && r.Forward == nil && r.Source.Object.Kind == object.Ingress {
		unusable := model.BackendID{Namespace: r.Source.Object.Namespace, Service: r.Service}
		view.objects = append(view.objects, serviceOf(unusable))
	}
	switch {
	case r.Redirect != nil:
		view.Answer, view.Status = describe.Action(r), r.Redirect.Status
	case r.Respond != nil:
		view.Answer, view.Status = describe.Action(r), r.Respond.Status
	default:
		view.Rewrite, view.Backends = r.Forward.Rewrite.String(), s.viewTargets(r.Forward.Targets)
	}
	return view
}

func (s *served) attribute(view *routeView, source object.Ref) {
	view.Object, view.Parents = source, s.parents[source]
	view.objects = append(append(view.objects, source), view.Parents...)
	view.Severity, view.Troubled = s.worst[source], s.worst[source] != ""
	if source.Kind == object.Ingress {
		view.Ingress = source.Key()
	}
}

// connections draws traffic that has no paths like a route.
func (s *served) connections(label string, source model.Source, targets []model.Target) routeView {
	view := routeView{Label: label, Backends: s.viewTargets(targets)}
	s.attribute(&view, source.Object)
	for _, t := range targets {
		view.objects = append(view.objects, serviceOf(t.Backend))
	}
	return view
}

// texts are what the page prints of a route.
func (v routeView) texts() []string {
	texts := slices.Concat(v.When, []string{
		cmp.Or(v.Label, v.PathType+" "+v.Path), v.Path + " " + v.PathType, v.Answer, v.Why, string(v.Problem),
	})
	if v.Rewrite != "" {
		texts = append(texts, "rewrite "+v.Rewrite)
	}
	if v.ToHTTPS {
		texts = append(texts, "to HTTPS")
	}
	for _, guard := range v.Guards {
		texts = append(texts, guard.Name+": "+guard.Detail)
	}
	return texts
}

// texts are what the page prints of a host, besides its routes.
func (v hostView) texts() []string {
	texts := append([]string{v.Title, v.Certificate}, v.Listeners...)
	if v.ClientAuth {
		texts = append(texts, "client certificates")
	}
	return texts
}
