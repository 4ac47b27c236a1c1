package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestBootstrapWritesItsFiles(t *testing.T) {
	dir := t.TempDir()
	output := filepath.Join(dir, "envoy.json")
	var stdout, stderr strings.Builder
	args := []string{"bootstrap", "--run-dir", dir, "--output", output, "--xds-address", "[::1]:18000", "--xds-tls-dir", "/etc/xds", "--max-heap", "900Mi"}
	if status := run(t.Context(), args, nil, &stdout, &stderr); status != exitFine || stdout.Len() > 0 {
		t.Fatalf("status %d: %s%s", status, &stdout, &stderr)
	}
	for file, want := range map[string]string{
		"envoy.json": `"max_heap_size_bytes": "943718400"`, "xds-identity.json": "/etc/xds/tls.key", "xds-trust.json": `"exact": "lintel-xds"`,
	} {
		if content, err := os.ReadFile(filepath.Join(dir, file)); !strings.Contains(string(content), want) {
			t.Errorf("%s lacks %s (%v)", file, want, err)
		}
	}
}

func TestBootstrapRefusesBadFlags(t *testing.T) {
	for flags, want := range map[string]string{
		"":                                       "--run-dir is required",
		"--run-dir /" + strings.Repeat("d", 100): "too long for a Unix socket",
		"--run-dir /run --xds-address http://x:1":  "write host:port",
		"--run-dir /run --probe-address :18003":    "write an IP address and a port",
		"--run-dir /run --max-heap 900m":           "16Mi or more",
		"--run-dir /run --max-connections 0":       "at least 1",
		"--run-dir /run --drain-time 0s":           "at least 1s",
		"--run-dir /no/such/dir --xds-tls-dir /xs": "exists and is writable",
	} {
		var stdout, stderr strings.Builder
		status := run(t.Context(), append([]string{"bootstrap"}, strings.Fields(flags)...), nil, &stdout, &stderr)
		if status != exitCannotRun || stdout.Len() > 0 || !strings.Contains(stderr.String(), want) {
			t.Errorf("%q: status %d, %s", flags, status, &stderr)
		}
	}
}
