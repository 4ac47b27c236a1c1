package k8swatch

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/lintel-ingress/lintel/internal/object"
)

const (
	requestTimeout = 15 * time.Second
	pageTimeout    = time.Minute

	pageSize = 500
	// barePageSize is small because metadata can hold a whole Secret, in kubectl's annotation, and a
	// page is in memory until it is trimmed.
	barePageSize = 20

	tlsSecrets   = "type=" + string(corev1.SecretTypeTLS)
	otherSecrets = "type!=" + string(corev1.SecretTypeTLS) + ",type!=helm.sh/release.v1"
)

// newClient returns a client with a rate limit of its own, so that a burst of one kind of request
// does not hold up another. A negative rate is unlimited.
func newClient(config *rest.Config, perSecond float32) (*kubernetes.Clientset, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Burst = perSecond, int(perSecond)
	config.DisableCompression = true // Beside the API server, gzip costs more time than it saves.
	return kubernetes.NewForConfig(config)
}

// feed is one kind of object in one namespace, or in all.
type feed struct {
	kind      object.Kind
	namespace string
	// bare feeds yield metadata alone.
	bare           bool
	fields, labels string

	page  pager.ListPageFunc
	watch func(context.Context, metav1.ListOptions) (watch.Interface, error)
}

type listWatcher[L runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func feedFrom[L runtime.Object](client listWatcher[L], f feed) feed {
	f.page = func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		options.FieldSelector, options.LabelSelector = f.fields, f.labels
		ctx, cancel := context.WithTimeout(ctx, pageTimeout)
		defer cancel()
		page, err := client.List(ctx, options)
		if err != nil {
			return nil, err
		}
		return page, meta.EachListItem(page, func(o runtime.Object) error { trim(o); return nil })
	}
	f.watch = func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		options.FieldSelector, options.LabelSelector = f.fields, f.labels
		return client.Watch(ctx, options)
	}
	return f
}

// reader is all that is read from a cluster.
type reader struct {
	client *kubernetes.Clientset
	feeds  []feed
}

func newReader(config *rest.Config, o Options) (*reader, error) {
	client, err := newClient(config, -1)
	if err != nil {
		return nil, err
	}
	unlimited := rest.CopyConfig(config)
	unlimited.QPS = -1
	bare, err := metadata.NewForConfig(unlimited)
	if err != nil {
		return nil, err
	}
	secrets := bare.Resource(corev1.SchemeGroupVersion.WithResource("secrets"))
	configMaps := bare.Resource(corev1.SchemeGroupVersion.WithResource("configmaps"))

	r := &reader{client: client}
	add := func(f feed, open func(feed) feed) {
		for _, f.namespace = range o.namespaces(f.kind) {
			r.feeds = append(r.feeds, open(f))
		}
	}
	add(feed{kind: object.IngressClass}, func(f feed) feed { return feedFrom(client.NetworkingV1().IngressClasses(), f) })
	add(feed{kind: object.Ingress}, func(f feed) feed { return feedFrom(client.NetworkingV1().Ingresses(f.namespace), f) })
	add(feed{kind: object.Service}, func(f feed) feed { return feedFrom(client.CoreV1().Services(f.namespace), f) })
	add(feed{kind: object.EndpointSlice, labels: discoveryv1.LabelServiceName},
		func(f feed) feed { return feedFrom(client.DiscoveryV1().EndpointSlices(f.namespace), f) })
	add(feed{kind: object.Secret, fields: tlsSecrets}, func(f feed) feed { return feedFrom(client.CoreV1().Secrets(f.namespace), f) })
	add(feed{kind: object.Secret, fields: otherSecrets, bare: true}, func(f feed) feed { return feedFrom(secrets.Namespace(f.namespace), f) })
	add(feed{kind: object.ConfigMap, bare: true}, func(f feed) feed { return feedFrom(configMaps.Namespace(f.namespace), f) })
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
	return object.Ref{Kind: f.kind, Namespace: o.GetNamespace(), Name: o.GetName()}
}

func (f feed) covers(ref object.Ref) bool {
	return f.kind == ref.Kind && (f.namespace == "" || f.namespace == ref.Namespace)
}

func (f feed) String() string {
	name := fmt.Sprintf("%s objects", f.kind)
	if f.fields == tlsSecrets {
		name = "TLS " + name
	}
	if f.namespace != "" {
		name += " in namespace " + f.namespace
	}
	return name
}

// get reads one Secret or ConfigMap. It returns nil for one that does not exist.
func (r *reader) get(ctx context.Context, ref object.Ref) (o kubeObject, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if ref.Kind == object.Secret {
		o, err = r.client.CoreV1().Secrets(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	} else {
		o, err = r.client.CoreV1().ConfigMaps(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	}
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	trim(o)
	return o, nil
}

// kubeObject is any object that the API server returns.
type kubeObject interface {
	metav1.Object
	runtime.Object
}
