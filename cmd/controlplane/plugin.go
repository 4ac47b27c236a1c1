package main

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

// kubectl runs a program of the first name for "kubectl lintel", and one of the second to complete its arguments.
const (
	pluginName    = "kubectl-lintel"
	completerName = "kubectl_complete-lintel"
)

// adoptName makes help and errors speak of the command as the user typed it. It returns the arguments to run.
func adoptName(root *cobra.Command, program string, args []string) []string {
	switch filepath.Base(program) {
	case pluginName:
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl lintel"}
		for _, cmd := range root.Commands() {
			cmd.Example = strings.ReplaceAll(cmd.Example, " controlplane ", " kubectl lintel ")
		}
	case completerName:
		return append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	return args
}
