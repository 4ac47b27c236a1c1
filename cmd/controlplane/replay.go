package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/lintel-ingress/lintel/internal/inspect/replay"
)

func newReplayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay LOG...",
		Short: "Say which requests in ingress-nginx's log would go elsewhere",
		Long: `Read ingress-nginx's access log, and say what share of its requests would reach the same Service
under Lintel. The rest are grouped by cause. No request is sent.

A log may be plain, gzipped, or as kubectl logs prints it, and - is standard input. Where its format
has no host, one is inferred from the upstream's name.

Exit status: 0 no difference, 1 differences found, 2 could not run, or could judge no request.`,
		Example: `  kubectl -n ingress-nginx logs deployment/ingress-nginx-controller --all-pods | controlplane replay -
  controlplane replay access.log access.log.1.gz -f manifests/ --ingress-class nginx -o json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("give the file of ingress-nginx's access log, or - for standard input")
			}
			return nil
		},
	}
	in := bindTrafficInput(cmd)
	format := bindOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, logs []string) error {
		translation, err := in.load(logs...)
		if err != nil {
			return err
		}
		judged := replay.New(translation, in.explainFlags)
		read, err := in.readLogs(logs, translation.Edge(), judged.Add)
		if err != nil {
			return err
		}
		report := judged.Finish(read)
		switch err := printAs(cmd, *format, report, report.Print); {
		case err != nil:
			return err
		case report.Different > 0:
			return errFound
		case report.Same == 0:
			return errors.New("no request could be judged")
		}
		return nil
	}
	return cmd
}
