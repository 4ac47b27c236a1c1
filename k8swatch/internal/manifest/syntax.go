package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// fault is why a whole file is unusable.
type fault struct {
	line         int
	message, fix string
}

// decodeText gives a file's bytes as UTF-8.
func decodeText(data []byte) ([]byte, *fault) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, &fault{1, "the file is not text: " + err.Error(), "save it as UTF-8"}
	}
	// YAML lets every document start with a byte order mark, as in files joined by cat.
	text = bytes.ReplaceAll(text, []byte("\n\ufeff"), []byte("\n"))
	return text, checkText(text)
}

// documents hands each document to visit, once it is known to be within the limits.
func documents(text []byte, limits *budget, visit func(*yaml.Node)) *fault {
	bounded := func(doc *yaml.Node) *fault {
		f := limits.admit(doc)
		if f == nil {
			visit(doc)
		}
		return f
	}
	if !jsonStart.Match(text) {
		return yamlDocuments(text, bounded)
	}
	// JSON is almost YAML, but for streams of values and some escapes. What only looks like JSON,
	// such as JSON under "---" lines, is left to the YAML parser.
	docs, jsonFault := jsonDocuments(text)
	if jsonFault != nil {
		if yamlError(text) != "" {
			return jsonFault
		}
		return yamlDocuments(text, bounded)
	}
	for _, doc := range docs {
		if f := bounded(doc); f != nil {
			return f
		}
	}
	return nil
}

var jsonStart = regexp.MustCompile(`^\s*(\[\s*)?\{\s*"`)

// checkText finds the line of a character that the parser would refuse without saying where.
func checkText(text []byte) *fault {
	if f := checkEntries(text); f != nil {
		return f
	}
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		switch {
		case r == utf8.RuneError && size == 1, r == 0:
			return &fault{lineAt(text, i), "the file is not UTF-8, nor UTF-16 with a byte order mark", "save it as UTF-8"}
		case r < ' ' && r != '\n' && r != '\r' && r != '\t':
			return &fault{lineAt(text, i), fmt.Sprintf("the line holds the control character %U", r),
				"remove it, or unpack the file if it is compressed"}
		}
		i += size
	}
	return nil
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
}

func yamlDocuments(text []byte, visit func(*yaml.Node) *fault) *fault {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	lastGood := 1
	for {
		var doc yaml.Node
		err := decoder.Decode(&doc)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return syntaxFault(text, lastGood, err)
		}
		lastGood = doc.Line
		for _, root := range doc.Content {
			if f := visit(root); f != nil {
				return f
			}
		}
	}
}

var yamlErrorForm = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

func splitError(err error) (line int, message string) {
	parts := yamlErrorForm.FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(parts[1]) // Zero when the parser names no line.
	return line, parts[2]
}

// yamlError is the parser's first complaint about the text, without its line.
func yamlError(text []byte) string {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return ""
		} else if err != nil {
			_, message := splitError(err)
			return message
		}
	}
}

// searchWindow bounds the text that is parsed again to find a faulty line.
const searchWindow = 512 << 10

// syntaxFault places an error. The parser names the line where the enclosing block starts, which
// can be far above the mistake, so we look for the shortest text that fails in the same way.
func syntaxFault(text []byte, from int, err error) *fault {
	line, message := splitError(err)
	lines := bytes.SplitAfter(text, []byte("\n"))
	window := lines[min(from, len(lines))-1:]
	size := 0
	for i, l := range window {
		if size += len(l); size > searchWindow {
			window = window[:i]
			break
		}
	}
	first := min(max(line-from, 0), len(window))
	n := first + sort.Search(len(window)-first, func(i int) bool {
		return yamlError(bytes.Join(window[:first+i+1], nil)) == message
	})
	if n < len(window) {
		line = from + n
	}
	line = min(max(line, 1), len(lines))
	return describeSyntax(line, message, string(lines[line-1]), string(bytes.Join(lines[max(line-4, 0):line], nil)))
}

var slashComment = regexp.MustCompile(`(?m)^\s*/[/*]`)

const renderFirst = "this looks like a template: render it first, as with helm template"

// describeSyntax names the likely cause, from the line and the few up to it. It never quotes them,
// as they may hold a secret.
func describeSyntax(line int, message, text, nearby string) *fault {
	f := &fault{line, "the YAML does not parse: " + message, "check the indentation, quotes and brackets on this line and the one above"}
	indent := text[:len(text)-len(strings.TrimLeft(text, " \t\u00a0"))]
	switch {
	case strings.HasPrefix(message, "unknown anchor"):
		f.message, f.fix = "a value starts with * but names no anchor", "put the value in quotes, or define the anchor above it"
	case strings.Contains(message, "exceeded max depth"):
		return tooDeep(line)
	case strings.Contains(text, "{{"):
		f.fix = renderFirst
	case strings.HasPrefix(text, "<<<<<<<"), strings.HasPrefix(text, "======="), strings.HasPrefix(text, ">>>>>>>"):
		f.fix = "resolve the merge conflict"
	case strings.Contains(indent, "\t"):
		f.fix = "indent with spaces, not tabs"
	case strings.HasPrefix(text, "```"):
		f.fix = "remove the Markdown fences (```)"
	case strings.Contains(nearby, "\u00a0"):
		f.fix = "replace the no-break spaces (U+00A0) on this line or just above it with plain ones"
	case slashComment.MatchString(nearby):
		f.fix = "remove the comment on this line or just above it: JSON has none, and YAML's start with #"
	case strings.Contains(message, "escape"):
		f.fix = "put the value in single quotes, where a backslash is just a backslash"
	case strings.Contains(text, ": *"):
		f.fix = "put a value that starts with * in quotes"
	}
	return f
}
