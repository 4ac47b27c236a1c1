package check

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/k8swatch"
)

func ingress(name, service, annotations string) string {
	return fmt.Sprintf(`---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %[1]s, annotations: {%[3]s}}, spec: {ingressClassName: envoy,
  rules: [{host: %[1]s.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: %[2]s, port: {number: 80}}}}]}}]}}
`, name, service, annotations)
}

func translate(t *testing.T, text string) *oneshot.Translation {
	t.Helper()
	text += "---\n{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}\n"
	files, err := k8swatch.ReadManifests([]string{"-"}, strings.NewReader(text), "shop")
	testenv.Must(t, err)
	translation, err := oneshot.FromFiles(files, settings.Default())
	testenv.Must(t, err)
	return translation
}

func wantProblems(t *testing.T, translation *oneshot.Translation, want ...string) *Report {
	t.Helper()
	report, err := Run(translation)
	testenv.Must(t, err)
	var got []string
	for _, p := range report.Problems {
		if p.Severity != problem.Info {
			got = append(got, p.Object.Name+" "+string(p.Code))
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	return report
}

func TestWhatTheRendererFaultsIsRefused(t *testing.T) {
	translation := translate(t, ingress("a", "web", "")+ingress("b", "web", "")+ingress("c", "web", ""))
	// The translator refuses every fault that is known, so this one is put in by hand.
	for _, host := range []string{"a.test", "c.test"} {
		translation.Host(model.HostID{Name: host}).Routes[0].Response.Set = []model.Header{{Name: "bad\nname", Value: model.Literal("x")}}
	}
	if got := wantProblems(t, translation, "a Rejected", "c Rejected").Summary; got.Refused != 2 || got.Unchanged != 1 {
		t.Errorf("got %+v, want 2 refused and 1 unchanged", got)
	}
}

func TestPathIsRenderedWholeThoughTheFilesLackItsService(t *testing.T) {
	translation := translate(t, ingress("a", "absent", ""))
	wantProblems(t, translation)
	if translation.Host(model.HostID{Name: "a.test"}).Routes[0].Forward == nil {
		t.Error("the renderer saw only a 503")
	}
}

func TestOnlyInFilesIsNotForAHostThatFilesRefuseToo(t *testing.T) {
	const mirror = "nginx.ingress.kubernetes.io/mirror-target: "
	text := ingress("local", "web", mirror+"'http://localhost$request_uri'") + ingress("malformed", "web", mirror+"'http://a.test:99999$request_uri'")
	wantProblems(t, translate(t, text), "local OnlyInFiles", "malformed AnnotationInvalid")
}
