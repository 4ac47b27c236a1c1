package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/xdsauth"
	"github.com/lintel-ingress/lintel/k8swatch"
)

// serveFlags are the flags of serve. doctor reads an installation's arguments with them too.
type serveFlags struct {
	translation *translationFlags
	cluster     *clusterFlags
	log         *logFlags
	manifests   []string
	options     k8swatch.Options

	xdsAddress, debugAddress, metricsAddress string
	xdsInsecure                              bool
	credentialLifetime                       time.Duration

	webhookConfiguration, webhookAddress string
	memory                               uint64
}

func bindServeFlags(cmd *cobra.Command) *serveFlags {
	f := &serveFlags{translation: bindTranslationFlags(cmd), cluster: bindClusterFlags(cmd), log: bindLogFlags(cmd)}
	set := cmd.Flags()
	set.StringArrayVar(&f.manifests, "manifests", nil, "serve the objects in this file or folder `path`, with no cluster (repeatable)")

	address := func(target *string, name, initial, usage string) {
		*target = initial
		set.Var(scalar(target, "host:port", initial, parseListenAddress), name, usage)
	}
	address(&f.xdsAddress, "xds-address", "127.0.0.1:18000", "where Envoys connect; off loopback, with TLS and a client certificate")
	address(&f.debugAddress, "debug-address", "127.0.0.1:18001", "where the debug page and routes are served")
	address(&f.metricsAddress, "metrics-address", "127.0.0.1:18002", "where /metrics, /healthz and /readyz are served")
	address(&f.webhookAddress, "webhook-address", "127.0.0.1:18004", "where the admission webhook is served, if it is on")
	set.Var(scalar(&f.webhookConfiguration, "name", "", parseName), "webhook-configuration",
		"serve the admission webhook, and keep its certificate in this ValidatingWebhookConfiguration")
	set.BoolVar(&f.xdsInsecure, "xds-insecure", false, "serve xDS off loopback without TLS: whoever connects gets every private key")
	set.DurationVar(&f.credentialLifetime, "xds-credential-lifetime", xdsauth.DefaultLifetime, "how long a generated xDS credential is valid")
	set.Var(scalar(&f.memory, "bytes", "", parseMemory), "memory",
		"the memory of this container; serve warns when the configuration outgrows it")

	o := &f.options
	set.Var(scalar(&o.Namespace, "name", "", parseNamespace), "namespace",
		"where Lintel keeps its Lease and Secrets (default the pod's namespace, else the kubeconfig's)")
	set.Var(scalar(&o.Name, "name", "", parseInstallationName), "name",
		"what the names of the Lease and Secrets start with (default made from --ingress-class)")
	set.Var(refValue(&o.PublishService, object.Service), "publish-service", "write this Service's address to the status of Ingresses")
	set.Var(list(&o.PublishAddresses, "addresses", "", parsePublishedAddress), "publish-address",
		"write these IP addresses or host names to the status of Ingresses; wins over --publish-service")
	set.BoolVar(&o.TakeOverStatus, "take-over-status", false, "write the status of Ingresses of an nginx class too")
	return f
}

// resolve checks the flags against each other. ownNamespace applies where --namespace is not given.
func (f *serveFlags) resolve(ownNamespace string) (k8swatch.Options, error) {
	o := f.options
	var err error
	if o.Flags, err = f.translation.settings(); err != nil {
		return o, err
	}
	o.Flags.Loopback = len(f.manifests) > 0
	o.Namespace, o.Name = cmp.Or(o.Namespace, ownNamespace), cmp.Or(o.Name, installationName(o.Flags))
	o.Flags.EnvoyService = cmp.Or(o.Flags.EnvoyService, o.PublishService)
	if len(o.PublishAddresses) > 0 {
		o.PublishService = object.Ref{}
	}
	publishes := len(o.PublishAddresses) > 0 || !o.PublishService.IsZero()
	switch fromFiles := len(f.manifests) > 0; {
	case fromFiles && f.cluster.given():
		return o, errors.New("--manifests serves files in place of a cluster: leave out --kubeconfig and --context")
	case fromFiles && publishes:
		return o, errors.New("--manifests has no cluster to write status to: leave out --publish-service and --publish-address")
	case fromFiles && f.webhookConfiguration != "":
		return o, errors.New("--manifests has no API server to call a webhook: leave out --webhook-configuration")
	case fromFiles && f.needsTLS():
		return o, fmt.Errorf("--xds-address %s is off loopback, which needs TLS, and without a cluster there is nowhere to keep "+
			"its credentials: use a loopback address, or --xds-insecure if whoever can connect may have every private key", f.xdsAddress)
	case o.Flags.GatewayAPI == settings.GatewaysAll && !fromFiles && o.Flags.EnvoyService.IsZero():
		return o, errors.New("--gateway-api=all must know Envoy's pods: add --envoy-service or --publish-service")
	case o.TakeOverStatus && !publishes:
		return o, errors.New("--take-over-status has no address to write: add --publish-service or --publish-address")
	}
	return o, nil
}

func (f *serveFlags) needsTLS() bool { return !xdsauth.Loopback(f.xdsAddress) && !f.xdsInsecure }

// installationName differs between any two installations that serve different Ingresses.
func installationName(flags settings.Flags) string {
	classes, namespaces := slices.Sorted(slices.Values(flags.IngressClasses)), slices.Sorted(slices.Values(flags.WatchNamespaces))
	name := "lintel-" + strings.TrimRight(fmt.Sprintf("%.40s", classes[0]), ".-")
	if len(classes) == 1 && len(namespaces) == 0 && name == "lintel-"+classes[0] {
		return name
	}
	sum := sha256.Sum256(fmt.Append(nil, classes, namespaces))
	return fmt.Sprintf("%s-%x", name, sum[:4])
}

func parseInstallationName(text string) (string, error) {
	const longest = 200
	if len(text) > longest {
		return "", fmt.Errorf("use at most %d characters", longest)
	}
	return parseName(text)
}

func parseListenAddress(text string) (string, error) {
	_, port, err := net.SplitHostPort(text)
	if err != nil || strings.Contains(text, "/") {
		return "", errors.New("write host:port or :port, such as 127.0.0.1:18000")
	}
	if port != "0" {
		_, err = parsePort(port)
	}
	return text, err
}

func parsePublishedAddress(text string) (string, error) {
	if ip, err := parseIP(text); err == nil {
		return ip.String(), nil
	}
	name, err := parseName(strings.TrimSuffix(strings.ToLower(text), "."))
	if err != nil || strings.Trim(name, "0123456789.") == "" {
		return "", fmt.Errorf("%q is neither an IP address nor a host name", text)
	}
	return name, nil
}
