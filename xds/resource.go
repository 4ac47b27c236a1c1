package xds

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// Digest is a hash of content, long enough that no tenant can forge a collision.
type Digest [16]byte

func (d Digest) String() string { return hex.EncodeToString(d[:]) }

func digestOf(data []byte) Digest {
	sum := sha256.Sum256(data)
	return Digest(sum[:len(Digest{})])
}

// parseDigest reads a version that a proxy reports. One that is not ours matches no resource.
func parseDigest(text string) Digest {
	if data, err := hex.DecodeString(text); err == nil && len(data) == len(Digest{}) {
		return Digest(data)
	}
	return Digest{}
}

// Part is a piece of a large resource that can be tried alone, such as one host of a route table.
type Part struct {
	name   string
	data   []byte
	digest Digest
	split  func() []*Part
}

// NewPart takes encoded fields of the resource's message. split, unless nil, gives smaller parts
// that can each stand in this one's place. It is called from any goroutine, after a rejection.
func NewPart(name string, data []byte, split func() []*Part) *Part {
	return &Part{name: name, data: data, digest: digestOf(data), split: split}
}

// Name is the name given to NewPart.
func (p *Part) Name() string { return p.name }

// Size is the length of the part in bytes.
func (p *Part) Size() int { return len(p.data) }

// Digest identifies the part's content.
func (p *Part) Digest() Digest { return p.digest }

// Spec describes a resource. A snapshot holds only resources that a proxy ends up asking for.
type Spec struct {
	Key
	// Head is the encoded message without its name, which is field 1 in every type, and without
	// its Parts. Leaving the name out lets the same bytes be tried under another.
	Head  []byte
	Parts []*Part
	// TrialHead takes the place of Head while the Parts of a listener are tried. It binds no port.
	TrialHead []byte
	// TriedAs is the name, Trial or TrustTrial, under which a Secret must pass before it gets its own.
	TriedAs string
	// Urgent puts a Route or a Listener ahead of others that change with it.
	Urgent bool
	// After names a resource of the same type that the proxy must accept before this Listener, or before
	// a change to this Scope.
	After string
	// Table is the Route that a Scope names.
	Table string
	// ScopePrefix starts the names of the scopes that a Listener waits for, with their tables.
	ScopePrefix string
	// Scoped marks a listener that may subscribe to scopes afresh.
	Scoped bool
	// OnDemand marks a Secret that a proxy asks for by SNI, in any case, and keeps until it is told
	// that the name does not exist.
	OnDemand bool
	// DrainMemory is the share of a proxy's memory that this listener holds while it drains. Updates
	// of listeners that have any are paced.
	DrainMemory float64
	// PacedWith names a listener whose waits this one shares, because they change together.
	PacedWith string

	// Burden is used if DrainMemory is zero.
	//
	// Deprecated: Use DrainMemory.
	Burden float64
}

// onDemand keeps programs working that were written before OnDemand, and leave out the slash instead.
func (s *Spec) onDemand() bool {
	return s.Type == Secret && (s.OnDemand || !strings.Contains(s.Name, "/"))
}

// Resource is an immutable Envoy resource, encoded once for every proxy.
type Resource struct {
	Key
	// Digest is the version. It does not depend on the name.
	Digest Digest

	// A response is made of each resource's envelope and body, as they are.
	envelope, body []byte
	headSize       int
	parts          []*Part
	trialHead      []byte

	urgent, scoped, onDemand  bool
	triedAs, after, pacedWith string
	table, scopePrefix        string
	drainMemory               float64
}

// NewResource encodes a resource. It keeps the slices of the Spec.
func NewResource(s Spec) *Resource {
	r := &Resource{
		Key: s.Key, body: s.Head, headSize: len(s.Head), parts: s.Parts, trialHead: s.TrialHead,
		triedAs: s.TriedAs, urgent: s.Urgent, scoped: s.Scoped, after: s.After, onDemand: s.onDemand(),
		drainMemory: cmp.Or(s.DrainMemory, s.Burden), pacedWith: cmp.Or(s.PacedWith, s.Name),
		table: s.Table, scopePrefix: s.ScopePrefix,
	}
	r.Digest = digestOf(s.Head)
	if len(s.Parts) > 0 {
		r.join(s.Head)
	}
	if r.trialHead == nil {
		r.trialHead = r.body[:len(s.Head)]
	}
	r.envelope = envelope(r.Key, r.Digest, len(r.body))
	return r
}

// join appends the parts to the head, and derives the digest from theirs.
func (r *Resource) join(head []byte) {
	size := len(head)
	digests := append(make([]byte, 0, (1+len(r.parts))*len(Digest{})), r.Digest[:]...)
	for _, p := range r.parts {
		size += len(p.data)
		digests = append(digests, p.digest[:]...)
	}
	r.body = append(make([]byte, 0, size), head...)
	for _, p := range r.parts {
		r.body = append(r.body, p.data...)
	}
	r.Digest = digestOf(digests)
}

// Message is the whole encoded message.
func (r *Resource) Message() []byte { return append(appendString(nil, nameField, r.Name), r.body...) }

// Head is the Spec's: the encoded message without its name and its parts.
func (r *Resource) Head() []byte { return r.body[:r.headSize:r.headSize] }

// Parts are the Spec's. The caller must not change them.
func (r *Resource) Parts() []*Part { return r.parts }

// Renamed is the same content under another name.
func (r *Resource) Renamed(name string) *Resource {
	if name == r.Name {
		return r
	}
	renamed := *r
	renamed.Name = name
	renamed.envelope = envelope(renamed.Key, r.Digest, len(r.body))
	return &renamed
}

// Field numbers of DeltaDiscoveryResponse, its Resource, Any, and the message within.
const (
	resourcesField, typeURLField, nonceField, removedField = 2, 4, 5, 6
	versionField, resourceField, resourceNameField         = 1, 2, 3
	anyURLField, anyValueField                             = 1, 2
	nameField                                              = 1
)

// envelope is all of one entry of DeltaDiscoveryResponse.resources that precedes the body.
func envelope(key Key, version Digest, bodySize int) []byte {
	nest := func(before []byte, field protowire.Number, inner []byte) []byte {
		before = protowire.AppendTag(before, field, protowire.BytesType)
		return append(protowire.AppendVarint(before, uint64(len(inner)+bodySize)), inner...)
	}
	message := appendString(nil, nameField, key.Name)
	packed := nest(appendString(nil, anyURLField, key.Type.URL()), anyValueField, message)
	labels := appendString(appendString(nil, versionField, version.String()), resourceNameField, key.Name)
	return nest(nil, resourcesField, nest(labels, resourceField, packed))
}

func appendString(data []byte, field protowire.Number, value string) []byte {
	return protowire.AppendString(protowire.AppendTag(data, field, protowire.BytesType), value)
}
