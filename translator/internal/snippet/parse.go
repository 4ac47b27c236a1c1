package snippet

import (
	"errors"
	"fmt"
	"strings"
)

const maxDepth = 8

// directive is a name, its arguments and perhaps a block.
type directive struct {
	name    string
	args    []string
	block   []directive
	isBlock bool
}

// scanner follows nginx's own rules: quotes and comments start only at the start of a word.
type scanner struct{ rest string }

type token struct {
	text string
	// mark is ';', '{' or '}' for punctuation, and 0 for a word.
	mark byte
}

var errEnd = errors.New("end of the snippet")

func (s *scanner) next() (token, error) {
	for {
		s.rest = strings.TrimLeft(s.rest, " \t\r\n")
		if !strings.HasPrefix(s.rest, "#") {
			break
		}
		_, s.rest, _ = strings.Cut(s.rest, "\n")
	}
	if s.rest == "" {
		return token{}, errEnd
	}
	switch first := s.rest[0]; first {
	case ';', '{', '}':
		s.rest = s.rest[1:]
		return token{mark: first}, nil
	case '"', '\'':
		s.rest = s.rest[1:]
		return s.word(first)
	default:
		return s.word(0)
	}
}

func (s *scanner) word(quote byte) (token, error) {
	var b strings.Builder
	for i := 0; i < len(s.rest); i++ {
		switch c := s.rest[i]; {
		case c == '\\' && i+1 < len(s.rest):
			i++
			if at := strings.IndexByte(`"'\trn`, s.rest[i]); at >= 0 {
				b.WriteByte("\"'\\\t\r\n"[at])
			} else {
				b.WriteString(s.rest[i-1 : i+1])
			}
		case quote != 0 && c == quote:
			s.rest = s.rest[i+1:]
			return token{text: b.String()}, nil
		case quote == 0 && (strings.IndexByte(" \t\r\n;", c) >= 0 || c == '{' && s.rest[i-1] != '$'):
			s.rest = s.rest[i:]
			return token{text: b.String()}, nil
		default:
			b.WriteByte(c)
		}
	}
	if quote != 0 {
		return token{}, errors.New("a quote is not closed")
	}
	s.rest = ""
	return token{text: b.String()}, nil
}

// block reads directives up to a closing brace or, at depth 0, the end.
func (s *scanner) block(depth int) ([]directive, error) {
	var list []directive
	var words []string
	for {
		t, err := s.next()
		ended := errors.Is(err, errEnd)
		switch {
		case err != nil && !ended:
			return list, err
		case (ended || t.mark == '}') && len(words) > 0:
			return list, fmt.Errorf("the directive %.40q lacks its semicolon", words[0])
		case ended || t.mark == '}':
			if ended != (depth == 0) {
				return list, errors.New("its braces do not match")
			}
			return list, nil
		case t.mark == 0:
			words = append(words, t.text)
			continue
		case len(words) == 0:
			return list, fmt.Errorf("it has a stray %q", t.mark)
		}
		d := directive{name: words[0], args: words[1:], isBlock: t.mark == '{'}
		if d.isBlock {
			// A script's braces follow other rules, so nothing after it can be trusted.
			if depth == maxDepth || strings.Contains(d.name, "_by_lua") {
				return list, notUnderstood(d)
			}
			if d.block, err = s.block(depth + 1); err != nil {
				return list, err
			}
		}
		list, words = append(list, d), nil
	}
}

func notUnderstood(d directive) error {
	return fmt.Errorf("the directive %.40q is not understood", d.name)
}
