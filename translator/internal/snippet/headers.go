package snippet

import (
	"errors"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// header applies a directive that edits headers.
func (s *Snippet) header(d directive) error {
	switch n := len(d.args); {
	case n == 0 || strings.HasPrefix(d.args[0], "-"):
		return errShape
	case d.name == "more_set_headers":
		return eachPair(d.args, func(name, value string) error { return set(&s.Response, name, value) })
	case d.name == "more_set_input_headers":
		return eachPair(d.args, s.requestHeader)
	case d.name == "more_clear_headers" || n == 1 && (d.name == "proxy_hide_header" || d.name == "grpc_hide_header"):
		return clearHeaders(&s.Response, d.args)
	case d.name == "more_clear_input_headers":
		return clearHeaders(&s.Request, d.args)
	case n == 2 && (d.name == "proxy_set_header" || d.name == "grpc_set_header"):
		return s.requestHeader(d.args[0], d.args[1])
	case d.name == "add_header" && (n == 2 || n == 3 && d.args[2] == "always"):
		return s.addHeader(d.args[0], d.args[1], n == 3)
	default:
		return errShape
	}
}

// eachPair reads arguments of the form "Name: value".
func eachPair(args []string, apply func(name, value string) error) error {
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			return errShape
		}
		name, value, _ := strings.Cut(arg, ":")
		if err := apply(strings.TrimSpace(name), strings.TrimSpace(value)); err != nil {
			return err
		}
	}
	return nil
}

func clearHeaders(edits *model.HeaderEdits, names []string) error {
	return eachPair(names, func(name, _ string) error {
		if strings.Contains(name, "*") {
			return errors.New("a wildcard header name is not supported")
		}
		return set(edits, name, "")
	})
}

func parseHeader(name, value string, allowed ...model.Variable) (h model.Header, err error) {
	if h.Name, err = syntax.Header.Parse(name); err == nil {
		h.Value, err = syntax.Text(value, allowed...)
	}
	return h, err
}

func set(edits *model.HeaderEdits, name, value string, allowed ...model.Variable) error {
	h, err := parseHeader(name, value, allowed...)
	switch {
	case err != nil:
	case value == "":
		edits.Remove = append(edits.Remove, name)
	default:
		edits.Set = append(edits.Set, h)
	}
	return err
}

func (s *Snippet) requestHeader(name, value string) (err error) {
	var allowed []model.Variable
	if s.context == Auth {
		allowed = []model.Variable{model.VarEscapedURI}
	}
	variable := max(strings.Index(value, "$"), 0)
	switch lower := strings.ToLower(name); {
	case slices.Contains([]string{"upgrade", "connection"}, lower) || lower == "content-length" && s.context == Auth:
		return nil // The usual WebSocket and auth recipes ask for what happens anyway.
	case lower == "host":
		s.Host, err = syntax.Text(value)
		return err
	case s.authVariables[value[variable:]] != "":
		if _, err = parseHeader(name, value[:variable]); err == nil {
			s.Copies = append(s.Copies, model.HeaderCopy{From: s.authVariables[value[variable:]], To: name, Prefix: value[:variable]})
		}
		return err
	case value == "$remote_user" && s.context == Location:
		if _, err = syntax.Header.Parse(name); err == nil {
			s.UserHeaders = append(s.UserHeaders, name)
		}
		return err
	default:
		return set(&s.Request, name, value, allowed...)
	}
}

func (s *Snippet) addHeader(name, value string, always bool) error {
	if strings.EqualFold(name, "Set-Cookie") && s.authVariables[value] == "set-cookie" {
		return nil // The auth server's cookies are relayed anyway.
	}
	h, err := parseHeader(name, value)
	if err != nil || value == "" {
		return err
	}
	// Only a constant can wait for the status. One made from the request goes on every response.
	if _, constant := h.Value.Constant(); always || !constant {
		s.Response.Add = append(s.Response.Add, h)
		return nil
	}
	s.OnSuccess = append(s.OnSuccess, h)
	return nil
}
