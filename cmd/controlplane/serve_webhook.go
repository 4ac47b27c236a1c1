package main

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"time"

	"go.uber.org/zap"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/lintel-ingress/lintel/internal/operate/admission"
	"github.com/lintel-ingress/lintel/k8swatch"
)

func (f *serveFlags) webhookNames(options k8swatch.Options) admission.Names {
	return admission.Names{
		Configuration: f.webhookConfiguration, Namespace: options.Namespace, Secret: options.Name + "-webhook",
	}
}

// serveWebhook runs the admission webhook until ctx ends.
func (p *controlPlane) serveWebhook(ctx context.Context, listener net.Listener, config *rest.Config,
	options k8swatch.Options,
) error {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	log := p.log.Named("webhook")
	registration := admission.NewRegistration(client, p.flags.webhookNames(options), log)
	p.group.Go(func() error { registration.Run(ctx); return nil })

	// Any pod can cause a failed handshake, so those stay out of the usual log.
	errorLog, err := zap.NewStdLogAt(log, zap.DebugLevel)
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler: admission.New(admission.Options{
			Served: p.loop.Load(), Exists: p.cluster.Exists, Authorised: registration.Authorised,
			Log: log, Metrics: p.metrics.Registry,
		}),
		ReadTimeout: 30 * time.Second, ErrorLog: errorLog,
	}
	// The API server would otherwise keep calling a replica that has left the Service, until it stops.
	server.SetKeepAlivesEnabled(false)
	p.runServer(ctx, server, tls.NewListener(listener, &tls.Config{GetCertificate: registration.Certificate}))
	return nil
}
