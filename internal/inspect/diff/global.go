package diff

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/lib/terminal"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
)

// global compares all that is neither a host nor a backend.
func (r *Report) global(was, is model.Delta) {
	shown := r.reports(func() {
		r.settings(was.Edge, is.Edge)
		r.changed(Change{Subject: "default certificate"},
			certificate(was.DefaultCertificate), certificate(is.DefaultCertificate))
		r.listeners(was.Listeners, is.Listeners)
	})
	if !shown {
		was.Hosts, was.Backends, is.Hosts, is.Backends = nil, nil, nil, nil
		r.details(Change{}, differingFields(was, is))
	}
}

func encode[T *model.Edge | *model.TLSOptions](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // The model is made to be printed.
	}
	return bytes.TrimPrefix(data, []byte("null"))
}

// settings goes by the JSON of an Edge, so that a new field is shown with its values.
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

func (r *Report) listeners(before, after map[string]*model.Listener) {
	for _, name := range union(before, after) {
		l := cmp.Or(after[name], before[name])
		subject := fmt.Sprintf("%s port %d", l.Protocol, l.PublicPort)
		if l.Dedicated {
			subject = string(l.Protocol) + " " + describe.Listener(l)
		}
		r.changed(Change{Subject: subject}, listener(before[name]), listener(after[name]))
		if was, is := before[name], after[name]; was != nil && is != nil {
			r.clientValidation(subject, was.ClientValidation, is.ClientValidation)
		}
	}
}

// listener says what a listener does with its connections.
func listener(l *model.Listener) string {
	switch {
	case l == nil:
		return ""
	case l.Scheme() != "" && l.Dedicated:
		return "listening for " + strings.ToUpper(string(l.Scheme()))
	case l.Scheme() != "":
		return "the listener " + l.Name
	case len(l.Targets) > 0:
		return describe.Targets(l.Targets)
	}
	text := describe.Backend(l.Backend)
	if l.AcceptProxyProtocol {
		text += ", expecting the PROXY protocol"
	}
	if l.Backend.Variant.SendProxyProtocol {
		text += ", sending the PROXY protocol"
	}
	return text
}

// backends compares those that both sides have. One that comes or goes shows in whatever sends to it.
func (r *Report) backends(before, after map[model.BackendID]*model.Backend) {
	var ids []model.BackendID
	for id, is := range after {
		if was := before[id]; was != nil && is != nil && len(differingFields(was, is)) > 0 {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b model.BackendID) int { return cmp.Compare(a.Name(), b.Name()) })
	// A Service port has a backend for each way of speaking to it, and they change together.
	seen := map[Change]bool{}
	for _, id := range ids {
		was, is := before[id], after[id]
		var own Report
		if a, b := addresses(was), addresses(is); !slices.Equal(a, b) {
			own.changed(Change{Subject: "pods of " + describe.Backend(id)}, summarise(a, b), summarise(b, a))
		}
		if len(own.Changes) == 0 {
			own.details(Change{Subject: "backend " + describe.Backend(id)}, differingFields(was, is))
		}
		for _, c := range own.Changes {
			if !seen[c] {
				seen[c], r.Changes = true, append(r.Changes, c)
			}
		}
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
