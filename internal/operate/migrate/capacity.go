package migrate

import (
	"context"
	"fmt"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// capacity carries over how many pods there are, and how large.
func (d *describer) capacity(ctx context.Context) {
	v := &d.Values.Envoy
	v.Kind, v.MinReadySeconds = d.kind, d.minReadySeconds
	if d.replicas != nil {
		v.Replicas = *d.replicas
	}
	resources := d.container.Resources.DeepCopy()
	v.Resources.Requests, v.Resources.Limits = resources.Requests, resources.Limits
	for name, limit := range resources.Limits {
		// Kubernetes does the same. The chart's own request might be above the limit.
		if _, requested := v.Resources.Requests[name]; !requested {
			put(&v.Resources.Requests, name, limit)
		}
	}
	d.autoscaler(ctx)
	d.disruptionBudget(ctx)
}

// FitMemory takes Envoy's estimated memory. It raises a request that is below that, and a limit that leaves
// too little for connections. With a limit, it has Envoy shed load before the limit is reached.
func (c *Controller) FitMemory(estimateMiB int) {
	v := &c.Values.Envoy
	request, requested := v.Resources.Requests[corev1.ResourceMemory]
	if !requested {
		request = defaultEnvoyMemory
	}
	// In steps, so that the values stay the same from one run to the next.
	const step = 64
	size := func(mib int) resource.Quantity {
		return *resource.NewQuantity(int64((mib+step-1)/step*step)<<20, resource.BinarySI)
	}
	if need := size(estimateMiB); request.Cmp(need) < 0 {
		c.note("the memory request is %s in place of %s, which is less than Envoy is estimated to need", &need, &request)
		put(&v.Resources.Requests, corev1.ResourceMemory, need)
	}
	limit, limited := v.Resources.Limits[corev1.ResourceMemory]
	if !limited {
		return
	}
	if need := size(max(estimateMiB*3/2, int(defaultEnvoyMemory.Value()>>20))); limit.Cmp(need) < 0 {
		c.note("the memory limit is %s in place of %s, which leaves too little above Envoy's estimated %dMi",
			&need, &limit, estimateMiB)
		limit, v.Resources.Limits[corev1.ResourceMemory] = need, need
	}
	v.MaxHeap = fmt.Sprintf("%dMi", limit.Value()/10*9>>20)
}

func (d *describer) autoscaler(ctx context.Context) {
	list, err := d.client.AutoscalingV2().HorizontalPodAutoscalers(d.meta.Namespace).List(ctx, metav1.ListOptions{})
	if !d.could("its autoscaler", err) {
		return
	}
	for _, scaler := range list.Items {
		spec := scaler.Spec
		if target := spec.ScaleTargetRef; d.kind != "Deployment" || target.Kind != d.kind || target.Name != d.meta.Name {
			continue
		}
		v := Autoscaling{Enabled: true, MinReplicas: spec.MinReplicas, MaxReplicas: spec.MaxReplicas, Behavior: spec.Behavior}
		for _, metric := range spec.Metrics {
			if r := metric.Resource; r != nil && r.Name == corev1.ResourceCPU && r.Target.AverageUtilization != nil {
				v.TargetCPU = r.Target.AverageUtilization
			} else {
				d.note("the autoscaler %s scales on %s, which is left out: the chart scales on CPU utilization alone",
					scaler.Name, metricName(metric))
			}
		}
		d.Values.Envoy.Autoscaling = v
	}
}

func metricName(m autoscalingv2.MetricSpec) string {
	switch {
	case m.Resource != nil:
		return string(m.Resource.Name)
	case m.Pods != nil:
		return m.Pods.Metric.Name
	case m.External != nil:
		return m.External.Metric.Name
	default:
		return "a metric of type " + string(m.Type)
	}
}

func (d *describer) disruptionBudget(ctx context.Context) {
	list, err := d.client.PolicyV1().PodDisruptionBudgets(d.meta.Namespace).List(ctx, metav1.ListOptions{})
	if !d.could("its disruption budget", err) {
		return
	}
	for _, budget := range list.Items {
		switch {
		case !matches(budget.Spec.Selector, d.template.Labels):
		case budget.Spec.MaxUnavailable != nil:
			d.Values.Envoy.Budget.MaxUnavailable = budget.Spec.MaxUnavailable
		default:
			d.note("minAvailable of the disruption budget %s is left out: the chart's lets one pod go at a time", budget.Name)
		}
	}
}
