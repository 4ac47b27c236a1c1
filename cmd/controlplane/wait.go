package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/lib/terminal"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/operate/await"
	"github.com/lintel-ingress/lintel/internal/operate/installation"
)

func newWaitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait [KIND/][NAMESPACE/]NAME",
		Short: "Block until an Ingress, a Gateway or a route is live on every Envoy",
		Long: `Return once every Envoy has accepted the object's current version, or say what holds it up.
It asks every replica, by port-forward, and compares their answers with the list of Envoy pods.

The object is an Ingress, unless it has a kind: gateway, listenerset, httproute, grpcroute, tlsroute,
tcproute or udproute. One that is quarantined, fails closed or is not accepted is not live. Its other
problems are printed, and hold it up only with --strict.

Exit status: 0 live, 1 not live when the time ran out, 2 could not run.`,
		Example: `  # In a pipeline
  kubectl apply -f shop.yaml && controlplane wait shop/web --timeout 2m

  # A route
  controlplane wait httproute/web -n shop

  # Also wait for its pods and its certificate
  controlplane wait web -n shop --strict

  # A control plane on this machine
  controlplane wait default/web --debug-address 127.0.0.1:18001`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one Ingress or route, as in: controlplane wait shop/web, or httproute/shop/web")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	where, format := bindInstallationFlags(cmd, "release-namespace", ""), bindOutput(cmd)
	namespace := cmd.Flags().StringP("namespace", "n", "", "the `name` of the object's namespace (default the kubeconfig's)")
	timeout := cmd.Flags().Duration("timeout", time.Minute, "how long to wait; 0 looks once")
	strict := cmd.Flags().Bool("strict", false, "also wait until the object has no error or warning")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ref, err := namedObject(args[0], *namespace, where.cluster)
		if err != nil {
			return err
		}
		result, err := await.Wait(cmd.Context(), await.Options{
			Ingress: ref, Strict: *strict, Cluster: sync.OnceValues(where.connect), Selector: where.selector,
			Direct: installation.Direct(where.addresses),
			DebugAddress: func(args []string) string {
				serve, _ := parseServe(args, "") // A pod with bad arguments is not running.
				return serve.DebugAddress
			},
		}, *timeout, func(r await.Result) {
			out := terminal.New(cmd.ErrOrStderr())
			out.Printf("%s\n", terminal.Dim.Of("waiting: "+strings.Join(r.Blockers, "; ")))
			_ = out.Flush() // Progress is a courtesy.
		})
		if err != nil {
			return err
		}
		if err := printLiveness(cmd.OutOrStdout(), *format, result); err != nil || result.Live {
			return err
		}
		return errFound
	}
	return cmd
}

// cutKind takes a kind off the front, as kubectl spells it. "gateway" and "ingress" are also common names of
// namespaces, so in lower case they are kinds only if a namespace is given besides.
func cutKind(text, namespace string) (kind object.Kind, rest string) {
	prefix, rest, qualified := strings.Cut(text, "/")
	likelyNamespace := prefix == namespace || namespace == "" && (prefix == "gateway" || prefix == "ingress")
	if !qualified || likelyNamespace && !strings.Contains(rest, "/") {
		return object.Ingress, text
	}
	for _, kind := range append([]object.Kind{object.Ingress}, gatewayapi.Served...) {
		if strings.EqualFold(strings.TrimSuffix(prefix, "."+kinds.Of(kind).API.Group), string(kind)) {
			return kind, rest
		}
	}
	return object.Ingress, text
}

func namedObject(text, namespace string, cluster *clusterFlags) (object.Ref, error) {
	kind, text := cutKind(text, namespace)
	prefix, name, qualified := strings.Cut(text, "/")
	switch {
	case !qualified:
		name = text
	case namespace == "" || namespace == prefix:
		namespace = prefix
	default:
		return object.Ref{}, fmt.Errorf("%s is not in --namespace %s: give the namespace once", text, namespace)
	}
	if namespace == "" {
		_, own, _ := cluster.load() // Without a cluster, manifests have the same default.
		namespace = cmp.Or(own, "default")
	}
	return parseRef(kind, namespace+"/"+name)
}

func printLiveness(w io.Writer, format outputFormat, result await.Result) error {
	if format == outputJSON {
		return terminal.JSON(w, result)
	}
	out := terminal.New(w)
	if !result.Live {
		out.Printf("%s %s is %s:\n", result.Kind, result.Ingress, terminal.Red.Of("not live"))
		for _, blocker := range result.Blockers {
			out.Printf("  %s\n", blocker)
		}
		return out.Flush()
	}
	for _, p := range result.Problems {
		out.Problem(p)
	}
	out.Printf("%s %s is %s on %s.\n",
		result.Kind, result.Ingress, terminal.Green.Of("live"), terminal.Count(len(result.Accepted), "Envoy"))
	return out.Flush()
}
