package manifest

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// The limits of one file. A dump of 5,000 Ingresses with their Services uses about a fifth of the
// first two, and the deepest CRD schemas nest about 40 levels.
const (
	maxFileBytes = 64 << 20
	maxEntries   = 4_000_000
	maxDepth     = 200
	// maxAliased and maxAliasedBytes bound what aliases add when they are expanded.
	maxAliased      = 1_000_000
	maxAliasedBytes = maxFileBytes
)

func tooLarge() *fault {
	return &fault{1, fmt.Sprintf("the file is larger than the limit of %d MiB", maxFileBytes>>20), "split it into several files"}
}

func tooDeep(line int) *fault {
	return &fault{line, fmt.Sprintf("the nesting is deeper than the limit of %d levels", maxDepth), "remove the nesting, or the alias that refers to itself"}
}

// checkEntries bounds the parser's memory before it runs. Every key and item needs one of these
// marks, so counting them can only overestimate.
func checkEntries(text []byte) *fault {
	marks := 0
	for _, mark := range []string{":", ",", "[", "{", "?", "- ", "-\t", "-\n", "-\r"} {
		marks += bytes.Count(text, []byte(mark))
	}
	if marks > maxEntries {
		return &fault{1, fmt.Sprintf("the file has more than the limit of %d keys and items", maxEntries), "split it into several files"}
	}
	return nil
}

// budget is what a file's aliases may still add.
type budget struct{ nodes, bytes int }

// newBudget gives one of the parts that a file is split into its share of the limits.
func newBudget(parts int) *budget { return &budget{maxAliased / parts, maxAliasedBytes / parts} }

// admit walks a document with its aliases expanded and refuses one that is too large or too deep, so the
// code that reads it afterwards needs no limits of its own.
func (b *budget) admit(doc *yaml.Node) *fault { return b.walk(doc, 0, 0) }

// walk is given the line of the alias that it is expanding, or 0.
func (b *budget) walk(n *yaml.Node, depth, aliasLine int) *fault {
	if depth > maxDepth {
		return tooDeep(n.Line)
	}
	if aliasLine > 0 {
		b.nodes--
		b.bytes -= len(n.Value)
		if b.nodes < 0 || b.bytes < 0 {
			return &fault{aliasLine, fmt.Sprintf("aliases expand to more than the limit of %d values or %d MiB", maxAliased, maxAliasedBytes>>20), "use fewer aliases inside anchors"}
		}
	}
	if n.Kind == yaml.AliasNode {
		if aliasLine == 0 {
			aliasLine = n.Line
		}
		return b.walk(n.Alias, depth+1, aliasLine)
	}
	for _, child := range n.Content {
		if f := b.walk(child, depth+1, aliasLine); f != nil {
			return f
		}
	}
	return nil
}
