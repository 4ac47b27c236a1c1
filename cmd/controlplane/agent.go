package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/lintel-ingress/lintel/internal/agent"
)

func newAgentCommand() *cobra.Command {
	var opts agent.Options
	cmd := &cobra.Command{
		Use:   "agent --run-dir DIR",
		Short: "Check passwords, external auth and rate limits for one Envoy, and drain it on shutdown",
		Long: `Runs beside one Envoy, and answers its questions about passwords, external auth and rate limits.
Either may start first. While the agent is down, paths with auth answer 500 and rate limits are
not enforced.

On SIGTERM it fails Envoy's /healthz, waits for --shutdown-delay, fails /ready too, and then waits
up to --drain-timeout for Envoy's connections to end. Stop Envoy after the agent has exited.`,
		Args: cobra.NoArgs,
	}
	set := cmd.Flags()
	set.StringVar((*string)(&opts.Dir), "run-dir", "", "folder of the sockets shared with Envoy, as given to bootstrap")
	set.StringVar(&opts.SpoolDir, "spool-dir", "", "folder on disk for request bodies (default $TMPDIR, or /tmp)")
	set.DurationVar(&opts.ShutdownDelay, "shutdown-delay", 5*time.Second, "how long load balancers are given to stop sending new connections")
	set.DurationVar(&opts.DrainTimeout, "drain-timeout", 30*time.Second, "how long open connections are waited for after that")
	logs := bindLogFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if opts.Dir == "" {
			return errors.New("--run-dir is required: give the same folder as to bootstrap")
		}
		if opts.ShutdownDelay < 0 || opts.DrainTimeout < 0 {
			return errors.New("--shutdown-delay and --drain-timeout cannot be negative")
		}
		log, err := logs.open(cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		return agent.Run(cmd.Context(), opts, log)
	}
	return cmd
}
