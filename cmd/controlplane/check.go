package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/lintel-ingress/lintel/internal/lib/terminal"
	"github.com/lintel-ingress/lintel/internal/operate/check"
	"github.com/lintel-ingress/lintel/internal/operate/migrate"
	"github.com/lintel-ingress/lintel/internal/problem"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Find every problem in manifests or a cluster",
		Long: `Find every problem in manifests or a cluster, with the translator that serve uses.

A Service, pod or Secret that is merely absent from the files is not a problem. For Ingresses of an
nginx class, check also says how many work unchanged, which differ and which would be refused. In a
cluster that runs ingress-nginx, it takes over that controller's settings, and prints the equivalent
values for Lintel's chart.

Exit status: 0 fine, 1 problems found, 2 could not run.`,
		Example: `  controlplane check -f manifests/
  helm template shop ./chart | controlplane check -f - -n shop --ingress-class nginx
  controlplane check --write-values values.yaml`,
		Args:              noPaths,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	in, format, failOn := bindInput(cmd), bindOutput(cmd), problem.Warning
	bindChoice(cmd, &failOn, "fail-on", "", "the mildest problem that gives exit status 1", problem.Warning, problem.Error)
	all := cmd.Flags().Bool("all", false, "show every note, and every name in the summary")
	valuesPath := cmd.Flags().String("write-values", "", "write the chart values that take over from the cluster's ingress-nginx to this `file`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// Values for a takeover must come from the whole cluster.
		in.partial = *valuesPath == ""
		controllers, err := findIngressNginx(in)
		if err != nil {
			return err
		}
		translation, err := in.translate()
		if err != nil {
			return err
		}
		if f := translation.Files; f != nil && f.Empty() {
			return errors.New("the manifests hold no object at all: did the command that makes them fail?")
		}
		policies, err := checkNetworkPolicies(in, controllers, translation.Flags.IngressClasses)
		if err != nil {
			return err
		}
		report, err := check.Run(translation, policies...)
		if err != nil {
			return err
		}
		for _, controller := range controllers {
			// The estimate is of the Ingresses that were checked.
			estimate := 0
			if controller.ServesAny(translation.Flags.IngressClasses) {
				estimate = report.Sizing.EnvoyMiB
			}
			controller.FitMemory(estimate)
		}
		if err := writeValues(*valuesPath, controllers); err != nil {
			return err
		}
		report.IngressNginx = controllers
		if err := printAs(cmd, *format, report, func(p *terminal.Printer) { report.Print(p, *all) }); err != nil {
			return err
		}
		if report.Fails(failOn) {
			return errFound
		}
		return nil
	}
	return cmd
}

// findIngressNginx lists a cluster's ingress-nginx controllers. One of them supplies the flags that the
// user has not given, unless an installed Lintel has done so.
func findIngressNginx(in *input) ([]*migrate.Controller, error) {
	if len(in.paths) > 0 {
		return nil, nil
	}
	cluster, err := in.connect()
	if err != nil {
		return nil, err
	}
	controllers, err := migrate.Find(in.cmd.Context(), cluster.Client)
	switch {
	case apierrors.IsForbidden(err) && in.settingsUnseen:
		return nil, nil // The report says that no settings were seen.
	case apierrors.IsForbidden(err):
		return nil, in.note("Not looking for ingress-nginx's settings: %v", err)
	case err != nil:
		return nil, fmt.Errorf("look for ingress-nginx: %w", err)
	case in.installed:
		return controllers, nil
	}
	return controllers, migrate.Adopt(controllers, in.translation.flags.IngressClasses, in.cmd.Flags())
}

// checkNetworkPolicies looks at the controllers whose Ingresses are being checked.
func checkNetworkPolicies(in *input, controllers []*migrate.Controller, classes []string) ([]problem.Problem, error) {
	var problems []problem.Problem
	for _, controller := range controllers {
		if !controller.ServesAny(classes) {
			continue
		}
		found, err := controller.PolicyProblems(in.cmd.Context(), in.connected.Client)
		if err != nil {
			return nil, fmt.Errorf("check NetworkPolicies: %w", err)
		}
		problems = append(problems, problem.Without(found, problems)...)
	}
	return problems, nil
}

func writeValues(path string, controllers []*migrate.Controller) error {
	if path == "" {
		return nil
	}
	i := slices.IndexFunc(controllers, func(c *migrate.Controller) bool { return c.Adopted || len(controllers) == 1 })
	if i < 0 {
		return errors.New("--write-values needs a cluster that runs ingress-nginx; if it runs several, give the --ingress-class of one")
	}
	return os.WriteFile(path, controllers[i].Values.YAML(), 0o600)
}
