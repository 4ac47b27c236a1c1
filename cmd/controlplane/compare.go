package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"
	"golang.org/x/term"

	"github.com/lintel-ingress/lintel/internal/inspect/compare"
	"github.com/lintel-ingress/lintel/internal/inspect/explain"
	"github.com/lintel-ingress/lintel/internal/inspect/replay"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
)

// compareFlags are those of compare.
type compareFlags struct {
	compare.Options
	in          *trafficInput
	format      *outputFormat
	files, logs []string
	perRule     int
	client      netip.Addr
}

func newCompareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare OLD NEW",
		Short: "Send the same requests to two controllers, and group the differences",
		Long: `Send the same requests to the old controller and to Lintel, and group by cause what differs in
certificate, status, Location, headers and body. What also differs between two calls to one address is
set aside. The requests are derived from every host, path, redirect and guard, unless --requests or
--log gives them. They reach your backends.

An address is HOST, HOST:HTTP_PORT,HTTPS_PORT, or for one scheme alone http://HOST:PORT or https://HOST:PORT.

Exit status: 0 no difference, 1 differences found, 2 could not run.`,
		Example: `  controlplane compare 203.0.113.10 203.0.113.20
  controlplane compare old.example 127.0.0.1:8080,8443 --log access.log.gz --rate 50
  controlplane compare 203.0.113.10 203.0.113.20 --requests urls.txt --ignore body -o json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("give two addresses, the old controller's and then Lintel's, and put -f before each file")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.RunE = bindCompareFlags(cmd).run
	return cmd
}

func bindCompareFlags(cmd *cobra.Command) *compareFlags {
	f, set := &compareFlags{in: bindTrafficInput(cmd), format: bindOutput(cmd)}, cmd.Flags()
	f.Methods = []string{http.MethodGet, http.MethodHead, http.MethodOptions}
	set.StringArrayVar(&f.files, "requests", nil, "send the requests in this `file`, with a URL on each line (repeatable)")
	set.StringArrayVar(&f.logs, "log", nil, "send requests from this `file` of ingress-nginx's access log (repeatable)")
	set.IntVar(&f.perRule, "per-rule", 5, "how many URLs to take from a log for each rule, method and status")
	set.Var(list(&f.Methods, "methods", strings.Join(f.Methods, ","), parseMethod), "methods",
		"send only these; a request that differs is sent up to four times to each address")
	set.Float64Var(&f.Rate, "rate", 10, "the most `requests` in a second to each address")
	set.DurationVar(&f.Timeout, "timeout", 10*time.Second, "the longest wait for an answer")
	set.StringSliceVar(&f.Ignore, "ignore", nil, "headers or other `aspects` not to compare, such as body or certificate")
	set.Var(scalar(&f.client, "address", "", parseIP), "client",
		"this machine's address as the controllers see it, for explanations (default its own)")
	return f
}

func parseMethod(text string) (string, error) {
	if !httpguts.ValidHeaderFieldName(text) {
		return "", errors.New("write methods such as GET,POST")
	}
	return strings.ToUpper(text), nil
}

func (f *compareFlags) run(cmd *cobra.Command, args []string) (err error) {
	for i, address := range []*compare.Address{&f.Old, &f.New} {
		if *address, err = compare.ParseAddress(args[i]); err != nil {
			return fmt.Errorf("the address %q: %w", args[i], err)
		}
	}
	if !(f.Rate > 0) || f.Timeout <= 0 || f.perRule <= 0 {
		return errors.New("--rate, --timeout and --per-rule must be above zero")
	}
	if f.client.IsValid() {
		f.Client = f.client.String()
	}
	translation, err := f.in.load(slices.Concat(f.files, f.logs)...)
	if err != nil {
		return err
	}
	skipped := compare.Counts{}
	requests, err := f.requests(translation, skipped)
	if err != nil {
		return err
	}
	f.ExplainFlags, f.Progress = f.in.explainFlags, showProgress(cmd.ErrOrStderr())
	report, err := compare.Run(cmd.Context(), translation, requests, f.Options)
	if err != nil {
		return err
	}
	for why, count := range skipped {
		if count > 0 {
			report.Skipped[why] = count
		}
	}
	switch err := printAs(cmd, *f.format, report, report.Print); {
	case err != nil:
		return err
	case cmd.Context().Err() != nil:
		return errors.New("interrupted")
	case report.Different > 0:
		return errFound
	case report.Same == 0:
		return errors.New("neither address answered any request; " +
			"if they expect the PROXY protocol, give their load balancers")
	}
	return nil
}

// requests come from the files and logs, or else from the model. It counts those that it leaves out.
func (f *compareFlags) requests(t *oneshot.Translation, skipped compare.Counts) (all []explain.Question, err error) {
	if len(f.files)+len(f.logs) == 0 {
		return compare.Derive(t)
	}
	for _, path := range f.files {
		err := f.in.withFile(path, func(name string, file io.Reader) error {
			requests, err := compare.ReadRequests(name, file)
			all = append(all, requests...)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if len(f.logs) == 0 {
		return all, nil
	}
	sample := replay.NewSample(t, f.perRule)
	read, err := f.in.readLogs(f.logs, t.Edge(), sample.Add)
	skipped["the log's line cannot be read, is malformed, or has no host"] = read.Unreadable + sample.Unusable
	skipped["the log repeats it, or has more for its rule than --per-rule"] = sample.Surplus
	return append(all, sample.Requests...), err
}

// showProgress keeps one line up to date on a terminal. Elsewhere it writes a line every few seconds.
func showProgress(out io.Writer) func(done, total, different int) {
	interval, start, end := 5*time.Second, "", "\n"
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		interval, start, end = 100*time.Millisecond, "\r", ""
	}
	var shown time.Time
	return func(done, total, different int) {
		if done == total {
			end = "\n\n"
		} else if time.Since(shown) < interval {
			return
		}
		shown = time.Now()
		_, _ = fmt.Fprintf(out, "%sSent %d of %d requests; %d differ%s", start, done, total, different, end)
	}
}
