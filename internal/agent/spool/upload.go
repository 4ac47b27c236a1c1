package spool

import (
	"context"
	"errors"
	"io"
	"os"
	"strconv"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	procv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"

	"github.com/lintel-ingress/lintel/internal/lib/rundir"
)

const (
	// chunkBytes keeps a message within 32 KiB, above which gRPC takes a buffer of 1 MiB for it.
	chunkBytes = 31 << 10
	// drainedAfter is more than the buffers between a client and the agent hold. Envoy reads a client
	// only while the backend keeps up, so once this much has followed a replay, the replay has left Envoy.
	drainedAfter = 4 << 20
)

// upload is one request's body on its way through the spool.
type upload struct {
	*service
	stream procv3.ExternalProcessor_ProcessServer
	tenant tenant
	// gauged is set if the body will show in its namespace's Backlog, and paced if it goes back in steps.
	gauged, paced bool

	file *os.File
	size int64
	// onDisk, ofLarge and inEnvoy are what it holds of the quotas, and room is what it has added to the pacer's.
	onDisk, ofLarge, inEnvoy, room int64
}

func (u *upload) run() error {
	last, err := u.store()
	if err != nil {
		return err
	}
	if err := u.awaitTurn(); err != nil {
		return err
	}
	if err := u.stream.Send(headersResponse(u.size, endsRequest(last))); err != nil {
		return err
	}
	if err := u.replayFile(); err != nil {
		return err
	}
	u.freeDisk()
	if body := last.GetRequestBody(); body != nil {
		body.Body = nil // It was in the file.
	}
	return u.relay(last)
}

func endsRequest(message *procv3.ProcessingRequest) bool {
	return message.GetRequestBody().GetEndOfStream() || message.GetRequestTrailers() != nil
}

// store writes the body until it ends or may not grow further, and returns the message with which it did.
func (u *upload) store() (last *procv3.ProcessingRequest, err error) {
	if u.file, err = createUnnamed(u.dir); err != nil {
		return nil, &noRoomError{err.Error()}
	}
	for !endsRequest(last) && u.mayGrow() {
		if last, err = u.stream.Recv(); err != nil {
			return nil, err
		}
		chunk := last.GetRequestBody().GetBody()
		u.size += int64(len(chunk))
		for ; u.onDisk < u.size; u.onDisk += diskStep {
			if taken, _ := u.disk.try(u.tenant, diskStep); !taken {
				return nil, &noRoomError{"the Ingress has used its share of the disk"}
			}
		}
		if _, err := u.file.Write(chunk); err != nil {
			return nil, &noRoomError{err.Error()}
		}
	}
	return last, nil
}

// mayGrow reports whether another chunk may be stored. Beyond maxUnpaced it takes the room for that first.
func (u *upload) mayGrow() bool {
	if u.size <= maxUnpaced {
		return true
	}
	if !u.paced && u.gauged {
		u.paced = u.pacer.usable(u.stream.Context(), u.tenant.namespace)
	}
	if !u.paced || u.size > rundir.MaxSpooledBytes {
		return false
	}
	// A whole step ahead is more than any chunk that streams from a client.
	for u.onDisk < u.size+diskStep {
		if taken, _ := u.large.try(u.tenant, diskStep); !taken {
			return false
		}
		u.ofLarge += diskStep
		if taken, _ := u.disk.try(u.tenant, diskStep); !taken {
			return false
		}
		u.onDisk += diskStep
	}
	return true
}

func (u *upload) awaitTurn() error {
	ctx, cancel := context.WithTimeout(u.stream.Context(), replayWait)
	defer cancel()
	// What is over maxUnpaced is one chunk at most, and counting it would cost the Ingress a whole turn.
	size := min(u.size, maxUnpaced)
	room := size
	if u.paced {
		size, room = pacedShare, pacedShare-paceStep
	}
	if u.replay.wait(ctx, u.tenant, size) {
		u.inEnvoy = size
		if u.gauged {
			u.room = room
			u.pacer.addRoom(u.tenant.namespace, room)
		}
		return nil
	}
	if err := u.stream.Context().Err(); err != nil {
		return err
	}
	return &noRoomError{"the backend has not answered the bodies that came before it"}
}

func (u *upload) replayFile() error {
	const chunksPerStep = paceStep / chunkBytes
	for offset := int64(0); offset < u.size; offset += chunkBytes {
		if sent := offset / chunkBytes; u.paced && sent > 0 && sent%chunksPerStep == 0 {
			if err := u.pacer.awaitRoom(u.stream.Context(), u.tenant.namespace, sent > chunksPerStep); err != nil {
				return err
			}
		}
		// gRPC may keep a message after Send, so each has a buffer of its own.
		chunk := make([]byte, min(chunkBytes, u.size-offset))
		if _, err := u.file.ReadAt(chunk, offset); err != nil {
			return &noRoomError{err.Error()}
		}
		if err := u.stream.Send(bodyResponse(chunk, false)); err != nil {
			return err
		}
	}
	return nil
}

// relay hands each message back unchanged. Envoy ends the stream when the response has ended, which
// is the only sign that it holds no more of a body that was complete.
func (u *upload) relay(message *procv3.ProcessingRequest) (err error) {
	for relayed := 0; err == nil; message, err = u.stream.Recv() {
		if err := u.stream.Send(unchanged(message)); err != nil {
			return err
		}
		if relayed += len(message.GetRequestBody().GetBody()); relayed > drainedAfter {
			u.freeEnvoy()
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (u *upload) freeDisk() {
	if u.file != nil {
		_ = u.file.Close() // Nothing in it is needed again.
	}
	u.disk.release(u.tenant, u.onDisk)
	u.large.release(u.tenant, u.ofLarge)
	u.file, u.onDisk, u.ofLarge = nil, 0, 0
}

func (u *upload) freeEnvoy() {
	u.replay.release(u.tenant, u.inEnvoy)
	u.pacer.addRoom(u.tenant.namespace, -u.room)
	u.inEnvoy, u.room = 0, 0
}

func (u *upload) close() {
	u.freeDisk()
	u.freeEnvoy()
}

// headersResponse lets the request's headers go on, with the length of a body that is complete.
func headersResponse(size int64, complete bool) *procv3.ProcessingResponse {
	response := &procv3.CommonResponse{}
	if complete {
		response.HeaderMutation = &procv3.HeaderMutation{SetHeaders: []*corev3.HeaderValueOption{{
			Header:       &corev3.HeaderValue{Key: "content-length", RawValue: strconv.AppendInt(nil, size, 10)},
			AppendAction: corev3.HeaderValueOption_OVERWRITE_IF_EXISTS_OR_ADD,
		}}}
	}
	return &procv3.ProcessingResponse{Response: &procv3.ProcessingResponse_RequestHeaders{
		RequestHeaders: &procv3.HeadersResponse{Response: response},
	}}
}

func bodyResponse(chunk []byte, end bool) *procv3.ProcessingResponse {
	return &procv3.ProcessingResponse{Response: &procv3.ProcessingResponse_RequestBody{
		RequestBody: &procv3.BodyResponse{Response: &procv3.CommonResponse{BodyMutation: &procv3.BodyMutation{
			Mutation: &procv3.BodyMutation_StreamedResponse{
				StreamedResponse: &procv3.StreamedBodyResponse{Body: chunk, EndOfStream: end},
			},
		}}},
	}}
}

func unchanged(message *procv3.ProcessingRequest) *procv3.ProcessingResponse {
	switch {
	case message.GetRequestTrailers() != nil:
		return &procv3.ProcessingResponse{
			Response: &procv3.ProcessingResponse_RequestTrailers{RequestTrailers: &procv3.TrailersResponse{}},
		}
	case message.GetResponseTrailers() != nil:
		return &procv3.ProcessingResponse{
			Response: &procv3.ProcessingResponse_ResponseTrailers{ResponseTrailers: &procv3.TrailersResponse{}},
		}
	default:
		return bodyResponse(message.GetRequestBody().GetBody(), endsRequest(message))
	}
}
