package translator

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
	"github.com/lintel-ingress/lintel/translator/internal/options"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// references are the contents of the objects that annotations name. Each is empty unless usable.
type references struct {
	basic          *model.BasicAuth
	clientTrust    *model.Authority
	upstreamSecret object.Ref
	customHeaders  []model.Header
	authHeaders    []model.Header
	// size is how many bytes they add to each route.
	size int
	// upstreamTrustSize is how many proxy-ssl-secret's CA adds to each backend.
	upstreamTrustSize int
}

func (p *ingressParser) resolve() {
	o := p.options
	if o.Upstream.Protocol == options.FastCGI {
		p.closed.paths = true
		for i := range p.report.problems {
			fault := &p.report.problems[i]
			fault.Closed = fault.Closed || fault.Field == options.Field("backend-protocol")
		}
	}
	if o.Basic.Enabled && o.Basic.Secret == "" && !p.closed.paths {
		p.fail(options.Paths, problem.Problem{Code: problem.AnnotationInvalid, Field: options.Field("auth-type"),
			Message: "there is no auth-secret to check passwords against", Fix: "add " + options.Prefix + "auth-secret"})
	}
	if o.Basic.Enabled {
		p.follow("auth-secret", object.Secret, o.Basic.Secret, options.Paths, p.readUsers)
	}
	if o.Client.Enabled() {
		p.follow("auth-tls-secret", object.Secret, o.Client.Secret, options.Hosts, func(ref object.Ref) (fault *problem.Problem) {
			if p.clientTrust, fault = readAuthority(p.view, ref); fault == nil {
				p.clientTrust.Depth = o.Client.Depth + 1 // Envoy counts the root, and nginx does not.
			}
			return fault
		})
	}
	p.follow("proxy-ssl-secret", object.Secret, o.Upstream.TLS.Secret, options.Paths, func(ref object.Ref) *problem.Problem {
		trust, _, fault := readUpstreamSecret(p.view, ref, o.Upstream.TLS.Verify)
		if trust != nil {
			p.upstreamTrustSize = len(trust.CA) + len(trust.CRL)
		}
		if fault == nil {
			p.upstreamSecret = ref
		}
		return fault
	})
	p.follow("custom-headers", object.ConfigMap, o.CustomHeaders, options.Nothing, p.readCustomHeaders)
	if o.External.Enabled() {
		p.follow("auth-proxy-set-headers", object.ConfigMap, o.External.HeadersFrom, options.Paths, p.readAuthHeaders)
	}
	if o.Telemetry.Trace != nil && *o.Telemetry.Trace && p.config.Edge.Tracing == nil {
		p.report.add(p.Ref, problem.Problem{Code: problem.AnnotationInactive, Field: options.Field("enable-opentelemetry"),
			Message: "there is no collector to send spans to", Fix: "ask the operator to set --otlp-endpoint, or otlp-collector-host in the ConfigMap"})
	}
}

// follow reads the object that an annotation names, if it names one.
func (p *ingressParser) follow(annotation string, kind object.Kind, name string, reach options.Reach, read func(object.Ref) *problem.Problem) {
	if name == "" {
		return
	}
	ref := resolveName(kind, p.Ref.Namespace, name)
	fault := &problem.Problem{Code: problem.ReferenceRefused, Message: ref.String() + " is in another namespace",
		Fix: "copy it into this namespace, or ask the operator to set allow-cross-namespace-resources"}
	if ref.Namespace == p.Ref.Namespace || p.config.global.CrossNamespace {
		fault = read(ref)
	}
	if fault != nil {
		p.fail(reach, at(fault, options.Field(annotation), name))
	}
}

func (p *ingressParser) readUsers(ref object.Ref) *problem.Problem {
	data, fault := secretData(p.view, ref)
	if fault != nil {
		return fault
	}
	entries, fault := passwordEntries(ref, data, p.options.Basic.Map)
	if fault != nil {
		return fault
	}
	basic := &model.BasicAuth{Realm: p.options.Basic.Realm}
	var unusable []string
	for _, e := range entries {
		if err := htpasswd.Check(e.Hash); err != nil {
			unusable = append(unusable, e.where+": "+err.Error())
		} else if utf8.ValidString(e.Name + e.Hash) {
			basic.Users = append(basic.Users, e.User)
			p.size += len(e.Name) + len(e.Hash)
		}
	}
	if p.size > options.MaxUsers {
		return invalidSecret(ref, fmt.Sprintf("its users are over the limit of %d KiB", options.MaxUsers>>10), "use an auth server for so many")
	}
	if len(unusable) > 0 {
		// The others can still sign in, and nobody else can.
		skipped := invalidSecret(ref, fmt.Sprintf("%d of its entries let nobody in, the first being %s", len(unusable), unusable[0]),
			"make those entries again with htpasswd -B")
		p.report.add(p.Ref, at(skipped, options.Field("auth-secret"), p.options.Basic.Secret))
	}
	// As in nginx, the first entry for a name decides.
	byName := func(a, b model.User) int { return cmp.Compare(a.Name, b.Name) }
	slices.SortStableFunc(basic.Users, byName)
	basic.Users = slices.CompactFunc(basic.Users, func(a, b model.User) bool { return byName(a, b) == 0 })
	p.basic = basic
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
	} else if fault = requireKeys(ref, data, "auth"); fault != nil {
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
		return nil, invalidSecret(ref, "it lists no user", "add one with htpasswd")
	}
	return entries, nil
}

func (p *ingressParser) readCustomHeaders(ref object.Ref) *problem.Problem {
	literal := func(value string) (model.Text, error) {
		return model.Literal(value), syntax.CheckHeaderValue(value)
	}
	headers, fault := p.readHeaders(ref, literal)
	for _, h := range headers {
		if slices.ContainsFunc(p.config.global.AllowedHeaders, func(name string) bool { return strings.EqualFold(name, h.Name) }) {
			p.customHeaders = append(p.customHeaders, h)
		} else if fault == nil {
			fault = &problem.Problem{Code: problem.AnnotationInvalid, Message: "the header " + h.Name + " is not allowed, and is left out",
				Fix: "ask the operator to list it in the ConfigMap's global-allowed-response-headers"}
		}
	}
	return fault
}

func (p *ingressParser) readAuthHeaders(ref object.Ref) (fault *problem.Problem) {
	p.authHeaders, fault = p.readHeaders(ref, func(value string) (model.Text, error) {
		return syntax.Text(value, model.VarEscapedURI)
	})
	return fault
}

func (p *ingressParser) readHeaders(ref object.Ref, read textReader) ([]model.Header, *problem.Problem) {
	headers, faults := configMapHeaders(p.view, ref, read)
	for _, h := range headers {
		p.size += len(h.Name) + len(h.Value.String())
	}
	if len(faults) == 0 {
		return headers, nil
	}
	faults[0].Code = cmp.Or(faults[0].Code, problem.AnnotationInvalid)
	return headers, &faults[0]
}
