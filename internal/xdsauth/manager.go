// Package xdsauth makes and renews the credentials with which Envoys and the control plane
// recognise each other, and admits to xDS only those who hold one.
//
// All state is one Secret. Replicas agree through its resource version and need no leader, and a
// handshake needs no API server.
package xdsauth

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"time"

	"go.uber.org/zap"
	"google.golang.org/grpc/credentials"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
)

const (
	// ServerName is the name on the control plane's certificate. Every installation has its own
	// authorities, so the name need not tell them apart.
	ServerName = "lintel-xds"
	// DefaultLifetime leaves 20 days in which to mend a renewal that fails.
	DefaultLifetime = 30 * 24 * time.Hour
	// minLifetime keeps renewals from becoming a busy loop: certificates count whole seconds.
	minLifetime = 3 * time.Second
	// maxInterval bounds how long a replica is unaware of another's renewal, or of a revocation.
	maxInterval = 10 * time.Second
)

// Loopback reports whether only this machine can reach a listener on the host:port address.
func Loopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	ip, _ := netip.ParseAddr(host)
	return host == "localhost" || ip.IsLoopback()
}

// Options say where the credentials are kept.
type Options struct {
	// Secrets are those of the control plane's own namespace.
	Secrets typedcorev1.SecretInterface
	Name    string
	// Lifetime is how long an Envoy's credential is accepted. It is renewed after a third.
	Lifetime time.Duration
	Log      *zap.Logger
}

// Manager keeps the Secret current and the xDS port in step with it. It is a prometheus.Collector.
type Manager struct {
	options Options
	server  *serverCredentials
}

// New sends no request. Sync must succeed once before the Manager is used.
func New(options Options) (*Manager, error) {
	if options.Lifetime < minLifetime {
		return nil, fmt.Errorf("an xDS credential lifetime of %s is too short: give at least %s, and on a cluster 10m", options.Lifetime, minLifetime)
	}
	return &Manager{options: options, server: newServerCredentials(options.Log)}, nil
}

// Credentials are for the xDS server. They refuse a client without a current credential, and close
// a connection when its credential expires or is revoked.
func (m *Manager) Credentials() credentials.TransportCredentials { return m.server }

// Run renews the credentials and follows other replicas' renewals until ctx ends.
func (m *Manager) Run(ctx context.Context) {
	ticker := time.NewTicker(min(maxInterval, m.options.Lifetime/20))
	defer ticker.Stop()
	failing := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		err := m.Sync(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			m.options.Log.Warn("cannot read or renew the xDS credentials; the current ones stay in force",
				zap.String("secret", m.options.Name), zap.Time("expires", m.server.keyring().newest().expires), zap.Error(err))
		}
		failing = err != nil
	}
}

// Sync reads the Secret, and creates or renews it. Envoy's pods cannot start before it exists.
func (m *Manager) Sync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(retry.DefaultRetry, lostRace, func() error { return m.reconcile(ctx) })
}

// reconcile takes a missing or damaged Secret for a revocation: it starts again from nothing.
func (m *Manager) reconcile(ctx context.Context) error {
	secret, err := m.options.Secrets.Get(ctx, m.options.Name, metav1.GetOptions{})
	var stored keyring
	switch {
	case apierrors.IsNotFound(err):
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
			Name: m.options.Name, Labels: map[string]string{"app.kubernetes.io/managed-by": "lintel"},
		}}
	case err != nil:
		return err
	default:
		if stored, err = decodeKeyring(secret.Data); err != nil {
			m.options.Log.Warn("replacing damaged xDS credentials", zap.String("secret", secret.Name), zap.Error(err))
		}
	}
	ring, err := stored.renewed(time.Now(), m.options.Lifetime)
	if err != nil {
		return err
	}
	if err := m.store(ctx, secret, ring); err != nil {
		return err
	}
	m.server.setKeyring(ring)
	return nil
}

func (m *Manager) store(ctx context.Context, secret *corev1.Secret, ring keyring) error {
	data, err := ring.encode()
	if err != nil || maps.EqualFunc(data, secret.Data, bytes.Equal) {
		return err
	}
	secret.Data = data
	if secret.ResourceVersion == "" {
		_, err = m.options.Secrets.Create(ctx, secret, metav1.CreateOptions{})
	} else {
		_, err = m.options.Secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	if err == nil {
		m.options.Log.Info("stored xDS credentials", zap.String("secret", secret.Name), zap.Time("expires", ring.newest().expires))
	}
	return err
}
