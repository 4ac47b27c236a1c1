package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lintel-ingress/lintel/internal/inspect/diff"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
)

func newDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff -f PATH",
		Short: "Show what manifests would change in routing",
		Long: `Show what manifests would change in routing: hosts gained and lost, paths taken from another
Ingress, guards removed, and everything else that a request would notice.

Against a cluster, the files are laid over what is there, as by kubectl apply; nothing is written.
With --from, they replace those files, so an Ingress that they lack counts as deleted.

Exit status: 0 nothing changes, 1 differences or new problems, 2 could not run.`,
		Example: `  controlplane diff -f shop.yaml
  git show main:shop.yaml | controlplane diff --from - -f shop.yaml
  controlplane diff --from current/ -f current/ -f addition.yaml -o json`,
		Args:              noPaths,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	in, format := bindInput(cmd), bindOutput(cmd)
	var from []string
	bindManifests(cmd, &from, "from", "", "compare with this `file` or folder instead of a cluster (repeatable)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		before, after, err := diffSides(in, from)
		if err != nil {
			return err
		}
		report := diff.Compare(before, diff.Capture(after.Engine))
		for i, p := range report.Problems {
			report.Problems[i] = after.Locate(p)
		}
		if err := errors.Join(in.warn(skippedInFiles(after)), printAs(cmd, *format, report, report.Print)); err != nil {
			return err
		}
		if len(report.Changes)+len(report.Problems) > 0 {
			return errFound
		}
		return nil
	}
	return cmd
}

func diffSides(in *input, from []string) (before *diff.State, after *oneshot.Translation, err error) {
	switch {
	case len(in.paths) == 0:
		return nil, nil, errors.New("give the manifests to compare with -f")
	case len(from) == 0:
		return diffAgainstCluster(in)
	case in.cluster.given():
		return nil, nil, errors.New("give either --from or a cluster")
	case slices.Contains(from, "-") && slices.Contains(in.paths, "-"):
		return nil, nil, errors.New("only one of --from and -f can read standard input")
	}
	var sides [2]*oneshot.Translation
	for i, paths := range [][]string{from, in.paths} {
		if sides[i], err = in.translateFiles(paths); err != nil {
			return nil, nil, err
		}
		if err := errors.Join(in.requireReadable(sides[i].Files), sides[i].Complete()); err != nil {
			return nil, nil, err
		}
	}
	return diff.Capture(sides[0].Engine), sides[1], nil
}

func diffAgainstCluster(in *input) (*diff.State, *oneshot.Translation, error) {
	// The kubeconfig's namespace is where kubectl apply would put objects that name none.
	if _, namespace, err := in.cluster.load(); err == nil && in.namespace == "" {
		in.namespace = namespace
	}
	files, err := in.read(in.paths)
	if err != nil {
		return nil, nil, err
	}
	if err := in.requireReadable(files); err != nil {
		return nil, nil, err
	}
	translation, err := in.translateCluster()
	if err != nil {
		return nil, nil, err
	}
	before := diff.Capture(translation.Engine)
	return before, translation, translation.ApplyToCluster(files)
}
