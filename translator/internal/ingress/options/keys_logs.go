package options

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/lib/nginxlog"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
)

// logging is what several keys say of the access log.
type logging struct {
	disabled, httpDisabled, streamDisabled bool
	// These are set when that key sends the log nowhere.
	pathOff, httpPathOff, streamPathOff bool
	escapeJSON, escapeNone              bool
}

var (
	standardStreams = []string{"/dev/stdout", "/dev/stderr", "/var/log/nginx/access.log", "/var/log/nginx/error.log"}
	nowhere         = []string{"/dev/null", "off"}
)

const (
	collectLogs = "collect the log of the Envoy container, and remove the key"
	// nginxLine, in place of a format, asks for the one that ingress-nginx has by default.
	nginxLine = "ingress-nginx"
)

var accessLogKeys = map[string]key{
	"disable-access-log":        flag(func(g *Global) *bool { return &g.logging.disabled }),
	"disable-http-access-log":   flag(func(g *Global) *bool { return &g.logging.httpDisabled }),
	"disable-stream-access-log": flag(func(g *Global) *bool { return &g.logging.streamDisabled }),
	"access-log-path":           logPath(func(g *Global) *bool { return &g.logging.pathOff }),
	"http-access-log-path":      logPath(func(g *Global) *bool { return &g.logging.httpPathOff }),
	"stream-access-log-path":    logPath(func(g *Global) *bool { return &g.logging.streamPathOff }),
	"log-format-escape-json":    flag(func(g *Global) *bool { return &g.logging.escapeJSON }),
	"log-format-escape-none":    flag(func(g *Global) *bool { return &g.logging.escapeNone }),
	"log-format-upstream": logFormat(nginxlog.DefaultFormat,
		func(g *Global) **model.LogFormat { return &g.Edge.LogFormat }),
	"log-format-stream": logFormat(nginxlog.DefaultStreamFormat,
		func(g *Global) **model.LogFormat { return &g.Edge.StreamLogFormat }),
	"skip-access-log-urls": {value: annotation.Parsed(
		"a comma-separated list of paths with their queries, or of regexes after ~ or ~*", parseUnlogged)},
	"enable-access-log-for-default-backend": setting(negated, func(g *Global) *bool { return &g.QuietUnclaimed }),
}

// logPath honours a path that discards the log. The image of ingress-nginx links its default paths
// to the standard streams.
func logPath(off func(*Global) *bool) key {
	k := cannot("the access log goes to standard output, and to no file", collectLogs, standardStreams...)
	refuse := k.value.Parse
	k.value.Parse = func(g *Global, s string) error {
		if *off(g) = slices.Contains(nowhere, s); *off(g) {
			return nil
		}
		return refuse(g, s)
	}
	return k
}

func logFormat(usual string, field func(*Global) **model.LogFormat) key {
	const accepts = "a log_format of nginx, or " + nginxLine + " for that controller's default"
	return key{value: annotation.Parsed(accepts, func(g *Global, s string) (err error) {
		if s == nginxLine {
			s = usual
		}
		*field(g), err = nginxlog.ParseFormat(s, model.EscapeDefault)
		return err
	})}
}

// parseUnlogged reads the keys of an nginx map: text to equal in any case, or a regex after ~ or ~*.
func parseUnlogged(g *Global, s string) error {
	var alternatives []string
	for entry := range strings.SplitSeq(s, ",") {
		entry = strings.Trim(strings.TrimSpace(entry), `"'`)
		if expr, ok := strings.CutPrefix(entry, "~*"); ok {
			alternatives = append(alternatives, "(?i:"+expr+")")
		} else if expr, ok := strings.CutPrefix(entry, "~"); ok {
			alternatives = append(alternatives, "(?:"+expr+")")
		} else if entry != "" {
			alternatives = append(alternatives, "(?i:^"+regexp.QuoteMeta(entry)+"$)")
		}
	}
	if len(alternatives) == 0 {
		return nil
	}
	p, err := pattern.Compile(strings.Join(alternatives, "|"), pattern.Mode{Subject: pattern.Text})
	g.Edge.UnloggedURIs = p.Regex
	return err
}

// resolveLogs follows nginx's configuration, in which a path for HTTP or for streams replaces the general one.
func (g *Global) resolveLogs() {
	l, edge := g.logging, &g.Edge
	written := func(name string) bool { return g.accepted[name] != "" }
	edge.AccessLog = !l.disabled && !l.httpDisabled && !l.httpPathOff && (written("http-access-log-path") || !l.pathOff)
	switch {
	case edge.LogFormat == nil:
	case l.escapeNone:
		edge.LogFormat.Escape = model.EscapeNone
	case l.escapeJSON:
		edge.LogFormat.Escape = model.EscapeJSON
	}
	// Sessions are logged only on request, since their lines would break a reader of the default JSON.
	switch hasPath := written("stream-access-log-path"); {
	case l.disabled, l.streamDisabled, l.streamPathOff, l.pathOff && !hasPath:
		edge.StreamLogFormat = nil
	case edge.StreamLogFormat == nil && (hasPath || written("disable-stream-access-log")):
		edge.StreamLogFormat, _ = nginxlog.ParseFormat(nginxlog.DefaultStreamFormat, model.EscapeDefault)
	}
}

// lackingLogVariables reports the variables that the proxy cannot log.
func (g *Global) lackingLogVariables() []problem.Problem {
	problems := lacking("log-format-stream", g.Edge.StreamLogFormat, model.StreamLogVariables, nil)
	if !g.Edge.AccessLog {
		return problems
	}
	return append(problems,
		lacking("log-format-upstream", g.Edge.LogFormat, model.RequestLogVariables, model.LogVariablePrefixes)...)
}

func lacking(name string, format *model.LogFormat, known, prefixes []string) []problem.Problem {
	if format == nil {
		return nil
	}
	var variables []string
	for _, p := range format.Parts {
		named := func(prefix string) bool { return p.Variable != prefix && strings.HasPrefix(p.Variable, prefix) }
		if p.Variable != "" && !slices.Contains(known, p.Variable) && !slices.ContainsFunc(prefixes, named) {
			variables = append(variables, "$"+p.Variable)
		}
	}
	if len(variables) == 0 {
		return nil
	}
	slices.Sort(variables)
	variables = slices.Compact(variables)
	instead := "the log has " + cmp.Or(format.Escape.Absent(), "nothing") + " for a variable without a value"
	for _, variable := range variables {
		if standIn := model.LogStandIns[variable[1:]]; standIn != "" {
			instead += ", and " + standIn + " for " + variable
		}
	}
	return []problem.Problem{{
		Code: problem.SettingDiffers, Key: name,
		Message: "Envoy has no value for " + strings.Join(variables, ", "),
		Instead: instead,
		Fix:     "nothing, unless a reader of the log needs the value",
	}}
}
