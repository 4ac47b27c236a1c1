package main

import (
	"cmp"
	"io"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/lintel-ingress/lintel/internal/lib/terminal"
	"github.com/lintel-ingress/lintel/internal/operate/doctor"
	"github.com/lintel-ingress/lintel/internal/operate/installation"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
)

// installationFlags say where Lintel is installed.
type installationFlags struct {
	cluster   *clusterFlags
	selector  installation.Selector
	addresses []string
}

func bindInstallationFlags(cmd *cobra.Command, namespaceFlag, shorthand string) *installationFlags {
	f := &installationFlags{cluster: bindClusterFlags(cmd)}
	set := cmd.Flags()
	set.VarP(scalar(&f.selector.Namespace, "name", "", parseNamespace), namespaceFlag, shorthand, "the namespace of Lintel's pods (default any)")
	set.Var(scalar(&f.selector.Release, "name", "", parseName), "release", "the Helm release (default any)")
	set.Var(list(&f.addresses, "host:port", "", parseHostPort), "debug-address", "ask the replicas at these addresses, with no port-forward")
	return f
}

func (f *installationFlags) connect() (*installation.Cluster, error) {
	// client-go logs a failed port-forward, which the command reports in its own words.
	klog.SetLogger(logr.Discard())
	config, _, err := f.cluster.load()
	if err != nil {
		return nil, err
	}
	return installation.Connect(config)
}

// parseServe reads an installation's arguments with the flags of serve itself.
func parseServe(args []string, namespace string) (doctor.Serve, error) {
	cmd := &cobra.Command{Use: "serve"}
	flags := bindServeFlags(cmd)
	parseErr := cmd.ParseFlags(args)
	options, err := flags.resolve(namespace)
	if len(options.Flags.IngressClasses) == 0 {
		options.Flags = settings.Default()
	}
	return doctor.Serve{Options: options, Needs: flags.permissions(options), DebugAddress: flags.debugAddress}, cmp.Or(parseErr, err)
}

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Diagnose an installation",
		Long: `Examine Lintel's pods, RBAC, load balancer, Envoys, Ingresses and Gateways, and say how to fix what
is wrong. It changes nothing, and works while the control plane is down.

It finds installations by the chart's labels and takes their settings from their arguments. The
flags that it shares with serve apply only to a control plane that runs outside the cluster.

Exit status: 0 nothing wrong, 1 errors or warnings found, 2 could not run.`,
		Example: `  # Every installation in the cluster
  controlplane doctor

  # One release, for a script
  controlplane doctor -n lintel --release public -o json

  # A control plane on this machine
  controlplane doctor --debug-address 127.0.0.1:18001 --ingress-class envoy,nginx`,
		Args: cobra.NoArgs,
	}
	where, translation, format := bindInstallationFlags(cmd, "namespace", "n"), bindTranslationFlags(cmd), bindOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		flags, err := translation.settings()
		if err != nil {
			return err
		}
		cluster, err := where.connect()
		if err != nil {
			return err
		}
		reports, err := doctor.Run(cmd.Context(), doctor.Options{
			Cluster: cluster, Selector: where.selector, Direct: installation.Direct(where.addresses), Parse: parseServe, Flags: flags,
		})
		if err != nil {
			return err
		}
		return printDiagnosis(cmd.OutOrStdout(), *format, reports)
	}
	return cmd
}

func printDiagnosis(w io.Writer, format outputFormat, reports []doctor.Report) (err error) {
	count := map[problem.Severity]int{}
	for _, report := range reports {
		for _, p := range report.Problems {
			count[p.Severity]++
		}
	}
	healthy := count[problem.Error]+count[problem.Warning] == 0
	if format == outputJSON {
		err = terminal.JSON(w, struct {
			Healthy       bool            `json:"healthy"`
			Installations []doctor.Report `json:"installations"`
		}{healthy, reports})
	} else {
		out := terminal.New(w)
		for _, report := range reports {
			printReport(out, report)
		}
		if healthy {
			out.Printf("%s\n", terminal.Green.Of("Nothing is wrong."))
		} else {
			out.Printf("%s, %s.\n", terminal.Count(count[problem.Error], "error"), terminal.Count(count[problem.Warning], "warning"))
		}
		err = out.Flush()
	}
	if err == nil && !healthy {
		return errFound
	}
	return err
}

func printReport(out *terminal.Printer, report doctor.Report) {
	title := "Lintel"
	if report.Namespace != "" {
		title += " " + report.Namespace + "/" + report.Release
	}
	served := terminal.Count(report.Ingresses, "Ingress")
	if report.Gateways > 0 {
		served += ", " + terminal.Count(report.Gateways, "Gateway") + ", " + terminal.Count(report.Routes, "route")
	}
	out.Printf("%s: %s answering, %s up to date, %s\n\n", terminal.Bold.Of(title),
		terminal.Count(report.Replicas, "replica"), terminal.Count(report.Envoys, "Envoy"), served)
	for _, p := range report.Problems {
		// Only the fix for missing permissions has several lines, and none of them is a user's text.
		var rules string
		if p.Code == problem.PermissionsMissing {
			p.Fix, rules, _ = strings.Cut(p.Fix, "\n")
		}
		out.Problem(p)
		for line := range strings.Lines(rules) {
			out.Printf("      %s\n", strings.TrimSuffix(line, "\n"))
		}
		out.Printf("\n")
	}
}
