package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/lintel-ingress/lintel/internal/lib/access"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/ticketkeys"
	"github.com/lintel-ingress/lintel/k8swatch"
)

func ticketSecret(options k8swatch.Options) string { return options.Name + "-ticket-keys" }

// lacksOnlyTicketSecret reports whether serve can run despite this result of its check of permissions.
// Roles that were written for the first release do not grant that Secret.
func lacksOnlyTicketSecret(err error, options k8swatch.Options) bool {
	denied, ok := errors.AsType[*access.DeniedError](err)
	other := func(p access.Permission) bool { return p.Name != ticketSecret(options) }
	return ok && !slices.ContainsFunc(denied.Missing, other)
}

// localTicketKeys are shared by the Envoys of this replica alone.
func (p *controlPlane) localTicketKeys(ctx context.Context) (<-chan model.TicketKeys, error) {
	manager := ticketkeys.NewLocal()
	if err := manager.Sync(ctx); err != nil {
		return nil, err
	}
	p.group.Go(func() error { manager.Run(ctx); return nil })
	return manager.Changes(), nil
}

// clusterTicketKeys are shared by all replicas, unless denied says that the Secret is out of reach.
func (p *controlPlane) clusterTicketKeys(ctx context.Context, cluster *k8swatch.Cluster, options k8swatch.Options,
	denied error,
) (<-chan model.TicketKeys, error) {
	if denied != nil {
		p.log.Warn("a TLS session resumes only on the Envoys of one replica, until serve restarts with these rights",
			zap.Error(denied))
		return p.localTicketKeys(ctx)
	}
	manager := ticketkeys.New(cluster.OwnSecrets(), ticketSecret(options), p.log.Named("tickets"))
	step := fmt.Sprintf("keep the session ticket keys in Secret %s/%s", options.Namespace, ticketSecret(options))
	if err := cluster.Persist(ctx, step, manager.Sync); err != nil {
		return nil, err
	}
	p.group.Go(func() error { manager.Run(ctx); return nil })
	return manager.Changes(), nil
}
