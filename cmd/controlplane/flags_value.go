package main

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lintel-ingress/lintel/internal/lib/suggest"
)

// parsedValue is a flag whose text is checked as it is read, so that the error names the flag.
type parsedValue struct {
	kind, text string
	set        func(string) error
	// given has the text of each use of the flag.
	given []string
}

func (v *parsedValue) Type() string   { return v.kind }
func (v *parsedValue) String() string { return v.text }

func (v *parsedValue) Set(text string) error {
	v.text, v.given = text, append(v.given, text)
	return v.set(text)
}

// scalar is a flag with one value. kind stands for the value in help, and initial is its default there.
func scalar[T any](target *T, kind, initial string, parse func(string) (T, error)) pflag.Value {
	return &parsedValue{kind: kind, text: initial, set: func(text string) (err error) {
		*target, err = parse(text)
		return err
	}}
}

// optional is a flag that stays nil unless it is given.
func optional[T any](target **T, kind string, parse func(string) (T, error)) pflag.Value {
	return &parsedValue{kind: kind, set: func(text string) error {
		value, err := parse(text)
		*target = &value
		return err
	}}
}

// repeated is a flag that takes one more value each time it is given.
func repeated[T any](target *[]T, kind string, parse func(string) (T, error)) pflag.Value {
	return &parsedValue{kind: kind, set: func(text string) error {
		value, err := parse(text)
		*target = append(*target, value)
		return err
	}}
}

// list is a flag with comma-separated values. Its first use replaces the default, and later ones add.
func list[T comparable](target *[]T, kind, initial string, parse func(string) (T, error)) pflag.Value {
	given := false
	return &parsedValue{kind: kind, text: initial, set: func(text string) error {
		if !given {
			*target, given = nil, true
		}
		for item := range strings.SplitSeq(text, ",") {
			if item = strings.TrimSpace(item); item == "" {
				continue
			}
			value, err := parse(item)
			if err != nil {
				return err
			}
			if !slices.Contains(*target, value) {
				*target = append(*target, value)
			}
		}
		return nil
	}}
}

// bindChoice adds a flag that takes one of a few words, and completes them in a shell.
func bindChoice[T ~string](cmd *cobra.Command, target *T, name, shorthand, usage string, choices ...T) {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	cmd.Flags().VarP(scalar(target, strings.Join(words, "|"), string(*target), func(text string) (T, error) {
		if !slices.Contains(words, text) {
			return "", fmt.Errorf("write one of %s", strings.Join(words, ", "))
		}
		return T(text), nil
	}), name, shorthand, usage)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

type outputFormat string

const (
	outputText outputFormat = "text"
	outputJSON outputFormat = "json"
)

func bindOutput(cmd *cobra.Command) *outputFormat {
	format := outputText
	bindChoice(cmd, &format, "output", "o", "print for people or for scripts", outputText, outputJSON)
	return &format
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errors.New("write a port from 1 to 65535")
	}
	return uint16(port), nil
}

// parseHostPort accepts an address to dial.
func parseHostPort(text string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil || host == "" || strings.Contains(text, "/") {
		return "", errors.New("write host:port, without a scheme")
	}
	_, err = parsePort(port)
	return text, err
}

// explainFlagError adds the nearest name to the error for an unknown flag.
func explainFlagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		if nearest, slip := suggest.Nearest(unknown.GetSpecifiedName(), names); slip {
			return fmt.Errorf("%w; did you mean --%s?", err, nearest)
		}
	}
	return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
}
