package k8swatch

import (
	"cmp"
	"context"
	"fmt"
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
	// barePageSize is small because metadata can hold a whole Secret, in kubectl's annotation, and a
	// page is in memory until it is trimmed.
	barePageSize = 20
)

// feed is one kind of object in one namespace, or in all.
type feed struct {
	kind      kinds.Kind
	namespace string
	// bare feeds yield metadata alone.
	bare bool
	// fields is a field selector.
	fields string

	page  pager.ListPageFunc
	watch func(context.Context, metav1.ListOptions) (watch.Interface, error)
}

type listWatcher[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func feedFrom[L runtime.Object](client listWatcher[L], f feed) feed {
	f.page = func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		options.FieldSelector, options.LabelSelector = f.fields, f.kind.LabelSelector
		ctx, cancel := context.WithTimeout(ctx, pageTimeout)
		defer cancel()
		page, err := client.List(ctx, options)
		if err != nil {
			return nil, err
		}
		return page, meta.EachListItem(page, func(o runtime.Object) error { f.kind.Trim(o.(kinds.Object)); return nil })
	}
	f.watch = func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		options.FieldSelector, options.LabelSelector = f.fields, f.kind.LabelSelector
		return client.Watch(ctx, options)
	}
	return f
}

// reader is all that is read from a cluster.
type reader struct {
	client *kubernetes.Clientset
	kinds  kindClients
	feeds  []feed
}

func newReader(config *rest.Config, o Options) (*reader, error) {
	client, clientErr := newClient(config, -1)
	full, fullErr := newKindClients(config, -1)
	unlimited := rest.CopyConfig(config)
	unlimited.QPS = -1
	partial, partialErr := metadata.NewForConfig(unlimited)
	if err := cmp.Or(clientErr, fullErr, partialErr); err != nil {
		return nil, err
	}
	r := &reader{client: client, kinds: full}
	for _, k := range kinds.All() {
		for _, namespace := range o.namespaces(k) {
			f := feed{kind: k, namespace: namespace}
			if k.OnDemand != nil {
				f.fields = k.OnDemand.Eager
			}
			if k.OnDemand == nil || k.OnDemand.Eager != "" {
				r.feeds = append(r.feeds, feedFrom(full[k.Name].in(namespace), f))
			}
			if k.OnDemand != nil {
				f.bare, f.fields = true, k.OnDemand.Selector
				r.feeds = append(r.feeds, feedFrom(partial.Resource(k.API.WithResource(k.Resource)).Namespace(namespace), f))
			}
		}
	}
	return r, nil
}

// list returns every object, trimmed. It asks for the newest state, because the API server ignores
// the page size when an older one would do.
func (f feed) list(ctx context.Context) (runtime.Object, error) {
	pages := pager.ListPager{PageFn: f.page, PageSize: pageSize}
	if f.bare {
		pages.PageSize = barePageSize
	}
	list, _, err := pages.List(ctx, metav1.ListOptions{})
	return list, err
}

func (f feed) ref(o object.Object) object.Ref {
	return object.Ref{Kind: f.kind.Name, Namespace: o.GetNamespace(), Name: o.GetName()}
}

func (f feed) covers(ref object.Ref) bool {
	return f.kind.Name == ref.Kind && (f.namespace == "" || f.namespace == ref.Namespace)
}

func (f feed) String() string {
	name := fmt.Sprintf("%s objects", f.kind.Name)
	if f.kind.OnDemand != nil && !f.bare {
		name = f.kind.OnDemand.EagerName + " " + name
	}
	if f.namespace != "" {
		name += " in namespace " + f.namespace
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
