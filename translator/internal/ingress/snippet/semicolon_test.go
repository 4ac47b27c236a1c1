package snippet

import (
	"strings"
	"testing"
)

func TestAMissingSemicolonDropsNoGuard(t *testing.T) {
	for _, setting := range []string{
		"proxy_buffering off", "proxy_buffers 4 8k", "keepalive_timeout 60", "access_log off", "proxy_cache one",
		"proxy_cache_valid 200 1h", "client_max_body_size 10m", "proxy_next_upstream error timeout",
		"proxy_cookie_path / /a", "underscores_in_headers on", "access_log /var/log/a main gzip", "resolver 10.0.0.10 valid=5s",
	} {
		if got, err := Parse(setting+";\ndeny all;", Location); err != nil || len(got.Addresses) == 0 {
			t.Errorf("%s with its semicolon gives %v and %v", setting, got.Addresses, err)
		}
		for _, text := range []string{"%\ndeny all;", "% return 403;", "location /a { %\nauth_basic_user_file /a; }"} {
			text = strings.Replace(text, "%", setting, 1)
			if _, err := Parse(text, Location); err == nil || !strings.Contains(err.Error(), "lacks its semicolon") {
				t.Errorf("%q gives %v", text, err)
			}
		}
	}
	if _, outcomes := ReadConfigMap(map[string]string{HTTPKey: "map_hash_max_size 4096\ndeny all;"}); !outcomes[0].Unenforced {
		t.Errorf("in the ConfigMap it gives %+v", outcomes[0])
	}
}

func TestArgumentsMaySpanLines(t *testing.T) {
	if _, err := Parse("gzip_types\n text/css\n text/xml;\nproxy_next_upstream\n error\n timeout;\nindex a b c;", Location); err != nil {
		t.Error(err)
	}
}
