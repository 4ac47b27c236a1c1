package waf

import (
	"strings"

	"github.com/lintel-ingress/lintel/internal/lib/seclang"
)

// A record's size is bounded, whatever the rules and the client do.
const (
	maxMatches = 20
	maxTags    = 10
	maxText    = 200
)

// Record is the audit record of a request.
type Record struct {
	ID      string
	Matches []Match
	// Limits are the bounds that the request was over.
	Limits []string
	Tags   []string
}

// Match is a rule that matched, and asks to be logged.
type Match struct {
	Rule     int    `json:"rule"`
	Message  string `json:"message,omitempty"`
	Variable string `json:"variable,omitempty"`
	Data     string `json:"data,omitempty"`
	// Tags are the rule's own.
	Tags []string `json:"tags,omitempty"`
}

func (tx *transaction) record(program *seclang.Program) *Record {
	var matches []Match
	for _, matched := range tx.MatchedRules() {
		if !matched.(interface{ Log() bool }).Log() {
			continue
		}
		m := Match{
			Rule: matched.Rule().ID(), Message: Clip(matched.Message()), Data: Clip(matched.Data()),
			Tags: clipTags(matched.Rule().Tags()),
		}
		if data := matched.MatchedDatas(); len(data) > 0 && data[0].Variable() != 0 {
			m.Variable = Clip(strings.TrimSuffix(data[0].Variable().Name()+":"+data[0].Key(), ":"))
		}
		// The last match is always kept, as it is the one that refused.
		matches = append(matches[:min(len(matches), maxMatches-1)], m)
	}
	if len(matches)+len(tx.limits) == 0 && !program.AuditAll {
		return nil
	}
	return &Record{ID: Clip(tx.ID()), Matches: matches, Limits: tx.limits, Tags: clipTags(program.Tags)}
}

// Clip shortens text for a record.
func Clip(s string) string {
	if len(s) > maxText {
		return s[:maxText] + "…"
	}
	return s
}

func clipTags(tags []string) (clipped []string) {
	for _, tag := range tags[:min(len(tags), maxTags)] {
		clipped = append(clipped, Clip(tag))
	}
	return clipped
}
