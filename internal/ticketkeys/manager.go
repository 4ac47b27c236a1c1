// Package ticketkeys makes and rotates the keys of TLS session tickets, with which a session that
// began on one Envoy resumes on any other.
//
// Replicas share them through one Secret, and agree through its resource version with no leader.
package ticketkeys

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"

	"github.com/lintel-ingress/lintel/internal/model"
)

// interval bounds how long a replica is unaware of another's rotation, or of a revocation.
const interval = 10 * time.Second

// Manager keeps the keys current. Only Changes is for other goroutines.
type Manager struct {
	secrets typedcorev1.SecretInterface
	name    string
	log     *zap.Logger

	ring    keyring
	changes chan model.TicketKeys
}

// NewLocal keeps the keys in memory, so they are shared by the Envoys of this replica alone.
func NewLocal() *Manager { return New(nil, "", zap.NewNop()) }

// New keeps the keys in the named Secret. It sends no request.
func New(secrets typedcorev1.SecretInterface, name string, log *zap.Logger) *Manager {
	return &Manager{secrets: secrets, name: name, log: log, changes: make(chan model.TicketKeys, 1)}
}

// Changes holds the newest keys that have not been taken. The first are there once Sync has succeeded.
func (m *Manager) Changes() <-chan model.TicketKeys { return m.changes }

// Run rotates the keys and follows other replicas' rotations until ctx ends.
func (m *Manager) Run(ctx context.Context) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		err := m.Sync(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			m.log.Warn("cannot read or rotate the session ticket keys; the current ones stay in force",
				zap.String("secret", m.name), zap.Error(err))
		}
		failing = err != nil
	}
}

// Sync makes the keys if there are none, and rotates them if that is due.
func (m *Manager) Sync(ctx context.Context) error {
	if m.secrets == nil {
		if m.ring.Current == nil {
			m.adopt(newKeyring(time.Now()))
		}
		m.adopt(m.ring.at(time.Now()))
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(retry.DefaultRetry, lostRace, func() error { return m.reconcile(ctx) })
}

// reconcile takes a missing or damaged Secret for a revocation: it keeps none of the keys that it had.
func (m *Manager) reconcile(ctx context.Context) error {
	secret, err := m.secrets.Get(ctx, m.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		labels := map[string]string{"app.kubernetes.io/managed-by": "lintel"}
		return m.store(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: m.name, Labels: labels}}, newKeyring(time.Now()))
	} else if err != nil {
		return err
	}
	stored, err := decodeKeyring(secret.Data[model.TicketKeysEntry])
	if err != nil {
		m.log.Warn("replacing damaged session ticket keys", zap.String("secret", m.name), zap.Error(err))
		return m.store(ctx, secret, newKeyring(time.Now()))
	}
	if ring := stored.at(time.Now()); !ring.Rotated.Equal(stored.Rotated) {
		return m.store(ctx, secret, ring)
	}
	m.adopt(stored)
	return nil
}

func (m *Manager) store(ctx context.Context, secret *corev1.Secret, ring keyring) error {
	data, err := json.Marshal(ring)
	if err != nil {
		return err
	}
	secret.Data = map[string][]byte{model.TicketKeysEntry: data}
	if secret.ResourceVersion == "" {
		_, err = m.secrets.Create(ctx, secret, metav1.CreateOptions{})
	} else {
		_, err = m.secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	if err == nil {
		m.log.Info("stored session ticket keys", zap.String("secret", m.name))
		m.adopt(ring)
	}
	return err
}

func (m *Manager) adopt(ring keyring) {
	unchanged := slices.EqualFunc(ring.keys(), m.ring.keys(), bytes.Equal)
	if m.ring = ring; unchanged {
		return
	}
	select {
	case <-m.changes:
	default:
	}
	m.changes <- ring.keys()
}
