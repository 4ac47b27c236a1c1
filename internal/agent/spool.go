package agent

import (
	"context"

	"go.uber.org/zap"

	"github.com/lintel-ingress/lintel/internal/agent/spool"
)

// startSpool never stops the agent: without a spool, guards still work and large bodies stream.
func startSpool(ctx context.Context, opts Options, log *zap.Logger) (stop func()) {
	warn := func(err error) {
		log.Warn("large request bodies will reach backends without a length: give --spool-dir a writable folder",
			zap.Error(err))
	}
	server, err := spool.NewServer(opts.SpoolDir, log)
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
