// Command conformance runs the unmodified Gateway API conformance suite against a controller,
// on one machine and with no container images. Start it with run.sh. It is a module of its own, so that the
// suite's dependencies are not Lintel's.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
)

var (
	subject = flag.String("subject", "", "shell command that creates the GatewayClass and runs the controller and its proxy")
	class   = flag.String("class", "gateway-conformance", "the subject's GatewayClass")
	channel = flag.String("channel", "experimental", "CRDs to install: standard or experimental")
	crds    = flag.String("crds", "", "upstream's config/crd folder (run.sh sets it)")
	logs    = flag.String("logs", "", "folder for the logs (default: a new temporary one)")
	instead = flag.String("exec", "", "shell command to run in place of the suite")
	timeout = flag.Duration("timeout", time.Hour, "limit for the whole run")
)

func main() {
	flag.Parse()
	if os.Getpid() != 1 {
		fmt.Println("start this with run.sh: it changes the network that it runs in")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeoutCause(ctx, *timeout, errors.New("-timeout has passed"))
	defer cancel()

	var results tally
	err := run(ctx, &results)
	if err != nil {
		fmt.Println("error:", err)
	}
	if *instead == "" {
		fmt.Println(results)
	}
	if err != nil {
		os.Exit(1)
	}
}

func run(ctx context.Context, results *tally) error {
	if *subject == "" && *instead == "" {
		return errors.New("usage: run.sh -subject COMMAND [flags] [-- SUITE FLAGS]")
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	c, err := newCluster(*logs, abort)
	if err != nil {
		return err
	}
	defer os.RemoveAll(c.state)
	fmt.Println("logs:", c.logs)

	if err := c.start(ctx); err != nil {
		return err
	}
	if err := installCRDs(ctx, filepath.Join(*crds, *channel)); err != nil {
		return err
	}
	if *subject != "" {
		if err := startSubject(ctx, c); err != nil {
			return err
		}
	}
	if *instead != "" {
		cmd := exec.CommandContext(ctx, "sh", "-c", *instead)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
		return cmd.Run()
	}
	return runSuite(ctx, filepath.Join(c.logs, "suite.log"), flag.Args(), results)
}

func installCRDs(ctx context.Context, dir string) error {
	files, _ := filepath.Glob(filepath.Join(dir, "gateway.*.yaml"))
	if len(files) == 0 {
		return fmt.Errorf("no CRDs in %s", dir)
	}
	args := []string{"create"}
	for _, file := range files {
		args = append(args, "-f", file)
	}
	if err := command(ctx, "kubectl", args...); err != nil {
		return err
	}
	return eventually(ctx, "the CRDs", func() error {
		return command(ctx, "kubectl", "wait", "--for=condition=Established", "crd", "--all")
	})
}

// startSubject waits for the class because the suite reads its supported features only once.
func startSubject(ctx context.Context, c *cluster) error {
	if err := c.spawn("subject", "sh", "-c", *subject); err != nil {
		return err
	}
	return eventually(ctx, "GatewayClass "+*class+" to be accepted", func() error {
		return command(ctx, "kubectl", "wait", "--for=condition=Accepted", "gatewayclass/"+*class)
	})
}
