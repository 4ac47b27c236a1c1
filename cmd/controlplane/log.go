package main

import (
	"io"
	"time"

	"github.com/go-logr/zapr"
	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zapgrpc"
	"google.golang.org/grpc/grpclog"
	"k8s.io/klog/v2"
)

type logFlags struct{ level, format string }

func bindLogFlags(cmd *cobra.Command) *logFlags {
	f := &logFlags{level: "info", format: "text"}
	bindChoice(cmd, &f.level, "log-level", "", "the least severe messages to log", "debug", "info", "warn", "error")
	bindChoice(cmd, &f.format, "log-format", "", "how to write the log", "text", "json")
	return f
}

// open returns the process's logger, and sends the logs of client-go and gRPC to it.
func (f *logFlags) open(w io.Writer) (*zap.Logger, error) {
	level, err := zapcore.ParseLevel(f.level)
	if err != nil {
		return nil, err
	}
	config := zap.NewProductionEncoderConfig()
	config.EncodeTime, config.EncodeDuration = zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	encoder := zapcore.NewConsoleEncoder(config)
	if f.format == "json" {
		encoder = zapcore.NewJSONEncoder(config)
	}
	// Sampling bounds what thousands of broken Ingresses can write. /debug/problems has them all.
	log := zap.New(zapcore.NewSamplerWithOptions(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(w)), level), time.Second, 500, 100))

	// client-go logs request bodies, Secrets included, at verbosities that the debug level stays below.
	klog.SetLogger(zapr.NewLogger(log.Named("client-go")))
	grpclog.SetLoggerV2(zapgrpc.NewLogger(log.Named("grpc").WithOptions(zap.IncreaseLevel(max(level, zap.WarnLevel)))))
	return log, nil
}
