package main

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/lintel-ingress/lintel/envoy"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/xdsauth"
)

func newBootstrapCommand() *cobra.Command {
	var options envoy.BootstrapOptions
	var output, node string
	address := "127.0.0.1:18000"
	cmd := &cobra.Command{
		Use:   "bootstrap --xds-address HOST:PORT --run-dir DIR",
		Short: "Print the configuration that a stock Envoy starts with",
		Example: `  controlplane bootstrap --xds-address 127.0.0.1:18000 --run-dir /run/lintel --drain-time 60s > envoy.json
  envoy -c envoy.json --disable-hot-restart --drain-time-s 60`,
		Args: cobra.NoArgs,
	}
	set := cmd.Flags()
	set.Var(scalar(&address, "host:port", address, parseHostPort), "xds-address", "where Envoy finds the control plane")
	set.StringVar((*string)(&options.Dir), "run-dir", "", "folder for the sockets of Envoy's admin interface and of the agent")
	set.StringVar(&options.NodeID, "node-id", "", "this Envoy's name in reports (default the host name)")
	set.Var(scalar(&options.Probe, "ip:port", "", parseAddressAndPort), "probe-address", "serve /ready, /healthz and /stats/prometheus here")
	set.Var(scalar(&options.ToHTTPS, "ip:port", "", parseAddressAndPort), "to-https-address",
		"redirect every request to HTTPS here, for port 80 of a load balancer that ends TLS")
	set.StringVar(&options.Zone, "zone", "", "this Envoy's zone, whose pods it prefers for a Service that asks for that")
	set.StringVar(&node, "zone-of-node", "", "without --zone, read the zone from this Node's label")
	set.StringVar(&output, "output", "", "write to this file instead of standard output")
	set.StringVar(&options.TLSDir, "xds-tls-dir", "", "folder with ca.crt, tls.crt and tls.key for xDS, which Envoy reloads")
	set.StringVar(&options.ServerName, "xds-server-name", xdsauth.ServerName, "the name that the control plane's certificate must have")
	set.Var(scalar(&options.MaxHeap, "bytes", "", parseBytes), "max-heap", "refuse requests as Envoy's heap nears this size, such as 900Mi")
	set.Var(scalar(&options.Memory, "bytes", "", parseMemory), "memory",
		"the memory of Envoy's container; the control plane warns when the configuration outgrows it")
	set.Uint32Var(&options.MaxConnections, "max-connections", 50000, "the most connections that clients may have open")
	set.DurationVar(&options.DrainTime, "drain-time", 10*time.Minute, "Envoy's --drain-time-s; a shorter one lets new TLS hosts follow each other faster")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := completeBootstrapOptions(&options, address); err != nil {
			return err
		}
		if options.Zone == "" && node != "" {
			options.Zone = zoneOfNode(cmd, node)
		}
		config, err := prepareBootstrap(options)
		if err != nil {
			return err
		}
		if output != "" {
			return os.WriteFile(output, config, 0o644)
		}
		_, err = cmd.OutOrStdout().Write(config)
		return err
	}
	return cmd
}

// maxSocketPath is the shortest limit among the systems that Envoy runs on.
const maxSocketPath = 103

func completeBootstrapOptions(o *envoy.BootstrapOptions, address string) error {
	switch {
	case o.Dir == "":
		return errors.New("--run-dir is required: give a folder that Envoy and the agent can write to")
	case o.MaxConnections == 0:
		return errors.New("--max-connections must be at least 1")
	case o.DrainTime < time.Second:
		return errors.New("--drain-time must be at least 1s")
	case o.TLSDir != "" && o.ServerName == "":
		return errors.New("--xds-server-name cannot be empty with --xds-tls-dir")
	}
	// Envoy may start in another folder.
	dir, err := filepath.Abs(string(o.Dir))
	if err != nil {
		return err
	}
	if o.Dir = rundir.Dir(dir); len(o.Dir.Egress()) > maxSocketPath {
		return fmt.Errorf("--run-dir %q is too long for a Unix socket: choose a shorter one", dir)
	}
	if o.TLSDir != "" {
		if o.TLSDir, err = filepath.Abs(o.TLSDir); err != nil {
			return err
		}
	}
	if o.NodeID == "" {
		if o.NodeID, err = os.Hostname(); err != nil {
			return fmt.Errorf("give --node-id, as the host name is unknown: %w", err)
		}
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	o.XDSHost = host
	o.XDSPort, err = parsePort(port)
	return err
}

// prepareBootstrap writes the files that the bootstrap names, and returns it.
func prepareBootstrap(o envoy.BootstrapOptions) ([]byte, error) {
	files, err := envoy.CredentialFiles(o)
	if err != nil {
		return nil, err
	}
	for path, content := range files {
		if err := os.WriteFile(path, content, 0o644); err != nil {
			return nil, fmt.Errorf("--xds-tls-dir needs a --run-dir that exists and is writable: %w", err)
		}
	}
	return envoy.Bootstrap(o)
}

func parseAddressAndPort(text string) (netip.AddrPort, error) {
	address, err := netip.ParseAddrPort(text)
	if err != nil || address.Port() == 0 {
		return netip.AddrPort{}, errors.New("write an IP address and a port, such as 0.0.0.0:18003")
	}
	return address, nil
}

func parseBytes(text string) (uint64, error) {
	quantity, err := resource.ParseQuantity(text)
	// Anything smaller is a slip, such as 900m for 900M, and would have Envoy refuse every request.
	if err != nil || !quantity.IsZero() && quantity.Value() < 16<<20 {
		return 0, errors.New("write a size of 16Mi or more, such as 900Mi, or 0 for no limit")
	}
	return uint64(quantity.Value()), nil
}

// parseMemory takes whatever Kubernetes takes for a container, as a wrong size costs only a warning.
func parseMemory(text string) (uint64, error) {
	quantity, err := resource.ParseQuantity(text)
	if err != nil || quantity.Sign() < 0 {
		return 0, errors.New("write a size such as 512Mi, or 0 if it is not known")
	}
	return uint64(quantity.Value()), nil
}
