package snippet

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A directive that lacks its semicolon takes the next one as arguments. nginx then refuses the text, for their number
// or their values. Those of tuning directives are not read here, so a guard among them would be dropped unnoticed.

// mostArguments has the tuning directives that take more than one.
var mostArguments = map[string]int{
	"client_body_temp_path": 4, "fastcgi_buffers": 2, "keepalive_disable": 2, "keepalive_timeout": 2,
	"large_client_header_buffers": 2, "proxy_buffers": 2, "proxy_cookie_domain": 2, "proxy_cookie_path": 2,
	"ssl_session_cache": 2,
}

var (
	// takeAnyWords accept the next directive in nginx too, which then does not run it.
	takeAnyWords = strings.Fields(`brotli_types gzip_disable gzip_types index proxy_cache_bypass proxy_no_cache`)
	// takeKeywords have any number of arguments, but none after the first is a directive's name.
	takeKeywords = strings.Fields(`
		access_log error_log grpc_next_upstream gzip_proxied limit_conn_zone limit_req_zone lua_shared_dict
		proxy_cache_methods proxy_cache_path proxy_cache_use_stale proxy_cache_valid proxy_ignore_headers
		proxy_next_upstream resolver`)
	// restricting finds the guards that have no translation.
	restricting = regexp.MustCompile(`^(?:auth_\w+|limit_(?:req|conn)|include|modsecurity\w*|satisfy|ssl_\w+|\w+_by_lua\w*)$`)
)

// checkEnd refuses a tuning directive that runs on into another.
func checkEnd(d directive) error {
	if d.isBlock || len(d.args) < 2 || slices.Contains(takeAnyWords, d.name) {
		return nil
	}
	var runsOn bool
	switch {
	case slices.Contains(takeKeywords, d.name):
		runsOn = slices.ContainsFunc(d.args[1:], func(word string) bool {
			isKeyword := word == "gzip" || word == "expires" // Of access_log, and of proxy_ignore_headers.
			return !isKeyword && (slices.Contains(translated, word) || restricting.MatchString(word))
		})
	case slices.Contains(tuning, d.name), annotationOf[d.name] != "" && !strings.HasSuffix(d.name, "_timeout"),
		globalKeys[d.name] != "", strings.HasPrefix(d.name, "proxy_cache"), strings.Contains(d.name, "_hash_"):
		runsOn = len(d.args) > max(1, mostArguments[d.name])
	}
	if runsOn {
		return fmt.Errorf("the directive %.40q lacks its semicolon, or has too many arguments", d.name)
	}
	return nil
}
