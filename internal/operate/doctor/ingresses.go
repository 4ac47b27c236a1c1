package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/lintel-ingress/lintel/internal/lib/terminal"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/engine"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/k8swatch"
)

// checkIngresses translates the cluster as the control plane would, and looks for other controllers
// that serve the same Ingresses.
func (e *checker) checkIngresses(ctx context.Context) error {
	translated, err := oneshot.FromCluster(ctx, e.Cluster.Config, e.serve.Flags)
	if err != nil {
		return err
	}
	classes := map[string]*networkingv1.IngressClass{}
	for ref, o := range translated.Objects(object.IngressClass) {
		classes[ref.Name] = o.(*networkingv1.IngressClass)
	}
	e.checkClasses(classes)
	e.served = map[object.Ref]bool{}
	leftToNginx := 0
	ingresses := maps.Collect(translated.Objects(object.Ingress))
	for _, ref := range slices.SortedFunc(maps.Keys(ingresses), object.Ref.Compare) {
		ingress, served := ingresses[ref].(*networkingv1.Ingress), translated.Served(ref)
		if served == nil {
			e.noteUnserved(ref, ingress, classes)
			continue
		}
		e.served[ref] = true
		if e.checkOtherControllers(ref, ingress, served) {
			leftToNginx++
		}
	}
	if e.report.Ingresses = len(e.served); leftToNginx > 0 {
		e.add(object.Ref{}, problem.Problem{
			Code: problem.StatusLeftToNginx, Message: "another controller's address is on " + terminal.Count(leftToNginx, "Ingress") + " of an nginx class",
			Fix: "none while ingress-nginx runs beside Lintel; to move their DNS, stop it writing status and set --take-over-status",
		})
	}
	e.checkGateways(translated)
	e.report.Problems = append(e.report.Problems,
		slices.DeleteFunc(slices.Clone(translated.Problems()), func(p problem.Problem) bool { return p.Severity == problem.Info })...)
	return nil
}

func (e *checker) checkClasses(classes map[string]*networkingv1.IngressClass) {
	for _, name := range e.serve.Flags.IngressClasses {
		class := classes[name]
		if class == nil || slices.Contains(e.serve.Flags.NginxClasses, name) ||
			class.Spec.Controller == object.Controller || class.Spec.Controller == object.NginxController {
			continue
		}
		e.add(object.Ref{Kind: object.IngressClass, Name: name}, problem.Problem{
			Code: problem.ClaimedTwice, Field: "spec.controller", Value: class.Spec.Controller,
			Message: "Lintel serves this class, which belongs to another controller",
			Fix:     "give Lintel a class of its own, or make this one again with controller " + object.Controller,
		})
	}
}

func (e *checker) noteUnserved(ref object.Ref, ingress *networkingv1.Ingress, classes map[string]*networkingv1.IngressClass) {
	own := e.serve.Flags.IngressClasses[0]
	switch class := ingress.Spec.IngressClassName; {
	case class == nil && ingress.Annotations[object.ClassAnnotation] == "":
		e.unserved = append(e.unserved, problem.Problem{
			Code: problem.ClassMissing, Field: "spec.ingressClassName", Message: "the Ingress names no class, and none of Lintel's is the cluster's default",
			Fix: fmt.Sprintf("set spec.ingressClassName to %s, or make that IngressClass the default", own),
		}.On(ref))
	case class != nil && classes[*class] == nil:
		e.unserved = append(e.unserved, problem.Problem{
			Code: problem.ClassUnknown, Field: "spec.ingressClassName", Value: *class, Message: "there is no IngressClass of that name",
			Fix: fmt.Sprintf("correct the name; Lintel serves %s", strings.Join(e.serve.Flags.IngressClasses, ", ")),
		}.On(ref))
	}
}

// reportUnserved reports, once, each object that no installation serves.
func reportUnserved(checkers []*checker) {
	settled := map[object.Ref]bool{}
	for _, e := range checkers {
		maps.Copy(settled, e.served)
	}
	for _, e := range checkers {
		for _, p := range e.unserved {
			if !settled[p.Object] {
				settled[p.Object] = true
				e.report.Problems = append(e.report.Problems, p)
			}
		}
	}
}

// checkOtherControllers looks for signs that a second controller serves an Ingress. It returns true if the
// status is left to ingress-nginx on purpose, as it is during a migration.
func (e *checker) checkOtherControllers(ref object.Ref, ingress *networkingv1.Ingress, served *engine.Served) (leftToNginx bool) {
	if legacy := ingress.Annotations[object.ClassAnnotation]; legacy != "" && !slices.Contains(e.serve.Flags.IngressClasses, legacy) {
		e.add(ref, problem.Problem{
			Code: problem.ClaimedTwice, Annotation: object.ClassAnnotation, Value: legacy,
			Message: fmt.Sprintf("spec.ingressClassName is %s, but controllers that read the annotation first also claim the Ingress", served.Class),
			Fix:     "remove the annotation",
		})
	}
	ours := slices.Clone(e.serve.PublishAddresses)
	for _, s := range e.services {
		ours = append(ours, k8swatch.ServiceAddresses(&s)...)
	}
	var foreign []string
	entries := ingress.Status.LoadBalancer.Ingress
	for _, entry := range entries {
		if !slices.Contains(ours, entry.IP) && !slices.Contains(ours, entry.Hostname) {
			foreign = append(foreign, cmp.Or(entry.IP, entry.Hostname))
		}
	}
	message := fmt.Sprintf("the status has an address that is not Lintel's (%s), so another controller writes it too", strings.Join(ours, ", "))
	switch {
	case len(foreign) == 0, len(ours) == 0 && len(foreign) == 1:
		return false
	case served.Nginx && !e.serve.TakeOverStatus && len(foreign) == len(entries):
		return true
	case len(ours) == 0:
		message = "the status has several addresses and Lintel publishes none, so other controllers write it"
	}
	e.add(ref, problem.Problem{
		Code: problem.ClaimedTwice, Field: "status.loadBalancer.ingress", Value: strings.Join(foreign, ","), Message: message,
		Fix: fmt.Sprintf("name class %s in spec.ingressClassName, and keep the other controller to its own class", served.Class),
	})
	return false
}
