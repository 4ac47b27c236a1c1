package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// Process is a child that dies with the test. The test fails if it ends unasked or reports a data
// race, and the end of its log is printed if the test fails.
type Process struct {
	t        TB
	name     string
	cmd      *exec.Cmd
	log      string
	done     chan struct{}
	expected atomic.Bool
}

// Start starts a Program.
func Start(t TB, program string, args ...string) *Process {
	t.Helper()
	return StartCommand(t, filepath.Base(program), exec.Command(Program(t, program), args...))
}

// StartCommand starts cmd. Whichever of its outputs is not set goes to the log.
func StartCommand(t TB, name string, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, name: name, cmd: cmd, log: filepath.Join(Dir(t), "log"), done: make(chan struct{})}
	log, err := os.Create(p.log)
	Must(t, err)
	defer log.Close()
	if cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if cmd.Stderr == nil {
		cmd.Stderr = log
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	Must(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // The outcome is in cmd.ProcessState.
		close(p.done)
	}()
	t.Cleanup(p.finish)
	return p
}

func (p *Process) finish() {
	if p.Exited() && !p.expected.Load() {
		p.t.Errorf("%s ended by itself: %s", p.name, p.cmd.ProcessState)
	}
	p.Kill()
	if _, report, found := strings.Cut(p.Log(), "WARNING: DATA RACE"); found {
		p.t.Errorf("%s has a data race:%.8000s", p.name, report)
	}
	if p.t.Failed() {
		p.PrintLog(p.t)
	}
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log is all that the process has written.
func (p *Process) Log() string {
	data, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(data)
}

// PrintLog logs the last lines that the process wrote.
func (p *Process) PrintLog(t TB) {
	const keep = 25
	log := p.Log()
	if _, trace, found := strings.Cut(log, "\npanic: "); found {
		t.Logf("%s panicked: %.4000s", p.name, trace)
		return
	}
	var tail strings.Builder
	lines := strings.Split(strings.TrimSpace(log), "\n")
	for _, line := range lines[max(0, len(lines)-keep):] {
		fmt.Fprintf(&tail, "\n%.600s", line)
	}
	if log != "" {
		t.Logf("end of the log of %s:%s", p.name, &tail)
	}
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Wait waits for the process to end and returns its exit status, or -1 if a signal ended it.
func (p *Process) Wait() int {
	p.t.Helper()
	p.expected.Store(true)
	select {
	case <-p.done:
	case <-time.After(Patience):
		p.t.Fatalf("%s is still running after %s", p.name, Patience)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Stop sends SIGTERM and waits.
func (p *Process) Stop() int {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Kill sends SIGKILL and waits.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	p.Wait()
}

// Await is Eventually, but gives up as soon as the process has ended.
func (p *Process) Await(try func() error) {
	p.t.Helper()
	Eventually(p.t, func() error {
		err := try()
		if err != nil && p.Exited() {
			return fmt.Errorf("%w: %s has ended (%s): %w", ErrHopeless, p.name, p.cmd.ProcessState, err)
		}
		return err
	})
}
