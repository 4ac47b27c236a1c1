package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/settings"
)

func (t *translationFlags) bindGateways(cmd *cobra.Command) {
	f, set := &t.flags, cmd.Flags()
	bindChoice(cmd, &f.GatewayAPI, "gateway-api", "",
		"which Gateways to serve: those of --gateway-class alone, or all of Lintel's; auto goes by the account's rights",
		settings.GatewaysAuto, settings.GatewaysOff, settings.GatewaysShared, settings.GatewaysAll)
	set.Var(scalar(&f.SharedGatewayClass, "name", "", parseName), "gateway-class",
		"the GatewayClass whose Gateways are served beside Ingress; one of any other class gets a Service of its own")
	set.Var(refValue(&f.EnvoyService, object.Service), "envoy-service",
		"the Service in front of the Envoys, for Gateways (default --publish-service)")
	set.Var(refValue(&f.GatewayPorts, object.ConfigMap), "gateway-ports-configmap",
		"where the Envoy ports of dedicated Gateways are recorded (default made from --namespace and --name)")
}

func checkGatewayFlags(f settings.Flags) error {
	switch {
	case f.GatewayAPI == settings.GatewaysShared && f.SharedGatewayClass == "":
		return errors.New("--gateway-api=shared has no class to serve: name one with --gateway-class")
	case f.GatewayAPI == settings.GatewaysOff && f.SharedGatewayClass != "":
		return errors.New("--gateway-class has no effect with --gateway-api=off: leave out one of them")
	}
	return nil
}
