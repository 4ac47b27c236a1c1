package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

// zoneOfNode is empty if it cannot be read in time. Envoy must start without the API server.
func zoneOfNode(cmd *cobra.Command, name string) string {
	ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
	defer cancel()
	node, err := getNode(ctx, name)
	if err == nil && node.Labels[corev1.LabelTopologyZone] != "" {
		return node.Labels[corev1.LabelTopologyZone]
	}
	cmd.PrintErrf("warning: --zone-of-node %s: %v; this Envoy will use the pods of every zone\n",
		name, cmp.Or(err, fmt.Errorf("it has no label %s", corev1.LabelTopologyZone)))
	return ""
}

// getNode uses KUBECONFIG, or else the pod's service account.
func getNode(ctx context.Context, name string) (*corev1.Node, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{})
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, err
	}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
}
