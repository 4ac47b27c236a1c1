package k8swatch

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/object"
)

const (
	pageTimeout = time.Minute

	pageSize = 500
	// metadataPageSize is small because metadata can hold a whole Secret, in kubectl's annotation, and a
	// page is in memory until it is trimmed.
	metadataPageSize = 20
)

// listWatch lists and watches one kind in one namespace, or in all.
type listWatch struct {
	kind      kinds.Kind
	namespace string
	// metadataOnly is set if the objects come as PartialObjectMetadata.
	metadataOnly bool
	// fields is a field selector.
	fields string
	// receiver, unless nil, gets the changes in place of translation. qualifier then tells the watch
	// from translation's in messages.
	receiver  func(...object.Change)
	qualifier string

	page  pager.ListPageFunc
	watch func(context.Context, metav1.ListOptions) (watch.Interface, error)
}

type resourceClient[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func newListWatch[L runtime.Object](client resourceClient[L], lw listWatch) listWatch {
	lw.page = func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		options.FieldSelector, options.LabelSelector = lw.fields, lw.kind.LabelSelector
		ctx, cancel := context.WithTimeout(ctx, pageTimeout)
		defer cancel()
		page, err := client.List(ctx, options)
		if err != nil {
			return nil, err
		}
		return page, meta.EachListItem(page, func(o runtime.Object) error {
			lw.kind.Trim(o.(kinds.Object))
			return nil
		})
	}
	lw.watch = func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		options.FieldSelector, options.LabelSelector = lw.fields, lw.kind.LabelSelector
		return client.Watch(ctx, options)
	}
	return lw
}

// reader is all that is read from a cluster.
type reader struct {
	client      *kubernetes.Clientset
	kinds       kindClients
	metadata    metadata.Interface
	discovery   *discovery
	listWatches []listWatch
}

func newReader(config *rest.Config, o Options) (*reader, error) {
	client, clientErr := newClient(config, -1)
	d := &discovery{namespace: o.gatewayNamespaces()[0]}
	full, fullErr := newKindClients(config, -1, d)
	unlimited := rest.CopyConfig(config)
	unlimited.QPS = -1
	partial, partialErr := metadata.NewForConfig(unlimited)
	if err := cmp.Or(clientErr, fullErr, partialErr); err != nil {
		return nil, err
	}
	d.client = client.Discovery().RESTClient()
	r := &reader{client: client, kinds: full, metadata: partial, discovery: d}
	for _, k := range kinds.All() {
		if k.ForGateways && !o.readsGateways() {
			continue
		}
		for _, namespace := range o.namespaces(k) {
			lw := listWatch{kind: k, namespace: namespace}
			if k.OnDemand != nil {
				lw.fields = k.OnDemand.Eager
			}
			if k.OnDemand == nil || k.OnDemand.Eager != "" {
				r.listWatches = append(r.listWatches, r.connect(lw))
			}
			if k.OnDemand != nil {
				lw.metadataOnly, lw.fields = true, k.OnDemand.Selector
				r.listWatches = append(r.listWatches, r.connect(lw))
			}
		}
	}
	return r, nil
}

// connect gives a listWatch the client for its kind and namespace.
func (r *reader) connect(lw listWatch) listWatch {
	if lw.metadataOnly {
		return newListWatch(r.metadata.Resource(lw.kind.API.WithResource(lw.kind.Resource)).Namespace(lw.namespace), lw)
	}
	return newListWatch(r.kinds[lw.kind.Name].in(lw.namespace), lw)
}

// list returns every object, trimmed. It asks for the newest state, because the API server ignores
// the page size when an older one would do.
func (lw listWatch) list(ctx context.Context) (runtime.Object, error) {
	pages := pager.ListPager{PageFn: lw.page, PageSize: pageSize}
	if lw.metadataOnly {
		pages.PageSize = metadataPageSize
	}
	list, _, err := pages.List(ctx, metav1.ListOptions{})
	return list, err
}

func (lw listWatch) ref(o object.Object) object.Ref {
	return object.Ref{Kind: lw.kind.Name, Namespace: o.GetNamespace(), Name: o.GetName()}
}

func (lw listWatch) covers(ref object.Ref) bool {
	return lw.kind.Name == ref.Kind && (lw.namespace == "" || lw.namespace == ref.Namespace)
}

func (lw listWatch) String() string {
	name := strings.TrimSpace(fmt.Sprintf("%s %s objects", lw.qualifier, lw.kind.Name))
	if lw.kind.OnDemand != nil && !lw.metadataOnly {
		name = lw.kind.OnDemand.EagerName + " " + name
	}
	if lw.namespace != "" {
		name += " in namespace " + lw.namespace
	}
	return name
}

// get reads one object. It returns nil for one that does not exist.
func (r *reader) get(ctx context.Context, ref object.Ref) (kinds.Object, error) {
	o, err := r.kinds.get(ctx, ref)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return o, err
}
