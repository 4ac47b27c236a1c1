package migrate

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/operate/installation"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// pod is what a NetworkPolicy sees of one.
type pod struct {
	Namespace       string
	Labels          labels.Set
	namespaceLabels labels.Set
}

// plannedEnvoy is Envoy's pod if the values are installed as the migration guide does it.
func (c *Controller) plannedEnvoy() pod {
	own := labels.Merge(envoyLabels(), labels.Set{installation.ReleaseLabel: "lintel"})
	return pod{Namespace: c.nginx.Namespace, Labels: labels.Merge(c.Values.Envoy.PodLabels, own)}
}

func envoyOf(i *installation.Installation) pod {
	if len(i.Envoys) > 0 {
		return pod{Namespace: i.Namespace, Labels: i.Envoys[0].Labels}
	}
	return pod{Namespace: i.Namespace, Labels: labels.Merge(i.Labels(), envoyLabels())}
}

// PolicyProblems are the NetworkPolicies that let the controller's pods through, but not Envoy's: those
// of the cluster's one installation, or else those that the values would give.
func (c *Controller) PolicyProblems(ctx context.Context, client kubernetes.Interface) ([]problem.Problem, error) {
	envoy := c.plannedEnvoy()
	found, err := installation.Find(ctx, client, installation.Selector{})
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	} else if len(found) == 1 {
		envoy = envoyOf(found[0])
	}
	problems, err := comparePolicies(ctx, client, []pod{c.nginx}, envoy)
	if apierrors.IsForbidden(err) {
		c.note("NetworkPolicies are not checked, as you may not read them: %v", err)
		return nil, nil
	}
	return problems, err
}

// PolicyProblems are the NetworkPolicies that let ingress-nginx's pods through, but not an installation's Envoys.
func PolicyProblems(
	ctx context.Context, client kubernetes.Interface, i *installation.Installation,
) ([]problem.Problem, error) {
	workloads, err := findWorkloads(ctx, client)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	var nginx []pod
	for _, w := range workloads {
		nginx = append(nginx, pod{Namespace: w.meta.Namespace, Labels: w.template.Labels})
	}
	if len(nginx) == 0 {
		// Policies outlive ingress-nginx, so its usual pods stand in.
		const name = "ingress-nginx"
		usual := labels.Set{
			installation.NameLabel: name, installation.ReleaseLabel: name, installation.ComponentLabel: "controller",
		}
		nginx = []pod{{Namespace: name, Labels: usual}, {Namespace: i.Namespace, Labels: usual}}
	}
	return comparePolicies(ctx, client, nginx, envoyOf(i))
}

func comparePolicies(
	ctx context.Context, client kubernetes.Interface, nginx []pod, envoy pod,
) ([]problem.Problem, error) {
	list, err := client.NetworkingV1().NetworkPolicies("").List(ctx, metav1.ListOptions{})
	if err != nil || len(list.Items) == 0 {
		return nil, err
	}
	pods := append(slices.Clone(nginx), envoy)
	for n, p := range pods {
		pods[n].namespaceLabels = labels.Set{corev1.LabelMetadataName: p.Namespace}
		if namespace, err := client.CoreV1().Namespaces().Get(ctx, p.Namespace, metav1.GetOptions{}); err == nil {
			pods[n].namespaceLabels = namespace.Labels
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	c := comparison{byNamespace: map[string][]policy{}, nginx: pods[:len(nginx)], envoy: pods[len(nginx)]}
	for _, p := range list.Items {
		c.byNamespace[p.Namespace] = append(c.byNamespace[p.Namespace], policy{&p})
	}
	var problems []problem.Problem
	for _, p := range list.Items {
		for _, found := range slices.Concat(c.asClient(policy{&p}), c.asSubject(policy{&p})) {
			found.Code = problem.NetworkPolicyExcludesEnvoy
			problems = append(problems, found.On(object.Ref{Kind: "NetworkPolicy", Namespace: p.Namespace, Name: p.Name}))
		}
	}
	return problems, nil
}

type policy struct{ *networkingv1.NetworkPolicy }

// comparison sets the two kinds of pod against a cluster's policies, which add up: what one leaves
// out, another may allow.
type comparison struct {
	byNamespace map[string][]policy
	nginx       []pod
	envoy       pod
}

// asClient finds the rules by which ingress-nginx reaches backends, and Envoy would not.
func (c comparison) asClient(p policy) (problems []problem.Problem) {
	for n, rule := range p.ingressRules() {
		if !slices.ContainsFunc(c.nginx, func(nginx pod) bool { return p.admits(rule, nginx) }) {
			continue
		}
		if slices.ContainsFunc(c.byNamespace[p.Namespace], func(other policy) bool {
			return other.selectsAllOf(p) && other.admitsOn(rule.Ports, c.envoy)
		}) {
			continue
		}
		problems = append(problems, problem.Problem{
			Field:   fmt.Sprintf("spec.ingress[%d].from", n),
			Message: "it admits ingress-nginx's pods but not Envoy's, whose requests to the pods that it selects would time out",
			Fix: fmt.Sprintf("add the peer {namespaceSelector: {matchLabels: {%s: %s}}, podSelector: {matchLabels: %s}}",
				corev1.LabelMetadataName, c.envoy.Namespace, envoySelector),
		})
	}
	return problems
}

const envoySelector = "{" + installation.NameLabel + ": lintel, " +
	installation.ComponentLabel + ": " + installation.Envoy + "}"

// asSubject finds a policy that opens a direction for ingress-nginx's own pods, where Envoy's have it shut.
func (c comparison) asSubject(p policy) (problems []problem.Problem) {
	if !slices.ContainsFunc(c.nginx, p.selects) || p.selects(c.envoy) {
		return nil
	}
	for _, direction := range p.Spec.PolicyTypes {
		shut, opened := false, false
		for _, other := range c.byNamespace[c.envoy.Namespace] {
			if other.selects(c.envoy) && slices.Contains(other.Spec.PolicyTypes, direction) {
				// A rule for the whole namespace, such as one for DNS, was not enough for nginx either.
				shut = true
				opened = opened || other.hasRules(direction) && !slices.ContainsFunc(c.nginx, other.selects)
			}
		}
		if p.hasRules(direction) && shut && !opened {
			problems = append(problems, problem.Problem{
				Field: "spec.podSelector",
				Message: fmt.Sprintf("its %s rules are for ingress-nginx's pods alone, while another policy isolates Envoy's",
					direction),
				Fix: fmt.Sprintf("copy it to the namespace %s for the pods %s, with Envoy's ports",
					c.envoy.Namespace, envoySelector),
			})
		}
	}
	return problems
}

func (p policy) ingressRules() []networkingv1.NetworkPolicyIngressRule {
	if !slices.Contains(p.Spec.PolicyTypes, networkingv1.PolicyTypeIngress) {
		return nil
	}
	return p.Spec.Ingress
}

func (p policy) hasRules(direction networkingv1.PolicyType) bool {
	if direction == networkingv1.PolicyTypeIngress {
		return len(p.Spec.Ingress) > 0
	}
	return len(p.Spec.Egress) > 0
}

func (p policy) selects(subject pod) bool {
	return p.Namespace == subject.Namespace && matches(&p.Spec.PodSelector, subject.Labels)
}

// selectsAllOf is true if p asks nothing of a pod that the other does not.
func (p policy) selectsAllOf(other policy) bool {
	own, theirs := p.Spec.PodSelector, other.Spec.PodSelector
	return labels.SelectorFromSet(own.MatchLabels).Matches(labels.Set(theirs.MatchLabels)) &&
		subset(own.MatchExpressions, theirs.MatchExpressions)
}

// admitsOn is true if one rule admits the client on all of the ports. No ports stand for every port.
func (p policy) admitsOn(ports []networkingv1.NetworkPolicyPort, client pod) bool {
	return slices.ContainsFunc(p.ingressRules(), func(rule networkingv1.NetworkPolicyIngressRule) bool {
		return p.admits(rule, client) && (len(rule.Ports) == 0 || len(ports) > 0 && subset(ports, rule.Ports))
	})
}

// admits passes over address blocks, since neither kind of pod has a fixed address.
func (p policy) admits(rule networkingv1.NetworkPolicyIngressRule, client pod) bool {
	return len(rule.From) == 0 || slices.ContainsFunc(rule.From, func(peer networkingv1.NetworkPolicyPeer) bool {
		inNamespace := matches(peer.NamespaceSelector, client.namespaceLabels) ||
			peer.NamespaceSelector == nil && p.Namespace == client.Namespace
		return peer.IPBlock == nil && inNamespace && (peer.PodSelector == nil || matches(peer.PodSelector, client.Labels))
	})
}

func subset[T any](some, all []T) bool {
	return !slices.ContainsFunc(some, func(one T) bool {
		return !slices.ContainsFunc(all, func(other T) bool { return reflect.DeepEqual(one, other) })
	})
}
