package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/lib/terminal"
	"github.com/lintel-ingress/lintel/internal/operate/convert"
)

func newConvertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "convert",
		Short: "Print Ingresses as Gateway API objects, and show what that would change",
		Long: `Print Ingresses as Gateways and HTTPRoutes of the shared class, on standard output. Nothing is written
to a cluster.

Both forms are translated and compared. Standard error lists each request that would be answered
otherwise. An Ingress that would lose a guard, or that Gateway API cannot express, is left out, with the reason.

Exit status: 0 every Ingress converts with no difference, 1 some differ or stay, 2 could not run.`,
		Example: `  controlplane convert -f shop.yaml --ingress-class nginx > routes.yaml
  controlplane convert --gateway-class lintel -o json`,
		Args:              noPaths,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	in, format := bindInput(cmd), bindOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		t, err := in.translate()
		if err != nil {
			return err
		}
		if t.Files != nil {
			if err := errors.Join(in.requireReadable(t.Files), in.warn(skippedInFiles(t)), t.Complete()); err != nil {
				return err
			}
		}
		report, err := convert.Run(t, cmp.Or(t.Flags.SharedGatewayClass, gatewayapi.ChartClass))
		if err != nil {
			return err
		}
		if *format == outputJSON {
			err = terminal.JSON(cmd.OutOrStdout(), report)
		} else {
			p := terminal.New(cmd.ErrOrStderr())
			report.Print(p)
			err = errors.Join(report.WriteYAML(cmd.OutOrStdout()), p.Flush())
		}
		if err == nil && !report.Exact() {
			return errFound
		}
		return err
	}
	return cmd
}
