package manifest

import (
	"bytes"
	"cmp"
	"regexp"
	"runtime"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// minPart is the least text that is worth a processor of its own.
const minPart = 256 << 10

// split cuts a large file between documents, into a part for each processor. A part starts with a
// blank line for each line before it, so its lines have their true numbers.
func split(text []byte) (parts [][]byte) {
	size := max(minPart, len(text)/runtime.GOMAXPROCS(0))
	for start := 0; start < len(text); {
		end := len(text)
		if start+size < end {
			if at := documentStart.FindIndex(text[start+size:]); at != nil {
				end = start + size + at[0] + 1
			}
		}
		parts = append(parts, slices.Concat(bytes.Repeat([]byte("\n"), lineAt(text, start)-1), text[start:end]))
		start = end
	}
	return parts
}

// documentStart cannot be anything else in YAML, not even inside a quoted or a block value.
var documentStart = regexp.MustCompile(`\n---[ \t\r\n]`)

// parse reads a file's text. Splitting it only saves time: if a part fails, perhaps because it uses an
// anchor from another part, the whole text is parsed again in one piece.
func parse(name string, text []byte, namespace string) (*File, *fault) {
	read := func(text []byte, limits *budget) (*File, *fault) {
		r := reader{File: &File{Name: name}, namespace: namespace}
		return r.File, documents(text, limits, func(doc *yaml.Node) { r.document(doc, metav1.TypeMeta{}) })
	}
	if parts := split(text); len(parts) > 1 {
		files, faults := make([]*File, len(parts)), make([]*fault, len(parts))
		var readers sync.WaitGroup
		for i, part := range parts {
			readers.Go(func() { files[i], faults[i] = read(part, newBudget(len(parts))) })
		}
		readers.Wait()
		if cmp.Or(faults...) == nil {
			whole := &File{Name: name}
			for _, f := range files {
				whole.Entries, whole.Problems = append(whole.Entries, f.Entries...), append(whole.Problems, f.Problems...)
				whole.Partial, whole.objects = whole.Partial || f.Partial, whole.objects+f.objects
			}
			return whole, nil
		}
	}
	return read(text, newBudget(1))
}
