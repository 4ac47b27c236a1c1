package agent

import (
	"context"
	"fmt"
	"regexp"

	"go.uber.org/zap"

	"github.com/lintel-ingress/lintel/internal/agent/spool"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
)

// backlog is a spool.BacklogReader.
func (a *admin) backlog(ctx context.Context, namespace string) (spool.Backlog, error) {
	prefix := rundir.GaugePrefix(namespace)
	gauges, err := a.gauges(ctx, "^"+regexp.QuoteMeta(prefix))
	if err != nil {
		return spool.Backlog{}, err
	}
	buffered, hasBuffered := gauges[prefix+rundir.BufferedGauge]
	connecting, hasConnecting := gauges[prefix+rundir.ConnectingGauge]
	if !hasBuffered || !hasConnecting {
		return spool.Backlog{}, fmt.Errorf("the gauges of the namespace %s are missing", namespace)
	}
	return spool.Backlog{Bytes: buffered, Connecting: connecting}, nil
}

// startSpool never stops the agent: without a spool, guards still work and large bodies stream.
func startSpool(ctx context.Context, opts Options, log *zap.Logger) (stop func()) {
	warn := func(err error) {
		log.Warn("large request bodies will reach backends without a length: give --spool-dir a writable folder",
			zap.Error(err))
	}
	server, err := spool.NewServer(opts.SpoolDir, newAdmin(opts.Dir, log).backlog, log)
	if err != nil {
		warn(err)
		return func() {}
	}
	listener, err := listen(ctx, opts.Dir, opts.Dir.Spool())
	if err != nil {
		warn(err)
		return func() {}
	}
	go func() {
		if err := server.Serve(listener); err != nil {
			log.Error("the spool has stopped, so large request bodies reach backends without a length", zap.Error(err))
		}
	}()
	return server.Stop
}
