// Package agentpolicy encodes the policies that Envoy hands its agent with each request.
//
// The control plane and the agent may be of different releases, and an agent must refuse a request
// whose policy it does not wholly understand. Decode does that for this and later agents. The agent
// of release 0.1.0 ignores fields that it does not know, so a policy with such a field is wrapped in
// an envelope that makes it refuse as well. Nothing needs doing here when the model gains a field.
package agentpolicy

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/lintel-ingress/lintel/internal/model"
)

// envelopeFormat changes only if the envelope itself does, and not with the fields of a policy.
const envelopeFormat = 2

// envelope is format 2. A format 1 agent finds no check in it, and so answers 500.
type envelope struct {
	Format int             `json:"format"`
	Policy json.RawMessage `json:"policy"`
	// Rates are only for a format 1 agent, which would take their absence for no limit.
	Rates []rate1 `json:"rates,omitempty"`
}

// EncodeAuth gives the value of the context extension rundir.PolicyKey.
func EncodeAuth(auth *model.Auth) string { return encodeAuth(marshal(auth)) }

func encodeAuth(policy string) string {
	if decodeStrictly(policy, new(auth1)) == nil {
		return policy
	}
	return marshal(envelope{Format: envelopeFormat, Policy: json.RawMessage(policy)})
}

// EncodeRateLimit gives the value of the entry rundir.PolicyKey for each descriptor of the route,
// in order. The last one holds the limit.
func EncodeRateLimit(limit *model.RateLimit) []string { return encodeRateLimit(marshal(limit)) }

// encodeRateLimit cannot have a format 1 agent answer with an error, since Envoy would then let the
// request through. That agent is shown two descriptors with one bucket for a single request: the
// first fills it, and the second is over the limit. To later agents the first is an empty policy.
func encodeRateLimit(policy string) []string {
	if decodeStrictly(policy, new(rateLimit1)) == nil {
		return []string{policy}
	}
	single := []rate1{{Requests: 1, Per: time.Hour}}
	return []string{
		marshal(envelope{Format: envelopeFormat, Policy: json.RawMessage("{}"), Rates: single}),
		marshal(envelope{Format: envelopeFormat, Policy: json.RawMessage(policy), Rates: single}),
	}
}

// EncodeConcurrency gives the value of the metadata rundir.ConcurrencyKey. It needs no envelope, since
// every agent that takes such a call refuses a field that it lacks.
func EncodeConcurrency(limit *model.ConcurrencyLimit) string { return marshal(limit) }

// EncodeWAF gives the value of the context extension rundir.WAFKey. It needs no envelope either.
func EncodeWAF(waf *model.WAF) string { return marshal(waf) }

// Policy is what an agent can be handed.
type Policy interface {
	model.Auth | model.RateLimit | model.ConcurrencyLimit | model.WAF
}

// Decode reads a policy of either format. Any field that this release lacks is an error.
func Decode[P Policy](text string) (*P, error) {
	var outer envelope
	if err := json.Unmarshal([]byte(text), &outer); err != nil {
		return nil, err
	}
	switch outer.Format {
	case 0: // Format 1 has no envelope.
	case envelopeFormat:
		if err := decodeStrictly(text, &outer); err != nil {
			return nil, err
		}
		text = string(outer.Policy)
	default:
		return nil, fmt.Errorf("it has the unknown format %d", outer.Format)
	}
	policy := new(P)
	if err := decodeStrictly(text, policy); err != nil {
		return nil, err
	}
	return policy, nil
}

func decodeStrictly[T any](text string, into *T) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func marshal[T *model.Auth | *model.RateLimit | *model.ConcurrencyLimit | *model.WAF | envelope](value T) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // These types hold nothing that JSON cannot encode.
	}
	return string(data)
}
