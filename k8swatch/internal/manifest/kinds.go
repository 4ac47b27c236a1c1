package manifest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/lib/suggest"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// kind is one that files may hold.
type kind struct {
	name, apiVersion string
	clusterWide      bool
	new              func() kinds.Object
	// older are the other values of apiVersion that have the same fields.
	older []string
	// custom is set for a kind that comes from a CRD.
	custom bool
}

// readable are the kinds of the table, and Endpoints, which a cluster would turn into EndpointSlices.
var readable = func() (all []kind) {
	for _, k := range kinds.All() {
		row := kind{name: string(k.Name), apiVersion: k.API.String(), clusterWide: k.ClusterWide, new: k.New, custom: k.Custom()}
		for _, version := range k.OlderVersions {
			row.older = append(row.older, k.API.Group+"/"+version)
		}
		all = append(all, row)
	}
	endpoints := func() kinds.Object { return &corev1.Endpoints{} } //nolint:staticcheck // People still write them by hand.
	return append(all, kind{name: "Endpoints", apiVersion: "v1", new: endpoints})
}()

var kindName = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]*$`)

// validName lets RELEASE-NAME pass, which older Helm puts in what it renders.
func validName(name string) bool {
	return len(validation.IsDNS1123Subdomain(strings.ReplaceAll(name, "RELEASE-NAME", "release-name"))) == 0
}

// classify finds which of our kinds a document is or was meant to be. It returns nil for the rest,
// among them other projects' kinds that share a name with ours, such as Knative's Service.
func classify(meta metav1.TypeMeta) (*kind, *problem.Problem) {
	for i := range readable {
		if k := &readable[i]; k.name == meta.Kind {
			return k.checkVersion(meta.APIVersion)
		}
	}
	var names []string
	for _, k := range readable {
		if k.hasVersion(meta.APIVersion) {
			names = append(names, k.name)
		}
	}
	nearest, slip := suggest.Nearest(meta.Kind, names)
	if !slip {
		return nil, nil
	}
	return &readable[slices.IndexFunc(readable, func(k kind) bool { return k.name == nearest })], &problem.Problem{
		Code: problem.ObjectInvalid, Field: "kind", Value: meta.Kind, Message: "Kubernetes has no such kind", Fix: fmt.Sprintf("did you mean %q?", nearest)}
}

func (k *kind) hasVersion(version string) bool {
	return version == k.apiVersion || slices.Contains(k.older, version)
}

func (k *kind) checkVersion(version string) (*kind, *problem.Problem) {
	if k.hasVersion(version) {
		return k, nil
	}
	mistake := &problem.Problem{Code: problem.ObjectInvalid, Field: "apiVersion", Value: version,
		Message: k.name + " is not in this API", Fix: "write apiVersion: " + k.apiVersion}
	group, _, _ := strings.Cut(version, "/")
	_, slip := suggest.Nearest(version, []string{k.apiVersion})
	switch {
	case version == "":
		mistake.Message = "the object has no apiVersion"
	case version == k.apiVersion+"beta1" && k.apiVersion != "v1" && !k.custom,
		version == "extensions/v1beta1" && k.name == "Ingress":
		mistake.Code, mistake.Message = problem.APIVersionRemoved, "Kubernetes has removed this API"
	case strings.Contains(group, ".") && !slip && !strings.HasPrefix(k.apiVersion, group):
		return nil, nil
	}
	return k, mistake
}

// v1Field is what takes the place of a field of the v1beta1 Ingress.
var v1Field = map[string]string{
	"backend":     "spec.defaultBackend in place of spec.backend",
	"serviceName": "service.name in place of serviceName",
	"servicePort": "service.port.number (or service.port.name) in place of servicePort",
}

// upgradeSteps lists the other edits that this v1beta1 object needs.
func upgradeSteps(k *kind, top []pair) string {
	spec, ok := find(top, "spec")
	if k.name != string(object.Ingress) || !ok {
		return ""
	}
	var steps strings.Builder
	if _, ok := find(pairs(spec.value), "backend"); ok {
		steps.WriteString("; " + v1Field["backend"])
	}
	for _, old := range []string{"serviceName", "servicePort"} {
		if countKey(spec.value, old) > 0 {
			steps.WriteString("; " + v1Field[old])
		}
	}
	if countKey(spec.value, "paths") > 0 && countKey(spec.value, "pathType") < max(1, countKey(spec.value, "path")) {
		steps.WriteString("; and a pathType on every path (ImplementationSpecific keeps its meaning)")
	}
	return steps.String()
}

func countKey(n *yaml.Node, key string) (count int) {
	n = resolve(n)
	for i, c := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 && c.Value == key {
			count++
		}
		count += countKey(c, key)
	}
	return count
}

// mergeStringData does what an API server does when it stores a Secret.
func mergeStringData(secret *corev1.Secret, entry *Entry) {
	if secret.Type == "" {
		secret.Type = corev1.SecretTypeOpaque
	}
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	for key, value := range secret.StringData {
		secret.Data[key] = []byte(value)
	}
	secret.StringData = nil
	// This annotation repeats the values.
	delete(secret.Annotations, corev1.LastAppliedConfigAnnotation)
	for _, p := range entry.lines {
		if rest, ok := strings.CutPrefix(p.field, "stringData"); ok {
			entry.lines = append(entry.lines, position{"data" + rest, p.line})
		}
	}
}

// mirrorEndpoints does what a cluster does with the older Endpoints kind.
func mirrorEndpoints(old *corev1.Endpoints, from Entry) []Entry { //nolint:staticcheck // People still write them by hand.
	var entries []Entry
	for i, subset := range old.Subsets {
		var ports []discoveryv1.EndpointPort
		for _, p := range subset.Ports {
			port := discoveryv1.EndpointPort{Name: &p.Name, Port: &p.Port, AppProtocol: p.AppProtocol}
			if p.Protocol != "" {
				port.Protocol = &p.Protocol
			}
			ports = append(ports, port)
		}
		for _, family := range []discoveryv1.AddressType{discoveryv1.AddressTypeIPv4, discoveryv1.AddressTypeIPv6} {
			slice := &discoveryv1.EndpointSlice{AddressType: family, Ports: ports, ObjectMeta: metav1.ObjectMeta{
				Namespace: old.Namespace,
				Name:      fmt.Sprintf("%s-mirror-%d-%s", old.Name, i, strings.ToLower(string(family))),
				Labels:    map[string]string{discoveryv1.LabelServiceName: old.Name},
			}}
			for _, a := range subset.Addresses {
				if strings.Contains(a.IP, ":") == (family == discoveryv1.AddressTypeIPv6) {
					slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{Addresses: []string{a.IP}, TargetRef: a.TargetRef})
				}
			}
			if len(slice.Endpoints) > 0 {
				from.Ref, from.Object = object.Ref{Kind: object.EndpointSlice, Namespace: slice.Namespace, Name: slice.Name}, slice
				entries = append(entries, from)
			}
		}
	}
	return entries
}
