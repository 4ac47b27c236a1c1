package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

// benchFleet tabulates the Go benchmarks of simulated ADS clients, which need the server's internals.
func benchFleet(t testenv.TB, o options) {
	hosts := strings.ReplaceAll(strings.Trim(fmt.Sprint(o.hosts), "[]"), " ", "|")
	pattern := fmt.Sprintf("Fleet/^(%s)$/^(%s)$", strings.Join(o.subjects, "|"), hosts)
	out := testenv.Output(t, "go", "test", "-C", testenv.Root(t), "-run", "^$", "-bench", pattern,
		"-benchtime", fmt.Sprintf("%dx", o.rounds), "-timeout", "1h", "./envoy")
	var rows [][]string
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		if len(fields) < 4 || !strings.HasPrefix(line, "BenchmarkFleet") {
			continue
		}
		var figures []string
		for pair := range slices.Chunk(fields[2:len(fields)/2*2], 2) {
			value, err := strconv.ParseFloat(pair[0], 64)
			testenv.Must(t, err)
			if pair[1] == "ns/op" {
				value, pair[1] = value/1e6, "ms/op"
			}
			figures = append(figures, figure(value)+" "+pair[1])
		}
		rows = append(rows, []string{strings.TrimPrefix(fields[0], "Benchmark"), strings.Join(figures, ", ")})
	}
	if len(rows) == 0 {
		t.Fatalf("go test ran no fleet benchmark:\n%s", out)
	}
	printTable("A fleet of simulated ADS clients", []string{"Benchmark", "Result"}, rows)
}
