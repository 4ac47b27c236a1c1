// Package waf inspects requests with Coraza. It is given only rules that package seclang has written.
package waf

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"

	coreruleset "github.com/corazawaf/coraza-coreruleset/v4"
	"github.com/corazawaf/coraza/v3"
	"github.com/corazawaf/coraza/v3/collection"
	"github.com/corazawaf/coraza/v3/experimental/plugins/plugintypes"
	"github.com/corazawaf/coraza/v3/types"
	"github.com/corazawaf/coraza/v3/types/variables"

	"github.com/lintel-ingress/lintel/internal/lib/seclang"
)

// RuleSet is compiled rules. Many requests may use one at once.
type RuleSet struct {
	program *seclang.Program
	engine  coraza.WAF
}

// Compile checks the snippets of a model.WAF again, since the control plane may be of another release.
func Compile(rules []string) (*RuleSet, error) {
	snippets := make([]*seclang.Snippet, len(rules))
	for i, text := range rules {
		var err error
		if snippets[i], err = seclang.Parse(text); err != nil {
			return nil, err
		}
	}
	program, err := seclang.Link(snippets...)
	if err != nil {
		return nil, err
	}
	engine, err := coraza.NewWAF(coraza.NewWAFConfig().
		WithRootFS(coreruleset.FS).WithDebugLogger(meters{}).WithDirectives(program.Directives))
	if err != nil {
		return nil, err
	}
	return &RuleSet{program, engine}, nil
}

// Close releases the regexes that no other rule set shares. Requests under way are not disturbed.
func (s *RuleSet) Close() {
	if closer, ok := s.engine.(io.Closer); ok {
		_ = closer.Close() // It has no way to fail.
	}
}

// Request is what the rules see.
type Request struct {
	// ID is made up if it is empty.
	ID                              string
	Client                          netip.Addr
	Method, URI, Protocol, Hostname string
	Port                            int
	Header                          http.Header
	// Body is longer than the rules' limit if the client's is.
	Body []byte
}

// Verdict is the outcome of an inspection.
type Verdict struct {
	// Status is 0 unless the request is refused. Location goes with a redirect.
	Status   int
	Location string
	// Record is nil if there is nothing to log.
	Record *Record
}

// transaction is a Coraza transaction, with the part that its plugins see.
type transaction struct {
	types.Transaction
	state plugintypes.TransactionState
	// limits are the bounds that the request is over.
	limits []string
}

// Inspect runs the phases of a request. It gives up when ctx ends, or the rules take too much memory.
func (s *RuleSet) Inspect(ctx context.Context, r *Request) (_ Verdict, err error) {
	tx := &transaction{}
	if r.ID == "" {
		tx.Transaction = s.engine.NewTransaction()
	} else {
		tx.Transaction = s.engine.NewTransactionWithID(r.ID)
	}
	defer func() { err = errors.Join(err, tx.Close()) }()
	tx.state = tx.Transaction.(plugintypes.TransactionState)
	err = tx.DebugLogger().(*meter).run(ctx, func() error {
		tx.readHeaders(r)
		if tx.ProcessRequestHeaders() == nil {
			if err := tx.readBody(r, s.program); err != nil {
				return fmt.Errorf("reading the body: %w", err)
			}
		}
		// Coraza drops the arguments beyond its limit, so the rules have not seen them.
		if !tx.IsInterrupted() && tx.value(variables.ArgumentsLimitReached) == "1" {
			tx.exceed(http.StatusBadRequest, "it has more arguments than SecArgumentsLimit")
		}
		tx.ProcessLogging()
		return nil
	})
	if err != nil {
		return Verdict{}, err
	}
	v := verdictOf(tx.Interruption())
	v.Record = tx.record(s.program)
	return v, nil
}

var escaped = regexp.MustCompile(`%[[:xdigit:]]{2}`)

func (tx *transaction) readHeaders(r *Request) {
	tx.ProcessConnection(r.Client.String(), 0, "", r.Port)
	tx.ProcessURI(r.URI, r.Method, r.Protocol)
	// ModSecurity decodes this variable, and its users' rules rely on that. Coraza does not.
	tx.set(variables.RequestURI, escaped.ReplaceAllStringFunc(r.URI, func(escape string) string {
		decoded, _ := url.PathUnescape(escape)
		return decoded
	}))
	tx.SetServerName(r.Hostname)
	for name, values := range r.Header {
		for _, value := range values {
			tx.AddRequestHeader(name, value)
		}
	}
}

func (tx *transaction) value(v variables.RuleVariable) string {
	return tx.state.Collection(v).(collection.Single).Get()
}

func (tx *transaction) set(v variables.RuleVariable, value string) {
	tx.state.Collection(v).(interface{ Set(string) }).Set(value)
}

// exceed refuses a request that is over a limit, if the engine is on for it.
func (tx *transaction) exceed(status int, limit string) {
	tx.limits = append(tx.limits, limit)
	tx.state.Interrupt(&types.Interruption{Status: status, Action: "deny"})
}

func verdictOf(stop *types.Interruption) Verdict {
	switch {
	case stop == nil:
		return Verdict{}
	case stop.Action == "redirect":
		return Verdict{Status: stop.Status, Location: stop.Data}
	case stop.Status < http.StatusMultipleChoices:
		return Verdict{Status: http.StatusForbidden}
	default:
		return Verdict{Status: stop.Status}
	}
}

func overBytes(what string, limit int) string {
	return what + " over " + strconv.Itoa(limit) + " bytes"
}
