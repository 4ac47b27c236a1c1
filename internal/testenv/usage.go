package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// CPU is the processor time that the process's threads have used.
func (p *Process) CPU() (total time.Duration) {
	p.t.Helper()
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.PID()))
	Must(p.t, err)
	for _, thread := range threads {
		var used time.Duration
		data, _ := os.ReadFile(thread) // The thread may have just ended.
		_, _ = fmt.Sscan(string(data), &used)
		total += used
	}
	return total
}

// PeakMB is the most resident memory that the process has had, in MiB.
func (p *Process) PeakMB() float64 { return p.statusMB("VmHWM:") }

// OwnMB is the resident memory that is not a mapped file, in MiB.
func (p *Process) OwnMB() float64 { return p.statusMB("RssAnon:") }

func (p *Process) statusMB(field string) float64 {
	p.t.Helper()
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	Must(p.t, err)
	_, value, _ := strings.Cut(string(data), field)
	var kB float64
	_, err = fmt.Sscan(value, &kB)
	Must(p.t, err)
	return kB / 1024
}
