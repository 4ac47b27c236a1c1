package ingress

import (
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/guard"
	"github.com/lintel-ingress/lintel/translator/internal/ingress/options"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// Config is the settings: flags over the ConfigMap over defaults.
type Config struct {
	Edge   *model.Edge
	global *options.Global
	// brokenClientKey, unless empty, is the malformed key without which the client may be mistaken.
	brokenClientKey string
}

// ParseConfig reads the flags and the ConfigMap.
func ParseConfig(view View) (*Config, []problem.Problem) {
	flags, r := view.Flags(), &resolve.Report{}
	var data map[string]string
	if !flags.ConfigMap.IsZero() {
		if configMap := view.ConfigMap(flags.ConfigMap); configMap != nil {
			data = configMap.Data
		}
	}
	global, problems := options.ParseGlobal(data)
	for _, p := range problems {
		r.Add(flags.ConfigMap, p)
	}
	headers := func(key, name string) []model.Header {
		if name == "" {
			return nil
		}
		list, faults := resolve.Headers(view, resolve.Name(object.ConfigMap, flags.ConfigMap.Namespace, name),
			func(value string) (model.Text, error) { return syntax.Text(value, syntax.ProxyOnly...) }, problem.SettingInvalid)
		for _, fault := range faults {
			r.Add(flags.ConfigMap, fault.AtKey(key, name).Applying(headersInstead(fault)))
		}
		return list
	}
	global.SetHeaderEdits(headers("proxy-set-headers", global.SetHeaders), headers("add-headers", global.AddHeaders))

	edge := global.Edge
	edge.Address, edge.HTTPPort, edge.HTTPSPort = flags.ListenAddress, flags.HTTPPort, flags.HTTPSPort
	edge.Sessions.SharedKeys = flags.SharedTicketKeys
	edge.Addresses = global.Defaults(true).Build(guard.Route{Blocked: global.BlockedRanges}).Addresses
	config := &Config{Edge: &edge, global: global}
	config.trustProxies(flags, r)
	config.trace(flags, r)
	if global.NoIPv6 && edge.Address.Is6() {
		const key = "disable-ipv6"
		r.Add(flags.ConfigMap, problem.Problem{Code: problem.SettingRefused, Key: key, Value: global.Written(key),
			Message: "the address is set by a flag", Instead: "Envoy listens on " + edge.Address.String(),
			Fix: "give --listen-address an IPv4 address"})
	}
	return config, r.Problems
}
