package xdsauth

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"
	"google.golang.org/grpc/credentials"
)

// serverCredentials is mutual TLS with a keyring that changes. It checks connections rather than
// calls, so no RPC can be left out.
type serverCredentials struct {
	credentials.TransportCredentials
	log     *zap.Logger
	logged  rate.Sometimes
	refused atomic.Uint64

	mu   sync.Mutex
	ring keyring
	open map[*clientConn]struct{}
}

func newServerCredentials(log *zap.Logger) *serverCredentials {
	s := &serverCredentials{
		log: log, logged: rate.Sometimes{First: 10, Interval: 10 * time.Second}, open: map[*clientConn]struct{}{},
	}
	s.TransportCredentials = credentials.NewTLS(&tls.Config{GetConfigForClient: s.config})
	return s
}

func (s *serverCredentials) keyring() keyring {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ring
}

// setKeyring also closes the connections of every authority that is no longer on it.
func (s *serverCredentials) setKeyring(ring keyring) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ring = ring
	for c := range s.open {
		if !ring.trusts(c.authority) {
			c.expiry.Reset(0)
		}
	}
}

func (s *serverCredentials) config(*tls.ClientHelloInfo) (*tls.Config, error) {
	ring := s.keyring().unexpired(time.Now())
	if len(ring) == 0 {
		return nil, errors.New("every xDS credential has expired, and none could be renewed")
	}
	authorities := x509.NewCertPool()
	for _, g := range ring {
		authorities.AddCert(g.authority)
	}
	return &tls.Config{
		MinVersion:             tls.VersionTLS12,
		Certificates:           []tls.Certificate{ring[0].server},
		ClientAuth:             tls.RequireAndVerifyClientCert,
		ClientCAs:              authorities,
		SessionTicketsDisabled: true,
	}, nil
}

// Clone returns the receiver, because a copy would not hear of new keyrings.
func (s *serverCredentials) Clone() credentials.TransportCredentials { return s }

// ServerHandshake admits a connection for as long as its credential holds.
func (s *serverCredentials) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := s.TransportCredentials.ServerHandshake(raw)
	if err == nil {
		conn, err = s.track(conn, raw, info.(credentials.TLSInfo).State.VerifiedChains[0])
	}
	// A port check connects and says nothing.
	if err != nil && !errors.Is(err, io.EOF) {
		s.refused.Add(1)
		s.logged.Do(func() {
			s.log.Warn("refused an xDS client", zap.Stringer("address", raw.RemoteAddr()), zap.Error(err))
		})
	}
	return conn, info, err
}

func (s *serverCredentials) track(conn, raw net.Conn, chain []*x509.Certificate) (net.Conn, error) {
	c := &clientConn{Conn: conn, owner: s, authority: chain[len(chain)-1]}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ring.trusts(c.authority) {
		return nil, errors.New("its credential was revoked during the handshake")
	}
	// Closing the socket, rather than the TLS session, does not wait for a peer that has stopped reading.
	c.expiry = time.AfterFunc(time.Until(chain[0].NotAfter), func() { _ = raw.Close() })
	s.open[c] = struct{}{}
	return c, nil
}

// clientConn is a connection whose client has shown a valid certificate.
type clientConn struct {
	net.Conn
	owner     *serverCredentials
	authority *x509.Certificate
	expiry    *time.Timer
}

func (c *clientConn) Close() error {
	c.owner.mu.Lock()
	delete(c.owner.open, c)
	c.expiry.Stop()
	c.owner.mu.Unlock()
	return c.Conn.Close()
}
