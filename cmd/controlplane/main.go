// Command controlplane is Lintel: an Ingress controller for Envoy, and the tools that go with it.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// The exit statuses of every command.
const (
	exitFine      = 0
	exitFound     = 1
	exitCannotRun = 2
)

// errFound ends a command that has already printed the problems or differences it found.
var errFound = errors.New("problems or differences found")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, a second one kills the process.
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(adoptName(root, os.Args[0], args))
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	switch cmd, err := root.ExecuteContextC(ctx); {
	case err == nil:
		return exitFine
	case errors.Is(err, errFound):
		return exitFound
	default:
		_, _ = fmt.Fprintf(stderr, "%s: %v\n", cmd.CommandPath(), err)
		return exitCannotRun
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "controlplane",
		Short: "Lintel serves Kubernetes Ingresses through Envoy",
		Long: `Lintel serves Kubernetes Ingresses through Envoy, and explains what it does with them.

Exit status: 0 fine, 1 problems or differences found, 2 could not run.`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(explainFlagError)
	root.AddCommand(
		newAgentCommand(),
		newBootstrapCommand(),
		newServeCommand(),
		newDoctorCommand(),
		newWaitCommand(),
		newCheckCommand(),
		newExplainCommand(),
		newDiffCommand(),
		newRenderCommand(),
		newCompareCommand(),
		newReplayCommand(),
		newConvertCommand(),
		newVersionCommand(),
	)
	return root
}
