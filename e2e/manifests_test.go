package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

const shopManifest = `apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop, namespace: %s}
spec:
  ingressClassName: %s
  rules:
    - host: shop.test
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: %s, port: {number: 80}}}}
`

func TestServeFollowsEditsToManifests(t *testing.T) {
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		stack := h.Start(t, h.Options{Layout: layout, Files: true})
		app, request := stack.App(t), h.Get("http://shop.test/")
		app.Service("blue")
		app.Service("green")
		shop := func(service string) string { return fmt.Sprintf(shopManifest, app.Namespace, stack.Class, service) }
		save := func(text string) string { return testenv.WriteFile(t, stack.Dir, "shop.yaml", []byte(text)) }
		awaitReported := func(want bool) {
			t.Helper()
			testenv.Eventually(t, func() error {
				if problems := stack.ControlPlane.Get(t, "/debug/problems"); strings.Contains(problems, "shop.yaml") != want {
					return fmt.Errorf("want a problem in shop.yaml: %t; got %s", want, problems)
				}
				return nil
			})
		}

		save(shop("blue"))
		app.Await(request, h.Want{Service: "blue"})
		load := h.NewLoad(t, loadPause)
		load.Hold(stack.Client, request, h.Want{Status: 200})

		save("\ufeff" + strings.ReplaceAll(shop("green"), "\n", "\r\n"))
		app.Await(request, h.Want{Service: "green"})

		save(shop("blue") + "  tls: [unclosed\n")
		awaitReported(true)
		app.Check(request, h.Want{Service: "green"})

		path := save(shop("blue"))
		app.Await(request, h.Want{Service: "blue"})
		awaitReported(false)
		load.Stop().WantUndisturbed(t)

		testenv.Must(t, os.Remove(path))
		app.Await(request, h.Want{Status: 404})
	})
}
