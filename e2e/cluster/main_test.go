//go:build cluster

// Package cluster installs the chart on a real node: kubelet, containerd, kube-proxy and CoreDNS.
//
// The node has its own mount, process, host-name and network namespaces. When the test ends, however
// it ends, the kernel removes its processes and its files, which are in memory.
package cluster

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

func TestMain(m *testing.M) {
	switch {
	case testenv.Isolated():
	case os.Getpid() != 1:
		os.Exit(enterNamespaces())
	default:
		var scope testenv.Scope
		if scope.Try(func() { shieldHost(&scope) }) != nil {
			os.Exit(1)
		}
	}
	testenv.Main(m.Run)
}

func enterNamespaces() int {
	if os.Geteuid() != 0 {
		fmt.Fprintln(os.Stderr, "the cluster test runs a kubelet, which needs root: sudo --preserve-env=PATH make e2e-cluster")
		return 1
	}
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
		// Go also makes every mount private.
		Unshareflags: syscall.CLONE_NEWNS,
		Pdeathsig:    syscall.SIGKILL,
	}
	cmd.Env = append(os.Environ(), "LINTEL_TEST_HOST_MOUNTS="+mountNamespace())
	err := cmd.Run()
	if _, failed := errors.AsType[*exec.ExitError](err); err != nil && !failed {
		fmt.Fprintln(os.Stderr, "cannot make the node's namespaces:", err)
	}
	if err != nil {
		return 1
	}
	return 0
}

func mountNamespace() string {
	id, _ := os.Readlink("/proc/self/ns/mnt")
	return id
}

// shieldHost hides from the node whatever of the host it would otherwise change.
func shieldHost(t testenv.TB) {
	if host := os.Getenv("LINTEL_TEST_HOST_MOUNTS"); host == "" || host == mountNamespace() {
		t.Fatalf("this is process 1 but not in the test's own mount namespace: run it through go test")
	}
	mount := func(source, target, kind string, flags uintptr) {
		if err := syscall.Mount(source, target, kind, flags, ""); err != nil {
			t.Fatalf("mount %s: %v", target, err)
		}
	}
	mount("proc", "/proc", "proc", 0)
	for _, dir := range []string{"/run", "/var/log", "/var/lib"} {
		mount("tmpfs", dir, "tmpfs", 0)
	}
	testenv.Must(t, os.Setenv("TMPDIR", "/run"))
	testenv.Must(t, syscall.Sethostname([]byte(nodeName)))

	mounts, err := os.ReadFile("/proc/self/mounts")
	testenv.Must(t, err)
	for line := range strings.Lines(string(mounts)) {
		switch fields := strings.Fields(line); {
		case fields[1] == "/sys/fs/cgroup/unified": // crun refuses a hybrid hierarchy.
			testenv.Must(t, syscall.Unmount(fields[1], syscall.MNT_DETACH))
		case strings.HasPrefix(fields[1], "/sys/fs/cgroup"):
			mount("", fields[1], "", syscall.MS_BIND|syscall.MS_REMOUNT|syscall.MS_RDONLY)
		}
	}
	// The kubelet sets these for the whole machine unless they already read as it wants them.
	for name, value := range map[string]string{
		"vm/overcommit_memory": "1", "vm/panic_on_oom": "0", "kernel/panic": "10", "kernel/panic_on_oops": "1",
		"kernel/keys/root_maxkeys": "1000000", "kernel/keys/root_maxbytes": "25000000",
	} {
		mount(testenv.WriteFile(t, "/run", filepath.Base(name), []byte(value)), "/proc/sys/"+name, "", syscall.MS_BIND)
	}
	mount("", "/", "", syscall.MS_REC|syscall.MS_SHARED)
}
