package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const podNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

// clusterFlags say which cluster to talk to.
type clusterFlags struct{ kubeconfig, context string }

func bindClusterFlags(cmd *cobra.Command) *clusterFlags {
	c := &clusterFlags{}
	cmd.Flags().StringVar(&c.kubeconfig, "kubeconfig", "",
		"the kubeconfig `file` (default the pod's account, else $KUBECONFIG, else ~/.kube/config)")
	cmd.Flags().StringVar(&c.context, "context", "", "the `name` of a context in the kubeconfig")
	return c
}

// given reports whether the user named a cluster.
func (c *clusterFlags) given() bool { return c.kubeconfig != "" || c.context != "" }

// load returns how to reach the cluster, and the pod's namespace or else the kubeconfig's.
func (c *clusterFlags) load() (config *rest.Config, namespace string, err error) {
	if config, namespace, err = c.find(); err != nil {
		return nil, "", err
	}
	config.UserAgent = "lintel/" + strings.Trim(buildVersion(), "()")
	config.WarningHandler = rest.NoWarnings{}
	return config, cmp.Or(namespace, "default"), nil
}

func (c *clusterFlags) find() (*rest.Config, string, error) {
	if !c.given() {
		if config, err := rest.InClusterConfig(); err == nil {
			namespace, err := os.ReadFile(podNamespaceFile)
			return config, strings.TrimSpace(string(namespace)), err
		}
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: c.context})
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("no cluster is configured: give --kubeconfig or set KUBECONFIG; in a pod, mount the service account's token")
	} else if err != nil {
		return nil, "", fmt.Errorf("read the kubeconfig: %w", err)
	}
	namespace, _, err := loader.Namespace()
	return config, namespace, err
}
