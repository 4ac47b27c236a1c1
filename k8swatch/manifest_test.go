package k8swatch

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/source"
)

var settingsInFiles = object.Ref{Kind: object.ConfigMap, Namespace: "default", Name: "settings"}

func TestManifestsQueueOnlyWhatChanged(t *testing.T) {
	const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n---\n"
	const service = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  ports: [{port: 80}]\n"
	path, queue := filepath.Join(t.TempDir(), "all.yaml"), source.NewQueue()
	save := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	next := func() source.Batch {
		for {
			select {
			case <-queue.Ready():
				if batch := queue.Take(); len(batch.Changes) > 0 || batch.ProblemsChanged {
					return batch
				}
			case <-time.After(time.Minute):
				t.Fatal("nothing was queued")
			}
		}
	}
	save(configMap + service)
	manifests := NewManifests([]string{path}, settings.Flags{ConfigMap: settingsInFiles})
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- manifests.Run(ctx, queue) }()

	if got := next().Changes; len(got) != 2 {
		t.Fatalf("first batch: %v", got)
	}
	web := object.Ref{Kind: object.Service, Namespace: "default", Name: "web"}
	if p := manifests.Locate(problem.Problem{Object: web, Field: "spec.ports[0].port"}); p.File != path || p.Line != 9 {
		t.Errorf("the port is at %s:%d, want line 9", p.File, p.Line)
	}
	save(configMap + strings.Replace(service, "80", "81", 1))
	if got := next().Changes; len(got) != 1 || got[0].Ref != web {
		t.Fatalf("after an edit of the Service: %v", got)
	}
	save(strings.Replace(service, "80", "81", 1))
	if got := next(); len(got.Changes) > 0 || len(got.Problems) != 1 || got.Problems[0].Code != problem.ConfigMapNotFound {
		t.Fatalf("after the settings were deleted: %+v", got)
	}
	stop()
	if err := <-done; err != nil {
		t.Error(err)
	}
}

func TestManifestsDoNotStartWithoutWhatIsNamed(t *testing.T) {
	dir := t.TempDir()
	for path, want := range map[string]string{dir: "ConfigMap default/settings", filepath.Join(dir, "missing"): "no such file"} {
		err := NewManifests([]string{path}, settings.Flags{ConfigMap: settingsInFiles}).Run(t.Context(), source.NewQueue())
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}

func TestFilesAreTrimmedAsAClusterIs(t *testing.T) {
	const text = `{apiVersion: v1, kind: Service, metadata: {name: web, labels: {team: a}},
		spec: {selector: {app: web}, ports: [{port: 80}]}}`
	want := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"},
		Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}},
	}
	files, err := ReadManifests([]string{"-"}, strings.NewReader(text), "default")
	if err != nil {
		t.Fatal(err)
	}
	for _, changes := range [][]object.Change{files.Changes, NewManifests(nil, settings.Default()).changes(files.set)} {
		if len(changes) != 1 || !reflect.DeepEqual(changes[0].Object, want) {
			t.Errorf("got %v, want %v", changes, want)
		}
	}
}
