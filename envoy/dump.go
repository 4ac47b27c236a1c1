package envoy

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	authzv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_authz/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/xds"
)

// ErrUnknownType is returned by Dump before it has written anything.
var ErrUnknownType = errors.New("unknown type")

const redacted = "[redacted]"

// Dump writes a snapshot as JSON, without private keys, ticket keys or password hashes. Unless they
// are empty, typ picks one type of resource, and name those whose name contains it.
func Dump(w io.Writer, s *xds.Snapshot, typ, name string) error {
	types := xds.Types()
	if typ != "" {
		types = slices.DeleteFunc(types, func(t xds.Type) bool {
			return strings.TrimSuffix(t.String(), "s") != strings.TrimSuffix(strings.ToLower(typ), "s")
		})
		if len(types) == 0 {
			return fmt.Errorf("%w %.40q: use one of %v", ErrUnknownType, typ, xds.Types())
		}
	}
	// A failed write shows in Flush.
	out := bufio.NewWriter(w)
	_, _ = fmt.Fprintf(out, "{\n  \"version\": %q,\n  \"seq\": %d,\n  \"resources\": [", s.Version, s.Seq)
	separator := "\n    "
	for _, t := range types {
		for r := range s.All(t) {
			if !strings.Contains(r.Name, name) {
				continue
			}
			entry, err := dumpResource(r)
			if err != nil {
				return fmt.Errorf("%s: %w", r.Key, err)
			}
			if _, err := out.Write(append([]byte(separator), entry...)); err != nil {
				return err
			}
			separator = ",\n    "
		}
	}
	_, _ = out.WriteString("\n  ]\n}\n")
	return out.Flush()
}

func dumpResource(r *xds.Resource) ([]byte, error) {
	message, err := (&anypb.Any{TypeUrl: r.Type.URL(), Value: r.Message()}).UnmarshalNew()
	if err != nil {
		return nil, err
	}
	if err := visit(message, redact); err != nil {
		return nil, err
	}
	body, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(message)
	if err != nil {
		return nil, err
	}
	return json.MarshalIndent(struct {
		xds.Key
		Version  string          `json:"version"`
		Resource json.RawMessage `json:"resource"`
	}{r.Key, r.Digest.String(), body}, "    ", "  ")
}

// visit calls f for each message within m, packed ones included, and keeps what f changes.
func visit(m proto.Message, f func(proto.Message)) error {
	return protorange.Range(m.ProtoReflect(), func(path protopath.Values) error {
		if message, ok := path.Index(-1).Value.Interface().(protoreflect.Message); ok {
			f(message.Interface())
		}
		return nil
	})
}

// redact blanks the secret of one message, if its type can hold any.
func redact(m proto.Message) {
	switch secret := m.(type) {
	case *tlsv3.TlsCertificate:
		secret.PrivateKey = pack.Inline(redacted)
	case *tlsv3.TlsSessionTicketKeys:
		for i := range secret.GetKeys() {
			secret.Keys[i] = pack.Inline(redacted)
		}
	case *authzv3.CheckSettings:
		if _, ok := secret.GetContextExtensions()[rundir.HashesKey]; ok {
			secret.ContextExtensions[rundir.HashesKey] = redacted
		}
	}
}
