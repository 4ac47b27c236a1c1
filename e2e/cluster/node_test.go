//go:build cluster

package cluster

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

const (
	nodeName = "node"
	nodeIP   = "10.244.0.1"
	// clientIP is a machine outside the node: a further network namespace.
	clientIP = "10.245.0.2"
	auditLog = "/var/log/audit.log"
)

// node is a cluster of one node.
type node struct {
	*apiserver.Server
	// controlplane is the path of the program, as the image has it.
	controlplane string
}

func startNode(t *testing.T) *node {
	for _, program := range []string{"containerd", "containerd-shim-runc-v2", "ctr", "crun", "buildah", "nft", "iptables", "/usr/lib/cni/bridge"} {
		if _, err := os.Stat(testenv.Program(t, program)); err != nil {
			t.Fatalf("%v: docs/development.md lists what the tests need", err)
		}
	}
	connectNetwork(t)
	dir := testenv.Dir(t)
	images := buildImages(t)
	t.Setenv("HOME", dir) // Helm and kubectl keep caches there.

	n := &node{Server: apiserver.StartForPods(t,
		"--kubelet-preferred-address-types=InternalIP",
		// With no node controller, nothing would lift the taint that a new node gets.
		"--disable-admission-plugins=TaintNodesByCondition",
		"--audit-policy-file=testdata/audit.yaml", "--audit-log-path="+auditLog)}
	t.Setenv("KUBECONFIG", n.Kubeconfig)
	n.startControllers(t, dir)
	startContainerd(t)
	n.controlplane = images.load(t)
	n.startKubelet(t, dir)
	t.Cleanup(func() {
		if t.Failed() {
			printPods(t)
		}
	})
	return n
}

func connectNetwork(t *testing.T) {
	for line := range strings.Lines(`route del local 10.244.0.0/16 dev lo
		link add cni0 address 02:00:00:00:00:01 type bridge
		address add ` + nodeIP + `/24 dev cni0
		link set cni0 up
		route add default dev cni0
		netns add client
		link add uplink type veth peer name eth0 netns client
		address add 10.245.0.1/24 dev uplink
		link set uplink up
		-n client address add ` + clientIP + `/24 dev eth0
		-n client link set eth0 up
		-n client route add default via 10.245.0.1`) {
		testenv.IP(t, "%s", line)
	}
	testenv.WriteFile(t, "/proc/sys/net/ipv4", "ip_forward", []byte("1"))
}

func (n *node) startControllers(t *testing.T, dir string) {
	common := []string{"--kubeconfig=" + n.Kubeconfig, "--leader-elect=false", "--secure-port=0"}
	testenv.Start(t, "kube-scheduler", common...)
	testenv.Start(t, "kube-controller-manager", append(common,
		"--controllers=deployment,daemonset,replicaset,endpointslice,serviceaccount,root-ca-cert-publisher,garbagecollector",
		"--root-ca-file="+testenv.WriteFile(t, dir, "ca.crt", n.Config.CAData), "--flex-volume-plugin-dir="+dir)...)
	testenv.Start(t, "coredns", "-conf", testenv.WriteFile(t, dir, "Corefile", fmt.Appendf(nil,
		".:53 {\n bind %s\n kubernetes cluster.local {\n kubeconfig %s\n }\n}\n", nodeIP, n.Kubeconfig)))
}

func startContainerd(t *testing.T) {
	testenv.Must(t, os.WriteFile("/run/crun-without-cgroups",
		fmt.Appendf(nil, "#!/bin/sh\nexec '%s' --cgroup-manager=disabled \"$@\"\n", testenv.Program(t, "crun")), 0o700))
	testenv.Must(t, os.CopyFS("/run/cni-config", os.DirFS("testdata/cni")))
	testenv.Start(t, "containerd", "--config", "testdata/containerd.toml").
		Await(func() error {
			_, err := run(t, "ctr", "version")
			return err
		})
}

func (n *node) startKubelet(t *testing.T, dir string) {
	config, err := filepath.Abs("testdata/kubelet.yaml")
	testenv.Must(t, err)
	kubelet := testenv.Start(t, "kubelet", "--kubeconfig="+n.Kubeconfig, "--config="+config, "--node-ip="+nodeIP, "--cert-dir="+dir)
	kubelet.Await(func() error {
		registered, err := n.CoreV1().Nodes().Get(t.Context(), nodeName, meta.GetOptions{})
		if err != nil {
			return err
		}
		for _, condition := range registered.Status.Conditions {
			if condition.Type == core.NodeReady && condition.Status == core.ConditionTrue {
				return nil
			}
		}
		return errors.New("the node is not ready")
	})
	// Masquerading brings a pod's reply to a neighbour back through the node, where the bridge would not.
	testenv.Start(t, "kube-proxy", "--kubeconfig="+n.Kubeconfig, "--proxy-mode=nftables", "--masquerade-all",
		"--conntrack-max-per-core=0", "--conntrack-tcp-timeout-established=0", "--conntrack-tcp-timeout-close-wait=0", "--oom-score-adj=0")
}

// printPods shows what a person would look at first.
func printPods(t *testing.T) {
	for _, command := range []string{"get pods -A -o wide", "get events -A --field-selector type=Warning"} {
		out, _ := run(t, "kubectl", strings.Fields(command)...)
		t.Logf("kubectl %s:\n%s", command, out)
	}
	logs, _ := filepath.Glob("/var/log/pods/*/*/*.log")
	for _, path := range logs {
		data, _ := os.ReadFile(path)
		var lines []string
		for line := range strings.Lines(string(data)) {
			if strings.Contains(line, " stderr ") {
				lines = append(lines, fmt.Sprintf("%.400s\n", strings.TrimSpace(line)))
			}
		}
		if len(lines) > 0 {
			t.Logf("%s:\n%s", path, strings.Join(lines[max(0, len(lines)-12):], ""))
		}
	}
}
