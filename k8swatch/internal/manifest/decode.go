package manifest

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lintel-ingress/lintel/internal/lib/suggest"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// decoder fills one Kubernetes object from its nodes. Unlike a round trip through JSON, it knows
// the line of every field, and goes on after a mistake to find the others.
type decoder struct {
	kind     object.Kind
	root     reflect.Type
	lines    []position
	problems []problem.Problem
}

// maxObjectProblems keeps a generated file from producing a report of its own size.
const maxObjectProblems = 100

func (d *decoder) report(code problem.Code, at *yaml.Node, path, message, fix string) {
	d.add(problem.Problem{Code: code, Field: path, Message: message, Fix: fix, Line: at.Line})
}

// reportValue quotes the node as well, unless it may be secret.
func (d *decoder) reportValue(code problem.Code, at *yaml.Node, path, message, fix string) {
	p := problem.Problem{Code: code, Field: path, Message: message, Fix: fix, Line: at.Line}
	if d.kind != object.Secret && at.Kind == yaml.ScalarNode && !problem.Confidential(strings.TrimSuffix(path, "]")) {
		if p.Value = problem.Quotable(at.Value); at.Style&yaml.TaggedStyle != 0 {
			p.Value = strings.TrimSpace(at.Tag + " " + p.Value)
		}
	}
	d.add(p)
}

func (d *decoder) add(p problem.Problem) {
	// The first problem that refuses the object is kept even past the limit.
	if len(d.problems) < maxObjectProblems || isRefusal(p) && !slices.ContainsFunc(d.problems, isRefusal) {
		d.problems = append(d.problems, p)
	}
}

func isRefusal(p problem.Problem) bool {
	return p.Code == problem.ObjectInvalid || p.Code == problem.FieldUnknown || p.Code == problem.APIVersionRemoved
}

func (d *decoder) value(n *yaml.Node, out reflect.Value, path string) {
	if isNull(n) {
		return
	}
	switch target := out.Addr().Interface().(type) {
	case *string:
		*target = d.text(n, path)
		return
	case *[]byte:
		*target = d.base64(n, path)
		return
	case *metav1.Time:
		*target = d.time(n, path)
		return
	case *intstr.IntOrString:
		if tag := n.ShortTag(); tag == intTag || tag == floatTag {
			d.number(n, reflect.ValueOf(&target.IntVal).Elem(), path)
		} else {
			*target = intstr.FromString(d.text(n, path))
		}
		return
	}
	switch out.Kind() {
	case reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		d.value(n, out.Elem(), path)
	case reflect.Struct:
		d.fields(n, out, path)
	case reflect.Map:
		d.entries(n, out, path)
	case reflect.Slice:
		d.items(n, out, path)
	case reflect.String:
		out.SetString(d.text(n, path))
	case reflect.Bool:
		d.boolean(n, out, path)
	case reflect.Int, reflect.Int32, reflect.Int64, reflect.Uint16:
		d.number(n, out, path)
	default:
		// Passing over the field would make files and a cluster differ in silence.
		d.report(problem.ObjectInvalid, n, path, "Lintel cannot read a field of the Go type "+out.Type().String(),
			"remove the field, and report this as a bug")
	}
}

// is reports a node of the wrong shape.
func (d *decoder) is(n *yaml.Node, kind yaml.Kind, path, fix string) bool {
	if n.Kind == kind {
		return true
	}
	if n.Kind == yaml.MappingNode && len(n.Content) > 0 && n.Content[0].Kind == yaml.MappingNode {
		fix = renderFirst // {{ x }} is a mapping whose key is a mapping.
	}
	d.reportValue(problem.ObjectInvalid, n, path, fmt.Sprintf("this must be %s, not %s", shape(&yaml.Node{Kind: kind}), shape(n)), fix)
	return false
}

func (d *decoder) fields(n *yaml.Node, out reflect.Value, path string) {
	s := schemaOf(out.Type())
	if n.Kind != yaml.MappingNode {
		d.is(n, yaml.MappingNode, path, "write its fields under it, with no dash: "+strings.Join(s.names[:min(len(s.names), 6)], ", "))
		return
	}
	for _, p := range d.pairs(n, path) {
		name := p.key.Value
		if s.index[name] == nil {
			// Reading on under the name that was meant finds the mistakes below it as well.
			if name = d.unknown(p, s, path); name == "" {
				continue
			}
		}
		if at := child(path, name); !unread(at) {
			d.lines = append(d.lines, position{at, p.key.Line})
			d.value(p.value, out.FieldByIndex(s.index[name]), at)
		}
	}
}

// unknown reports a field that the struct lacks, and returns the name that was meant if that is plain.
func (d *decoder) unknown(p pair, s *schema, path string) (meant string) {
	name := p.key.Value
	if len(d.problems) >= maxObjectProblems && slices.ContainsFunc(d.problems, isRefusal) {
		return ""
	}
	at := child(path, d.shown(name))
	message := fmt.Sprintf("%s has no such field", d.kind)
	nearest, slip := suggest.Nearest(name, s.names)
	place, misplaced := findField(d.root, name)
	switch {
	case isNull(p.value) && (misplaced || !slip):
		// A misspelt name may have been meant for the lines below it, so that is still refused.
		d.report(problem.FieldIgnored, p.key, at, message+" here, and kubectl apply drops it as it has no value", "remove it")
	case d.kind == object.Ingress && (name == "serviceName" || name == "servicePort" || at == "spec.backend"):
		d.report(problem.FieldUnknown, p.key, at, "this field is from v1beta1", "write "+v1Field[name])
	case strings.Contains(name, "\u00a0"):
		d.report(problem.FieldUnknown, p.key, at, "the line holds no-break spaces (U+00A0)", "replace them with plain ones")
	case slip && !misplaced:
		d.report(problem.FieldUnknown, p.key, at, message, fmt.Sprintf("did you mean %q?", nearest))
		return nearest
	case slip:
		d.report(problem.FieldUnknown, p.key, at, message+" here", fmt.Sprintf("did you mean %q, or %s?", nearest, place))
	case misplaced:
		d.report(problem.FieldUnknown, p.key, at, message+" here", "check the indentation: it belongs at "+place)
	case path == "" && (p.value.Anchor != "" || strings.HasPrefix(name, "x-") || strings.HasPrefix(name, ".")):
		d.report(problem.FieldIgnored, p.key, at, message+", so kubectl refuses it", "define each anchor where it is first used")
	case d.kind == object.Ingress:
		// The Ingress API gains no fields, so this is a mistake. It may be a guard's annotation, wrongly indented.
		d.report(problem.FieldUnknown, p.key, at, message, fmt.Sprintf("check the indentation, or remove it; the nearest field is %q", nearest))
	default:
		d.report(problem.FieldIgnored, p.key, at, message, fmt.Sprintf("remove it unless a newer Kubernetes has it; the nearest field is %q", nearest))
	}
	return ""
}

// shown hides a key of a Secret that is not a name: YAML reads "password:hunter2" as one key.
func (d *decoder) shown(key string) string {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./", r)
	}
	if d.kind == object.Secret && (len(key) > 63 || strings.ContainsFunc(key, odd)) {
		return "(hidden)"
	}
	return key[:min(len(key), 400)]
}

// pairs reports keys that are repeated or are not text.
func (d *decoder) pairs(n *yaml.Node, path string) []pair {
	return slices.DeleteFunc(pairs(n), func(p pair) bool {
		if p.key.Kind != yaml.ScalarNode {
			d.report(problem.ObjectInvalid, p.key, path, "a key must be text, not "+shape(p.key), renderFirst)
			return true
		}
		if p.hides == nil {
			return false
		}
		message := fmt.Sprintf("the key %q is also on line %d", d.shown(p.key.Value), p.hides.key.Line)
		switch blocks := p.hasBlock(); {
		case blocks && p.hidesNothing():
			d.report(problem.FieldIgnored, p.key, path, message+", where it is empty or the same", "remove the earlier one")
		case blocks:
			// Dropping a whole block of annotations could drop a guard.
			d.report(problem.ObjectInvalid, p.key, path, message, "merge the two, or start a new list item with a dash")
		case p.value.Value != p.hides.value.Value:
			d.report(problem.FieldIgnored, p.key, path, message+" with another value, and this one is used", "remove one of them")
		}
		return false
	})
}

func (d *decoder) entries(n *yaml.Node, out reflect.Value, path string) {
	if !d.is(n, yaml.MappingNode, path, `write one "key: value" to a line, with no dash and with a space after the colon`) {
		return
	}
	out.Set(reflect.MakeMapWithSize(out.Type(), len(n.Content)/2))
	for _, p := range d.pairs(n, path) {
		key, known := d.shown(p.key.Value), len(d.problems)
		at := path + "[" + key + "]"
		d.lines = append(d.lines, position{at, p.key.Line})
		if strings.Contains(p.key.Value, "\u00a0") {
			d.report(problem.ObjectInvalid, p.key, at, "the line holds no-break spaces (U+00A0)", "replace them with plain ones")
		}
		value := reflect.New(out.Type().Elem()).Elem()
		d.value(p.value, value, at)
		out.SetMapIndex(reflect.ValueOf(p.key.Value).Convert(out.Type().Key()), value)
		for i := known; i < len(d.problems); i++ {
			if path == "metadata.annotations" {
				d.problems[i].Annotation = key
			} else if path == "data" && d.kind == object.ConfigMap {
				d.problems[i].Key = key
			}
		}
	}
}

func (d *decoder) items(n *yaml.Node, out reflect.Value, path string) {
	if !d.is(n, yaml.SequenceNode, path, `start each item with "- "`) {
		return
	}
	out.Set(reflect.MakeSlice(out.Type(), len(n.Content), len(n.Content)))
	for i, item := range n.Content {
		at := path + "[" + strconv.Itoa(i) + "]"
		d.lines = append(d.lines, position{at, item.Line})
		d.value(resolve(item), out.Index(i), at)
	}
}

// oldBooleans are text to YAML 1.2, but booleans to kubectl.
var oldBooleans = strings.Fields("y Y yes Yes YES n N no No NO on On ON off Off OFF")

func (d *decoder) text(n *yaml.Node, path string) string {
	if !d.is(n, yaml.ScalarNode, path, "put the value in quotes, or check the indentation of the lines below it") {
		return ""
	}
	switch tag := n.ShortTag(); {
	case tag == intTag, tag == floatTag:
		d.reportValue(problem.ValueQuoting, n, path, "an API server reads this as a number, and refuses it", "put the value in quotes")
	case tag == boolTag, n.Style == 0 && slices.Contains(oldBooleans, n.Value):
		d.reportValue(problem.ValueQuoting, n, path, "an API server reads this as a boolean, and refuses it", "put the value in quotes")
	case tag == binaryTag:
		data := d.base64(n, path)
		if utf8.Valid(data) {
			return string(data)
		}
		d.report(problem.ObjectInvalid, n, path, "the !!binary value is not UTF-8 text",
			"write it as text or, in a Secret, in base64 under data")
		return strings.ToValidUTF8(string(data), "?")
	case !strings.HasPrefix(tag, "!!"):
		d.reportValue(problem.ObjectInvalid, n, path, "the value starts with !, which makes it a YAML tag", "put the value in quotes")
	}
	return n.Value
}

func (d *decoder) number(n *yaml.Node, out reflect.Value, path string) {
	if !d.is(n, yaml.ScalarNode, path, "write a whole number") {
		return
	}
	var number float64
	plain := yaml.Node{Kind: yaml.ScalarNode, Value: n.Value}
	if err := plain.Decode(&number); err != nil || isNull(&plain) || !setWhole(out, number) {
		fix := "write a whole number"
		if strings.HasSuffix(path, ".port.number") {
			fix += `, or "name:" in place of "number:" for a named port`
		}
		d.reportValue(problem.ObjectInvalid, n, path, "the value is not a whole number, or is too large", fix)
		return
	}
	if n.ShortTag() == strTag {
		d.reportValue(problem.ValueQuoting, n, path, "an API server reads this as text, and refuses it", "remove the quotes")
	}
}

// setWhole reports whether the number is whole, and fits.
func setWhole(out reflect.Value, number float64) bool {
	out.Set(reflect.ValueOf(int64(number)).Convert(out.Type()))
	if out.Convert(reflect.TypeFor[float64]()).Float() != number {
		out.SetZero()
		return false
	}
	return true
}

func (d *decoder) boolean(n *yaml.Node, out reflect.Value, path string) {
	var value bool
	plain := yaml.Node{Kind: yaml.ScalarNode, Value: n.Value}
	if err := plain.Decode(&value); err != nil || isNull(&plain) {
		d.reportValue(problem.ObjectInvalid, n, path, "the value is not a boolean", "write true or false")
		return
	}
	if n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		d.reportValue(problem.ValueQuoting, n, path, "an API server reads this as text, and refuses it", "remove the quotes")
	}
	out.SetBool(value)
}

func (d *decoder) base64(n *yaml.Node, path string) []byte {
	if !d.is(n, yaml.ScalarNode, path, "write the value in base64") {
		return nil
	}
	// Wrapped base64 has line breaks, which YAML folds into spaces.
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(n.Value), ""))
	if err != nil {
		fix := "encode it, or move it to stringData"
		if strings.HasPrefix(n.Value, "ENC[") {
			fix = "decrypt the file first, as with sops -d"
		}
		d.reportValue(problem.ObjectInvalid, n, path, "the value is not base64", fix)
		return nil
	}
	return data
}

func (d *decoder) time(n *yaml.Node, path string) metav1.Time {
	at, err := time.Parse(time.RFC3339, n.Value)
	// PyYAML and its kin write a time back with a space in it.
	if err != nil {
		at, err = time.Parse(time.RFC3339, strings.Replace(n.Value, " ", "T", 1))
	}
	if err != nil {
		d.reportValue(problem.ObjectInvalid, n, path, "the value is not a time", "write it as 2026-01-31T12:00:00Z")
	}
	return metav1.NewTime(at.UTC())
}
