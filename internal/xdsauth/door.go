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

// door is mutual TLS under a keyring that changes. It guards connections rather than calls, so no
// RPC can be left out.
type door struct {
	credentials.TransportCredentials
	log     *zap.Logger
	logged  rate.Sometimes
	refused atomic.Uint64

	mu       sync.Mutex
	ring     keyring
	admitted map[*admission]struct{}
}

func newDoor(log *zap.Logger) *door {
	d := &door{log: log, logged: rate.Sometimes{First: 10, Interval: 10 * time.Second}, admitted: map[*admission]struct{}{}}
	d.TransportCredentials = credentials.NewTLS(&tls.Config{GetConfigForClient: d.config})
	return d
}

func (d *door) keyring() keyring {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.ring
}

// setKeyring also closes the connections of every authority that is no longer on it.
func (d *door) setKeyring(ring keyring) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.ring = ring
	for a := range d.admitted {
		if !ring.trusts(a.authority) {
			a.expiry.Reset(0)
		}
	}
}

func (d *door) config(*tls.ClientHelloInfo) (*tls.Config, error) {
	ring := d.keyring().unexpired(time.Now())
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

// Clone returns the door itself: a copy would not hear of new keyrings.
func (d *door) Clone() credentials.TransportCredentials { return d }

// ServerHandshake admits a connection for as long as its credential holds.
func (d *door) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := d.TransportCredentials.ServerHandshake(raw)
	if err == nil {
		conn, err = d.admit(conn, raw, info.(credentials.TLSInfo).State.VerifiedChains[0])
	}
	// A port check connects and says nothing.
	if err != nil && !errors.Is(err, io.EOF) {
		d.refused.Add(1)
		d.logged.Do(func() {
			d.log.Warn("refused an xDS client", zap.Stringer("address", raw.RemoteAddr()), zap.Error(err))
		})
	}
	return conn, info, err
}

func (d *door) admit(conn, raw net.Conn, chain []*x509.Certificate) (net.Conn, error) {
	a := &admission{Conn: conn, door: d, authority: chain[len(chain)-1]}
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.ring.trusts(a.authority) {
		return nil, errors.New("its credential was revoked during the handshake")
	}
	// Closing the socket, rather than the TLS session, does not wait for a peer that has stopped reading.
	a.expiry = time.AfterFunc(time.Until(chain[0].NotAfter), func() { _ = raw.Close() })
	d.admitted[a] = struct{}{}
	return a, nil
}

// admission is a connection that showed a credential.
type admission struct {
	net.Conn
	door      *door
	authority *x509.Certificate
	expiry    *time.Timer
}

func (a *admission) Close() error {
	a.door.mu.Lock()
	delete(a.door.admitted, a)
	a.expiry.Stop()
	a.door.mu.Unlock()
	return a.Conn.Close()
}
