package snippet

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

var tuning = strings.Fields(`
	brotli brotli_comp_level brotli_static brotli_types chunked_transfer_encoding client_body_buffer_size
	client_body_in_file_only client_body_temp_path client_body_timeout client_header_buffer_size
	client_header_timeout error_log etag fastcgi_buffer_size fastcgi_buffers grpc_buffer_size grpc_socket_keepalive
	gzip gzip_comp_level gzip_disable gzip_min_length gzip_proxied gzip_static gzip_types gzip_vary
	http2_body_preread_size http2_chunk_size http2_idle_timeout http2_max_field_size http2_max_header_size
	http2_max_requests http2_push_preload if_modified_since ignore_invalid_headers index keepalive_disable
	keepalive_requests keepalive_time keepalive_timeout large_client_header_buffers limit_conn_log_level
	limit_conn_status limit_req_log_level lingering_close lingering_time lingering_timeout log_not_found
	merge_slashes proxy_buffer_size proxy_buffering proxy_buffers proxy_busy_buffers_size proxy_cache_bypass
	proxy_headers_hash_bucket_size proxy_headers_hash_max_size proxy_http_version proxy_ignore_client_abort
	proxy_ignore_headers proxy_max_temp_file_size proxy_no_cache proxy_pass_header proxy_request_buffering
	proxy_socket_keepalive proxy_ssl_session_reuse proxy_temp_file_write_size reset_timedout_connection resolver
	resolver_timeout rewrite_log send_timeout sendfile server_name_in_redirect server_tokens ssl_buffer_size
	ssl_session_cache ssl_session_tickets ssl_session_timeout ssl_stapling ssl_stapling_verify
	subrequest_output_buffer_size tcp_nodelay tcp_nopush uninitialized_variable_warn`)

// idle are whole directives that ask for what happens anyway.
var idle = []string{
	"autoindex off", "port_in_redirect off", "proxy_cache off", "proxy_intercept_errors off",
	"proxy_next_upstream_timeout 0", "proxy_pass_request_body on", "proxy_pass_request_headers on", "proxy_redirect default",
	"proxy_redirect off", "proxy_ssl_verify off", "ssl_verify_client off",
}

// globalKeys are the ConfigMap keys for directives that Envoy cannot apply to one host.
var globalKeys = map[string]string{"underscores_in_headers": "enable-underscores-in-headers", "limit_req_status": "limit-req-status-code"}

var switchValues = map[string]string{"on": "true", "off": "false"}

// needless notes a directive without which every request is answered the same.
func (p *parser) needless(d directive) bool {
	whole := d.name + " " + strings.Join(d.args, " ")
	note := func(list *[]string, first *string, name string) {
		*first = cmp.Or(*first, quoted(d.source))
		if !slices.Contains(*list, name) {
			*list = append(*list, name)
		}
	}
	switch {
	case globalKeys[d.name] != "":
		value := strings.Join(d.args, " ")
		p.noteGlobal(GlobalSetting{globalKeys[d.name], cmp.Or(switchValues[value], value), quoted(d.source)})
	case d.name == "proxy_pass_header" && len(d.args) == 1 && slices.Contains(model.HiddenHeaders(), strings.ToLower(d.args[0])):
		p.StillHidden = cmp.Or(p.StillHidden, quoted(d.source))
	case slices.Contains(tuning, d.name) || slices.Contains(idle, whole) || d.name == "access_log" && whole != "access_log off":
		note(&p.Ignored, &p.Idle.Ignored, d.name)
	// In an auth snippet, nginx never runs auth_request_set.
	case p.context == Auth && (d.name == "auth_request_set" || whole == "proxy_pass_request_body off" || whole == "proxy_ssl_server_name on"):
		note(&p.Ignored, &p.Idle.Ignored, d.name)
	case d.name == "proxy_cache":
		p.Uncached, p.Idle.Uncached = true, cmp.Or(p.Idle.Uncached, quoted(d.source))
	case strings.HasPrefix(d.name, "proxy_cache_"): // Without proxy_cache, nginx caches nothing either.
		note(&p.Ignored, &p.Idle.Ignored, d.name)
	default:
		return false
	}
	return true
}

// adopt takes over what a location has noted of its needless directives.
func (p *parser) adopt(inner *Snippet) {
	for _, name := range inner.Ignored {
		if !slices.Contains(p.Ignored, name) {
			p.Ignored = append(p.Ignored, name)
		}
	}
	for _, setting := range inner.Global {
		p.noteGlobal(setting)
	}
	p.Uncached, p.StillHidden = p.Uncached || inner.Uncached, cmp.Or(p.StillHidden, inner.StillHidden)
	p.Idle.Ignored = cmp.Or(p.Idle.Ignored, inner.Idle.Ignored)
	p.Idle.Uncached = cmp.Or(p.Idle.Uncached, inner.Idle.Uncached)
}

func (p *parser) noteGlobal(setting GlobalSetting) {
	if !slices.Contains(p.Global, setting) {
		p.Global = append(p.Global, setting)
	}
}

var annotationOf = map[string]string{
	"client_max_body_size":  "proxy-body-size",
	"proxy_connect_timeout": "proxy-connect-timeout", "grpc_connect_timeout": "proxy-connect-timeout",
	"proxy_read_timeout": "proxy-read-timeout", "grpc_read_timeout": "proxy-read-timeout",
	"proxy_send_timeout": "proxy-send-timeout", "grpc_send_timeout": "proxy-send-timeout",
	"proxy_ssl_name": "proxy-ssl-name", "proxy_ssl_server_name": "proxy-ssl-server-name",
	"proxy_cookie_domain": "proxy-cookie-domain", "proxy_cookie_path": "proxy-cookie-path",
	"proxy_next_upstream": "proxy-next-upstream", "proxy_next_upstream_tries": "proxy-next-upstream-tries",
	"grpc_next_upstream": "proxy-next-upstream", "grpc_next_upstream_tries": "proxy-next-upstream-tries",
}

// tune reads the directives that an annotation can stand for.
func (p *parser) tune(d directive) error {
	name, value := annotationOf[d.name], strings.Join(d.args, " ")
	switch {
	case d.name == "access_log" && value == "off":
		name, value = "enable-access-log", "false"
	case d.name == "absolute_redirect" && (value == "on" || value == "off"):
		name, value = "relative-redirects", strconv.FormatBool(value == "off")
	case d.name == "proxy_redirect" && len(d.args) == 2:
		if strings.HasPrefix(value, "~") || slices.ContainsFunc(p.Annotations, func(a Annotation) bool { return a.Name == "proxy-redirect-to" }) {
			return errors.New("only one is supported, and with no regex")
		}
		p.Annotations = append(p.Annotations, Annotation{"proxy-redirect-from", d.args[0]})
		name, value = "proxy-redirect-to", d.args[1]
	case name == "" || value == "":
		return errShape
	case strings.HasSuffix(name, "-timeout"):
		timeout, err := syntax.Time.Parse(value)
		if err != nil {
			return err
		}
		value = strconv.Itoa(max(1, int(timeout.Seconds())))
	}
	p.Annotations = append(p.Annotations, Annotation{name, value})
	return nil
}
