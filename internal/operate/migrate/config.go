package migrate

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
)

// refusedKey is an entry of the ConfigMap that Lintel cannot honour.
type refusedKey struct {
	name, value, why string
}

// refuseKeys takes the keys that Lintel refuses out of config, so that the new installation does not
// start with errors. A refused guard stays: without it, the paths that it closes would be open.
func (d *describer) refuseKeys() {
	flags, config := settings.Default(), d.Values.Config
	flags.ConfigMap = object.Ref{Kind: object.ConfigMap, Namespace: d.meta.Namespace, Name: "config"}
	translation, err := oneshot.FromObjects(flags, object.Change{Ref: flags.ConfigMap, Object: &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: flags.ConfigMap.Namespace, Name: flags.ConfigMap.Name},
		Data:       maps.Clone(config),
	}})
	if d.err = errors.Join(d.err, err); err != nil {
		return
	}
	for _, p := range slices.SortedFunc(slices.Values(translation.Problems()), problem.Compare) {
		value, present := config[p.Key]
		switch {
		case !present:
		case p.Closed:
			d.note("config.%s is kept although Lintel cannot honour it, so that what it guards stays closed: %s",
				p.Key, p.Message)
		case p.Unenforced:
			d.note("config.%s is kept, but requests are served without a part of it: %s", p.Key, p.Message)
		case whollyIgnored(p):
			delete(config, p.Key)
			d.Values.refused = append(d.Values.refused, refusedKey{p.Key, value, p.Message})
			d.note("config.%s is left out, and written as a comment: %s", p.Key, p.Message)
		}
	}
}

// whollyIgnored is false for a key that applies in part, as its problem then says what applies.
func whollyIgnored(p problem.Problem) bool {
	usual := problem.Problem{Code: p.Code}.On(p.Object)
	return (p.Code == problem.SettingRefused || p.Code == problem.SettingUnknown) && p.Instead == usual.Instead
}

// lineBreak is whatever ends a comment in YAML.
var lineBreak = regexp.MustCompile(`\r\n|[\n\r\x{85}\x{2028}\x{2029}]`)

// comment keeps users' text from becoming values.
func comment(text string) string {
	var b strings.Builder
	for _, line := range lineBreak.Split(strings.TrimSuffix(text, "\n"), -1) {
		b.WriteString("# " + strings.Map(func(r rune) rune {
			if r != '\t' && !unicode.IsPrint(r) {
				return unicode.ReplacementChar
			}
			return r
		}, line) + "\n")
	}
	return b.String()
}

// streams leaves out the entries of a TCP or UDP ConfigMap whose key is no port, which ingress-nginx
// skips and the chart refuses.
func (d *describer) streams(what string, entries map[string]string) {
	var skipped []string
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if !portNumber.MatchString(key) || entries[key] == "" {
			delete(entries, key)
			skipped = append(skipped, key)
		}
	}
	d.leftOut(what, skipped)
}

var portNumber = regexp.MustCompile(`^[1-9][0-9]{0,4}$`)
