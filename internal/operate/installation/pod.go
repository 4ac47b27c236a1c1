package installation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// ServeArguments returns what follows "serve" on the pod's command line, with $(VARIABLE) filled in
// where the pod's spec alone gives the value.
func ServeArguments(spec *corev1.PodSpec, namespace string) (args []string, found bool) {
	for _, container := range spec.Containers {
		line := slices.Concat(container.Command, container.Args)
		start := slices.Index(line, "serve")
		if start < 0 {
			continue
		}
		var pairs []string
		for _, env := range container.Env {
			if from := env.ValueFrom; from == nil {
				pairs = append(pairs, "$("+env.Name+")", env.Value)
			} else if from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace" {
				pairs = append(pairs, "$("+env.Name+")", namespace)
			}
		}
		expand := strings.NewReplacer(pairs...)
		for _, arg := range line[start+1:] {
			args = append(args, expand.Replace(arg))
		}
		return args, true
	}
	return nil, false
}

// Trouble says why a pod is not ready. It is empty for one that is.
func Trouble(pod *corev1.Pod) string {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if text := containerTrouble(status); text != "" {
			return text
		}
	}
	for _, condition := range pod.Status.Conditions {
		switch {
		case condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue:
			return ""
		case condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse:
			return "it is not scheduled: " + condition.Message
		}
	}
	return fmt.Sprintf("it is %s and not ready", cmp.Or(pod.Status.Phase, corev1.PodPending))
}

func containerTrouble(status corev1.ContainerStatus) string {
	var text string
	ended := status.State.Terminated
	switch waiting := status.State.Waiting; {
	case waiting != nil && waiting.Reason != "PodInitializing":
		text = fmt.Sprintf("container %s is in %s", status.Name, waiting.Reason)
		if ended = status.LastTerminationState.Terminated; ended == nil {
			return strings.TrimSuffix(text+": "+waiting.Message, ": ")
		}
	case ended != nil && ended.ExitCode != 0:
		text = fmt.Sprintf("container %s has stopped", status.Name)
	default:
		return ""
	}
	text += fmt.Sprintf("; it ended with status %d (%s)", ended.ExitCode, ended.Reason)
	// The message is the end of the log, where serve puts the reason that it cannot start.
	if _, reason, found := strings.Cut(ended.Message, "controlplane serve: "); found {
		text += fmt.Sprintf(": %.300s", strings.Join(strings.Fields(reason), " "))
	}
	return text
}
