package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/lintel-ingress/lintel/envoy"
	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/operate/check"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
)

const outputYAML outputFormat = "yaml"

const largeLayoutNote = "A static file cannot hold all of the large layout: the on-demand certificate selector and " +
	"the listeners that prefetch for it need a control plane, and are left out."

func newRenderCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render",
		Short: "Print a static Envoy configuration",
		Long: `Print what Envoy would be given, as one static configuration. Stand-ins take the place of private
keys and password hashes, so the output is for reading and validating, not for serving.

With --layout large the route tables are sharded as when they are served. Selecting a certificate on
demand needs a control plane, so a stand-in takes its place too.

Problems go to standard error.

Exit status: 0 fine, 1 printed, but the objects have errors, 2 could not run.`,
		Example: `  controlplane render -f manifests/ > envoy.yaml && envoy --mode validate -c envoy.yaml
  controlplane render -o json --ingress-class nginx`,
		Args:              noPaths,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	in, format := bindInput(cmd), outputYAML
	bindChoice(cmd, &format, "output", "o", "the configuration's format", outputYAML, outputJSON)
	dir := cmd.Flags().String("run-dir", "/run/lintel", "the `folder` of the sockets that the configuration names")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		translation, err := in.translate()
		if err != nil {
			return err
		}
		if err := in.requireReadable(translation.Files); err != nil {
			return err
		}
		config, err := envoy.StaticLayout(translation.Whole, translation.Flags.Layout, rundir.Dir(*dir))
		if err == nil && format == outputYAML {
			config, err = yaml.JSONToYAML(config)
		}
		if err != nil {
			return err
		}
		unbound := unboundListeners(translation.Whole)
		report, err := check.Run(translation)
		if err != nil {
			return err
		}
		shown := slices.DeleteFunc(slices.Clone(report.Problems), func(p problem.Problem) bool {
			return p.Severity == problem.Info && p.Absent.IsZero() && (p.Code != problem.ClassOther || p.File == "")
		})
		_, err = cmd.OutOrStdout().Write(config)
		if translation.Flags.Layout == settings.Large {
			err = errors.Join(err, in.note(largeLayoutNote))
		}
		if unbound != "" {
			err = errors.Join(err, in.note("Left out, as another listener has the port: %s.", unbound))
		}
		if err := errors.Join(err, in.warn(shown)); err != nil || !report.Fails(problem.Error) {
			return err
		}
		return errFound
	}
	return cmd
}

// unboundListeners names those of dedicated Gateways that only a cluster would give a port on Envoy.
func unboundListeners(whole model.Delta) string {
	var names []string
	for _, l := range model.SortedListeners(whole.Listeners) {
		if l.Port == 0 {
			names = append(names, describe.Listener(l))
		}
	}
	return strings.Join(names, ", ")
}
