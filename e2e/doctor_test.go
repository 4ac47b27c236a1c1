package e2e

import (
	"crypto/x509"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	admission "k8s.io/api/admissionregistration/v1"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	rbac "k8s.io/api/rbac/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// release stages the objects that the chart would leave in a cluster. No kubelet runs its pods: a
// Stack's processes stand for them.
type release struct {
	*h.App
	t    *testing.T
	args []string
}

func newRelease(t *testing.T, stack *h.Stack, args ...string) *release {
	return &release{App: stack.App(t), t: t, args: append([]string{"serve", "--namespace=$(POD_NAMESPACE)", "--name=lintel",
		"--ingress-class=" + stack.Class + "," + stack.NginxClass, "--nginx-class=" + stack.NginxClass}, args...)}
}

func (r *release) labelled(name, component string) meta.ObjectMeta {
	m := r.Meta(name)
	m.Labels = map[string]string{"app.kubernetes.io/name": "lintel", "app.kubernetes.io/instance": r.Namespace, "app.kubernetes.io/component": component}
	return m
}

func (r *release) podSpec(account string) core.PodSpec {
	return core.PodSpec{ServiceAccountName: account, Containers: []core.Container{{
		Name: "controlplane", Image: "lintel", Args: r.args,
		Env: []core.EnvVar{{Name: "POD_NAMESPACE", ValueFrom: &core.EnvVarSource{FieldRef: &core.ObjectFieldSelector{FieldPath: "metadata.namespace"}}}},
	}}}
}

func (r *release) deployment(account string) *apps.Deployment {
	m := r.labelled("controlplane", "controlplane")
	return &apps.Deployment{ObjectMeta: m, Spec: apps.DeploymentSpec{
		Selector: &meta.LabelSelector{MatchLabels: m.Labels},
		Template: core.PodTemplateSpec{ObjectMeta: meta.ObjectMeta{Labels: m.Labels}, Spec: r.podSpec(account)},
	}}
}

func (r *release) pod(m meta.ObjectMeta, spec core.PodSpec, status core.PodStatus) *core.Pod {
	pod := &core.Pod{ObjectMeta: m, Spec: spec}
	r.Apply(pod)
	pod.Status, pod.ResourceVersion = status, ""
	_, err := r.Stack.Cluster.CoreV1().Pods(r.Namespace).UpdateStatus(r.t.Context(), pod, meta.UpdateOptions{})
	testenv.Must(r.t, err)
	return pod
}

var readyPod = core.PodStatus{Phase: core.PodRunning, Conditions: []core.PodCondition{{Type: core.PodReady, Status: core.ConditionTrue}}}

func (r *release) envoyPod(name string) *core.Pod {
	return r.pod(r.labelled(name, "envoy"), core.PodSpec{Containers: []core.Container{{Name: "envoy", Image: "envoy"}}}, readyPod)
}

func (r *release) bind(role, namespace, account string) *rbac.ClusterRoleBinding {
	m := r.labelled(r.Namespace+"-"+role, "controlplane")
	m.Namespace = ""
	binding := &rbac.ClusterRoleBinding{ObjectMeta: m, RoleRef: rbac.RoleRef{Kind: "ClusterRole", Name: role},
		Subjects: []rbac.Subject{{Kind: "ServiceAccount", Namespace: namespace, Name: account}}}
	r.Apply(binding)
	return binding
}

func (r *release) doctor(flags ...string) h.Result {
	return h.Run(r.t, append([]string{"doctor", "--kubeconfig", r.Stack.Cluster.Kubeconfig, "--release", r.Namespace}, flags...)...)
}

// finding is a code, and texts that the problem must have in its object, message or fix.
type finding []string

// diagnose waits until doctor finds exactly what is wanted, and returns that.
func (r *release) diagnose(flags []string, want ...finding) (found []problem.Problem) {
	r.t.Helper()
	testenv.Eventually(r.t, func() error {
		result := r.doctor(append(flags, "-o", "json")...)
		report := decoded[struct {
			Healthy       bool
			Installations []struct{ Problems []problem.Problem }
		}](r.t, result.Stdout)
		// The webhook is the whole cluster's, and one test stages it while others run.
		found = slices.DeleteFunc(report.Installations[0].Problems, func(p problem.Problem) bool {
			return p.Code == "WebhookLeftBehind" && p.Object.Name != r.Namespace
		})
		if report.Healthy != (result.Status == 0) || result.Status == 2 {
			r.t.Fatalf("doctor ended with status %d:\n%s%s", result.Status, result.Stdout, result.Stderr)
		}
		for _, w := range want {
			if !slices.ContainsFunc(found, w.matches) {
				return fmt.Errorf("doctor did not find %q:\n%s", w, result.Stdout)
			}
		}
		if len(found) != len(want) {
			return fmt.Errorf("doctor found %d problems, want %q:\n%s", len(found), want, result.Stdout)
		}
		return nil
	})
	return found
}

func (f finding) matches(p problem.Problem) bool {
	text := p.Object.String() + " " + p.Text()
	return string(p.Code) == f[0] && p.Fix != "" && !slices.ContainsFunc(f[1:], func(part string) bool { return !strings.Contains(text, part) })
}

func TestDoctorFindsWhyTheControlPlaneCrashLoops(t *testing.T) {
	t.Parallel()
	r := newRelease(t, h.New(t, h.Options{}), "--watch-namespace=$(POD_NAMESPACE)", "--configmap=$(POD_NAMESPACE)/settings")
	r.diagnose([]string{"--watch-namespace", r.Namespace}, finding{"InstallationNotFound", "app.kubernetes.io/instance=" + r.Namespace})

	r.Apply(&core.ServiceAccount{ObjectMeta: r.Meta("lintel")}, &core.ServiceAccount{ObjectMeta: r.Meta("default")}, r.deployment("lintel"))
	crashing := core.PodStatus{Phase: core.PodRunning, ContainerStatuses: []core.ContainerStatus{{
		Name: "controlplane", State: core.ContainerState{Waiting: &core.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
		LastTerminationState: core.ContainerState{Terminated: &core.ContainerStateTerminated{
			ExitCode: 2, Reason: "Error", Message: "starting\ncontrolplane serve: RBAC does not allow\n  list",
		}},
	}}}
	pod := r.pod(r.labelled("controlplane-0", "controlplane"), r.podSpec("lintel"), crashing)
	dangling := r.bind("no-such-role", r.Namespace, "lintel")
	down, noEnvoy := finding{"ControlPlaneDown", "controlplane-0", "CrashLoopBackOff", "status 2", "RBAC does not allow list"}, finding{"ProxyMissing"}
	found := r.diagnose(nil, down, noEnvoy,
		finding{"RoleMissing", "ClusterRoleBinding", "no-such-role"},
		finding{"PermissionsMissing", "system:serviceaccount:" + r.Namespace + ":lintel", "watch ingresses"},
		finding{"ConfigMapNotFound", r.Namespace + "/settings"})
	text := r.doctor()
	wantMentions(t, text.Stdout, "RoleMissing", "\n      - apiGroups: [\"networking.k8s.io\"]\n", "Fix:")
	if text.Status != 1 || strings.Contains(text.Stdout, "\x1b") {
		t.Errorf("want status 1 and no colour in a pipe, got %d:\n%s", text.Status, text.Stdout)
	}

	r.Delete(dangling)
	r.ConfigMap("settings", nil)
	grantRules(t, r.Stack.Cluster, found[slices.IndexFunc(found, finding{"PermissionsMissing"}.matches)].Fix, r.Namespace, "lintel")
	r.diagnose(nil, down, noEnvoy)

	r.Delete(pod)
	r.pod(r.labelled("controlplane-0", "controlplane"), r.podSpec(""), crashing)
	r.diagnose(nil, down, noEnvoy, finding{"ServiceAccountWrong", "Pod", ":default", "set serviceAccountName to lintel"})

	r.Delete(pod)
	r.Apply(r.deployment("moved"))
	r.bind("cluster-admin", "elsewhere", "moved")
	noPod := finding{"ControlPlaneDown", "Deployment", "no pod"}
	r.diagnose(nil, noPod, noEnvoy, finding{"ServiceAccountWrong", "elsewhere:moved", "in namespace " + r.Namespace})

	r.args = append(r.args, "--layout=huge")
	r.Apply(r.deployment("lintel"))
	r.diagnose(nil, noPod, noEnvoy, finding{"ArgumentsInvalid", "--layout"})
}

func TestDoctorFindsWhatIsWrongWithARunningInstallation(t *testing.T) {
	t.Parallel()
	stack := h.New(t, h.Options{})
	app := stack.App(t)
	flags := []string{"--watch-namespace=" + app.Namespace,
		"--tcp-services-configmap=" + app.Namespace + "/tcp", "--udp-services-configmap=" + app.Namespace + "/udp"}
	r := newRelease(t, stack, append(flags, "--publish-service=$(POD_NAMESPACE)/envoy")...)
	app.ConfigMap("tcp", nil)
	app.ConfigMap("udp", nil)
	app.Service("web")
	app.Ingress("fine").Prefix(app.Host("fine"), "/", "web").Secure(app.Host("fine")).Apply()
	writeStatus(t, app, "fine", "192.0.2.1")
	service := loadBalancer(r.App, "envoy")
	service.ObjectMeta = r.labelled("envoy", "envoy")
	r.Apply(service, &core.ServiceAccount{ObjectMeta: r.Meta("lintel")}, r.deployment("lintel"))
	provision(t, r.App, "envoy", "192.0.2.1")
	r.bind("cluster-admin", r.Namespace, "lintel")
	r.pod(r.labelled("controlplane-0", "controlplane"), r.podSpec("lintel"), readyPod)
	r.envoyPod("envoy-0")
	stack.Start(flags...)
	direct := []string{"--debug-address", stack.ControlPlane.Debug}

	r.diagnose(direct)
	if result := r.doctor(direct...); result.Status != 0 {
		t.Errorf("doctor ended with status %d on a sound installation:\n%s", result.Status, result.Stdout)
	} else {
		wantMentions(t, result.Stdout, "1 replica answering, 1 Envoy up to date, 1 Ingress", "Nothing is wrong")
	}
	r.diagnose([]string{"--debug-address", testenv.Address()}, finding{"ReplicaUnreachable", "refused"})

	// What the Envoys can have wrong.
	absent := r.envoyPod("envoy-1")
	stack.Proxies[0].Signal(syscall.SIGSTOP)
	app.Ingress("unseen").Prefix(app.Host("unseen"), "/", "web").Apply()
	r.diagnose(direct, finding{"ProxyDisconnected", "envoy-1"}, finding{"ProxyBehind", "envoy-0", "not acknowledged"})
	stack.Proxies[0].Signal(syscall.SIGCONT)
	r.Delete(absent)

	ip, _, _ := net.SplitHostPort(stack.HTTPAddress)
	port := testenv.Port()
	taken, err := net.Listen("tcp", net.JoinHostPort(ip, strconv.Itoa(port)))
	testenv.Must(t, err)
	defer taken.Close()
	app.ConfigMap("tcp", map[string]string{strconv.Itoa(port): app.Namespace + "/web:80"})
	service.Spec.Ports = append(service.Spec.Ports, core.ServicePort{Name: "stream", Port: int32(port)})
	r.Apply(service)
	r.diagnose(direct, finding{"ProxyRejecting", "envoy-0", strconv.Itoa(port)})
	app.ConfigMap("tcp", nil)

	// What the load balancer can have wrong. It has the port for TCP, which does nothing for UDP.
	provision(t, r.App, "envoy")
	r.diagnose(direct, finding{"LoadBalancerPending", "Service " + r.Namespace + "/envoy"})
	provision(t, r.App, "envoy", "192.0.2.1")
	service.Spec.LoadBalancerIP = "192.0.2.200"
	r.Apply(service)
	dns := app.Service("dns")
	dns.Spec.Ports[0].Protocol = core.ProtocolUDP
	slice := dns.Slice("dns", dns.Pods...)
	slice.Ports[0].Protocol = new(core.ProtocolUDP)
	app.Apply(dns.Service, slice)
	app.ConfigMap("udp", map[string]string{strconv.Itoa(port): app.Namespace + "/dns:80"})
	app.ConfigMap("tcp", map[string]string{"5432": app.Namespace + "/web:80"})

	r.diagnose(direct, slices.Concat(stageFaultyIngresses(t, app), []finding{
		{"LoadBalancerAddress", "192.0.2.200", "192.0.2.1"},
		{"PortNotExposed", fmt.Sprint(port, "/UDP")},
		{"PortNotExposed", "5432/TCP"},
		stageWebhook(t, r),
	})...)
}

func stageFaultyIngresses(t *testing.T, app *h.App) []finding {
	ingress := func(name, backend string) *h.Ingress { return app.Ingress(name).Prefix(app.Host(name), "/", backend) }
	classless, typo := ingress("classless", "web"), ingress("typo", "web")
	classless.Spec.IngressClassName, typo.Spec.IngressClassName = nil, new("evnoy")
	// The second write undoes the default class that the API server may have filled in.
	classless.Apply().Apply()
	typo.Apply()
	ingress("shared", "web").Apply()
	writeStatus(t, app, "shared", "192.0.2.1", "198.51.100.9")
	// The API server refuses two classes on a new Ingress, but not in an edit.
	testenv.Must(t, app.Stack.Cluster.Replace(ingress("annotated", "web").Apply().Annotate("kubernetes.io/ingress.class", "gce").Ingress))
	ingress("migrating", "web").Nginx().Apply()
	writeStatus(t, app, "migrating", "198.51.100.9")

	keys := opaqueCertificate("misspelt", app.Host("misspelt"))
	app.Secret("misspelt", map[string]string{"tls.cert": keys["tls.crt"], "tls.key": keys["tls.key"]})
	ingress("misspelt", "web").TLS("misspelt", app.Host("misspelt")).Apply()
	app.TLSSecret("foreign", testenv.SelfSigned("foreign", "elsewhere.test"))
	ingress("foreign", "web").TLS("foreign", app.Host("foreign")).Apply()
	app.TLSSecret("old", testenv.NewCertificate(testenv.CertificateSpec{
		Name: "old", Hosts: []string{app.Host("old")}, NotAfter: time.Now().Add(48 * time.Hour),
		Edit: func(c *x509.Certificate) { c.NotBefore = time.Now().AddDate(0, -3, 0) },
	}))
	ingress("old", "web").TLS("old", app.Host("old")).Apply()
	app.ServiceWith("empty", h.Backend{Pods: h.NoPods})
	ingress("podless", "empty").Apply()
	ingress("wrong-port", "web:81").Apply()
	return []finding{
		{"ClassMissing", "classless", app.Stack.Class},
		{"ClassUnknown", "typo", "evnoy"},
		{"ClaimedTwice", "shared", "198.51.100.9"},
		{"ClaimedTwice", "annotated", "gce"},
		{"StatusLeftToNginx", "1 Ingress", "--take-over-status"},
		{"SecretInvalid", "misspelt", "tls.cert", "tls.crt"},
		{"CertificateMismatch", "foreign"},
		{"CertificateExpiring", "old"},
		{"NoEndpoints", "podless"},
		{"PortNotFound", "wrong-port"},
	}
}

// stageWebhook covers only a namespace without Ingresses, so that it refuses nothing of other tests.
func stageWebhook(t *testing.T, r *release) finding {
	webhook := &admission.ValidatingWebhookConfiguration{ObjectMeta: meta.ObjectMeta{Name: r.Namespace}, Webhooks: []admission.ValidatingWebhook{{
		Name: "validate.nginx.ingress.kubernetes.io", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admission.SideEffectClassNone),
		ClientConfig:      admission.WebhookClientConfig{Service: &admission.ServiceReference{Namespace: r.Namespace, Name: "ingress-nginx-controller-admission"}},
		NamespaceSelector: &meta.LabelSelector{MatchLabels: map[string]string{core.LabelMetadataName: r.Namespace}},
		Rules: []admission.RuleWithOperations{{
			Operations: []admission.OperationType{admission.Create, admission.Update},
			Rule:       admission.Rule{APIGroups: []string{"networking.k8s.io"}, APIVersions: []string{"v1"}, Resources: []string{"ingresses"}},
		}},
	}}}
	r.Apply(webhook)
	t.Cleanup(func() { r.Delete(webhook) })
	return finding{"WebhookLeftBehind", "does not exist", "kubectl delete validatingwebhookconfiguration " + r.Namespace}
}
