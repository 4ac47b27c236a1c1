package guard

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lintel-ingress/lintel/internal/lib/htpasswd"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/limits"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Loaded is the content of the Secrets and ConfigMaps that Settings name. Each part is empty unless usable.
type Loaded struct {
	Basic *model.BasicAuth
	// CallHeaders go on the call to the auth server.
	CallHeaders []model.Header
	// Bytes is about what these add to each route.
	Bytes int
}

// Load reads the objects that the settings name.
func Load(view resolve.View, scope resolve.Scope, s *Settings) (Loaded, []annotation.Finding) {
	l := &loader{view: view}
	if s.Basic.Enabled {
		l.note(annotation.Paths, "auth-secret", s.Basic.Secret,
			scope.Read(object.Secret, s.Basic.Secret, func(ref object.Ref) *problem.Problem { return l.users(ref, s.Basic) }))
	}
	if name := s.External.HeadersFrom; s.External.Enabled() {
		l.note(annotation.Paths, "auth-proxy-set-headers", name, scope.Read(object.ConfigMap, name, l.callHeaders))
	}
	return l.Loaded, l.findings
}

// Incomplete is the finding of settings that ask for a password and name no users, and otherwise nil.
func (s *Settings) Incomplete() *annotation.Finding {
	if !s.Basic.Enabled || s.Basic.Secret != "" {
		return nil
	}
	return &annotation.Finding{Closes: annotation.Paths, Problem: problem.Problem{
		Code: problem.AnnotationInvalid, Annotation: annotation.Key("auth-type"),
		Message: "there is no auth-secret to check passwords against", Fix: "add " + annotation.Key("auth-secret"),
	}}
}

type loader struct {
	Loaded
	view     resolve.View
	findings []annotation.Finding
}

func (l *loader) note(closes annotation.Reach, name, value string, fault *problem.Problem) {
	if fault != nil {
		located := fault.AtAnnotation(annotation.Key(name), value)
		l.findings = append(l.findings, annotation.Finding{Closes: closes, Problem: located})
	}
}

func (l *loader) callHeaders(ref object.Ref) *problem.Problem {
	read := func(value string) (model.Text, error) { return syntax.Text(value, model.VarEscapedURI) }
	headers, faults := resolve.Headers(l.view, ref, read, problem.AnnotationInvalid)
	l.CallHeaders, l.Bytes = headers, l.Bytes+resolve.HeaderBytes(headers)
	if len(faults) > 0 {
		return &faults[0]
	}
	return nil
}

func (l *loader) users(ref object.Ref, settings Basic) *problem.Problem {
	data, fault := resolve.SecretData(l.view, ref)
	if fault != nil {
		if fault.Wants.Passwords = problem.PasswordFile; settings.Map {
			fault.Wants.Passwords = problem.PasswordMap
		}
		return fault
	}
	entries, fault := passwordEntries(ref, data, settings.Map)
	if fault != nil {
		return fault
	}
	basic := &model.BasicAuth{Realm: settings.Realm}
	var unusable []string
	for _, e := range entries {
		if err := htpasswd.Check(e.Hash); err != nil {
			unusable = append(unusable, e.where+": "+err.Error())
		} else if utf8.ValidString(e.Name + e.Hash) {
			basic.Users = append(basic.Users, e.User)
			l.Bytes += len(e.Name) + len(e.Hash)
		}
	}
	if l.Bytes > limits.MaxUsers {
		return resolve.InvalidSecret(ref, fmt.Sprintf("its users are over the limit of %d KiB", limits.MaxUsers>>10),
			"use an auth server for so many")
	}
	if len(unusable) > 0 {
		// Nothing need close: the other users can still sign in, and nobody else can.
		why := fmt.Sprintf("%d of its entries let nobody in, the first being %s", len(unusable), unusable[0])
		fault := resolve.InvalidSecret(ref, why, "make those entries again with htpasswd -B")
		l.note(annotation.Nothing, "auth-secret", settings.Secret, new(fault.Applying("the other users can sign in")))
	}
	// As in nginx, the first entry for a name decides.
	byName := func(a, b model.User) int { return cmp.Compare(a.Name, b.Name) }
	slices.SortStableFunc(basic.Users, byName)
	basic.Users = slices.CompactFunc(basic.Users, func(a, b model.User) bool { return byName(a, b) == 0 })
	l.Basic = basic
	return nil
}

type passwordEntry struct {
	model.User
	// where places the entry without quoting it, as a malformed line may be a password.
	where string
}

func passwordEntries(ref object.Ref, data map[string][]byte, asMap bool) (entries []passwordEntry, fault *problem.Problem) {
	if asMap {
		for _, name := range slices.Sorted(maps.Keys(data)) {
			entries = append(entries, passwordEntry{model.User{Name: name, Hash: strings.TrimSpace(string(data[name]))}, "the key " + name})
		}
	} else if fault = resolve.RequireKeys(ref, data, "auth"); fault != nil {
		return nil, fault
	} else {
		for i, line := range strings.Split(strings.TrimPrefix(string(data["auth"]), "\ufeff"), "\n") {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				name, rest, _ := strings.Cut(line, ":")
				hash, _, _ := strings.Cut(rest, ":")
				entries = append(entries, passwordEntry{model.User{Name: name, Hash: hash}, fmt.Sprintf("line %d", i+1)})
			}
		}
	}
	if len(entries) == 0 {
		return nil, resolve.InvalidSecret(ref, "it lists no user", "add one with htpasswd")
	}
	return entries, nil
}
