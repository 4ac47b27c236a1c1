package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

func printTable(title string, columns []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	fmt.Printf("\n### %s\n\n| %s |\n|%s\n", title, strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
	for _, row := range rows {
		fmt.Printf("| %s |\n", strings.Join(row, " | "))
	}
}

// figure shows no more digits than a measurement deserves.
func figure(x float64) string {
	switch {
	case x >= 100:
		return fmt.Sprintf("%.0f", x)
	case x >= 2:
		return fmt.Sprintf("%.1f", x)
	}
	return fmt.Sprintf("%.2f", x)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func median(values []float64) float64 {
	sorted, n := slices.Sorted(slices.Values(values)), len(values)
	return (sorted[(n-1)/2] + sorted[n/2]) / 2
}

// row is a run's name, a cell for each kind of change, and further cells.
func (r run) row(cell func(k int, c cost) string, more ...string) []string {
	row := []string{r.subject, strconv.Itoa(r.hosts)}
	for k, c := range r.kinds {
		row = append(row, cell(k, c))
	}
	return append(row, more...)
}

func columns(more ...string) []string {
	names := []string{"Subject", "Hosts"}
	for _, kind := range changeKinds {
		names = append(names, kind.name)
	}
	return append(names, more...)
}

func printChanges(runs []run) {
	var latency, cpu, size [][]string
	for _, r := range runs {
		latency = append(latency, r.row(func(_ int, c cost) string { return figure(c.latency) + " (" + figure(c.worst) + ")" },
			strconv.Itoa(r.errors), strconv.Itoa(r.closed)))
		envoy := func(x float64) string {
			if r.subject == traefik {
				return "-"
			}
			return figure(x)
		}
		cpu = append(cpu, r.row(func(_ int, c cost) string { return figure(c.controllerCPU) + " / " + envoy(c.proxyCPU) }))
		size = append(size, []string{r.subject, strconv.Itoa(r.hosts), figure(r.coldStart.Seconds()), figure(r.controllerMB), envoy(r.proxyMB)})
	}
	printTable("Milliseconds until a change is live: median (worst)", columns("Errors", "Closed connections"), latency)
	printTable("Processor milliseconds for a change: controller / Envoy", columns(), cpu)
	printTable("Start and memory", []string{"Subject", "Hosts", "Cold start, s", "Controller's peak, MB", "Envoy's peak, MB"}, size)
	printRatios(runs)
}

func printRatios(runs []run) {
	var peer, growth [][]string
	for _, r := range runs {
		if r.subject == traefik {
			continue
		}
		if i := slices.IndexFunc(runs, func(p run) bool { return p.subject == traefik && p.hosts == r.hosts }); i >= 0 {
			p := runs[i]
			peer = append(peer, r.row(func(k int, c cost) string { return figure(p.kinds[k].latency / c.latency) },
				figure(p.coldStart.Seconds()/r.coldStart.Seconds()), figure(p.controllerMB/r.controllerMB)))
		}
		if first := runs[slices.IndexFunc(runs, func(p run) bool { return p.subject == r.subject })]; first.hosts != r.hosts {
			growth = append(growth, r.row(func(k int, c cost) string {
				return figure(c.latency/first.kinds[k].latency) + " / " + figure(c.controllerCPU/first.kinds[k].controllerCPU)
			}, strconv.Itoa(first.hosts)))
		}
	}
	printTable("Traefik's figure divided by Lintel's", columns("Cold start", "Controller's memory"), peer)
	printTable("Growth with size: latency / controller's processor time", columns("Against hosts"), growth)
}
