package snippet

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const maxDepth = 8

// directive is a name, its arguments and perhaps a block.
type directive struct {
	name    string
	args    []string
	block   []directive
	isBlock bool
	// source is the name and the arguments as they were written.
	source string
	// at is its offset in the snippet.
	at int
	// key is the ConfigMap's key that holds it, and empty in an annotation.
	key string
	// lookup is set on what stands for the working out of a map or a geo. Its args are the texts that it reads.
	lookup *lookup
}

// position is where in the ConfigMap a directive starts.
type position struct {
	key string
	at  int
}

// written is the directive, fit to be shown in a problem with an Ingress.
func (d directive) written() string {
	if d.key != "" {
		return quoted(d.source) + " (in the ConfigMap's " + d.key + ")"
	}
	return quoted(d.source)
}

// scanner follows nginx's own rules: quotes and comments start only at the start of a word.
type scanner struct {
	rest string
	// length is that of the whole text.
	length int
	// token is the text from the start of the last token on, and first that from the start of its directive.
	token, first string
	// source is as much of the last directive as has been read.
	source string
}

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
	if s.token = s.rest; s.rest == "" {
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
			if words = append(words, t.text); len(words) == 1 {
				s.first = s.token
			}
			s.source = s.first[:len(s.first)-len(s.rest)]
			continue
		case len(words) == 0:
			return list, fmt.Errorf("it has a stray %q", t.mark)
		}
		d := directive{name: words[0], args: words[1:], isBlock: t.mark == '{', source: s.source, at: s.length - len(s.first)}
		if err := checkEnd(d); err != nil {
			return list, err
		}
		if m := s.splitCookieScript(d); m != nil {
			d, s.rest = directive{name: luaBlock, args: m[1:2], source: d.source, at: d.at}, s.rest[len(m[0]):]
		}
		if d.isBlock && strings.Contains(d.name, "_by_lua") {
			if !s.skipLua() {
				return list, notUnderstood(d)
			}
		} else if d.isBlock {
			if depth == maxDepth {
				return list, notUnderstood(d)
			}
			if d.block, err = s.block(depth + 1); err != nil {
				return list, err
			}
		}
		list, words = append(list, d), nil
	}
}

const luaBlock = "access_by_lua_block"

// splitCookie is the body of the script that relays the later parts of oauth2-proxy's session cookie.
var splitCookie = regexp.MustCompile(strings.ReplaceAll(`^ if\s+ngx\.var\.(\w+) ~= "" then\s+ngx\.header\["Set-Cookie"\] = "[-\w]+=" `+
	`\.\. ngx\.var\.(\w+) \.\. ngx\.var\.auth_cookie:match\("\(;\x20\.\*\)"\) end \}`, " ", `\s*`))

func (s *scanner) splitCookieScript(d directive) []string {
	if d.name != luaBlock || !d.isBlock {
		return nil
	}
	if m := splitCookie.FindStringSubmatch(s.rest); m != nil && m[1] == m[2] {
		return m
	}
	return nil
}

// luaToken finds a script's braces, and the comments and strings in which they do not count.
var luaToken = regexp.MustCompile(`(?:--)?\[=*\[|--.*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[{}]`)

// skipLua passes over a script, so that the obstacles after it are found too. It is false if that has no end.
func (s *scanner) skipLua() bool {
	for depth := 1; depth > 0; {
		at := luaToken.FindStringIndex(s.rest)
		if at == nil {
			return false
		}
		found := s.rest[at[0]:at[1]]
		s.rest = s.rest[at[1]:]
		switch opening := strings.TrimPrefix(found, "--"); {
		case found == "{":
			depth++
		case found == "}":
			depth--
		case strings.HasPrefix(strings.ReplaceAll(opening, "=", ""), "[["):
			_, s.rest, _ = strings.Cut(s.rest, strings.ReplaceAll(opening, "[", "]"))
		}
	}
	return true
}
