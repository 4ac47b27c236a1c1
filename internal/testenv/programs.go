package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Root is the folder of go.mod, found from the working directory.
func Root(t TB) string {
	t.Helper()
	dir, err := os.Getwd()
	Must(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatalf("run this from a clone of Lintel: no go.mod is above the working directory")
	return ""
}

// Program finds a program in KUBEBUILDER_ASSETS, in .tools/bin or on PATH. Without it the test fails.
func Program(t TB, name string) string {
	t.Helper()
	if filepath.IsAbs(name) {
		return name
	}
	for _, dir := range []string{os.Getenv("KUBEBUILDER_ASSETS"), filepath.Join(Root(t), ".tools", "bin")} {
		if path, err := exec.LookPath(filepath.Join(dir, name)); dir != "" && err == nil {
			return path
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("%s is not on PATH: %s", name, installHint(name))
	}
	return path
}

func installHint(name string) string {
	switch name {
	case "ip":
		return "install the package iproute2"
	case "chromium", "curl":
		return "install the package " + name
	case "nginx":
		return "run `sudo scripts/debian.sh`, or install Debian's nginx with its headers-more and brotli modules"
	case "nsenter":
		return "install the package util-linux"
	case "envoy", "etcd", "kube-apiserver", "kubectl", "helm", "traefik", "helm3", "prometheus":
		return "run `scripts/tools.sh " + name + "`"
	}
	return "install it with your package manager; docs/development.md lists what the tests need"
}

// Output runs a program to its end and returns its standard output. Any failure ends the test.
func Output(t TB, program string, args ...string) []byte {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(Program(t, program), args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%.4000s%s", program, strings.Join(args, " "), err, out, &stderr)
	}
	return out
}

// Dir makes a temporary folder. Unlike testing's, its path is short enough to hold a Unix socket.
func Dir(t TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "lintel")
	Must(t, err)
	t.Cleanup(func() { Must(t, os.RemoveAll(dir)) })
	return dir
}

// WriteFile writes a file into dir and returns its path.
func WriteFile(t TB, dir, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	Must(t, os.WriteFile(path, data, 0o600))
	return path
}
