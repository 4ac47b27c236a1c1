package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lintel-ingress/lintel/internal/lib/terminal"
	"github.com/lintel-ingress/lintel/internal/operate/check"
	"github.com/lintel-ingress/lintel/internal/operate/installation"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/k8swatch"
)

// input is where check, explain, diff and render find their objects.
type input struct {
	cmd         *cobra.Command
	paths       []string
	namespace   string
	translation *translationFlags
	cluster     *clusterFlags
	release     installation.Selector

	// partial is set by a command that answers from as much of a cluster as it may read, and says what it could not.
	partial bool

	connected *installation.Cluster
	// ownNamespace is the kubeconfig's, and settingsUnseen is set if the installation's settings may not be read.
	ownNamespace   string
	settingsUnseen bool
	// installed is set once an installation's settings are in use.
	installed bool
}

func bindInput(cmd *cobra.Command) *input {
	in := &input{cmd: cmd, translation: bindTranslationFlags(cmd), cluster: bindClusterFlags(cmd)}
	bindManifests(cmd, &in.paths, "filename", "f", "a manifest `file` or folder, or - for standard input (repeatable; default the cluster)")
	cmd.Flags().VarP(scalar(&in.namespace, "name", "", parseNamespace), "namespace", "n",
		`the namespace of objects in files that name none (default "default"), or your own in a cluster that you may not read whole`)
	cmd.Flags().Var(scalar(&in.release, "[namespace/]name", "", parseRelease), "release", "the installation whose settings to use, if the cluster has several")
	// These commands keep nearly all that they allocate, and then end, so collecting it is wasted work.
	cmd.PreRun = func(*cobra.Command, []string) {
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(400)
		}
	}
	// serve's name for the files works too, so that its flags can be pasted.
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "manifests" {
			name = "filename"
		}
		return pflag.NormalizedName(name)
	})
	return in
}

func bindManifests(cmd *cobra.Command, target *[]string, name, shorthand, usage string) {
	cmd.Flags().StringArrayVarP(target, name, shorthand, nil, usage)
	cobra.CheckErr(cmd.MarkFlagFilename(name, "yaml", "yml", "json"))
}

// noPaths explains the commonest slip, which a shell's "-f *.yaml" also makes.
func noPaths(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q: put -f before each file, or name their folder", args[0])
	}
	return nil
}

func (in *input) read(paths []string) (*k8swatch.Files, error) {
	return k8swatch.ReadManifests(paths, in.cmd.InOrStdin(), cmp.Or(in.namespace, "default"))
}

// translate reads the files, or else the cluster.
func (in *input) translate() (*oneshot.Translation, error) {
	if len(in.paths) == 0 {
		return in.translateCluster()
	}
	if in.cluster.given() || in.release.Release != "" {
		return nil, errors.New("give either -f or a cluster; diff -f shows what files would do to a cluster")
	}
	return in.translateFiles(in.paths)
}

func (in *input) translateFiles(paths []string) (*oneshot.Translation, error) {
	flags, err := in.translation.settings()
	if err != nil {
		return nil, err
	}
	files, err := in.read(paths)
	if err != nil {
		return nil, err
	}
	return oneshot.FromFiles(files, oneshot.WithSharedClass(flags, slices.Concat(files.Changes, files.Refused)))
}

func (in *input) translateCluster() (*oneshot.Translation, error) {
	cluster, err := in.connect()
	if err != nil {
		return nil, err
	}
	flags, err := in.translation.settings()
	if err != nil {
		return nil, err
	}
	if !in.partial {
		return oneshot.FromCluster(in.cmd.Context(), cluster.Config, flags)
	}
	t, err := oneshot.FromVisible(in.cmd.Context(), cluster.Config, flags, oneshot.Viewer{
		Namespace:    cmp.Or(in.namespace, in.ownNamespace),
		GuessClasses: in.settingsUnseen && !in.cmd.Flags().Changed("ingress-class"),
	})
	if err == nil && in.settingsUnseen {
		t.Unseen = append(t.Unseen, "Lintel's installed settings. Defaults apply in place of the flags that you have not given")
	}
	return t, err
}

// warn prints problems on standard error, where they do not spoil a command's output.
func (in *input) warn(problems []problem.Problem) error {
	p := terminal.New(in.cmd.ErrOrStderr())
	for _, found := range problems {
		p.Problem(found)
	}
	return p.Flush()
}

// mistakes are the problems that keep objects in the files from being read.
func mistakes(files *k8swatch.Files) []problem.Problem {
	if files == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(files.Problems), func(p problem.Problem) bool { return p.Severity != problem.Error })
}

// requireReadable stops a command whose result would mislead if part of its input were left out.
func (in *input) requireReadable(files *k8swatch.Files) error {
	found := mistakes(files)
	if len(found) == 0 {
		return nil
	}
	return errors.Join(in.warn(found), fmt.Errorf("the manifests have %s, shown above", terminal.Count(len(found), "mistake")))
}

// skippedInFiles are the objects in the files that are not Lintel's to serve.
func skippedInFiles(t *oneshot.Translation) []problem.Problem {
	return slices.DeleteFunc(check.Skipped(t), func(p problem.Problem) bool { return p.File == "" })
}

// printAs writes a report as its format asks.
func printAs[T any](cmd *cobra.Command, format outputFormat, report T, text func(*terminal.Printer)) error {
	if format == outputJSON {
		return terminal.JSON(cmd.OutOrStdout(), report)
	}
	p := terminal.New(cmd.OutOrStdout())
	text(p)
	return p.Flush()
}
