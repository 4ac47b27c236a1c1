package e2e

import (
	"errors"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// It runs alone, because another test could take a free port between the demo's choice and its use.
func TestDemo(t *testing.T) {
	demo := filepath.Join(testenv.Dir(t), "demo")
	build := []string{"build", "-o", demo}
	if h.Race() {
		build = append(build, "-race") // Its packages are compiled already.
	}
	testenv.Output(t, "go", append(build, "../examples/demo")...)

	t.Run("usual ports", func(t *testing.T) { runDemo(t, demo) })
	t.Run("busy ports", func(t *testing.T) {
		for _, port := range []string{"8080", "8443", "18000", "18001", "18002", "9801"} {
			listener, err := net.Listen("tcp", "127.0.0.1:"+port)
			testenv.Must(t, err)
			t.Cleanup(func() { listener.Close() })
		}
		runDemo(t, demo)
	})
}

func runDemo(t *testing.T, demo string) {
	temp := testenv.Dir(t)
	cmd := exec.Command(demo, "-controlplane", h.Binary(), "-examples", "../examples")
	cmd.Env = append(os.Environ(), "TMPDIR="+temp, "PATH="+filepath.Dir(testenv.Program(t, "envoy")))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	process := testenv.StartCommand(t, "demo", cmd)
	t.Cleanup(func() { process.Signal(os.Interrupt); process.Wait() })
	process.Await(func() error {
		if !strings.Contains(process.Log(), "Ctrl-C") {
			return errors.New("the demo has not said how to stop it")
		}
		return nil
	})

	wants := []string{
		"Hello from web.\n\nGET /\n", "Hello from api.\n\nGET /api/orders\n", "Hello from api-next.\n\nGET /api\n",
		"Hello from web.\n\nGET /search\n",
	}
	commands := regexp.MustCompile(`curl (.*)`).FindAllStringSubmatch(process.Log(), -1)
	if len(commands) != len(wants) {
		t.Fatalf("the demo printed %d commands, want %d", len(commands), len(wants))
	}
	for i, command := range commands {
		// The machine's proxy settings are no use in the test's namespace.
		got := testenv.Output(t, "sh", "-c", testenv.Program(t, "curl")+" --noproxy '*' "+command[1])
		if !strings.HasPrefix(string(got), wants[i]) {
			t.Errorf("%s printed %q, want %q first", command[0], got, wants[i])
		}
	}
	debug := regexp.MustCompile(`http://127\S+`).FindString(process.Log())
	_, err := testenv.Fetch(http.DefaultClient, http.MethodGet, debug)
	testenv.Must(t, err)

	// A terminal sends Ctrl-C to the whole group.
	testenv.Must(t, syscall.Kill(-process.PID(), syscall.SIGINT))
	if status := process.Wait(); status != 0 {
		t.Errorf("the demo ended with status %d", status)
	}
	if err := syscall.Kill(-process.PID(), 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("a child outlived the demo: %v", err)
	}
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v behind: %v", left, err)
	}
}

func TestExamplesHaveNoProblems(t *testing.T) {
	t.Parallel()
	if result := h.Run(t, "check", "-f", "../examples"); result.Status != 0 {
		t.Errorf("check ended with status %d:\n%s%s", result.Status, result.Stdout, result.Stderr)
	}
}
