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

func (r run) name() []string { return []string{r.subject, strconv.Itoa(r.hosts) + " " + r.workload} }

// row is a run's name, a cell for each kind of change, and further cells.
func (r run) row(cell func(k int, c cost) string, more ...string) []string {
	row := r.name()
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
		size = append(size, append(r.name(), figure(r.coldStart.Seconds()),
			figure(r.controllerMB), envoy(r.estimate.ControlPlane), envoy(r.proxyMB), envoy(r.estimate.Envoy)))
	}
	printTable("Milliseconds until a change is live: median (worst)", columns("Errors", "Closed connections"), latency)
	printTable("Processor milliseconds for a change: controller / Envoy", columns(), cpu)
	printTable("Start and memory", []string{"Subject", "Hosts", "Cold start, s",
		"Controller's peak, MiB", "Estimated", "Envoy's peak, MiB", "Estimated"}, size)
	printRatios(runs)
	printHeadline(runs)
}

// printHeadline is the README's table: the first setting, with a column for each subject.
func printHeadline(runs []run) {
	if len(runs) == 0 {
		return
	}
	titles := map[string]string{"standard": "Default settings", "large": "`--layout large`", traefik: "Traefik"}
	heads, rows := []string{""}, [][]string{}
	for _, kind := range changeKinds {
		rows = append(rows, []string{kind.name + ": live in"})
	}
	rows = append(rows, []string{"Cold start"}, []string{"Memory: control plane + one Envoy"})
	for _, r := range runs {
		if r.setting != runs[0].setting {
			break
		}
		var cells []string
		for _, c := range r.kinds {
			cells = append(cells, fmt.Sprintf("%.0f ms", c.latency))
		}
		memory := fmt.Sprintf("%.0f + %.0f MiB", r.controllerMB, r.proxyMB)
		if r.subject == traefik {
			memory = fmt.Sprintf("%.0f MiB", r.controllerMB)
		}
		heads = append(heads, titles[r.subject])
		for i, cell := range append(cells, figure(r.coldStart.Seconds())+" s", memory) {
			rows[i] = append(rows[i], cell)
		}
	}
	printTable(fmt.Sprintf("For the README: %d %s hosts", runs[0].hosts, runs[0].workload), heads, rows)
}

func printRatios(runs []run) {
	var peer, growth, sets [][]string
	for _, r := range runs {
		if r.subject == traefik {
			continue
		}
		if i := slices.IndexFunc(runs, func(p run) bool { return p.subject == traefik && p.setting == r.setting }); i >= 0 {
			p := runs[i]
			peer = append(peer, r.row(func(k int, c cost) string { return figure(p.kinds[k].latency / c.latency) },
				figure(p.coldStart.Seconds()/r.coldStart.Seconds()), figure(p.controllerMB/r.controllerMB)))
		}
		asIngresses := func(p run) bool { return p.subject == r.subject && p.setting == setting{"bare", r.hosts} }
		if i := slices.IndexFunc(runs, asIngresses); i >= 0 && r.workload == listenerSetsWorkload {
			p := runs[i]
			sets = append(sets, r.row(func(k int, c cost) string { return figure(c.latency / p.kinds[k].latency) },
				figure(r.controllerMB/p.controllerMB), figure(r.proxyMB/p.proxyMB)))
		}
		alike := func(p run) bool { return p.subject == r.subject && p.workload == r.workload }
		if first := runs[slices.IndexFunc(runs, alike)]; first.hosts != r.hosts {
			growth = append(growth, r.row(func(k int, c cost) string {
				return figure(c.latency/first.kinds[k].latency) + " / " + figure(c.controllerCPU/first.kinds[k].controllerCPU)
			}, strconv.Itoa(first.hosts)))
		}
	}
	printTable("Traefik's figure divided by Lintel's", columns("Cold start", "Controller's memory"), peer)
	printTable("ListenerSets' figure divided by that of Ingresses", columns("Controller's memory", "Envoy's memory"), sets)
	printTable("Growth with size: latency / controller's processor time", columns("Against hosts"), growth)
}
