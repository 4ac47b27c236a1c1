package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/lib/terminal"
	"github.com/lintel-ingress/lintel/internal/operate/installation"
)

func parseRelease(text string) (installation.Selector, error) {
	namespace, release, qualified := strings.Cut(text, "/")
	if !qualified {
		namespace, release = "", text
	}
	_, err := parseName(release)
	return installation.Selector{Namespace: namespace, Release: release}, err
}

// installed is a release, and the flags of its serve command that affect translation.
type installed struct {
	name    string
	classes []string
	flags   [][2]string
}

// connect reaches the cluster. The first time, it takes each flag that the user has not given from
// the Lintel that is installed there, since answers from other settings would mislead.
func (in *input) connect() (*installation.Cluster, error) {
	if in.connected != nil {
		return in.connected, nil
	}
	config, namespace, err := in.cluster.load()
	if err != nil {
		return nil, fmt.Errorf("%w; or give manifests with -f", err)
	}
	in.ownNamespace = namespace
	if in.connected, err = installation.Connect(config); err != nil {
		return nil, err
	}
	found, err := in.installations()
	switch named := in.release != (installation.Selector{}); {
	case apierrors.IsForbidden(err) && !named && in.partial:
		in.settingsUnseen = true
		return in.connected, nil
	case apierrors.IsForbidden(err) && !named:
		return in.connected, in.note("Not looking for Lintel's installed settings: %v", err)
	case err != nil:
		return nil, err
	case len(found) == 0 && named:
		return nil, fmt.Errorf("the cluster has no release %q of Lintel", in.release.Release)
	case len(found) == 0:
		return in.connected, nil
	case len(found) > 1:
		return nil, fmt.Errorf("the cluster has several installations, such as %s and %s: choose one with --release", found[0].name, found[1].name)
	}
	set := in.cmd.Flags()
	for _, flag := range slices.DeleteFunc(found[0].flags, func(flag [2]string) bool { return set.Changed(flag[0]) }) {
		if err := set.Set(flag[0], flag[1]); err != nil {
			return nil, fmt.Errorf("the arguments of %s: %w", found[0].name, err)
		}
	}
	in.installed = true
	return in.connected, in.note("Using the settings of the installation %s.", found[0].name)
}

// installations are those that --release names, or else those that serve the classes asked for.
func (in *input) installations() ([]installed, error) {
	all, err := installation.Find(in.cmd.Context(), in.connected.Client, in.release)
	if err != nil {
		return nil, err
	}
	var found []installed
	for _, i := range all {
		spec := i.Spec()
		if spec == nil {
			continue
		}
		args, _ := installation.ServeArguments(spec, i.Namespace)
		candidate, err := translationArguments(args)
		if err != nil {
			return nil, fmt.Errorf("the arguments of %s: %w", i.Name(), err)
		}
		candidate.name = i.Name()
		foreign := func(class string) bool { return !slices.Contains(candidate.classes, class) }
		if in.release.Release != "" || !in.cmd.Flags().Changed("ingress-class") || !slices.ContainsFunc(in.translation.flags.IngressClasses, foreign) {
			found = append(found, candidate)
		}
	}
	if len(found) == 0 {
		// Find passes over Deployments that it may not list, and one of those may have no pod.
		only := metav1.ListOptions{LabelSelector: in.release.Labels().String(), Limit: 1}
		if _, err := in.connected.Client.AppsV1().Deployments(in.release.Namespace).List(in.cmd.Context(), only); err != nil {
			return nil, fmt.Errorf("no pod shows Lintel's settings, and its Deployment cannot be read: %w", err)
		}
	}
	return found, nil
}

func translationArguments(args []string) (installed, error) {
	var result installed
	cmd := &cobra.Command{}
	translation, set := bindTranslationFlags(cmd), cmd.Flags()
	set.ParseErrorsAllowlist.UnknownFlags = true
	err := set.ParseAll(args, func(flag *pflag.Flag, value string) error {
		result.flags = append(result.flags, [2]string{flag.Name, value})
		return set.Set(flag.Name, value)
	})
	result.classes = translation.flags.IngressClasses
	return result, err
}

// note tells the user something on standard error.
func (in *input) note(format string, args ...any) error {
	p := terminal.New(in.cmd.ErrOrStderr())
	p.Printf(format+"\n", args...)
	return p.Flush()
}
