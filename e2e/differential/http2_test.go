package differential

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

const (
	streamID      = 1
	maxFrame      = 16 << 10
	defaultWindow = 65535
	ownWindow     = 1 << 30
)

var errStreamEnded = errors.New("the proxy reset the stream or closed the connection")

// stream is the one stream of an HTTP/2 connection, written frame by frame.
type stream struct {
	*http2.Framer
	unsent []byte
	// open is set until the end of the request has been sent.
	open    bool
	trailer fields
	// The bytes that the proxy allows on the connection and on the stream.
	connectionWindow, streamWindow int
}

func (got *result) overHTTP2(conn net.Conn, r request, scheme string, headSeen func()) error {
	s := &stream{
		Framer: http2.NewFramer(conn, conn), unsent: r.body, open: r.framing != unframed, trailer: r.trailer,
		connectionWindow: defaultWindow, streamWindow: defaultWindow,
	}
	s.ReadMetaHeaders = hpack.NewDecoder(4096, nil)
	header := fields{
		{":method", r.method}, {":scheme", scheme}, {":authority", r.header.get("Host")}, {":path", r.target},
	}
	header = append(header, r.header.without("Host")...)
	if r.framing == sized {
		header = append(header, field{"Content-Length", strconv.Itoa(len(r.body))})
	}
	// A write fails once the proxy has hung up, and what it said before is still to be read.
	_, _ = io.WriteString(conn, http2.ClientPreface)
	_ = s.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize, Val: ownWindow})
	_ = s.WriteWindowUpdate(0, ownWindow)
	s.writeFields(header, !s.open)
	for {
		s.writeBody()
		frame, err := s.ReadFrame()
		if err != nil {
			return err
		}
		if ended, err := s.take(frame, got); ended {
			return err
		}
		if got.status != 0 {
			headSeen()
		}
	}
}

func (s *stream) writeFields(header fields, end bool) {
	var block bytes.Buffer
	encoder := hpack.NewEncoder(&block)
	for _, line := range header {
		_ = encoder.WriteField(hpack.HeaderField{Name: strings.ToLower(line.name), Value: line.value})
	}
	parts := slices.Collect(slices.Chunk(block.Bytes(), maxFrame))
	_ = s.WriteHeaders(http2.HeadersFrameParam{
		StreamID: streamID, BlockFragment: parts[0], EndStream: end, EndHeaders: len(parts) == 1,
	})
	for i, part := range parts[1:] {
		_ = s.WriteContinuation(streamID, i == len(parts)-2, part)
	}
}

// writeBody sends as much as the windows allow.
func (s *stream) writeBody() {
	for s.open {
		n := min(len(s.unsent), maxFrame, s.connectionWindow, s.streamWindow)
		if n <= 0 && len(s.unsent) > 0 {
			return
		}
		s.open = n < len(s.unsent)
		_ = s.WriteData(streamID, !s.open && s.trailer == nil, s.unsent[:n])
		s.unsent, s.connectionWindow, s.streamWindow = s.unsent[n:], s.connectionWindow-n, s.streamWindow-n
		if !s.open && s.trailer != nil {
			s.writeFields(s.trailer, true)
		}
	}
}

func (s *stream) take(frame http2.Frame, got *result) (ended bool, err error) {
	switch f := frame.(type) {
	case *http2.SettingsFrame:
		if size, ok := f.Value(http2.SettingInitialWindowSize); ok {
			s.streamWindow += int(size) - defaultWindow
		}
		if !f.IsAck() {
			_ = s.WriteSettingsAck()
		}
	case *http2.WindowUpdateFrame:
		if f.StreamID == 0 {
			s.connectionWindow += int(f.Increment)
		} else {
			s.streamWindow += int(f.Increment)
		}
	case *http2.MetaHeadersFrame:
		got.takeFields(f)
		return f.StreamEnded(), nil
	case *http2.DataFrame:
		got.body = append(got.body, f.Data()...)
		return f.StreamEnded(), nil
	case *http2.RSTStreamFrame:
		return true, errStreamEnded
	case *http2.GoAwayFrame:
		return f.ErrCode != http2.ErrCodeNo, errStreamEnded
	}
	return false, nil
}

func (got *result) takeFields(f *http2.MetaHeadersFrame) {
	var lines fields
	for _, line := range f.RegularFields() {
		lines = append(lines, field{line.Name, line.Value})
	}
	switch status, _ := strconv.Atoi(f.PseudoValue("status")); {
	case got.status != 0:
		got.trailer = lines
	case status < http.StatusOK:
		got.interim = append(got.interim, status)
	default:
		got.version, got.status, got.header = http20, status, lines
	}
}
