package main

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// podsFile names the ports of backends.
const podsFile = "pods.yaml"

var backends = map[string]string{"web": "9801", "api": "9802", "api-next": "9803"}

// startBackends starts the sample backends and returns the manifests to serve. If a port is busy,
// a copy of podsFile in dir, with another port, stands in for the original.
func startBackends(examples, dir string) ([]string, error) {
	var moved []string
	for name, usual := range backends {
		listener, port, err := listen(usual)
		if err != nil {
			return nil, err
		}
		go http.Serve(listener, describe(name)) //nolint:errcheck // It ends with the program.
		if port != usual {
			moved = append(moved, "port: "+usual, "port: "+port)
		}
	}
	if len(moved) == 0 {
		return []string{examples}, nil
	}

	original, standIn := filepath.Join(examples, podsFile), filepath.Join(dir, podsFile)
	pods, err := os.ReadFile(original)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(examples)
	if err != nil {
		return nil, err
	}
	manifests := []string{standIn}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".yaml" && entry.Name() != podsFile {
			manifests = append(manifests, filepath.Join(examples, entry.Name()))
		}
	}
	return manifests, os.WriteFile(standIn, []byte(strings.NewReplacer(moved...).Replace(string(pods))), 0o600)
}

// describe answers with the backend's name and the request as it arrived.
func describe(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		fmt.Fprintf(w, "Hello from %s.\n\n%s %s\nHost: %s\n", name, r.Method, r.RequestURI, r.Host)
		for _, header := range slices.Sorted(maps.Keys(r.Header)) {
			fmt.Fprintf(w, "%s: %s\n", header, strings.Join(r.Header[header], ", "))
		}
	}
}
