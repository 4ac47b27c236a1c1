// Package diff compares two models by what they do with requests, not by how they are written.
package diff

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/lib/terminal"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/engine"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// State is a model at one moment. It stays as it is when the engine moves on.
type State struct {
	edge        *model.Edge
	certificate *model.Certificate
	streams     []model.Stream
	hosts       map[string]*model.Host
	backends    map[model.BackendID]*model.Backend
	problems    []problem.Problem
}

// Capture takes the engine's state.
func Capture(e *engine.Engine) *State {
	s := &State{edge: e.Edge(), certificate: e.DefaultCertificate(), streams: e.Streams().Ports, problems: e.Problems(),
		hosts: map[string]*model.Host{}, backends: map[model.BackendID]*model.Backend{}}
	for host := range e.Hosts() {
		s.hosts[host.Name] = host
		for _, route := range allRoutes(host) {
			for _, id := range route.Backends() {
				s.backends[id] = e.Backend(id)
			}
		}
	}
	for _, stream := range s.streams {
		s.backends[stream.Backend] = e.Backend(stream.Backend)
	}
	return s
}

func (s *State) host(name string) *model.Host { return s.hosts[name] }

func allRoutes(h *model.Host) []model.Route {
	if h.ClientAuth != nil {
		return slices.Concat(h.ClientAuth.Routes, h.Routes)
	}
	return h.Routes
}

// Kind is a sort of change.
type Kind string

// The kinds.
const (
	HostAdded    Kind = "hostAdded"
	HostRemoved  Kind = "hostRemoved"
	PathAdded    Kind = "pathAdded"
	PathRemoved  Kind = "pathRemoved"
	PathTaken    Kind = "pathTaken"
	GuardAdded   Kind = "guardAdded"
	GuardChanged Kind = "guardChanged"
	GuardRemoved Kind = "guardRemoved"
	// Changed is anything else. Change.Subject says what.
	Changed Kind = "changed"
)

// Change is one difference. Host is empty for one that is not about a host.
type Change struct {
	Kind    Kind   `json:"kind"`
	Host    string `json:"host,omitempty"`
	Rule    string `json:"rule,omitempty"`
	Subject string `json:"subject,omitempty"`
	Before  string `json:"before,omitempty"`
	After   string `json:"after,omitempty"`
	// From had the requests, and Ingress has them afterwards.
	From    object.Ref `json:"from,omitzero"`
	Ingress object.Ref `json:"ingress,omitzero"`
}

// Report is every difference.
type Report struct {
	Changes []Change `json:"changes"`
	// Problems are the errors and warnings that only the second state has.
	Problems []problem.Problem `json:"problems"`
}

// Compare lists what changes from one state to the next.
func Compare(before, after *State) *Report {
	r := &Report{Changes: []Change{}, Problems: []problem.Problem{}}
	r.settings(before.edge, after.edge)
	r.changed(Change{Subject: "default certificate"}, certificate(before.certificate), certificate(after.certificate))
	r.streams(before.streams, after.streams)
	r.pods(before, after)
	for _, name := range union(before.hosts, after.hosts) {
		r.host(name, before, after)
	}
	// A field's path and a message change when rules move or time passes, though the problem stays.
	identity := func(p problem.Problem) problem.Problem {
		if !strings.HasPrefix(p.Field, "spec.") {
			p.Value += p.Field
		}
		return problem.Problem{Code: p.Code, Object: p.Object, Value: p.Value}
	}
	known := map[problem.Problem]bool{}
	for _, p := range before.problems {
		known[identity(p)] = true
	}
	for _, p := range after.problems {
		if p.Severity != problem.Info && !known[identity(p)] {
			r.Problems = append(r.Problems, p)
		}
	}
	return r
}

func union[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// changed adds c if the two differ. Its kind is Changed unless it has one.
func (r *Report) changed(c Change, before, after string) {
	if before != after {
		c.Kind, c.Before, c.After = cmp.Or(c.Kind, Changed), before, after
		r.Changes = append(r.Changes, c)
	}
}

func certificate(c *model.Certificate) string {
	switch {
	case c == nil:
		return ""
	case c.Source.Object.IsZero():
		return describe.Certificate(c)
	default:
		return fmt.Sprintf("%s (%s, until %s)", describe.Certificate(c), strings.Join(c.Names, ", "), c.NotAfter.UTC().Format("2006-01-02 15:04"))
	}
}

func encode[T *model.Edge | *model.TLSOptions](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // The model is made to be printed.
	}
	return bytes.TrimPrefix(data, []byte("null"))
}

// settings goes by the JSON of an Edge, so that a new field is never overlooked.
func (r *Report) settings(before, after *model.Edge) {
	var was, is map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(encode(before), &was), json.Unmarshal(encode(after), &is)); err != nil {
		panic(err) // We have just encoded it.
	}
	for _, name := range union(was, is) {
		show := func(value json.RawMessage) string {
			if n, err := strconv.ParseInt(string(value), 10, 64); err == nil && strings.HasSuffix(name, "Timeout") {
				return time.Duration(n).String()
			}
			return string(value)
		}
		r.changed(Change{Subject: "setting " + name}, show(was[name]), show(is[name]))
	}
}

func (r *Report) streams(before, after []model.Stream) {
	index := func(streams []model.Stream) map[string]string {
		ports := map[string]string{}
		for _, s := range streams {
			protocol, text := "TCP", describe.Backend(s.Backend)
			if s.Backend.UDP {
				protocol = "UDP"
			}
			if s.AcceptProxyProtocol {
				text += ", expecting the PROXY protocol"
			}
			if s.Backend.Variant.SendProxyProtocol {
				text += ", sending the PROXY protocol"
			}
			ports[fmt.Sprintf("%s port %d", protocol, s.Port)] = text
		}
		return ports
	}
	was, is := index(before), index(after)
	for _, port := range union(was, is) {
		r.changed(Change{Subject: port}, was[port], is[port])
	}
}

func (r *Report) pods(before, after *State) {
	was, is := map[string]string{}, map[string]string{}
	for id, b := range after.backends {
		if a := before.backends[id]; a != nil && b != nil && !reflect.DeepEqual(addresses(a), addresses(b)) {
			was[describe.Backend(id)], is[describe.Backend(id)] = summarise(addresses(a), addresses(b)), summarise(addresses(b), addresses(a))
		}
	}
	for _, name := range union(was, is) {
		r.changed(Change{Subject: "pods of " + name}, was[name], is[name])
	}
}

func addresses(b *model.Backend) (list []string) {
	if b.DNS != nil {
		return []string{fmt.Sprintf("%s:%d", b.DNS.Name, b.DNS.Port)}
	}
	for _, e := range b.Endpoints {
		if e.Pod != oneshot.StandIn {
			list = append(list, e.Address.String())
		}
	}
	return list
}

// summarise counts addresses, and names one that the other side lacks.
func summarise(own, other []string) string {
	text := terminal.Count(len(own), "address")
	if i := slices.IndexFunc(own, func(a string) bool { return !slices.Contains(other, a) }); i >= 0 {
		text += " with " + own[i]
	}
	return text
}
