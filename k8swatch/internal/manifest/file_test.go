package manifest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/lintel-ingress/lintel/internal/problem"
)

const shop = `apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  annotations:
    note: "a/b é 🙂"
spec:
  rules:
    - host: shop.example
      http:
        paths:
          - path: /cart
            pathType: Prefix
            backend:
              service:
                name: cart
                port:
                  number: 80
`

const secretHead = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n"

func read(text string) *File { return Read("f.yaml", strings.NewReader(text), "default") }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func edit(old, replacement string) string { return strings.Replace(shop, old, replacement, 1) }

func indent(text string) string {
	return "- " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ") + "\n"
}

func savedForms() map[string]string {
	compact := string(must(yaml.YAMLToJSON([]byte(shop))))
	pretty := string(must(json.MarshalIndent(json.RawMessage(compact), "", "\t")))
	crlf := strings.ReplaceAll(shop, "\n", "\r\n")
	utf16 := func(order unicode.Endianness, text string) string {
		return must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text))
	}
	return map[string]string{
		"clean":            shop,
		"CRLF":             crlf,
		"BOM":              "\ufeff" + shop,
		"joined BOMs":      "\ufeff# one\n---\n\ufeff" + shop,
		"PowerShell":       utf16(unicode.LittleEndian, crlf),
		"PowerShell JSON":  utf16(unicode.LittleEndian, pretty),
		"big-endian":       utf16(unicode.BigEndian, shop),
		"no final newline": strings.TrimSpace(shop),
		"JSON":             pretty,
		"JSON escapes":     strings.NewReplacer("/", `\/`, "🙂", `\ud83d\ude42`).Replace(compact),
		"JSON stream":      `{"apiVersion":"v1","kind":"Pod"}` + "\n" + compact + "\n",
		"JSON array":       "[" + compact + "]",
		"JSON documents":   compact + "\n---\n" + `{"apiVersion":"v1","kind":"Pod"}`,
		"List":             "apiVersion: v1\nitems:\n" + indent(shop) + "kind: List\nmetadata: {resourceVersion: \"\"}\n",
		"typed list":       "apiVersion: networking.k8s.io/v1\nkind: IngressList\nitems:\n" + indent("metadata"+strings.SplitN(shop, "metadata", 2)[1]),
		"kubectl get": edit("  name: shop\n", "  name: shop\n  creationTimestamp: null\n  managedFields:\n  - fieldsV1: {f:spec: {}}\n") +
			"status:\n  loadBalancer: {}\n",
		"helm template": "---\n# Source: a.yaml\n---\napiVersion: serving.knative.dev/v1\nkind: Service\nspec: {template: {}}\n---\n" + shop +
			"---\n\n---\napiVersion: v1\nkind: ServiceAccount\n...\n",
		"merge keys":      edit("name: cart\n", "<<: [&a {name: cart}, {name: other, port: {number: 1}}, *a]\n"),
		"same key, twice": edit("  name: shop\n", "  name: shop\n  name: shop\n"),
	}
}

func TestSavedFormsReadAlike(t *testing.T) {
	prefix := networkingv1.PathTypePrefix
	want := &networkingv1.Ingress{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "shop", Annotations: map[string]string{"note": "a/b é 🙂"}},
		Spec: networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{{Host: "shop.example", IngressRuleValue: networkingv1.IngressRuleValue{
			HTTP: &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{{Path: "/cart", PathType: &prefix,
				Backend: networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: "cart", Port: networkingv1.ServiceBackendPort{Number: 80}}},
			}}}}}}},
	}
	for name, text := range savedForms() {
		t.Run(name, func(t *testing.T) {
			f := read(text)
			if len(f.Problems) > 0 || len(f.Entries) != 1 {
				t.Fatalf("%d objects, problems %+v", len(f.Entries), f.Problems)
			}
			got := f.Entries[0].Object.(*networkingv1.Ingress)
			got.TypeMeta = metav1.TypeMeta{}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestEveryFieldHasALine(t *testing.T) {
	forms := savedForms()
	for _, form := range []string{"clean", "CRLF", "PowerShell"} {
		entry := read(forms[form]).Entries[0]
		for field, want := range map[string]int{
			"": 1, "metadata.annotations[note]": 6, "metadata.annotations[notes]": 5, "spec.rules[0].host": 9, "spec.tls[0]": 7,
			"spec.rules[0].http.paths[0].pathType": 13, "spec.rules[0].http.paths[0].backend.service.port.name": 17,
		} {
			if got := entry.LineOf(field); got != want {
				t.Errorf("%s: %q is on line %d, want %d", form, field, got, want)
			}
		}
	}
	if got := read(forms["JSON"]).Entries[0].LineOf("spec.rules[0].host"); got != 13 {
		t.Errorf("JSON: the host is on line %d, want 13", got)
	}
}

func TestLargeFileReadsAsASmallOneDoes(t *testing.T) {
	const documents = 2000
	text := strings.Repeat(shop+"---\n", documents)
	last := 19*documents + 9
	for name, text := range map[string]string{
		"plain":          text + shop,
		"distant anchor": strings.Replace(text, "host: ", "host: &host ", 1) + edit("shop.example", "*host"),
	} {
		f := read(text)
		if len(f.Entries) != documents+1 || f.Entries[documents].LineOf("spec.rules[0].host") != last {
			t.Errorf("%s: %d objects, problems %+v", name, len(f.Entries), f.Problems)
		}
	}
	if f := read(text + edit("shop.example", "[")); !f.Broken || f.Problems[0].Line < last {
		t.Errorf("a mistake on line %d gives %+v", last, f.Problems)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	beta := "apiVersion: extensions/v1beta1\nkind: Ingress\nmetadata: {name: old}\nspec:\n  rules:\n  - http:\n      paths:\n      - backend: {serviceName: a, servicePort: 80}\n"
	for _, c := range []struct {
		name, text string
		code       problem.Code
		line       int
		says       string
		served     bool
	}{
		{"misspelt", edit("pathType", "pathtyp"), problem.FieldUnknown, 13, `did you mean "pathType"`, false},
		{"misplaced", edit("  annotations:\n  ", "annotations:\n"), problem.FieldUnknown, 5, "metadata.annotations", false},
		{"slipped annotation", edit("    note", "  x.io/auth-url"), problem.FieldUnknown, 6, "indentation", false},
		{"v1beta1", beta, problem.APIVersionRemoved, 1, "service.name in place of serviceName; service.port.number", false},
		{"half-converted", edit("service:\n", "serviceName: a\n              service:\n"), problem.FieldUnknown, 15, "service.name", false},
		{"misspelt kind", edit("Ingress", "ingress"), problem.ObjectInvalid, 2, `"Ingress"`, false},
		{"wrong API", edit("networking.k8s.io/v1", "v1"), problem.ObjectInvalid, 1, "networking.k8s.io/v1", false},
		{"no kind", edit("kind", "Kind"), problem.ObjectInvalid, 1, "no kind", false},
		{"look-alike kind", edit("Ingress", "Ｉｎｇｒｅｓｓ"), problem.ObjectInvalid, 1, "ASCII", false},
		{"capitals", edit("name: shop", "name: Shop"), problem.ObjectInvalid, 4, "lower-case", false},
		{"Markdown", "```yaml\n" + shop + "```\n", problem.FileInvalid, 1, "Markdown", false},
		{"no-break space", edit("apiVersion: ", "apiVersion:\u00a0"), problem.FileInvalid, 2, "U+00A0", false},
		{"JSON comment", "// the shop\n{\n\"kind\": \"Ingress\"\n}", problem.FileInvalid, 3, "comment", false},
		{"no name", edit("  name: shop\n", ""), problem.ObjectInvalid, 3, "no name", false},
		{"no separator", shop + shop, problem.ObjectInvalid, 19, "---", false},
		{"no dash", edit("    - host", "      host"), problem.ObjectInvalid, 9, `"- "`, false},
		{"two blocks", edit("spec:", "  annotations: {a: b}\nspec:"), problem.ObjectInvalid, 7, "line 5", false},
		{"named number", edit("80", "http"), problem.ObjectInvalid, 18, `"name:"`, false},
		{"template", edit("shop.example", "{{ .Values.host }}"), problem.ObjectInvalid, 9, "helm template", false},
		{"indentation", edit("            pathType", "           pathType"), problem.FileInvalid, 13, "does not parse", false},
		{"second document", shop + "---\n" + edit("      http", "     http"), problem.FileInvalid, 29, "does not parse", false},
		{"tab", edit("  rules", "\trules"), problem.FileInvalid, 8, "tabs", false},
		{"open quote", edit("/cart", `"/cart`), problem.FileInvalid, 12, "quotes", false},
		{"bare wildcard", edit("shop.example", "*.example"), problem.FileInvalid, 9, "starts with *", false},
		{"Latin-1", edit("é", "\xe9"), problem.FileInvalid, 6, "UTF-8", false},
		{"JSON comma", "{\n\"kind\": \"Ingress\"\n\"spec\": {}\n}", problem.FileInvalid, 3, "JSON", false},
		{"JSON cut short", "{\n\"kind\": \"Ingress\",\n\"spec\": {\n", problem.FileInvalid, 3, "JSON", false},
		{"bare boolean", edit(`"a/b é 🙂"`, "true"), problem.ValueQuoting, 6, "quotes", true},
		{"bare off", edit(`"a/b é 🙂"`, "off"), problem.ValueQuoting, 6, "boolean", true},
		{"quoted port", edit("80", `"80"`), problem.ValueQuoting, 18, "remove the quotes", true},
		{"key twice", edit("spec:", "    note: b\nspec:"), problem.FieldIgnored, 7, "line 6", true},
		{"newer field", "apiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec: {fromTheFuture: 1}\n", problem.FieldIgnored, 4, "newer", true},
		{"values file", "replicas: 3\n", problem.DocumentSkipped, 1, "not a Kubernetes object", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := read(c.text)
			if len(f.Problems) != 1 {
				t.Fatalf("want one problem, got %+v", f.Problems)
			}
			if p := f.Problems[0]; p.Code != c.code || p.File != "f.yaml" || p.Line != c.line || !strings.Contains(p.Text(), c.says) {
				t.Errorf("got %s on line %d: %s\nwant %s on line %d, saying %q", p.Code, p.Line, p.Text(), c.code, c.line, c.says)
			}
			if served := len(f.Entries) > 0 && !f.Entries[0].Refused; served != c.served {
				t.Errorf("served: %v, want %v", served, c.served)
			}
		})
	}
}

func TestUnquotedValuesKeepTheirSpelling(t *testing.T) {
	f := read(edit(`note: "a/b é 🙂"`, "{a: true, b: 010, c: 1.10, d: off, e: , f: 2026-01-01}"))
	want := map[string]string{"a": "true", "b": "010", "c": "1.10", "d": "off", "e": "", "f": "2026-01-01"}
	if diff := cmp.Diff(want, f.Entries[0].Object.(*networkingv1.Ingress).Annotations); diff != "" {
		t.Error(diff)
	}
}

func TestStringDataWinsOverData(t *testing.T) {
	entry := read(secretHead + "data:\n  a: b25l\n  b: dH\n    dv\nstringData:\n  a: three\n").Entries[0]
	if diff := cmp.Diff(map[string][]byte{"a": []byte("three"), "b": []byte("two")}, entry.Object.(*corev1.Secret).Data); diff != "" {
		t.Error(diff)
	}
	if got := entry.LineOf("data[a]"); got != 9 {
		t.Errorf("data[a] is on line %d, want 9", got)
	}
}

func TestTargetPortIsANumberOrAName(t *testing.T) {
	f := read("apiVersion: v1\nkind: Service\nmetadata: {name: RELEASE-NAME-web}\nspec: {ports: [{targetPort: 8080}, {targetPort: 8080.0}, {targetPort: web}]}\n")
	want := []corev1.ServicePort{{TargetPort: intstr.FromInt32(8080)}, {TargetPort: intstr.FromInt32(8080)}, {TargetPort: intstr.FromString("web")}}
	if diff := cmp.Diff(want, f.Entries[0].Object.(*corev1.Service).Spec.Ports); diff != "" || len(f.Problems) > 0 {
		t.Error(diff, f.Problems)
	}
}

func TestEndpointsBecomeSlices(t *testing.T) {
	f := read("apiVersion: v1\nkind: Endpoints\nmetadata: {name: db}\nsubsets:\n- addresses: [{ip: 10.0.0.1}, {ip: 'fd00::1'}]\n  ports: [{port: 5432}]\n")
	var got []string
	for _, e := range f.Entries {
		s := e.Object.(*discoveryv1.EndpointSlice)
		got = append(got, fmt.Sprintln(s.Labels[discoveryv1.LabelServiceName], s.AddressType, s.Endpoints[0].Addresses, *s.Ports[0].Port))
	}
	if diff := cmp.Diff([]string{"db IPv4 [10.0.0.1] 5432\n", "db IPv6 [fd00::1] 5432\n"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestSecretValuesStayOutOfMessages(t *testing.T) {
	for _, body := range []string{
		"data: {a: hunter2!}", "stringData:\n  a: *hunter2", "stringData:\n  a: !hunter2", "stringData: hunter2", "stringData: [hunter2]",
		"stringData: {a: hunter2, a: hunter2x}", "stringData:\n  a: {hunter2}", "stringData:\n  a: \"hunter2\\q\"", "password: hunter2",
		"stringData:\n  a: hunter2: x", "stringData: {password:hunter2: 1}", "immutable: hunter2",
	} {
		f := read(secretHead + body + "\n")
		if got := fmt.Sprintf("%+v", f.Problems); len(f.Problems) == 0 || strings.Contains(got, "hunter2") {
			t.Errorf("%q: %s", body, got)
		}
	}
}

func TestLimitsAreNamed(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 10))
	}
	for _, c := range []struct{ text, says string }{
		{strings.Repeat("#", maxFileBytes+1), "64 MiB"},
		{"[" + strings.Repeat("a,", maxEntries) + "]", "keys and items"},
		{strings.Repeat("[", 300) + strings.Repeat("]", 300), "200 levels"},
		{strings.Repeat("[", 20000), "200 levels"},
		{strings.Repeat(`{"a":`, 20000), "200 levels"},
		{"a: &a [*a]", "200 levels"},
		{laughs, "aliases expand"},
		{"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 100) + "]", "aliases expand"},
	} {
		if f := read(c.text); !f.Broken || !strings.Contains(f.Problems[0].Message, c.says) {
			t.Errorf("%.30q: want %q, got %+v", c.text, c.says, f.Problems)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range savedForms() {
		f.Add(text)
	}
	f.Add(secretHead + "data: &d {a: b25l}\nstringData: {<<: *d, b: !!binary b25l}\n")
	f.Add("apiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec: {ports: [{port: 80, targetPort: web}], publishNotReadyAddresses: yes}\n")
	f.Fuzz(func(t *testing.T, text string) {
		file := read(text)
		if file.Broken && (len(file.Entries) > 0 || len(file.Problems) != 1) {
			t.Errorf("a broken file has %d objects and %d problems", len(file.Entries), len(file.Problems))
		}
		for _, p := range file.Problems {
			if p.Line < 1 || p.Message == "" || p.Fix == "" {
				t.Errorf("incomplete problem %+v", p)
			}
		}
		for _, e := range file.Entries {
			if !e.Refused && (e.Object == nil || e.Object.GetName() != e.Ref.Name) {
				t.Errorf("%s is served as %v", e.Ref, e.Object)
			}
		}
	})
}
