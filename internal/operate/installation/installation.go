// Package installation finds Lintel in a cluster, by the chart's labels, and talks to its replicas.
package installation

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
)

// The labels that the chart puts on what it installs.
const (
	NameLabel      = "app.kubernetes.io/name"
	ReleaseLabel   = "app.kubernetes.io/instance"
	ComponentLabel = "app.kubernetes.io/component"

	ControlPlane = "controlplane"
	Envoy        = "envoy"
)

// Selector narrows the search. An empty field matches all.
type Selector struct{ Namespace, Release string }

// Labels are those of every object of the selected installations.
func (s Selector) Labels() labels.Set {
	set := labels.Set{NameLabel: "lintel"}
	if s.Release != "" {
		set[ReleaseLabel] = s.Release
	}
	return set
}

func (s Selector) String() string {
	text := "labelled " + s.Labels().String()
	if s.Namespace != "" {
		text += " in namespace " + s.Namespace
	}
	return text
}

// Installation is one release. Its lists leave out pods that have ended or are being deleted.
type Installation struct {
	Selector
	// Deployment is the control plane's, and nil if there is none.
	Deployment *appsv1.Deployment
	Replicas   []corev1.Pod
	Envoys     []corev1.Pod
	// terminating are the names of the pods that have ended or are being deleted.
	terminating []string
}

// Name is "namespace/release", and empty for replicas that no installation is known for.
func (i *Installation) Name() string {
	if i.Namespace == "" {
		return ""
	}
	return i.Namespace + "/" + i.Release
}

// Spec is that of the control plane's pods: the Deployment's, else the newest replica's, else nil.
func (i *Installation) Spec() *corev1.PodSpec {
	switch {
	case i.Deployment != nil:
		return &i.Deployment.Spec.Template.Spec
	case len(i.Replicas) == 0:
		return nil
	}
	newest := slices.MaxFunc(i.Replicas, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return &newest.Spec
}

// Find lists the installations, in order. It needs no pod to be running, or even to exist.
func Find(ctx context.Context, client kubernetes.Interface, selector Selector) ([]*Installation, error) {
	options := metav1.ListOptions{LabelSelector: selector.Labels().String()}
	pods, err := client.CoreV1().Pods(selector.Namespace).List(ctx, options)
	if err != nil {
		return nil, searchError(selector, err)
	}
	deployments, err := client.AppsV1().Deployments(selector.Namespace).List(ctx, options)
	if apierrors.IsForbidden(err) {
		deployments = &appsv1.DeploymentList{} // The pods say nearly as much.
	} else if err != nil {
		return nil, searchError(selector, err)
	}

	found := map[Selector]*Installation{}
	of := func(o metav1.Object) *Installation {
		key := Selector{Namespace: o.GetNamespace(), Release: o.GetLabels()[ReleaseLabel]}
		if found[key] == nil {
			found[key] = &Installation{Selector: key}
		}
		return found[key]
	}
	for _, deployment := range deployments.Items {
		if deployment.Labels[ComponentLabel] == ControlPlane {
			of(&deployment).Deployment = &deployment
		}
	}
	for _, pod := range pods.Items {
		if component := pod.Labels[ComponentLabel]; component == ControlPlane || component == Envoy {
			of(&pod).add(pod)
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b *Installation) int { return cmp.Compare(a.Name(), b.Name()) }), nil
}

func (i *Installation) add(pod corev1.Pod) {
	switch {
	case pod.DeletionTimestamp != nil, pod.Status.Phase == corev1.PodSucceeded, pod.Status.Phase == corev1.PodFailed:
		i.terminating = append(i.terminating, pod.Name)
	case pod.Labels[ComponentLabel] == Envoy:
		i.Envoys = append(i.Envoys, pod)
	default:
		i.Replicas = append(i.Replicas, pod)
	}
}

func searchError(selector Selector, err error) error {
	if apierrors.IsForbidden(err) && selector.Namespace == "" {
		return fmt.Errorf("cannot search the whole cluster for Lintel, so name its namespace: %w", err)
	}
	return fmt.Errorf("search for Lintel: %w", err)
}

// Ambiguous is the error for addresses that could belong to any of several installations.
func Ambiguous(found []*Installation) error {
	names := make([]string, len(found))
	for n, i := range found {
		names[n] = i.Name()
	}
	return fmt.Errorf("--debug-address could belong to any of %s: choose one by its namespace and --release", strings.Join(names, ", "))
}
