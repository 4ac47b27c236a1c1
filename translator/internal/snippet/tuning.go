package snippet

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

var tuning = strings.Fields(`
	brotli brotli_comp_level brotli_static brotli_types chunked_transfer_encoding client_body_buffer_size
	client_body_in_file_only client_body_timeout client_header_buffer_size client_header_timeout etag
	fastcgi_buffer_size fastcgi_buffers grpc_buffer_size grpc_socket_keepalive gzip gzip_comp_level gzip_disable
	gzip_min_length gzip_proxied gzip_static gzip_types gzip_vary http2_max_field_size http2_max_header_size
	http2_push_preload if_modified_since ignore_invalid_headers keepalive_requests keepalive_timeout
	large_client_header_buffers log_not_found proxy_buffer_size proxy_buffering proxy_buffers
	proxy_busy_buffers_size proxy_cache_bypass proxy_headers_hash_bucket_size proxy_headers_hash_max_size
	proxy_http_version proxy_ignore_client_abort proxy_max_temp_file_size proxy_no_cache proxy_pass_header
	proxy_request_buffering proxy_socket_keepalive proxy_ssl_session_reuse send_timeout sendfile server_tokens
	ssl_session_cache ssl_session_tickets ssl_session_timeout ssl_stapling ssl_stapling_verify tcp_nodelay
	tcp_nopush`)

// idle are whole directives that ask for what happens anyway.
var idle = []string{
	"expires off", "proxy_cache off", "proxy_intercept_errors off", "proxy_pass_request_headers on", "proxy_redirect off", "proxy_ssl_verify off",
}

func (s *Snippet) ignorable(d directive) bool {
	whole := d.name + " " + strings.Join(d.args, " ")
	// In an auth snippet, nginx never runs auth_request_set.
	if s.context == Auth && (d.name == "auth_request_set" || whole == "proxy_pass_request_body off" || whole == "proxy_ssl_server_name on") {
		return true
	}
	return slices.Contains(tuning, d.name) || slices.Contains(idle, whole)
}

var annotationOf = map[string]string{
	"client_max_body_size":  "proxy-body-size",
	"proxy_connect_timeout": "proxy-connect-timeout", "grpc_connect_timeout": "proxy-connect-timeout",
	"proxy_read_timeout": "proxy-read-timeout", "grpc_read_timeout": "proxy-read-timeout",
	"proxy_send_timeout": "proxy-send-timeout", "grpc_send_timeout": "proxy-send-timeout",
	"proxy_ssl_name": "proxy-ssl-name", "proxy_ssl_server_name": "proxy-ssl-server-name",
	"proxy_cookie_domain": "proxy-cookie-domain", "proxy_cookie_path": "proxy-cookie-path",
	"proxy_next_upstream": "proxy-next-upstream", "proxy_next_upstream_tries": "proxy-next-upstream-tries",
}

// tune reads the directives that an annotation or a header can stand for.
func (s *Snippet) tune(d directive) (tuned bool, err error) {
	name, value := annotationOf[d.name], strings.Join(d.args, " ")
	switch {
	case d.name == "access_log" && value == "off":
		name, value = "enable-access-log", "false"
	case d.name == "expires":
		return true, s.expires(value)
	case name == "" || value == "":
		return false, nil
	case strings.HasSuffix(name, "-timeout"):
		timeout, err := syntax.Time.Parse(value)
		if err != nil {
			return true, err
		}
		value = strconv.Itoa(max(1, int(timeout.Seconds())))
	}
	s.Annotations = append(s.Annotations, Annotation{name, value})
	return true, nil
}

func (s *Snippet) expires(value string) error {
	if value == "max" {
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
	s.Response.Remove = append(s.Response.Remove, "Cache-Control", "Expires")
	return s.addHeader("Cache-Control", control, false)
}
