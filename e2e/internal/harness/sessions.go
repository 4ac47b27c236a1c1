package harness

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// http1 writes requests by hand, because net/http would tidy them.
type http1 struct {
	net.Conn
	reader *bufio.Reader
	// upgrade is the answer that turned the connection into a WebSocket.
	upgrade *Response
}

func newHTTP1(conn net.Conn) *http1 { return &http1{Conn: conn, reader: bufio.NewReader(conn)} }

func (s *http1) exchange(r Request) (Response, error) {
	if s.upgrade != nil {
		return s.message()
	}
	go s.Write(r.wire()) //nolint:errcheck // A proxy may answer and hang up before it has read the body.
	response, err := http.ReadResponse(s.reader, &http.Request{Method: r.method()})
	for err == nil && response.StatusCode == http.StatusContinue {
		response, err = http.ReadResponse(s.reader, &http.Request{Method: r.method()})
	}
	if err != nil {
		return Response{}, err
	}
	got, err := readResponse(response)
	if r.Protocol == WebSocket && got.Status == http.StatusSwitchingProtocols {
		s.upgrade = &got
		return s.message()
	}
	return got, err
}

// message sends an empty, masked text frame and reads one frame of under 64 KiB.
func (s *http1) message() (Response, error) {
	if _, err := s.Write([]byte{0x81, 0x80, 1, 2, 3, 4}); err != nil {
		return Response{}, err
	}
	var head struct{ Kind, Length uint8 }
	err := binary.Read(s.reader, binary.BigEndian, &head)
	length := uint16(head.Length)
	if length == 126 {
		err = binary.Read(s.reader, binary.BigEndian, &length)
	}
	if err != nil {
		return Response{}, err
	}
	got := *s.upgrade
	got.Body = make([]byte, length)
	_, err = io.ReadFull(s.reader, got.Body)
	return got, err
}

func (r Request) wire() []byte {
	_, authority, target := r.split()
	version := "HTTP/1.1"
	if r.Protocol == HTTP10 {
		version = "HTTP/1.0"
	}
	var out bytes.Buffer
	fmt.Fprintf(&out, "%s %s %s\r\n", r.method(), target, version)
	if host := cmp.Or(r.Header["Host"], authority); host != None {
		fmt.Fprintf(&out, "Host: %s\r\n", host)
	}
	for name, value := range r.Header {
		if name != "Host" {
			fmt.Fprintf(&out, "%s: %s\r\n", name, value)
		}
	}
	if r.Protocol == WebSocket {
		out.WriteString("Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n" +
			"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n")
	}
	switch {
	case r.Chunked:
		out.WriteString("Transfer-Encoding: chunked\r\n\r\n")
		chunks := httputil.NewChunkedWriter(&out)
		_, _ = chunks.Write(r.Body) // A Buffer takes everything.
		chunks.Close()
		out.WriteString("\r\n")
	case len(r.Body) > 0 || r.Method == http.MethodPost || r.Method == http.MethodPut:
		fmt.Fprintf(&out, "Content-Length: %d\r\n\r\n%s", len(r.Body), r.Body)
	default:
		out.WriteString("\r\n")
	}
	return out.Bytes()
}

type http2 struct{ *http.ClientConn }

func newHTTP2(conn net.Conn) (session, error) {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	transport := &http.Transport{Protocols: &protocols, DisableCompression: true}
	// Hiding the type keeps net/http from looking at a handshake that is already done.
	transport.DialContext = func(context.Context, string, string) (net.Conn, error) { return struct{ net.Conn }{conn}, nil }
	client, err := transport.NewClientConn(context.Background(), "http", "proxy:80")
	return http2{client}, err
}

func (s http2) exchange(r Request) (Response, error) {
	scheme, authority, target := r.split()
	request := &http.Request{
		Method: r.method(), Host: cmp.Or(r.Header["Host"], authority), Header: http.Header{},
		URL: &url.URL{Scheme: scheme, Host: authority, Opaque: target},
	}
	if strings.HasPrefix(target, "//") {
		request.URL.Opaque = "//" + request.Host + target
	}
	for name, value := range r.Header {
		request.Header.Set(name, value)
	}
	if len(r.Body) > 0 {
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(r.Body)), int64(len(r.Body))
		if r.Chunked {
			request.ContentLength = -1
		}
	}
	response, err := s.RoundTrip(request)
	if err != nil {
		return Response{}, err
	}
	got, err := readResponse(response)
	got.Closing = s.Available() == 0
	return got, err
}

type grpcSession struct {
	*grpc.ClientConn
	stream grpc.ClientStream
}

func newGRPC(conn net.Conn, r Request) (session, error) {
	_, authority, _ := r.split()
	var used atomic.Bool
	client, err := grpc.NewClient("passthrough:///proxy", grpc.WithAuthority(cmp.Or(r.Header["Host"], authority)),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			if used.Swap(true) {
				return nil, errors.New("the proxy closed the connection")
			}
			return conn, nil
		}))
	return &grpcSession{ClientConn: client}, err
}

func (s *grpcSession) exchange(r Request) (got Response, err error) {
	_, _, method := r.split()
	ctx := context.Background()
	for name, value := range r.Header {
		if name != "Host" {
			ctx = metadata.AppendToOutgoingContext(ctx, name, value)
		}
	}
	var reply wrapperspb.BytesValue
	if r.Protocol == GRPC {
		err = s.Invoke(ctx, method, wrapperspb.Bytes(r.Body), &reply)
	} else {
		err = s.onStream(ctx, method, wrapperspb.Bytes(r.Body), &reply)
	}
	if err != nil {
		return Response{}, err
	}
	return Response{Status: http.StatusOK, Proto: "HTTP/2.0", Body: reply.GetValue()}, nil
}

func (s *grpcSession) onStream(ctx context.Context, method string, message, reply *wrapperspb.BytesValue) (err error) {
	if s.stream == nil {
		if s.stream, err = s.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method); err != nil {
			return err
		}
	}
	// After io.EOF, the reason is what RecvMsg returns.
	if err := s.stream.SendMsg(message); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return s.stream.RecvMsg(reply)
}
