// Package harness runs Lintel as a user would, and gives tests short ways to make objects, pods and
// requests.
package harness

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

// binaryVariable names a controlplane binary to test in place of one built from the tree.
const binaryVariable = "LINTEL_BINARY"

// Main is the body of a TestMain: Main(m.Run). It builds the controlplane binary while the network
// is still in reach, with the race detector if the tests have it, and goes on as testenv.Main.
func Main(run func() int) {
	var scope testenv.Scope
	if Binary() == "" && scope.Try(func() { build(&scope) }) != nil {
		os.Exit(1)
	}
	// Tests mostly wait for other programs, so by default more run at once than there are cores.
	if testing.Testing() {
		testenv.Must(&scope, flag.Set("test.parallel", "16"))
	}
	testenv.Main(run)
}

func build(t testenv.TB) {
	root := testenv.Root(t)
	path, args := filepath.Join(root, "bin", "controlplane"), []string{"build", "-C", root}
	if Race() {
		path, args = path+"-race", append(args, "-race")
	}
	testenv.Output(t, "go", append(args, "-o", path, "./cmd/controlplane")...)
	testenv.Must(t, os.Setenv(binaryVariable, path))
}

// Race reports whether the race detector is on.
func Race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Binary is the path of the controlplane binary.
func Binary() string { return os.Getenv(binaryVariable) }

// Result is how a command ended.
type Result struct {
	Status         int
	Stdout, Stderr string
}

// Run runs a command of the controlplane binary to its end.
func Run(t testenv.TB, args ...string) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.Command(Binary(), args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		testenv.Must(t, err)
	}
	return Result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}
