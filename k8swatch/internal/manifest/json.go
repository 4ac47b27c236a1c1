package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// jsonReader builds the nodes that the YAML parser would, lines included.
type jsonReader struct {
	text         []byte
	tokens       *json.Decoder
	offset, line int
}

var errTooDeep = errors.New("too deep")

// quotedCharacter is how encoding/json shows a character, which may be part of a secret.
var quotedCharacter = regexp.MustCompile(` '[\pL\pN]'`)

func jsonDocuments(text []byte) ([]*yaml.Node, *fault) {
	r := jsonReader{text: text, tokens: json.NewDecoder(bytes.NewReader(text)), line: 1}
	r.tokens.UseNumber()
	var docs []*yaml.Node
	for len(bytes.TrimLeft(text[r.offset:], jsonSpace)) > 0 {
		doc, err := r.value(0)
		if errors.Is(err, errTooDeep) {
			return nil, tooDeep(r.line)
		}
		if err != nil {
			return nil, r.fault(err)
		}
		docs = append(docs, doc)
	}
	return docs, nil
}

const jsonSpace = " \t\r\n"

func (r *jsonReader) fault(err error) *fault {
	message := quotedCharacter.ReplaceAllString(err.Error(), "")
	rest := bytes.TrimLeft(r.text[r.tokens.InputOffset():], jsonSpace)
	line := lineAt(r.text, len(r.text)-len(rest))
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		message, line = "it ends before its last bracket or quote", r.line
	}
	return &fault{line, "the JSON does not parse: " + message, "check the commas, quotes and brackets on this line and the one above; JSON has no comments"}
}

func (r *jsonReader) next() (json.Token, error) {
	token, err := r.tokens.Token()
	if err == nil {
		end := int(r.tokens.InputOffset())
		r.line += bytes.Count(r.text[r.offset:end], []byte("\n"))
		r.offset = end
	}
	return token, err
}

func (r *jsonReader) value(depth int) (*yaml.Node, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	token, err := r.next()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch t := token.(type) {
	case string:
		node.Tag, node.Value, node.Style = strTag, t, yaml.DoubleQuotedStyle
	case json.Number:
		node.Value = t.String()
	case bool:
		node.Value = strconv.FormatBool(t)
	case nil:
		node.Tag = nullTag
	case json.Delim:
		node.Kind = yaml.SequenceNode
		if t == '{' {
			node.Kind = yaml.MappingNode
		}
		for r.tokens.More() {
			child, err := r.value(depth + 1)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err = r.next()
	}
	return node, err
}
