package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	runtimedebug "runtime/debug"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"k8s.io/client-go/rest"

	"github.com/lintel-ingress/lintel/envoy"
	"github.com/lintel-ingress/lintel/internal/inspect/debug"
	"github.com/lintel-ingress/lintel/internal/lib/access"
	"github.com/lintel-ingress/lintel/internal/lib/certs"
	"github.com/lintel-ingress/lintel/internal/lib/metrics"
	"github.com/lintel-ingress/lintel/internal/lib/sizing"
	"github.com/lintel-ingress/lintel/internal/pipeline/control"
	"github.com/lintel-ingress/lintel/internal/xdsauth"
	"github.com/lintel-ingress/lintel/k8swatch"
	"github.com/lintel-ingress/lintel/xds"
)

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the control plane",
		Long:  "Serve the Ingresses of a cluster, or of manifest files, to Envoys over xDS, until SIGTERM.",
		Example: `  # From files, following edits
  controlplane serve --manifests examples/

  # From a cluster, with ingress-nginx's Ingresses and settings
  controlplane serve --ingress-class envoy,nginx --configmap ingress-nginx/ingress-nginx-controller`,
		Args: cobra.NoArgs,
	}
	flags := bindServeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		log, err := flags.log.open(cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		p := &controlPlane{flags: flags, log: log, metrics: metrics.New(buildVersion())}
		if err := p.run(cmd.Context()); cmd.Context().Err() == nil {
			return err
		}
		log.Info("stopped")
		return nil
	}
	return cmd
}

// controlPlane wires the parts of serve together.
type controlPlane struct {
	flags   *serveFlags
	log     *zap.Logger
	metrics *metrics.Metrics

	group       *errgroup.Group
	grpcOptions []grpc.ServerOption
	proxies     connectedProxies
	loop        atomic.Pointer[control.Loop]
	// cluster is nil with --manifests.
	cluster *k8swatch.Cluster
}

func (p *controlPlane) run(ctx context.Context) (err error) {
	if os.Getenv("GOGC") == "" {
		// The heap is nearly all long-lived and a change allocates little, so a smaller margin is cheap.
		runtimedebug.SetGCPercent(33)
	}
	var config *rest.Config
	var namespace string
	if len(p.flags.manifests) == 0 {
		if config, namespace, err = p.flags.cluster.load(); err != nil {
			return err
		}
	}
	options, err := p.flags.resolve(namespace)
	if err != nil {
		return err
	}
	p.group, ctx = errgroup.WithContext(ctx)
	p.group.Go(func() error { return p.start(ctx, config, options) })
	return p.group.Wait()
}

// start binds every port before anything slow, so that one that is taken is an error at once, and
// answers liveness probes while it waits for the API server.
func (p *controlPlane) start(ctx context.Context, config *rest.Config, options k8swatch.Options) error {
	xdsListener, xdsErr := listen(ctx, "--xds-address", p.flags.xdsAddress)
	debugListener, debugErr := listen(ctx, "--debug-address", p.flags.debugAddress)
	metricsListener, metricsErr := listen(ctx, "--metrics-address", p.flags.metricsAddress)
	var webhookListener net.Listener
	var webhookErr error
	if p.flags.webhookConfiguration != "" {
		webhookListener, webhookErr = listen(ctx, "--webhook-address", p.flags.webhookAddress)
	}
	if err := errors.Join(xdsErr, debugErr, metricsErr, webhookErr); err != nil {
		return err
	}
	p.log.Info("starting", zap.String("version", buildVersion()), zap.Strings("classes", options.Flags.IngressClasses),
		zap.String("layout", string(options.Flags.Layout)), zap.Stringer("xds", xdsListener.Addr()),
		zap.Stringer("debug", debugListener.Addr()), zap.Stringer("metrics", metricsListener.Addr()))
	p.warnOfExposure()
	p.serveHTTP(ctx, metricsListener, p.metrics.Handler(func() bool { return p.loop.Load() != nil && p.loop.Load().Ready() }))

	if config != nil {
		var err error
		if options, err = k8swatch.ChooseGatewayMode(ctx, config, options, p.log); err != nil {
			return err
		}
	}
	input, err := p.input(ctx, config, options)
	if err != nil {
		return err
	}
	server := xds.NewServer(xds.Options{
		Log: p.log.Named("xds"), GRPC: p.grpcOptions, Hooks: control.Hooks(p.metrics),
		CatchUp:    func(ctx context.Context) error { return p.loop.Load().CatchUp(ctx) },
		Substitute: envoy.Substitute,
	})
	input.Memory = sizing.Bytes(p.flags.memory)
	p.proxies.Server = server
	loop, err := control.New(options.Flags, input, server, p.log, p.metrics)
	if err != nil {
		return err
	}
	p.loop.Store(loop)
	p.serveHTTP(ctx, debugListener, debug.New(debugState{loop}, p.flags.debugAddress))
	if webhookListener != nil {
		if err := p.serveWebhook(ctx, webhookListener, config, options); err != nil {
			return err
		}
	}
	p.group.Go(func() error { return server.Serve(ctx, xdsListener) })
	return loop.Run(ctx)
}

func (p *controlPlane) warnOfExposure() {
	if p.flags.xdsInsecure && !xdsauth.Loopback(p.flags.xdsAddress) {
		p.log.Warn("xDS is served off loopback without TLS: whoever can connect gets every private key")
	}
	if !xdsauth.Loopback(p.flags.debugAddress) {
		p.log.Warn("the debug server is off loopback: whoever can connect sees every route")
	}
}

func (p *controlPlane) input(ctx context.Context, config *rest.Config, options k8swatch.Options) (input control.Input, err error) {
	if config == nil {
		files := k8swatch.NewManifests(p.flags.manifests, options.Flags)
		input = control.Input{Source: files, FromFiles: true, Locate: files.Locate}
		if input.TicketKeys, err = p.localTicketKeys(ctx); err != nil {
			return input, err
		}
		input.DefaultChain, input.DefaultKey, err = certs.GenerateDefault(time.Now())
		return input, err
	}
	cluster, err := k8swatch.NewCluster(config, options, p.log, p.metrics)
	if err != nil {
		return input, err
	}
	p.cluster = cluster
	cluster.UseProxies(&p.proxies)
	denied := cluster.CheckAccess(ctx, p.flags.permissions(options))
	if denied != nil && !lacksOnlyTicketSecret(denied, options) {
		return input, denied
	}
	if p.flags.needsTLS() {
		manager, err := xdsauth.New(xdsauth.Options{
			Secrets: cluster.OwnSecrets(), Name: xdsSecret(options), Lifetime: p.flags.credentialLifetime, Log: p.log.Named("xdsauth"),
		})
		if err != nil {
			return input, err
		}
		step := fmt.Sprintf("keep the xDS credentials in Secret %s/%s", options.Namespace, xdsSecret(options))
		if err := cluster.Persist(ctx, step, manager.Sync); err != nil {
			return input, err
		}
		p.metrics.Registry.MustRegister(manager)
		p.grpcOptions = append(p.grpcOptions, grpc.Creds(manager.Credentials()))
		p.group.Go(func() error { manager.Run(ctx); return nil })
	}
	input = control.Input{Source: cluster, Report: cluster.Report}
	if input.TicketKeys, err = p.clusterTicketKeys(ctx, cluster, options, denied); err != nil {
		return input, err
	}
	input.DefaultChain, input.DefaultKey, err = cluster.DefaultCertificate(ctx)
	return input, err
}

func xdsSecret(options k8swatch.Options) string { return options.Name + "-xds" }

// permissions are all that serve needs with these flags.
func (f *serveFlags) permissions(options k8swatch.Options) []access.Permission {
	tickets := access.Permission{Resource: "secrets", Name: ticketSecret(options), Namespace: options.Namespace}
	permissions := append(options.Permissions(), tickets.To("get", "update")...)
	if f.needsTLS() {
		secret := access.Permission{Resource: "secrets", Name: xdsSecret(options), Namespace: options.Namespace}
		permissions = append(permissions, secret.To("get", "update")...)
	}
	if f.webhookConfiguration != "" {
		permissions = append(permissions, f.webhookNames(options).Permissions()...)
	}
	return permissions
}

func listen(ctx context.Context, flag, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return listener, nil
}

func (p *controlPlane) serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler) {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, ErrorLog: zap.NewStdLog(p.log.Named("http")),
	}
	p.runServer(ctx, server, listener)
}

func (p *controlPlane) runServer(ctx context.Context, server *http.Server, listener net.Listener) {
	context.AfterFunc(ctx, func() { _ = server.Close() })
	p.group.Go(func() error {
		if err := server.Serve(listener); ctx.Err() == nil {
			return err
		}
		return nil
	})
}
