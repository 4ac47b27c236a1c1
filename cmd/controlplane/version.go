package main

import (
	"encoding/json"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set in a release build, with -ldflags "-X main.version=...".
var version string

// buildVersion falls back on what the Go tool recorded about the checkout.
func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print Lintel's version",
		Example: "  controlplane version -o json",
		Args:    cobra.NoArgs,
	}
	format := bindOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		build := struct {
			Version  string `json:"version"`
			Go       string `json:"go"`
			Platform string `json:"platform"`
		}{buildVersion(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
		if *format == outputJSON {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(build)
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "Lintel %s (%s, %s)\n", build.Version, build.Go, build.Platform)
		return err
	}
	return cmd
}
