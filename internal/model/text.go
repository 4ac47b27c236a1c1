package model

import (
	"strconv"
	"strings"
)

// Text is a string with parts of the request in it. Users' text is only ever a Literal, so it can
// never be read as a format or a script.
type Text []Part

// Part is a literal or a variable.
type Part struct {
	Literal  string   `json:"literal,omitempty"`
	Variable Variable `json:"variable,omitempty"`
	// Name picks the header (lower case), cookie or argument.
	Name string `json:"name,omitempty"`
	// Group picks the Capture, 1 to 9.
	Group int `json:"group,omitempty"`
	// Regex, unless empty, takes the place of Route.Captures for this Capture, in any text.
	Regex string `json:"regex,omitempty"`
}

// CapturesPath reports whether the part is a group of a regex over the path.
func (p Part) CapturesPath() bool { return p.Variable == VarCapture && p.Name == "" }

// Variable is a part of the request.
type Variable string

// The variables.
const (
	// VarHostname is the Host header without its port; VarAuthority is the header as sent.
	VarHostname  Variable = "hostname"
	VarAuthority Variable = "authority"
	// VarScheme is as the client saw it: the x-forwarded-proto header, which the proxy has vetted.
	VarScheme Variable = "scheme"
	VarMethod Variable = "method"
	// VarURI is the path and query. VarTrimmedURI lacks one final slash.
	VarURI        Variable = "uri"
	VarTrimmedURI Variable = "trimmedURI"
	// VarEscapedURI is VarURI with all but letters, digits and -._~ escaped. Only the agent has it.
	VarEscapedURI Variable = "escapedURI"
	VarPath       Variable = "path"
	// VarQuery lacks the question mark; VarQuerySuffix has it, unless there is no query.
	VarQuery       Variable = "query"
	VarQuerySuffix Variable = "querySuffix"
	VarClient      Variable = "client"
	VarRequestID   Variable = "requestID"
	VarHeader      Variable = "header"
	VarCookie      Variable = "cookie"
	VarArgument    Variable = "argument"
	// VarCapture is a group of Route.Captures, matched against the path or, in a redirect, against
	// the header that Name picks. The agent lacks it.
	VarCapture Variable = "capture"
	// The client certificate: its subject, its issuer, and all of it as URL-encoded PEM.
	VarCertSubject Variable = "certSubject"
	VarCertIssuer  Variable = "certIssuer"
	VarCertPEM     Variable = "certPEM"

	// The agent lacks the rest. VarTime is when the request began, in seconds since 1970 with three decimals.
	VarTime       Variable = "time"
	VarClientPort Variable = "clientPort"
	VarTLSVersion Variable = "tlsVersion"
	VarCertSHA1   Variable = "certSHA1"
	// VarPod is the address and port that answered, so only a response has it.
	VarPod Variable = "pod"
)

// Literal is a Text without variables.
func Literal(s string) Text { return Text{{Literal: s}} }

// Var is a Text of one variable.
func Var(v Variable) Text { return Text{{Variable: v}} }

// Constant returns the text if it has no variable.
func (t Text) Constant() (string, bool) {
	constant := true
	s := t.Expand(func(Part) string { constant = false; return "" })
	return s, constant
}

// Expand fills in the variables.
func (t Text) Expand(value func(Part) string) string {
	var b strings.Builder
	for _, p := range t {
		if p.Variable == "" {
			b.WriteString(p.Literal)
		} else {
			b.WriteString(value(p))
		}
	}
	return b.String()
}

// String shows variables in braces, for people.
func (t Text) String() string {
	return t.Expand(func(p Part) string {
		if p.Variable == VarCapture {
			return "$" + strconv.Itoa(p.Group)
		}
		return "{" + strings.TrimSpace(string(p.Variable)+" "+p.Name) + "}"
	})
}

// OfQuery reports whether the part is the query, or one of its arguments.
func (p Part) OfQuery() bool {
	return p.Variable == VarQuery || p.Variable == VarQuerySuffix || p.Variable == VarArgument
}
