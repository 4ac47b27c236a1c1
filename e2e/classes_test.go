package e2e

import (
	"testing"

	networking "k8s.io/api/networking/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
)

func TestOnlyOurClassesAreServed(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		// From files, since an API server would write a default class into every new Ingress.
		stack := h.Start(t, h.Options{Layout: layout, Files: true})
		app := stack.App(t)
		app.Service("web")
		served, ignored := h.Want{Service: "web"}, h.Want{Status: 404}
		get := func(name string) h.Request { return h.Get("http://" + app.Host(name) + "/") }
		add := func(name string, field *string, annotation ...string) {
			ingress := app.Ingress(name).Prefix(app.Host(name), "/", "web").Annotate(annotation...)
			ingress.Spec.IngressClassName = field
			ingress.Apply()
		}
		const legacy = "kubernetes.io/ingress.class"

		add("other", new("other"))
		add("other-legacy", nil, legacy, "other")
		add("field-wins", new("other"), legacy, stack.Class)
		add("classless", nil)
		add("legacy", nil, legacy, stack.Class)
		add("ours", &stack.Class)
		app.Await(get("ours"), served)
		app.Await(get("legacy"), served)
		app.Check(get("classless"), ignored)

		class := &networking.IngressClass{
			ObjectMeta: meta.ObjectMeta{Name: stack.Class, Annotations: map[string]string{networking.AnnotationIsDefaultIngressClass: "true"}},
			Spec:       networking.IngressClassSpec{Controller: "lintel.dev/ingress"},
		}
		app.Apply(class)
		app.Await(get("classless"), served)
		for _, name := range []string{"other", "other-legacy", "field-wins"} {
			app.Check(get(name), ignored)
		}
		class.Annotations = nil
		app.Apply(class)
		app.Await(get("classless"), ignored)
	})
}

func TestAnIngressMovesBetweenInstallations(t *testing.T) {
	t.Parallel()
	from, to := h.Shared(t, settings.Standard).App(t), h.Shared(t, settings.Large).App(t)
	request := h.Get("http://" + from.Host("www") + "/")
	from.Service("web")
	ingress := from.Ingress("site").Prefix(from.Host("www"), "/", "web").Apply()
	from.Await(request, h.Want{Service: "web"})
	to.Check(request, h.Want{Status: 404})

	ingress.Spec.IngressClassName = &to.Stack.Class
	ingress.Apply()
	to.Await(request, h.Want{Service: "web"})
	from.Await(request, h.Want{Status: 404})
}
