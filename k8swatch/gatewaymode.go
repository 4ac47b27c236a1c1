package k8swatch

import (
	"cmp"
	"context"
	"slices"

	"go.uber.org/zap"
	"k8s.io/client-go/rest"

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/lib/access"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/settings"
)

// needsGatewayRights reports whether the flags ask for Gateway API, so that a lack of rights is an error.
func (o Options) needsGatewayRights() bool {
	mode := o.Flags.GatewayAPI
	return mode == settings.GatewaysShared || mode == settings.GatewaysAll || o.Flags.SharedGatewayClass != ""
}

func (o Options) gatewayNamespaces() []string { return o.namespaces(kinds.Of(object.Gateway)) }

func (o Options) gatewayPorts() object.Ref {
	if o.Name == "" {
		return o.Flags.GatewayPorts // A command knows no installation's name.
	}
	return cmp.Or(o.Flags.GatewayPorts,
		object.Ref{Kind: object.ConfigMap, Namespace: o.Namespace, Name: o.Name + "-gateway-ports"})
}

// ChooseGatewayMode returns the options with a mode other than auto, and with the record of ports named.
// The rights are those at start-up. So an installation that was never granted any for Gateway API needs none.
func ChooseGatewayMode(ctx context.Context, config *rest.Config, o Options, log *zap.Logger) (Options, error) {
	if o.Flags.GatewayAPI == settings.GatewaysAuto {
		c, err := NewCluster(config, o, log, nil)
		if err != nil {
			return o, err
		}
		all, err := c.mayServeAllGateways(ctx)
		switch {
		case err != nil:
			return o, err
		case all:
			o.Flags.GatewayAPI = settings.GatewaysAll
		case o.Flags.SharedGatewayClass != "":
			o.Flags.GatewayAPI = settings.GatewaysShared
		default:
			o.Flags.GatewayAPI = settings.GatewaysOff
		}
		o.gatewaysUnasked = o.Flags.SharedGatewayClass == ""
		log.Info("chose which Gateways to serve", zap.String("gateway-api", string(o.Flags.GatewayAPI)))
	}
	if o.Flags.GatewayAPI == settings.GatewaysAll {
		o.Flags.GatewayPorts = o.gatewayPorts()
	}
	return o, nil
}

func (c *Cluster) mayServeAllGateways(ctx context.Context) (bool, error) {
	all := c.options
	all.Flags.GatewayAPI = settings.GatewaysAll
	anyway := c.options.Permissions()
	further := slices.DeleteFunc(all.Permissions(), func(p access.Permission) bool { return slices.Contains(anyway, p) })
	var missing []access.Permission
	err := c.Persist(ctx, "check permissions", func(ctx context.Context) (err error) {
		missing, err = access.Missing(ctx, further, c.allowed)
		return err
	})
	return len(missing) == 0, err
}

// readsGateways is true of auto as well, which only a command is left with.
func (o Options) readsGateways() bool { return o.Flags.GatewayAPI != settings.GatewaysOff }
