package harness

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/gorilla/websocket"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// Identity tells pods apart. Port is the name of the Service's port, and Pod the pod's IP address.
type Identity struct{ Service, Port, Pod string }

// Echo is a pod's account of a request.
type Echo struct {
	Identity
	// Path is the request target as it arrived, with its query.
	Method, Path, Host, Proto string
	Header                    http.Header
	BodyBytes                 int64
	// TLS tells whether the request came over TLS, and ClientCert is the common name that was presented.
	TLS             bool
	SNI, ClientCert string
}

type (
	identityKey struct{}
	echoKey     struct{}
)

func identify(r *http.Request, identity Identity) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), identityKey{}, identity))
}

// EchoOf describes a request to a pod, without reading its body.
func EchoOf(r *http.Request) Echo {
	e := Echo{Method: r.Method, Path: r.RequestURI, Host: r.Host, Proto: r.Proto, Header: r.Header}
	e.Identity, _ = r.Context().Value(identityKey{}).(Identity)
	if r.TLS != nil {
		e.TLS, e.SNI = true, r.TLS.ServerName
		if len(r.TLS.PeerCertificates) > 0 {
			e.ClientCert = r.TLS.PeerCertificates[0].Subject.CommonName
		}
	}
	return e
}

func (e Echo) encode() []byte {
	data, _ := json.Marshal(e) // Nothing in an Echo can fail to encode.
	return data
}

// EchoHandler answers a request, each WebSocket message and each message to any gRPC method with an Echo.
func EchoHandler(w http.ResponseWriter, r *http.Request) {
	switch {
	case websocket.IsWebSocketUpgrade(r):
		echoWebSocket(w, r)
	case r.ProtoMajor == 2 && strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc"):
		grpcServer.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), echoKey{}, EchoOf(r))))
	default:
		EchoStatus(w, r, http.StatusOK)
	}
}

// EchoStatus answers with a status and an Echo.
func EchoStatus(w http.ResponseWriter, r *http.Request, status int) {
	e := EchoOf(r)
	e.BodyBytes, _ = io.Copy(io.Discard, r.Body)
	if w.Header().Get("Content-Type") == "" {
		w.Header().Set("Content-Type", "application/json")
	}
	w.WriteHeader(status)
	_, _ = w.Write(e.encode())
}

func echoWebSocket(w http.ResponseWriter, r *http.Request) {
	e := EchoOf(r).encode()
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }, WriteBufferSize: 1 << 15}
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer conn.Close()
	for {
		if _, _, err := conn.ReadMessage(); err != nil || conn.WriteMessage(websocket.TextMessage, e) != nil {
			return
		}
	}
}

var grpcServer = grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
	e, _ := stream.Context().Value(echoKey{}).(Echo)
	for {
		if err := stream.RecvMsg(&wrapperspb.BytesValue{}); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := stream.SendMsg(wrapperspb.Bytes(e.encode())); err != nil {
			return err
		}
	}
}))
