package migrate

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

func TestMain(m *testing.M) { testenv.Main(m.Run) }

// fixture is a file of testdata. In it, NS stands for the test's namespace.
type fixture struct {
	// Objects are manifests. They pass through an API server, which fills in what it does for users.
	Objects string
	// Values are the file that is wanted, and Notes a part of each note, in order.
	Values string
	Notes  []string
}

func TestFixtures(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no fixtures: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			server := apiserver.Shared(t)
			namespace := server.Namespace(t)
			text, err := os.ReadFile(path)
			testenv.Must(t, err)
			var want fixture
			testenv.Must(t, yaml.UnmarshalStrict([]byte(strings.ReplaceAll(string(text), "NS/", namespace+"/")), &want))

			got := controllerOf(t, server, namespace, want.Objects)
			got.FitMemory(100)
			if diff := cmp.Diff(meaningOf(t, want.Values), meaningOf(t, string(got.Values.YAML()))); diff != "" {
				t.Errorf("values (-want +got):\n%s", diff)
			}
			if !slices.EqualFunc(got.Notes, want.Notes, strings.Contains) {
				t.Errorf("notes:\n%s\nwant:\n%s", strings.Join(got.Notes, "\n"), strings.Join(want.Notes, "\n"))
			}
			values := testenv.WriteFile(t, t.TempDir(), "values.yaml", got.Values.YAML())
			rendered := testenv.Output(t, "helm", "template", "lintel", filepath.Join(testenv.Root(t), "deploy", "chart"),
				"--namespace", namespace, "--values", values)
			create(t, server, string(rendered), "--dry-run=server")
		})
	}
}

func create(t *testing.T, server *apiserver.Server, manifests string, flags ...string) {
	t.Helper()
	dir := t.TempDir()
	testenv.Output(t, "kubectl", append([]string{"create", "--kubeconfig", server.Kubeconfig, "--cache-dir", dir,
		"--validate=false", "-f", testenv.WriteFile(t, dir, "objects.yaml", []byte(manifests))}, flags...)...)
}

func controllerOf(t *testing.T, server *apiserver.Server, namespace, manifests string) *Controller {
	t.Helper()
	create(t, server, manifests, "--namespace", namespace)
	controllers, err := Find(t.Context(), server)
	testenv.Must(t, err)
	i := slices.IndexFunc(controllers, func(c *Controller) bool { return c.nginx.Namespace == namespace })
	if i < 0 {
		t.Fatal("the controller is not found")
	}
	return controllers[i]
}

// meaningOf leaves out the style of YAML and the values that every fixture has, and keeps the
// commented values.
func meaningOf(t *testing.T, text string) []string {
	t.Helper()
	var values map[string]any
	testenv.Must(t, yaml.Unmarshal([]byte(text), &values))
	for _, key := range []string{"nginx", "enableExternalNames", "enableSSLPassthrough"} {
		delete(values, key)
	}
	canonical, err := yaml.Marshal(values)
	testenv.Must(t, err)
	lines := strings.Split(string(canonical), "\n")
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "# Left out") {
			lines = append(lines, line)
		}
	}
	return lines
}

func FuzzCommentStaysAComment(f *testing.F) {
	for _, seed := range []string{"a\nb: c", "a\rb: c", "a\u2028b: c", "a\u0085b: c", "\x00\xff\ufeff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := yaml.YAMLToJSON([]byte("kept: 1\n" + comment(text))); err != nil || string(got) != `{"kept":1}` {
			t.Errorf("%q gives %s, %v", text, got, err)
		}
	})
}

func TestMemoryIsNeverBelowEnvoysEstimate(t *testing.T) {
	memory := func(size string) corev1.ResourceList {
		if size == "" {
			return nil
		}
		return corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(size)}
	}
	for _, test := range []struct{ request, limit, want string }{
		{"", "", "request 1Gi, limit 0, heap "},
		{"90Mi", "512Mi", "request 1Gi, limit 1536Mi, heap 1382Mi"},
		{"2Gi", "4Gi", "request 2Gi, limit 4Gi, heap 3686Mi"},
	} {
		var c Controller
		v := &c.Values.Envoy
		v.Resources.Requests, v.Resources.Limits = memory(test.request), memory(test.limit)
		c.FitMemory(1000)
		got := fmt.Sprintf("request %s, limit %s, heap %s", v.Resources.Requests.Memory(), v.Resources.Limits.Memory(), v.MaxHeap)
		if got != test.want {
			t.Errorf("from %q and %q: got %s, want %s", test.request, test.limit, got, test.want)
		}
	}
}
