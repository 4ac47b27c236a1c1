package migrate

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"

	"github.com/lintel-ingress/lintel/internal/object"
)

// describer builds a Controller, and keeps the errors of the API server.
type describer struct {
	*Controller
	workload
	client kubernetes.Interface
	err    error

	ports nginxPorts
	// selectedBy has the labels by which its workload and Services select its pods.
	selectedBy map[string]string
}

func describe(ctx context.Context, client kubernetes.Interface, w workload) (*Controller, error) {
	d := &describer{Controller: &Controller{Workload: w.kind + " " + w.meta.Namespace + "/" + w.meta.Name}, workload: w, client: client}
	d.nginx = pod{Namespace: w.meta.Namespace, Labels: w.template.Labels}
	d.ports, d.selectedBy = d.args.ports(), labels.Merge(w.selector.MatchLabels, nil)
	v := &d.Values
	d.classes(ctx)
	d.namespaces(ctx)
	d.configMaps(ctx)
	v.WithoutClass = d.toggle("watch-ingress-without-class", d.args.on("watch-ingress-without-class"))
	v.SSLPassthrough = d.toggle("enable-ssl-passthrough", d.args.on("enable-ssl-passthrough"))
	v.ExternalNames = d.toggle("enable-external-names", !d.args.on("disable-svc-external-name"))
	if ref, ok := d.reference("--default-ssl-certificate", d.args.take("default-ssl-certificate")); ok {
		v.DefaultCertificate = d.flag("default-certificate", ref.Key())
	}
	if ref, ok := d.reference("--default-backend-service", d.args.take("default-backend-service")); ok {
		v.DefaultBackendService = d.flag("default-backend-service", ref.Key())
		if ref.Namespace == w.meta.Namespace {
			d.note("the default backend %s may go when ingress-nginx is uninstalled: move it first", ref.Key())
		}
	}
	v.PublishAddresses = strings.FieldsFunc(d.args.take("publish-status-address"), func(r rune) bool { return r == ',' || r == ' ' })
	d.services(ctx)
	d.capacity(ctx)
	d.pod()
	d.refuseKeys()
	d.remainder()
	return d.Controller, d.err
}

func (d *describer) flag(name, value string) string {
	d.Flags = append(d.Flags, Flag{name, value})
	return value
}

func (d *describer) toggle(name string, on bool) bool {
	d.flag(name, strconv.FormatBool(on))
	return on
}

func isName(text string) bool { return len(validation.IsDNS1123Subdomain(text)) == 0 }

// reference accepts only real names, since they are printed as flags for a shell.
func (d *describer) reference(origin, text string) (object.Ref, bool) {
	ref, err := object.ParseRef("", text)
	ok := err == nil && isName(ref.Namespace) && isName(ref.Name)
	if !ok && text != "" {
		d.note("%s is %q, which is not namespace/name: set its equivalent by hand", origin, text)
	}
	return ref, ok
}

// classes are the IngressClasses of its controller name, and the value of the older annotation.
func (d *describer) classes(ctx context.Context) {
	controller, legacy := cmp.Or(d.args.take("controller-class"), object.NginxController), cmp.Or(d.args.take("ingress-class"), "nginx")
	list, err := d.client.NetworkingV1().IngressClasses().List(ctx, metav1.ListOptions{})
	if d.err = errors.Join(d.err, err); err != nil {
		return
	}
	taken := false
	for _, class := range list.Items {
		if class.Spec.Controller == controller {
			d.Classes = append(d.Classes, class.Name)
		}
		taken = taken || class.Name == legacy
	}
	if isName(legacy) && (!taken || d.args.on("ingress-class-by-name")) && !slices.Contains(d.Classes, legacy) {
		d.Classes = append(d.Classes, legacy)
	}
	if len(d.Classes) == 0 {
		d.Classes = []string{"nginx"}
		d.note("no IngressClass names its controller %q: check nginx.className", controller)
	}
	v := &d.Values
	v.Nginx.Enabled, v.Nginx.ClassName, v.ExtraClasses = true, d.Classes[0], d.Classes[1:]
	d.flag("nginx-class", strings.Join(d.Classes, ","))
	if len(v.ExtraClasses) > 0 {
		v.ControlPlane.ExtraArgs = []string{"--nginx-class=" + strings.Join(v.ExtraClasses, ",")}
	}
}

func (d *describer) namespaces(ctx context.Context) {
	v := &d.Values
	if namespace := d.args.take("watch-namespace"); isName(namespace) {
		v.WatchNamespaces = []string{namespace}
	} else if namespace != "" {
		d.note("--watch-namespace is %q, which is not a namespace: set watchNamespaces by hand", namespace)
	}
	if selector := d.args.take("watch-namespace-selector"); selector != "" {
		list, err := d.client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{LabelSelector: selector})
		if d.err = errors.Join(d.err, err); err != nil {
			return
		}
		for _, namespace := range list.Items {
			v.WatchNamespaces = append(v.WatchNamespaces, namespace.Name)
		}
		d.note("watchNamespaces lists what the selector %q matches today (empty means all); Lintel does not follow labels", selector)
	}
	if len(v.WatchNamespaces) > 0 {
		d.flag("watch-namespace", strings.Join(v.WatchNamespaces, ","))
	}
}

// configMaps copies the data of the controller's ConfigMaps, because uninstalling ingress-nginx deletes them.
func (d *describer) configMaps(ctx context.Context) {
	v := &d.Values
	named := func(flag string) map[string]string {
		text := d.args.take(flag)
		data, found := d.configMap(ctx, "--"+flag, text)
		if found {
			d.flag(flag, text)
		}
		return data
	}
	v.Config, v.TCP, v.UDP = named("configmap"), named("tcp-services-configmap"), named("udp-services-configmap")
	d.streams("its TCP services", v.TCP)
	d.streams("its UDP services", v.UDP)
	inline := func(key string) map[string]string {
		data, found := d.configMap(ctx, key, v.Config[key])
		if found {
			delete(v.Config, key)
		}
		return data
	}
	v.AddHeaders, v.ProxySetHeaders = inline("add-headers"), inline("proxy-set-headers")
}

func (d *describer) configMap(ctx context.Context, origin, text string) (data map[string]string, found bool) {
	ref, ok := d.reference(origin, text)
	if !ok {
		return nil, false
	}
	config, err := d.client.CoreV1().ConfigMaps(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		d.note("%s names the ConfigMap %s, which does not exist", origin, ref.Key())
		return nil, false
	}
	if d.err = errors.Join(d.err, err); err != nil {
		return nil, false
	}
	return config.Data, true
}

// aboutNginxItself are arguments that do not bear on traffic.
var aboutNginxItself = regexp.MustCompile(`^(election-|validating-webhook|healthz-|health-check-|profil|status-|update-status|sync-|metrics-|enable-metrics|` +
	`exclude-socket|monitor-|report-status|time-buckets|length-buckets|size-buckets|bucket-|max-buckets|disable-(full-test|sync-events|leader)|` +
	`post-shutdown-grace|default-server-port|stream-port|ssl-passthrough-proxy-port|ingress-class-by-name|v$|logtostderr)`)

func (d *describer) remainder() {
	for _, name := range slices.Sorted(maps.Keys(d.args)) {
		if !aboutNginxItself.MatchString(name) && (name != "annotations-prefix" || d.args[name] != "nginx.ingress.kubernetes.io") {
			d.note("--%s=%s has no equivalent", name, d.args[name])
		}
	}
}
