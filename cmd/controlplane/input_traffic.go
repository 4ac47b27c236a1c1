package main

import (
	"errors"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lintel-ingress/lintel/internal/lib/nginxlog"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
)

// trafficInput is where compare and replay find their objects and their logs.
type trafficInput struct {
	*input
	// shared are the flags that explain has too.
	shared    []*pflag.Flag
	logFormat *model.LogFormat
	// explainFlags make explain find the same objects. They are set by load.
	explainFlags []string
}

// bindTrafficInput must come before the command's other flags.
func bindTrafficInput(cmd *cobra.Command) *trafficInput {
	in := &trafficInput{input: bindInput(cmd)}
	cmd.Flags().VisitAll(func(f *pflag.Flag) { in.shared = append(in.shared, f) })
	cmd.Flags().Var(scalar(&in.logFormat, "format", "", func(text string) (*model.LogFormat, error) {
		return nginxlog.ParseFormat(text, model.EscapeDefault)
	}), "nginx-log-format", "the log's format, as in log-format-upstream (default the ConfigMap's, else ingress-nginx's)")
	return in
}

// load translates the objects that check would, with stand-ins for what files lack. Others are the paths
// that the command reads besides.
func (in *trafficInput) load(others ...string) (*oneshot.Translation, error) {
	all := slices.Concat(in.paths, others)
	if first := slices.Index(all, "-"); first >= 0 && slices.Contains(all[first+1:], "-") {
		return nil, errors.New("only one input can be read from standard input")
	}
	in.noteFlags()
	if _, err := findIngressNginx(in.input); err != nil {
		return nil, err
	}
	if !in.installed {
		in.noteFlags() // explain would not take over ingress-nginx's settings by itself.
	}
	translation, err := in.translate()
	if err != nil {
		return nil, err
	}
	if translation.Files != nil {
		if err := errors.Join(in.requireReadable(translation.Files), translation.Complete()); err != nil {
			return nil, err
		}
	}
	return translation, in.warn(skippedInFiles(translation))
}

func (in *trafficInput) noteFlags() {
	in.explainFlags = nil
	for _, f := range in.shared {
		if !f.Changed {
			continue
		}
		values := []string{f.Value.String()}
		switch value := f.Value.(type) {
		case *parsedValue:
			values = value.given
		case pflag.SliceValue:
			values = value.GetSlice()
		}
		for _, value := range values {
			if f.Shorthand != "" {
				in.explainFlags = append(in.explainFlags, "-"+f.Shorthand, value)
			} else {
				in.explainFlags = append(in.explainFlags, "--"+f.Name+"="+value)
			}
		}
	}
}

// readLogs calls visit for each request, and fails if there is none.
func (in *trafficInput) readLogs(
	paths []string, edge *model.Edge, visit func(*nginxlog.Entry),
) (nginxlog.Tally, error) {
	format := edge.LogFormat
	if in.logFormat != nil {
		format = in.logFormat
	}
	reader, err := nginxlog.NewReader(format)
	if err != nil {
		return nginxlog.Tally{}, err
	}
	for _, path := range paths {
		err := in.withFile(path, func(name string, file io.Reader) error {
			return reader.Read(name, file, func(e *nginxlog.Entry) error {
				visit(e)
				return in.cmd.Context().Err()
			})
		})
		if err != nil {
			return reader.Tally, err
		}
	}
	return reader.Tally, reader.RequireRequests()
}

// withFile opens a file, or standard input for a dash.
func (in *trafficInput) withFile(path string, read func(name string, file io.Reader) error) error {
	if path == "-" {
		return read("<stdin>", in.cmd.InOrStdin())
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return read(path, file)
}
