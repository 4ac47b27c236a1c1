package xds

import (
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
)

// encoded is a DeltaDiscoveryResponse as pieces that every stream shares.
type encoded mem.BufferSlice

func encodeResponse(t Type, nonce string, resources []*Resource, removed []string) encoded {
	header := appendString(appendString(nil, typeURLField, t.URL()), nonceField, nonce)
	for _, name := range removed {
		header = appendString(header, removedField, name)
	}
	pieces := append(make(encoded, 0, 1+2*len(resources)), mem.SliceBuffer(header))
	for _, r := range resources {
		pieces = append(pieces, mem.SliceBuffer(r.envelope), mem.SliceBuffer(r.body))
	}
	return pieces
}

// codec hands gRPC those pieces as they are. The stock one would copy a table for each proxy.
type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(proto.Name)} }

func (c codec) Marshal(message any) (mem.BufferSlice, error) {
	if pieces, ok := message.(encoded); ok {
		return mem.BufferSlice(pieces), nil
	}
	return c.CodecV2.Marshal(message)
}
