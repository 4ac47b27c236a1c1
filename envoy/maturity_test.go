package envoy_test

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

// Envoy gives each extension a status in source/extensions/extensions_metadata.yaml, and marks single fields of its
// API as work in progress. Its binary tells neither, so they are noted here, and a new extension must be looked up.

// stableExtensions are packages of Envoy's API, below envoy/extensions.
var stableExtensions = strings.Fields(`
	access_loggers/stream clusters/common/dns clusters/dns compression/brotli/compressor compression/gzip/compressor
	filters/http/bandwidth_limit filters/http/compressor filters/http/ext_authz filters/http/ext_proc filters/http/fault
	filters/http/header_to_metadata filters/http/lua filters/http/ratelimit filters/http/rbac filters/http/router
	filters/http/stateful_session filters/http/composite filters/listener/proxy_protocol filters/listener/tls_inspector
	filters/http/upstream_codec filters/network/echo filters/network/http_connection_manager filters/network/rbac
	filters/network/tcp_proxy filters/udp/udp_proxy http/header_formatters/preserve_case
	http/original_ip_detection/custom_header http/original_ip_detection/xff load_balancing_policies/common
	load_balancing_policies/least_request load_balancing_policies/round_robin matching/common_inputs/network
	request_id/uuid resource_monitors/downstream_connections retry/host/previous_hosts transport_sockets/proxy_protocol
	transport_sockets/raw_buffer transport_sockets/tls upstreams/http`)

// unstableExtensions have the status alpha or wip. The value is what the README calls each.
var unstableExtensions = map[string]string{
	"access_loggers/stats":                                  "`stats` access logger",
	"filters/common/set_filter_state":                       "`set_filter_state`",
	"filters/http/body_size_limit":                          "`body_size_limit`",
	"filters/http/custom_response":                          "`custom_response`",
	"filters/http/filter_chain":                             "`filter_chain`",
	"filters/http/header_mutation":                          "`header_mutation`",
	"filters/http/set_filter_state":                         "`set_filter_state`",
	"filters/listener/set_filter_state":                     "`set_filter_state`",
	"formatter/cel":                                         "`%CEL%`",
	"http/custom_response/local_response_policy":            "`local_response_policy`",
	"http/custom_response/redirect_policy":                  "`redirect_policy`",
	"http/early_header_mutation/header_mutation":            "`early_header_mutation`",
	"http/stateful_session/cookie":                          "`stateful_session.cookie`",
	"http/stateful_session/header":                          "`stateful_session.header`",
	"resource_monitors/fixed_heap":                          "`fixed_heap`",
	"tracers/opentelemetry/samplers":                        "`opentelemetry` tracer and its samplers",
	"transport_sockets/tls/cert_mappers/sni":                "`sni` certificate mapper",
	"transport_sockets/tls/cert_selectors/on_demand_secret": "`on_demand_secret`",
}

// unstableUses need no package of their own. The key is the text in Lintel's source that makes each.
var unstableUses = map[string]string{
	"%CEL(":                  "`%CEL%`",
	"%METADATA(":             "`%METADATA%`",
	"AllowCustomMethods":     "`allow_custom_methods`",
	"ServerNameMatcher":      "`domain_matcher`",
	"UdpProxyConfig_Matcher": "UDP proxy's `matcher`",
	"UpstreamHttpFilters":    "as upstream filters",
}

var extensionImport = regexp.MustCompile(`go-control-plane/envoy/extensions/([a-z0-9_/]+)/v3"`)

// The source is read, and not a rendered configuration, because no one configuration uses every feature.
func TestTheReadmeNamesWhatEnvoyCallsUnstable(t *testing.T) {
	source, used := rendererSource(t), map[string]bool{}
	for _, match := range extensionImport.FindAllStringSubmatch(source, -1) {
		used[match[1]] = true
	}
	for extension := range used {
		if unstableExtensions[extension] == "" && !slices.Contains(stableExtensions, extension) {
			t.Errorf("look up the status of %s in Envoy's extensions_metadata.yaml, and add it to this test", extension)
		}
	}
	for text := range unstableUses {
		used[text] = strings.Contains(source, text)
	}
	readme, err := os.ReadFile("../README.md")
	testenv.Must(t, err)
	_, limits, _ := strings.Cut(string(readme), "\n## Limits\n")
	limits, _, _ = strings.Cut(limits, "\n## ")
	for _, features := range []map[string]string{unstableExtensions, unstableUses} {
		for feature, name := range features {
			if !used[feature] {
				t.Errorf("%s is not used: take it out of this test and the README", feature)
			} else if !strings.Contains(limits, name) {
				t.Errorf("the README's limits do not name %s", name)
			}
		}
	}
}

// rendererSource is all the Go source of this package and those below it, without their tests.
func rendererSource(t *testing.T) string {
	var source strings.Builder
	testenv.Must(t, fs.WalkDir(os.DirFS("."), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := os.ReadFile(path)
		source.Write(text)
		return err
	}))
	return source.String()
}
