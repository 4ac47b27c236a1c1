package oneshot

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/client-go/rest"

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/k8swatch"
)

// Viewer is someone who may not be able to read a whole cluster.
type Viewer struct {
	// Namespace is where to look for what may not be listed everywhere.
	Namespace string
	// GuessClasses is set if neither a flag nor an installation has said which classes are served.
	GuessClasses bool
}

// FromVisible translates as much of a cluster as the account may read. An object that is referred to
// but out of reach gets a stand-in, so that it is not reported as missing. Unseen says what that leaves open.
func FromVisible(ctx context.Context, config *rest.Config, flags settings.Flags, viewer Viewer) (*Translation, error) {
	cluster, err := k8swatch.LoadVisible(ctx, config, flags, viewer.Namespace)
	if err != nil {
		return nil, err
	}
	if slices.Contains(cluster.Unseen, k8swatch.Unseen{Kind: object.Ingress}) &&
		!slices.ContainsFunc(cluster.Changes, func(c object.Change) bool { return c.Ref.Kind.IsRoute() }) {
		return nil, fmt.Errorf("this account may list Ingresses neither in the whole cluster nor in the namespace %s: "+
			"name your namespace with -n, or give manifests with -f", viewer.Namespace)
	}
	unseen := describeUnseen(cluster.Unseen)
	if viewer.GuessClasses && cluster.Hides(object.Ref{Kind: object.Ingress}) {
		flags = withNamedClasses(flags, cluster.Changes)
		unseen = append(unseen, fmt.Sprintf("Which classes Lintel serves. Assumed: %s. Give --ingress-class to choose",
			strings.Join(flags.IngressClasses, ", ")))
	}
	if viewer.GuessClasses {
		flags = WithSharedClass(flags, cluster.Changes)
	}
	t, err := start(flags, cluster.Changes, cluster.Fetch)
	if err != nil {
		return nil, err
	}
	t.cluster, t.Unseen = cluster, unseen
	if len(cluster.Unseen) > 0 {
		err = t.standInForUnseen()
	}
	return t, cmp.Or(cluster.Err(), err)
}

func (t *Translation) standInForUnseen() error {
	var names []string
	// A path that an unseen Secret closes looks for its Service only in the second round.
	for range 2 {
		absent := t.absent()
		maps.DeleteFunc(absent, func(ref object.Ref, _ []problem.Problem) bool { return !t.cluster.Hides(ref) })
		if err := t.invent(absent); err != nil {
			return err
		}
		t.Settle(t.cluster.Fetch)
		for ref := range absent {
			if t.Object(ref) != nil {
				names = append(names, ref.String())
			}
		}
	}
	t.Apply(slices.DeleteFunc(t.pods(), func(c object.Change) bool { return !t.cluster.Hides(c.Ref) })...)
	t.Settle(t.cluster.Fetch)
	if slices.Sort(names); len(names) > 0 {
		t.Unseen = append(t.Unseen, "These have stand-ins, so they are taken to exist and to be sound: "+
			strings.Join(names, ", "))
	}
	return nil
}

// withNamedClasses serves the classes that the Ingresses name, except those known to be another controller's.
func withNamedClasses(flags settings.Flags, objects []object.Change) settings.Flags {
	named, foreign := map[string]bool{}, map[string]bool{"": true}
	for _, change := range objects {
		switch o := change.Object.(type) {
		case *networkingv1.Ingress:
			named[cmp.Or(*cmp.Or(o.Spec.IngressClassName, new("")), o.Annotations[object.ClassAnnotation])] = true
		case *networkingv1.IngressClass:
			foreign[o.Name] = o.Spec.Controller != object.Controller && o.Spec.Controller != object.NginxController
		}
	}
	maps.DeleteFunc(named, func(class string, _ bool) bool { return foreign[class] })
	if len(named) > 0 {
		flags.IngressClasses = slices.Sorted(maps.Keys(named))
	}
	for _, class := range flags.IngressClasses {
		if _, seen := foreign[class]; !seen && strings.Contains(class, "nginx") {
			flags.NginxClasses = append(slices.Clone(flags.NginxClasses), class)
		}
	}
	return flags
}

// describeUnseen has a sentence for each place, with its kinds and what may follow from them.
func describeUnseen(all []k8swatch.Unseen) (sentences []string) {
	byPlace := map[string][]object.Kind{}
	for _, u := range all {
		place := ""
		if u.Outside != "" {
			place = " outside the namespace " + u.Outside
		} else if u.In != "" {
			place = " in the namespace " + u.In
		}
		byPlace[place] = append(byPlace[place], u.Kind)
	}
	for _, place := range slices.Sorted(maps.Keys(byPlace)) {
		var resources []string
		for _, kind := range byPlace[place] {
			resources = append(resources, kinds.Of(kind).Resource)
		}
		sentence := "The " + strings.Join(resources, ", ") + place
		if slices.Contains(byPlace[place], object.Ingress) {
			sentence += ". An Ingress there may serve the same host, and take or close its paths"
		}
		if slices.Contains(byPlace[place], object.Gateway) || slices.Contains(byPlace[place], object.GatewayClass) {
			sentence += ". A route counts only if its Gateway and that Gateway's class were seen"
		}
		sentences = append(sentences, sentence)
	}
	return sentences
}
