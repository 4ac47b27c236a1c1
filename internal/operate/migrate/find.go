// Package migrate reads how ingress-nginx is set up in a cluster, and gives Lintel's equivalent.
package migrate

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// workload is a Deployment or DaemonSet of ingress-nginx.
type workload struct {
	kind            string
	meta            metav1.ObjectMeta
	replicas        *int32
	minReadySeconds int32
	selector        *metav1.LabelSelector
	template        corev1.PodTemplateSpec
	// container is the controller's.
	container corev1.Container
	args      arguments
}

// Find describes every ingress-nginx controller in a cluster.
func Find(ctx context.Context, client kubernetes.Interface) ([]*Controller, error) {
	workloads, err := findWorkloads(ctx, client)
	if err != nil {
		return nil, err
	}
	var controllers []*Controller
	for _, w := range workloads {
		controller, err := describe(ctx, client, w)
		if err != nil {
			return nil, fmt.Errorf("%s %s/%s: %w", w.kind, w.meta.Namespace, w.meta.Name, err)
		}
		controllers = append(controllers, controller)
	}
	return controllers, nil
}

func findWorkloads(ctx context.Context, client kubernetes.Interface) ([]workload, error) {
	deployments, err := client.AppsV1().Deployments("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list Deployments: %w", err)
	}
	daemonSets, err := client.AppsV1().DaemonSets("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list DaemonSets: %w", err)
	}
	var workloads []workload
	add := func(w workload) {
		if i := slices.IndexFunc(w.template.Spec.Containers, isController); i >= 0 {
			w.container = w.template.Spec.Containers[i]
			w.args = parseArguments(w.container, w.meta.Namespace)
			workloads = append(workloads, w)
		}
	}
	for _, d := range deployments.Items {
		add(workload{
			kind: "Deployment", meta: d.ObjectMeta, replicas: d.Spec.Replicas,
			minReadySeconds: d.Spec.MinReadySeconds, selector: d.Spec.Selector, template: d.Spec.Template,
		})
	}
	for _, d := range daemonSets.Items {
		add(workload{
			kind: "DaemonSet", meta: d.ObjectMeta,
			minReadySeconds: d.Spec.MinReadySeconds, selector: d.Spec.Selector, template: d.Spec.Template,
		})
	}
	return workloads, nil
}

// isController goes by the program as well as the image, since mirrors and distributions rename the latter.
func isController(c corev1.Container) bool {
	return strings.Contains(c.Image, "ingress-nginx/controller") ||
		slices.ContainsFunc(slices.Concat(c.Command, c.Args), func(arg string) bool { return strings.HasSuffix(arg, "/nginx-ingress-controller") })
}

// arguments maps a flag's name to its value. Reading one removes it, so the rest can be reported.
type arguments map[string]string

var variable = regexp.MustCompile(`\$\((\w+)\)`)

func parseArguments(c corev1.Container, namespace string) arguments {
	env := map[string]string{}
	for _, v := range c.Env {
		if v.ValueFrom == nil {
			env[v.Name] = v.Value
		} else if field := v.ValueFrom.FieldRef; field != nil && field.FieldPath == "metadata.namespace" {
			env[v.Name] = namespace
		}
	}
	args, words := arguments{}, slices.Concat(c.Command, c.Args)
	for i, word := range words {
		name, value, inline := strings.Cut(strings.TrimLeft(word, "-"), "=")
		if !strings.HasPrefix(word, "-") || name == "" {
			continue
		}
		if !inline {
			value = "true"
			if i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
				value = words[i+1]
			}
		}
		args[name] = variable.ReplaceAllStringFunc(value, func(reference string) string {
			if expanded, ok := env[reference[2:len(reference)-1]]; ok {
				return expanded
			}
			return reference
		})
	}
	return args
}

func (a arguments) take(name string) string {
	defer delete(a, name)
	return a[name]
}

func (a arguments) on(name string) bool {
	on, _ := strconv.ParseBool(a.take(name)) // Absent is off.
	return on
}
