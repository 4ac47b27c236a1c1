package snippet

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Edits are what a snippet does to a request and to its response.
type Edits struct {
	Request, Response model.HeaderEdits
	// OnSuccess are response headers for successes and redirects only.
	OnSuccess []model.Header
	// Host replaces the Host header.
	Host model.Text
	// Copies take headers of the auth server's answer to the backend.
	Copies []model.HeaderCopy
	// UserHeaders take the name whose password matched to the backend.
	UserHeaders []string
	// Quiet keeps the request out of the access log.
	Quiet bool
	// Upstream takes the place of the rule's backend.
	Upstream Upstream
	// Only, unless empty, takes the place of the rule's address lists.
	Only      []model.AddressRule
	SubFilter SubFilter
}

var (
	innerEdits = strings.Fields("add_header default_type expires more_clear_headers more_clear_input_headers more_set_headers more_set_input_headers")
	outerEdits = strings.Fields(`grpc_hide_header grpc_set_header proxy_hide_header proxy_set_header
		sub_filter sub_filter_last_modified sub_filter_once sub_filter_types`)
)

func (d directive) isEdit() bool {
	return !d.isBlock && (slices.Contains(innerEdits, d.name) || slices.Contains(outerEdits, d.name))
}

// isInnerEdit reports whether an if or a location can have the directive for itself.
func (d directive) isInnerEdit() bool {
	return !d.isBlock && (slices.Contains(innerEdits, d.name) || isPass(d) ||
		d.name == "access_log" && slices.Equal(d.args, []string{"off"}))
}

// inherit follows nginx, where one add_header in a block displaces all those around it.
func inherit(outer, inner []directive) []directive {
	displaced := func(d directive) bool {
		return (d.name == "add_header" || d.name == "expires" || strings.HasPrefix(d.name, "sub_filter")) &&
			slices.ContainsFunc(inner, func(own directive) bool { return own.name == d.name })
	}
	return append(slices.DeleteFunc(slices.Clone(outer), displaced), inner...)
}

// editor collects the Edits of one branch.
type editor struct {
	*parser
	Edits
	contentType string
}

func (r *runner) edit(b branch, skip func(directive) bool) *editor {
	e := &editor{parser: r.parser}
	e.Only, e.Upstream.Name = b.addresses, b.variables[upstreamVariable]
	for _, d := range inherit(r.outer, b.inner) {
		if !skip(d) {
			r.fail(d, e.header(r.expanded(d, b)))
		}
	}
	return e
}

func (r *runner) edits(b branch) Edits {
	return r.edit(b, func(directive) bool { return false }).Edits
}

// answerEdits need not wait for a status.
func (r *runner) answerEdits(b branch, status int) Edits {
	// An answer's length is the proxy's to state.
	e := r.edit(b, func(d directive) bool {
		return len(d.args) > 0 && strings.HasPrefix(strings.ToLower(d.args[0]), "content-length")
	})
	if e.contentType != "" {
		e.Response.Set = slices.Insert(e.Response.Set, 0, model.Header{Name: "Content-Type", Value: model.Literal(e.contentType)})
	}
	if status < http.StatusBadRequest {
		e.Response.Set = append(e.Response.Set, e.OnSuccess...)
	}
	return Edits{Response: e.Response, Quiet: e.Quiet}
}

func (e *editor) header(d directive) error {
	switch n := len(d.args); {
	case d.name == "access_log":
		e.Quiet = true
		return nil
	case d.name == "expires":
		return e.expires(strings.Join(d.args, " "))
	case n == 0:
		return errShape
	case isPass(d):
		return e.proxyPass(d)
	case strings.HasPrefix(d.name, "sub_filter"):
		return e.subFilter(d)
	case d.name == "default_type" && n == 1:
		e.contentType = d.args[0]
		return syntax.CheckHeaderValue(e.contentType)
	case d.name == "more_set_headers":
		return eachPair(d.args, func(name, value string) error { return e.setHeader(&e.Response, name, value, inResponse...) })
	case d.name == "more_set_input_headers":
		return eachPair(d.args, e.requestHeader)
	case d.name == "more_clear_headers" || n == 1 && (d.name == "proxy_hide_header" || d.name == "grpc_hide_header"):
		return e.clearHeaders(&e.Response, d.args)
	case d.name == "more_clear_input_headers":
		// ingress-nginx has copied the Host header by then, and sends that copy.
		isHost := func(name string) bool { return strings.EqualFold(name, "host") && e.context == Location }
		return e.clearHeaders(&e.Request, slices.DeleteFunc(d.args, isHost))
	case n == 2 && (d.name == "proxy_set_header" || d.name == "grpc_set_header"):
		return e.requestHeader(d.args[0], d.args[1])
	case d.name == "add_header" && (n == 2 || n == 3 && d.args[2] == "always"):
		return e.addHeader(d.args[0], d.args[1], n == 3)
	default:
		return errShape
	}
}

var inResponse = append([]model.Variable{model.VarPod}, syntax.ProxyOnly...)

// eachPair reads arguments of the form "Name: value". The name ends at the first colon or space.
func eachPair(args []string, apply func(name, value string) error) error {
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			return errors.New("the options that choose by status or type are not supported")
		}
		arg = strings.TrimSpace(arg)
		end := strings.IndexAny(arg+":", ": \t\r\n")
		// nginx would keep the colon of "Name : value" in the value, which nobody means.
		value := strings.TrimPrefix(strings.TrimSpace(arg[end:]), ":")
		if err := apply(arg[:end], strings.TrimSpace(value)); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) clearHeaders(edits *model.HeaderEdits, names []string) error {
	return eachPair(names, func(name, _ string) error {
		if strings.Contains(name, "*") {
			return errors.New("a wildcard header name is not supported")
		}
		return p.setHeader(edits, name, "")
	})
}

func (p *parser) parseHeader(name, value string, allowed ...model.Variable) (h model.Header, err error) {
	if h.Name, err = syntax.Header.Parse(name); err == nil {
		h.Value, err = p.text(value, allowed...)
	}
	return h, err
}

func (p *parser) setHeader(edits *model.HeaderEdits, name, value string, allowed ...model.Variable) error {
	h, err := p.parseHeader(name, value, allowed...)
	switch {
	case err != nil:
	case len(h.Value) == 0:
		edits.Remove = append(edits.Remove, name)
	default:
		edits.Set = append(edits.Set, h)
	}
	return err
}

func (e *editor) requestHeader(name, value string) (err error) {
	allowed := syntax.ProxyOnly
	if e.context == Auth {
		allowed = []model.Variable{model.VarEscapedURI}
	}
	variable := max(strings.Index(value, "$"), 0)
	switch lower := strings.ToLower(name); {
	case slices.Contains([]string{"upgrade", "connection"}, lower) || lower == "content-length" && (e.context == Auth || value == "$content_length"):
		return nil // The usual WebSocket and auth recipes ask for what happens anyway.
	case lower == "host":
		e.Host, err = e.text(value)
		return err
	case e.authHeader(value[variable:]) != "":
		if _, err = e.parseHeader(name, value[:variable]); err == nil {
			e.Copies = append(e.Copies, model.HeaderCopy{From: e.authHeader(value[variable:]), To: name, Prefix: value[:variable]})
		}
		return err
	case value == "$remote_user" && e.context == Location:
		if _, err = syntax.Header.Parse(name); err == nil {
			e.UserHeaders = append(e.UserHeaders, name)
		}
		return err
	default:
		return e.setHeader(&e.Request, name, value, allowed...)
	}
}

func (e *editor) addHeader(name, value string, always bool) error {
	if strings.EqualFold(name, "Set-Cookie") && e.authHeader(value) == "set-cookie" {
		return nil // The auth server's cookies are relayed anyway.
	}
	h, err := e.parseHeader(name, value, inResponse...)
	if err != nil || len(h.Value) == 0 {
		return err
	}
	// Only a constant can wait for the status. One made from the request goes on every response.
	if _, constant := h.Value.Constant(); always || !constant {
		e.Response.Add = append(e.Response.Add, h)
		return nil
	}
	e.OnSuccess = append(e.OnSuccess, h)
	return nil
}

func (e *editor) expires(value string) error {
	switch value {
	case "off":
		return nil
	case "max":
		value = "10y"
	}
	control := "no-cache"
	if value != "epoch" && !strings.HasPrefix(value, "-") {
		age, err := syntax.Time.Parse(strings.TrimPrefix(value, "+"))
		if err != nil {
			return errShape
		}
		control = fmt.Sprintf("max-age=%d", age/time.Second)
	}
	e.Response.Remove = append(e.Response.Remove, "Cache-Control", "Expires")
	return e.addHeader("Cache-Control", control, false)
}
