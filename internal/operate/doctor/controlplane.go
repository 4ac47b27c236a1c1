package doctor

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/operate/installation"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// workload is a pod, or the Deployment's template for one.
type workload struct {
	ref  object.Ref
	spec *corev1.PodSpec
	// field is the path to spec.
	field string
}

// workloads starts with the Deployment, which has the settings that pods are moving to.
func (e *checker) workloads() []workload {
	var all []workload
	if d := e.Installation.Deployment; d != nil {
		all = append(all, workload{e.ref("Deployment", d.Name), &d.Spec.Template.Spec, "spec.template.spec"})
	}
	for _, pod := range e.Installation.Replicas {
		all = append(all, workload{e.ref("Pod", pod.Name), &pod.Spec, "spec"})
	}
	return all
}

// readArguments parses the arguments of serve, and reports whether the installation has any.
func (e *checker) readArguments() bool {
	e.serve.Flags = e.Flags
	for _, w := range e.workloads() {
		args, found := installation.ServeArguments(w.spec, e.Installation.Namespace)
		if !found {
			continue
		}
		var err error
		if e.serve, err = e.Parse(args, e.Installation.Namespace); err != nil {
			e.add(w.ref, problem.Problem{
				Code: problem.ArgumentsInvalid, Field: w.field + ".containers", Message: err.Error(),
				Fix: "correct the chart value behind it; if the flag is newer than this program, run the doctor of the installed release",
			})
		}
		return err == nil
	}
	return false
}

// readConfigMaps returns the named ConfigMaps that exist, and forgets the others so that the
// Ingresses can still be checked.
func (e *checker) readConfigMaps(ctx context.Context) (map[object.Ref]*corev1.ConfigMap, error) {
	found := map[object.Ref]*corev1.ConfigMap{}
	flags := &e.serve.Flags
	for _, ref := range []*object.Ref{&flags.ConfigMap, &flags.TCPServices, &flags.UDPServices} {
		if ref.IsZero() {
			continue
		}
		configMap, err := e.Cluster.Client.CoreV1().ConfigMaps(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			e.add(*ref, problem.Problem{
				Code: problem.ConfigMapNotFound, Message: "a flag names this ConfigMap, and the control plane does not start without it",
				Fix: fmt.Sprintf("kubectl create configmap -n %s %s, or correct the flag", ref.Namespace, ref.Name),
			})
			*ref = object.Ref{}
		case err != nil:
			return found, err
		default:
			found[*ref] = configMap
		}
	}
	return found, nil
}

func (e *checker) checkControlPlane() {
	i := e.Installation
	for _, pod := range i.Replicas {
		if trouble := installation.Trouble(&pod); trouble != "" {
			e.add(e.ref("Pod", pod.Name), problem.Problem{
				Code: problem.ControlPlaneDown, Message: trouble,
				Fix: fmt.Sprintf("mend the problems above, if any; else see kubectl -n %[1]s logs %[2]s and kubectl -n %[1]s describe pod %[2]s", pod.Namespace, pod.Name),
			})
		}
	}
	switch {
	case len(i.Replicas) > 0 || len(e.Direct) > 0:
	case i.Deployment != nil:
		e.add(e.ref("Deployment", i.Deployment.Name), problem.Problem{
			Code: problem.ControlPlaneDown, Message: "it has no pod" + whyNoPod(i.Deployment),
			Fix: fmt.Sprintf("scale it up, or see kubectl -n %s describe deployment %s", i.Namespace, i.Deployment.Name),
		})
	case i.Name() != "":
		e.add(object.Ref{}, problem.Problem{
			Code: problem.ControlPlaneDown, Message: "there are Envoy pods but no control plane", Fix: "install the chart again",
		})
	default:
		e.add(object.Ref{}, problem.Problem{
			Code: problem.InstallationNotFound, Message: "there is no Deployment or pod " + e.Selector.String(),
			Fix: "check the context, --namespace and --release; for a control plane outside the cluster, give --debug-address and its --ingress-class",
		})
	}
}

func whyNoPod(d *appsv1.Deployment) string {
	if d.Spec.Replicas != nil && *d.Spec.Replicas == 0 {
		return ": it is scaled to zero"
	}
	for _, condition := range d.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
			return ": " + condition.Message
		}
	}
	return ""
}
