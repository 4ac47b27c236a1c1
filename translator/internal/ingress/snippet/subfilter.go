package snippet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// SubFilter is what the sub_filter directives of one block say. What they leave unsaid is zero.
type SubFilter struct {
	Pairs []model.Substitution
	Types []string
	// Once and LastModified are "on" or "off".
	Once, LastModified string
}

// The proxy searches every chunk of a body for each text.
const (
	maxSubstitutions = 64
	maxSought        = 1 << 10
)

// Within completes the settings with those of the enclosing block. It is nil if nothing is replaced.
func (f SubFilter) Within(outer SubFilter, known syntax.Route) *model.BodyEdits {
	if f.Pairs == nil {
		f.Pairs = outer.Pairs
	}
	if f.Pairs == nil {
		return nil
	}
	if f.Types == nil {
		f.Types = outer.Types
	}
	edits := &model.BodyEdits{
		Once:           cmp.Or(f.Once, outer.Once) != "off",
		KeepValidators: cmp.Or(f.LastModified, outer.LastModified) == "on",
	}
	if !slices.Contains(f.Types, "*") {
		edits.Types = slices.Compact(slices.Sorted(slices.Values(append([]string{"text/html"}, f.Types...))))
	}
	for _, pair := range f.Pairs {
		edits.Substitutions = append(edits.Substitutions,
			model.Substitution{From: known.Bind(pair.From), To: known.Bind(pair.To)})
	}
	return edits
}

// Size is about the bytes that the settings add to a route.
func (f SubFilter) Size() int {
	bytes := len(f.Once) + len(f.LastModified) + len(strings.Join(f.Types, " "))
	for _, pair := range f.Pairs {
		bytes += len(pair.From.String()) + len(pair.To.String()) + entryBytes
	}
	return bytes
}

func (e *editor) subFilter(d directive) error {
	f, value := &e.SubFilter, strings.ToLower(strings.Join(d.args, " "))
	switch isSwitch := value == "on" || value == "off"; {
	case d.name == "sub_filter_once" && isSwitch:
		f.Once = value
	case d.name == "sub_filter_last_modified" && isSwitch:
		f.LastModified = value
	case d.name == "sub_filter_types" && utf8.ValidString(value):
		f.Types = append(f.Types, strings.Fields(value)...)
	case d.name != "sub_filter" || len(d.args) != 2 || d.args[0] == "":
		return errShape
	case len(f.Pairs) == maxSubstitutions || len(d.args[0]) > maxSought:
		return fmt.Errorf("at most %d texts of %d bytes each can be sought", maxSubstitutions, maxSought)
	default:
		from, fromErr := e.bodyText(d.args[0])
		to, toErr := e.bodyText(d.args[1])
		if err := cmp.Or(fromErr, toErr); err != nil {
			return err
		}
		f.Pairs = append(f.Pairs, model.Substitution{From: from, To: to})
	}
	return nil
}

// bodyText may have line breaks, which a header may not.
func (p *parser) bodyText(s string) (text model.Text, err error) {
	for s != "" {
		end := strings.IndexAny(s+"\n", "\r\n")
		line, err := p.text(s[:end], syntax.ProxyOnly...)
		if err != nil {
			return nil, err
		}
		rest := strings.TrimLeft(s[end:], "\r\n")
		text, s = slices.Concat(text, line, model.Literal(s[end:len(s)-len(rest)])), rest
	}
	if !syntax.Fits(text) {
		return nil, errors.New("its text is too long, or has too many variables")
	}
	return text, nil
}
