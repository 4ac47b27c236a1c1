package k8swatch

import (
	"cmp"
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/object"
)

const requestTimeout = 15 * time.Second

// limited gives a client a rate limit of its own, so that a burst of one kind of request does not
// hold up another. A negative rate is unlimited.
func limited(config *rest.Config, perSecond float32) *rest.Config {
	config = rest.CopyConfig(config)
	config.QPS, config.Burst = perSecond, int(perSecond)
	config.DisableCompression = true // Beside the API server, gzip costs more time than it saves.
	if config.UserAgent == "" {
		config.UserAgent = rest.DefaultKubernetesUserAgent()
	}
	return config
}

func newClient(config *rest.Config, perSecond float32) (*kubernetes.Clientset, error) {
	return kubernetes.NewForConfig(limited(config, perSecond))
}

// kindClients reach every kind in the table, so that a new one needs no generated client.
type kindClients map[object.Kind]kindClient

func newKindClients(config *rest.Config, perSecond float32, d *discovery) (kindClients, error) {
	config = limited(config, perSecond)
	transport, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	// Errors are of this version in every API group.
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	clients := kindClients{}
	for _, k := range kinds.All() {
		client := kindClient{kind: k, discovery: d, versions: map[string]rest.Interface{}}
		for _, version := range k.Versions() {
			api := schema.GroupVersion{Group: k.API.Group, Version: version}
			scheme.AddKnownTypes(api, k.New(), k.NewList())
			metav1.AddToGroupVersion(scheme, api)
			if config.GroupVersion, config.APIPath = &api, "/apis"; api.Group == "" {
				config.APIPath = "/api"
			}
			if client.versions[version], err = rest.RESTClientForConfigAndClient(config, transport); err != nil {
				return nil, err
			}
		}
		clients[k.Name] = client
	}
	return clients, nil
}

// kindClient reaches one kind in one namespace, or in all.
type kindClient struct {
	kind      kinds.Kind
	discovery *discovery
	versions  map[string]rest.Interface
	namespace string
}

// rest is the client of the version that the cluster serves.
func (c kindClient) rest() rest.Interface {
	return c.versions[cmp.Or(c.discovery.version(c.kind), c.kind.API.Version)]
}

func (c kindClient) in(namespace string) kindClient {
	c.namespace = namespace
	return c
}

func (c kindClient) request(r *rest.Request) *rest.Request {
	return r.UseProtobufAsDefault().NamespaceIfScoped(c.namespace, c.namespace != "").Resource(c.kind.Resource)
}

func (c kindClient) query(options metav1.ListOptions) *rest.Request {
	r := c.request(c.rest().Get()).SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
	if options.TimeoutSeconds != nil {
		r.Timeout(time.Duration(*options.TimeoutSeconds) * time.Second)
	}
	return r
}

func (c kindClient) List(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	list := c.kind.NewList()
	if c.discovery.version(c.kind) == "" {
		return list, nil
	}
	return list, c.query(options).Do(ctx).Into(list)
}

func (c kindClient) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	if c.discovery.version(c.kind) == "" {
		return watch.NewFake(), nil // It stays silent until discovery has the watcher list again.
	}
	options.Watch = true
	return c.query(options).Watch(ctx)
}

// get reads and trims one object.
func (c kindClients) get(ctx context.Context, ref object.Ref) (kinds.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	client := c[ref.Kind].in(ref.Namespace)
	o := client.kind.New()
	if err := client.request(client.rest().Get()).Name(ref.Name).Do(ctx).Into(o); err != nil {
		return nil, err
	}
	client.kind.Trim(o)
	return o, nil
}

// patchStatus applies a JSON merge patch to an object's status subresource.
func (c kindClients) patchStatus(ctx context.Context, ref object.Ref, patch []byte) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	client := c[ref.Kind].in(ref.Namespace)
	request := client.request(client.rest().Patch(types.MergePatchType))
	return request.Name(ref.Name).SubResource("status").Body(patch).Do(ctx).Error()
}
