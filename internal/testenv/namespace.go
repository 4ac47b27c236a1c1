package testenv

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
)

const isolatedVariable = "LINTEL_TEST_ISOLATED"

// Isolated reports whether this process is the copy that runs in the namespace.
func Isolated() bool { return os.Getenv(isolatedVariable) != "" }

// Main is the body of a TestMain: Main(m.Run). It starts this program again in a new network
// namespace, calls run there and exits. No packet can leave, every port is free, and every address
// in 10.244.0.0/16 is local, since the API server refuses loopback endpoints.
func Main(run func() int) {
	if !Isolated() {
		os.Exit(isolate())
	}
	code := 1
	if shared.Try(setUpNetwork) == nil {
		code = run()
	}
	shared.Close()
	if shared.Failed() {
		code = 1
	}
	os.Exit(code)
}

func isolate() int {
	// Removing one folder from out here also cleans up after a panic or a timeout in there.
	temp, err := os.MkdirTemp("", "lt")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(temp)

	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Args[0] = os.Args[0]
	cmd.Env = append(os.Environ(), isolatedVariable+"=1", "TMPDIR="+temp, "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	err = cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return max(exit.ExitCode(), 1)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "cannot make a network namespace: %v\n%s\n", err, namespaceHint)
		return 1
	}
	return 0
}

const namespaceHint = "Run as root, or allow user namespaces " +
	"(on Ubuntu: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0)."

func setUpNetwork() {
	if err := exec.Command(Program(&shared, "ip"), "link", "set", "lo", "up").Run(); err != nil {
		shared.Fatalf("cannot set up the network namespace: %v\n%s", err, namespaceHint)
	}
	// The route is there already when an isolated program runs `go test`.
	IP(&shared, "route replace local 10.244.0.0/16 dev lo")
}

// IP runs the ip command, which must only ever change the test's own namespace.
func IP(t TB, format string, args ...any) {
	t.Helper()
	if !Isolated() {
		t.Fatalf("this test needs a TestMain that calls testenv.Main")
	}
	Output(t, "ip", strings.Fields(fmt.Sprintf(format, args...))...)
}

var ports, pods, networks atomic.Uint32

// Port returns a port that no other test in the namespace has, below the ephemeral range.
func Port() int { return 21000 + int(ports.Add(1)) }

// Address returns a loopback address with a Port.
func Address() string { return "127.0.0.1:" + strconv.Itoa(Port()) }

// Listen opens a TCP address that may just have been closed. A program that another test is starting
// holds a copy of every socket until it runs.
func Listen(t TB, address string) (listener net.Listener) {
	t.Helper()
	Eventually(t, func() (err error) {
		listener, err = net.Listen("tcp", address)
		return err
	})
	return listener
}

// PodIP returns a local address, not loopback, that no other test has.
func PodIP() netip.Addr {
	n := pods.Add(1)
	return netip.AddrFrom4([4]byte{10, 244, byte(1 + n/250), byte(1 + n%250)})
}

// PodIPv6 is PodIP for IPv6.
func PodIPv6(t TB) netip.Addr {
	t.Helper()
	ip := netip.MustParseAddr(fmt.Sprintf("fd00:244::%x", pods.Add(1)))
	IP(t, "address add %s/128 dev lo nodad", ip)
	return ip
}

// Network is a further namespace, joined to the test's by a cable. Envoys that get the same
// listeners each need one, as they would each have a pod.
type Network struct {
	// IP is its address, as the test reaches it.
	IP    netip.Addr
	enter []string
}

// NewNetwork makes a Network from which every PodIP can be reached.
func NewNetwork(t TB) *Network {
	t.Helper()
	n := networks.Add(1)
	holder := exec.Command(Program(t, "sleep"), "infinity")
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	pid := StartCommand(t, "network", holder).PID()

	outside := netip.AddrFrom4([4]byte{10, 245, byte(n), 1})
	network := &Network{IP: outside.Next(), enter: []string{"-n", "-t", strconv.Itoa(pid)}}
	IP(t, "link add cable%d type veth peer name eth0 netns %d", n, pid)
	IP(t, "address add %s/24 dev cable%d", outside, n)
	IP(t, "link set cable%d up", n)
	for _, line := range []string{
		"link set lo up", "link set eth0 up",
		"address add " + network.IP.String() + "/24 dev eth0", "route add default via " + outside.String(),
	} {
		Output(t, "nsenter", network.command(Program(t, "ip"), strings.Fields(line))...)
	}
	return network
}

func (n *Network) command(program string, args []string) []string {
	return append(append(append([]string{}, n.enter...), program), args...)
}
