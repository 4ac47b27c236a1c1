package diff

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"reflect"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
)

// differingFields names the fields in which two values of the model differ, such as "forward.rewrite".
// It walks them by reflection, so a field that is added to the model counts until significant leaves it out.
// It gives no values, since they may be secret.
func differingFields[T any](a, b T) []string {
	fields := differing(reflect.ValueOf(a), reflect.ValueOf(b))
	slices.Sort(fields)
	return slices.Compact(fields)
}

// significant clears the parts of a value that no request can notice.
func significant(v reflect.Value) reflect.Value {
	switch x := v.Interface().(type) {
	case model.Source:
		return reflect.ValueOf(model.Source{})
	case model.Route:
		// Logs and metrics name the route's object, so that counts, unlike any other source.
		x.Why = ""
		return reflect.ValueOf(struct {
			model.Route
			Object string `json:"source"`
		}{x, x.Source.Object.String()})
	case model.Host:
		x.Losers = nil
		return reflect.ValueOf(x)
	case model.Certificate:
		// Generated certificates and stand-ins get a new key in each translation.
		if x.Source.Object.IsZero() || isStandIn(x.Chain) {
			x = model.Certificate{Default: x.Default}
		}
		return reflect.ValueOf(x)
	case model.Authority:
		if isStandIn(x.CA) {
			x.CA = nil
		}
		return reflect.ValueOf(x)
	}
	return v
}

func isStandIn(chain []byte) bool {
	block, _ := pem.Decode(chain)
	if block == nil || !bytes.Contains(block.Bytes, []byte(oneshot.StandIn)) {
		return false
	}
	c, err := x509.ParseCertificate(block.Bytes)
	return err == nil && c.Subject.CommonName == oneshot.StandIn
}

// differing returns an empty name for values that differ as a whole.
func differing(a, b reflect.Value) (fields []string) {
	whole := []string{""}
	switch kind := a.Kind(); {
	case reflect.DeepEqual(a.Interface(), b.Interface()):
	case kind == reflect.Pointer && !a.IsNil() && !b.IsNil():
		return differing(a.Elem(), b.Elem())
	case kind == reflect.Slice && a.Len() == b.Len() && a.Type().Elem().Kind() != reflect.Uint8:
		for i := range a.Len() {
			fields = append(fields, differing(a.Index(i), b.Index(i))...)
		}
	case kind == reflect.Map && a.Len() == b.Len():
		for key, value := range a.Seq2() {
			if !b.MapIndex(key).IsValid() {
				return whole
			}
			fields = append(fields, differing(value, b.MapIndex(key))...)
		}
	case kind == reflect.Struct && !slices.ContainsFunc(reflect.VisibleFields(a.Type()), unexported):
		return differingInStruct(significant(a), significant(b))
	default:
		return whole
	}
	return fields
}

func unexported(f reflect.StructField) bool { return !f.IsExported() }

func differingInStruct(a, b reflect.Value) (fields []string) {
	for i := range a.NumField() {
		f := a.Type().Field(i)
		if f.Anonymous && f.Type.Kind() == reflect.Struct {
			fields = append(fields, differingInStruct(a.Field(i), b.Field(i))...)
			continue
		}
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		name = cmp.Or(strings.TrimPrefix(name, "-"), strings.ToLower(f.Name))
		for _, inner := range differing(a.Field(i), b.Field(i)) {
			fields = append(fields, strings.TrimSuffix(name+"."+inner, "."))
		}
	}
	return fields
}

// details reports fields that differ in a way that nothing else has put into words.
func (r *Report) details(c Change, fields []string) {
	if len(fields) > 0 {
		c.Subject = cmp.Or(c.Subject, "details")
		r.changed(c, "", "a change in "+cmp.Or(strings.Trim(strings.Join(fields, ", "), ", "), "the routes"))
	}
}

// reports runs a comparison, and says whether it found anything.
func (r *Report) reports(compare func()) bool {
	count := len(r.Changes)
	compare()
	return len(r.Changes) > count
}
