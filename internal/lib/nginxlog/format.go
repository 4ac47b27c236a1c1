// Package nginxlog reads nginx's log formats, and the lines that nginx writes in them.
package nginxlog

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lintel-ingress/lintel/internal/model"
)

// The formats that ingress-nginx has by default, for requests and for TCP and UDP sessions.
const (
	DefaultFormat = `$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" ` +
		`"$http_user_agent" $request_length $request_time [$proxy_upstream_name] [$proxy_alternative_upstream_name] ` +
		`$upstream_addr $upstream_response_length $upstream_response_time $upstream_status $req_id`
	DefaultStreamFormat = `[$remote_addr] [$time_local] $protocol $status $bytes_sent $bytes_received $session_time`
)

// The limits of a format. The proxy evaluates each variable for each request.
const (
	MaxLength    = 16 << 10
	MaxVariables = 200
)

var (
	// token is an escape, a quote that ends one string of nginx's and perhaps begins the next, or a variable.
	token   = regexp.MustCompile(`(?s)\\[\\'"trn]|'(?:\s+')?|\$(?:\{\w+\}|\w*)`)
	escapes = map[byte]string{'\\': `\`, '\'': "'", '"': `"`, 't': "\t", 'r': "\r", 'n': "\n"}
)

// ParseFormat reads a format as ingress-nginx's ConfigMap has it, which nginx reads between single quotes.
func ParseFormat(text string, escape model.LogEscape) (*model.LogFormat, error) {
	if len(text) > MaxLength {
		return nil, fmt.Errorf("it is longer than %d bytes", MaxLength)
	}
	if !utf8.ValidString(text) {
		return nil, errors.New("it is not UTF-8")
	}
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }) {
		return nil, errors.New("it has a control character")
	}
	format := &model.LogFormat{Escape: escape}
	read, variables := 0, 0
	for _, at := range token.FindAllStringIndex(text, -1) {
		addLiteral(format, text[read:at[0]])
		read = at[1]
		switch found := text[at[0]:at[1]]; {
		case found == "'":
			return nil, errors.New(`a single quote ends the format in nginx, unless it is written \'`)
		case found == "$":
			return nil, fmt.Errorf("the dollar at %.20q begins no variable", text[at[0]:])
		case found[0] == '\\':
			addLiteral(format, escapes[found[1]])
		case found[0] == '$':
			format.Parts = append(format.Parts, model.LogPart{Variable: strings.ToLower(strings.Trim(found, "${}"))})
			variables++
		}
	}
	if variables > MaxVariables {
		return nil, fmt.Errorf("it has more than %d variables", MaxVariables)
	}
	addLiteral(format, text[read:])
	return format, nil
}

func addLiteral(format *model.LogFormat, text string) {
	if last := len(format.Parts) - 1; last >= 0 && format.Parts[last].Variable == "" {
		format.Parts[last].Literal += text
	} else if text != "" {
		format.Parts = append(format.Parts, model.LogPart{Literal: text})
	}
}
