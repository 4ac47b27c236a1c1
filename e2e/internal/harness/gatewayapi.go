package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

// GatewayCluster is an API server with Gateway API's experimental CRDs, for Options.Cluster. Stacks that
// share it must each have --watch-namespace, or they would all serve every dedicated Gateway.
var GatewayCluster = testenv.Shared(func(t testenv.TB) *apiserver.Server {
	server := apiserver.Start(t)
	InstallGatewayAPI(t, server)
	return server
})

// home is where Go finds its modules, even after a test has changed HOME.
var home = os.Getenv("HOME")

// InstallGatewayAPI applies the experimental CRD of every kind that Lintel reads.
func InstallGatewayAPI(t testenv.TB, server *apiserver.Server) {
	t.Helper()
	for _, k := range kinds.All() {
		if k.Custom() {
			InstallCRD(t, server, k.Name, "v1")
		}
	}
}

// InstallCRD applies a kind's CRD, and waits until the version is served. Unless that is v1, no other is,
// as in a cluster with older CRDs.
func InstallCRD(t testenv.TB, server *apiserver.Server, kind object.Kind, version string) {
	t.Helper()
	k := kinds.Of(kind)
	module := testenv.Output(t, "env", "HOME="+home, "go", "-C", testenv.Root(t), "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/gateway-api")
	text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(module)), "config/crd/experimental", k.API.Group+"_"+k.Resource+".yaml"))
	testenv.Must(t, err)
	crd := &unstructured.Unstructured{}
	testenv.Must(t, yaml.Unmarshal(text, &crd.Object))
	for _, v := range crd.Object["spec"].(map[string]any)["versions"].([]any) {
		v := v.(map[string]any)
		v["served"] = v["name"] == version
	}
	client := server.CoreV1().RESTClient()
	testenv.Must(t, serverSide(client.Patch(types.ApplyPatchType).
		AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", crd.GetName()), crd))
	testenv.Eventually(t, func() error {
		return client.Get().AbsPath("apis", k.API.Group, version, k.Resource).Do(context.Background()).Error()
	})
}

func serverSide(request *rest.Request, o *unstructured.Unstructured) error {
	body, err := o.MarshalJSON()
	if err != nil {
		return err
	}
	return request.Param("fieldManager", "test").Param("force", "true").Body(body).Do(context.Background()).Error()
}

// at points a request at an object of the App's, of a kind that Lintel reads.
func (a *App) at(request *rest.Request, kind object.Kind, name string) *rest.Request {
	k := kinds.Of(kind)
	root := "/apis"
	if k.API.Group == "" {
		root = "/api"
	}
	return request.AbsPath(root, k.API.String()).NamespaceIfScoped(a.Namespace, !k.ClusterWide).Resource(k.Resource).Name(name)
}

// ApplySpec creates or replaces an object of Gateway API in a cluster. Its spec is YAML, with the verbs of Sprintf.
func (a *App) ApplySpec(kind object.Kind, name, spec string, args ...any) {
	a.t.Helper()
	o := &unstructured.Unstructured{}
	text := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: %s}",
		kinds.Of(kind).API, kind, name, fmt.Sprintf(spec, args...))
	testenv.Must(a.t, yaml.Unmarshal([]byte(strings.ReplaceAll(text, "\t", " ")), &o.Object))
	testenv.Must(a.t, serverSide(a.at(a.Stack.Cluster.CoreV1().RESTClient().Patch(types.ApplyPatchType), kind, name), o))
}

// Patch sends a merge patch, written in YAML, to an object or to one of its subresources.
func (a *App) Patch(kind object.Kind, name, patch string, subresource ...string) {
	a.t.Helper()
	body, err := yaml.YAMLToJSON([]byte(patch))
	testenv.Must(a.t, err)
	request := a.at(a.Stack.Cluster.CoreV1().RESTClient().Patch(types.MergePatchType), kind, name)
	testenv.Must(a.t, request.SubResource(subresource...).Body(body).Do(context.Background()).Error())
}

// Remove deletes an object of a cluster by its name.
func (a *App) Remove(kind object.Kind, name string) {
	a.t.Helper()
	testenv.Must(a.t, a.at(a.Stack.Cluster.CoreV1().RESTClient().Delete(), kind, name).Do(context.Background()).Error())
}

// AwaitObject reads an object of a cluster until check returns nil for it.
func AwaitObject[T any](a *App, kind object.Kind, name string, check func(*T) error) (o *T) {
	a.t.Helper()
	testenv.Eventually(a.t, func() error {
		request := a.at(a.Stack.Cluster.CoreV1().RESTClient().Get(), kind, name).SetHeader("Accept", "application/json")
		body, err := request.DoRaw(context.Background())
		if o = new(T); err == nil {
			err = json.Unmarshal(body, o)
		}
		if err == nil {
			err = check(o)
		}
		if err != nil {
			return fmt.Errorf("%s %s: %w", kind, name, err)
		}
		return nil
	})
	return o
}
