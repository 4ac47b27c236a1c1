// Package logformat turns nginx's log formats into Envoy's access logs.
//
// Envoy's text format escapes nothing, and its JSON format sorts the keys and picks its own types. So the
// text format is used, and every value that a client, a backend or a tenant can choose is escaped in CEL.
package logformat

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	accesslogv3 "github.com/envoyproxy/go-control-plane/envoy/config/accesslog/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	streamv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/access_loggers/stream/v3"
	celv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/formatter/cel/v3"

	"github.com/lintel-ingress/lintel/envoy/internal/pack"
	"github.com/lintel-ingress/lintel/internal/model"
)

// stdout writes the format's lines. The operator of a variable is empty if Envoy lacks it.
func stdout(format *model.LogFormat, operator func(variable string) string) *accesslogv3.AccessLog {
	var line strings.Builder
	for _, p := range format.Parts {
		if p.Variable == "" {
			line.WriteString(strings.ReplaceAll(p.Literal, "%", "%%"))
		} else if op := operator(p.Variable); op != "" {
			line.WriteString(op)
		} else {
			line.WriteString(cmp.Or(model.LogStandIns[p.Variable], format.Escape.Absent()))
		}
	}
	withStrings := &celv3.Cel{CelConfig: &corev3.CelExpressionConfig{
		EnableStringConversion: true, EnableStringConcat: true, EnableStringFunctions: true,
	}}
	config := &streamv3.StdoutAccessLog{AccessLogFormat: &streamv3.StdoutAccessLog_LogFormat{
		LogFormat: &corev3.SubstitutionFormatString{
			Format: &corev3.SubstitutionFormatString_TextFormatSource{TextFormatSource: pack.Inline(line.String() + "\n")},
			// Otherwise an operator without a value is a dash. So is an expression that fails, as on a missing key.
			OmitEmptyValues: format.Escape.Absent() == "",
			Formatters:      []*corev3.TypedExtensionConfig{pack.Extension("envoy.formatter.cel", withStrings)},
		},
	}}
	return &accesslogv3.AccessLog{
		Name: "stdout", ConfigType: &accesslogv3.AccessLog_TypedConfig{TypedConfig: pack.Any(config)},
	}
}

// common are the operators that requests and sessions share.
var common = map[string]string{
	"time_local":    "%EMIT_TIME(%d/%b/%Y:%H:%M:%S +0000)%",
	"time_iso8601":  "%EMIT_TIME(%Y-%m-%dT%H:%M:%S+00:00)%",
	"msec":          "%EMIT_TIME(%s.%3f)%",
	"remote_addr":   "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%",
	"remote_port":   "%DOWNSTREAM_REMOTE_PORT%",
	"server_addr":   "%DOWNSTREAM_DIRECT_LOCAL_ADDRESS_WITHOUT_PORT%",
	"connection":    "%CONNECTION_ID%",
	"hostname":      "%HOSTNAME%",
	"upstream_addr": "%UPSTREAM_HOST%",
}

// replacements are in the order in which they are made. Envoy refuses every other control character in a
// header, so no value from one can end a line.
var replacements = map[model.LogEscape][][2]string{
	model.EscapeDefault: {{`\`, `\x5C`}, {`"`, `\x22`}, {"\t", `\x09`}},
	model.EscapeJSON:    {{`\`, `\\`}, {`"`, `\"`}, {"\t", `\t`}},
}

// escaped is an operator for an expression whose value comes from a header.
func escaped(expression string, escape model.LogEscape) string {
	expression = "(" + expression + ")"
	for _, r := range replacements[escape] {
		expression += ".replace(" + strconv.Quote(r[0]) + ", " + strconv.Quote(r[1]) + ")"
	}
	return pack.CEL(expression)
}

// printable is for text that is no header, and so may have any byte. Empty text counts as no value, and so does
// text with a control character.
func printable(expression string) string {
	return when(expression+".matches('^[[:^cntrl:]]+$')", expression)
}

// when has a value only if the condition holds. CEL's null would be logged as a word, so the other branch fails.
func when(condition, expression string) string {
	return "(" + condition + " ? " + expression + " : request.absent)"
}

// seconds is an operator for a duration, with three decimals.
func seconds(duration string) string {
	return pack.CEL(fmt.Sprintf(
		"string(%[1]s.getSeconds()) + '.' + string(1000 + %[1]s.getMilliseconds() %% 1000).substring(1)", duration))
}
