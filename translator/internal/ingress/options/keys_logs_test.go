package options

import (
	"testing"

	"github.com/lintel-ingress/lintel/internal/problem"
)

func TestALogVariableThatEnvoyLacksIsReportedAndTheFormatKept(t *testing.T) {
	g, problems := ParseGlobal(map[string]string{"log-format-upstream": "$pid $http_cf_ray $geoip2_city $pid $status"})
	if len(problems) != 1 || problems[0].Code != problem.SettingDiffers ||
		problems[0].Message != "Envoy has no value for $geoip2_city, $pid" || !g.Edge.LogFormat.Uses("status") {
		t.Errorf("got %+v and %+v", problems, g.Edge.LogFormat)
	}
	_, problems = ParseGlobal(map[string]string{"log-format-upstream": nginxLine, "log-format-stream": nginxLine})
	if len(problems) > 0 {
		t.Errorf("ingress-nginx's own formats give %+v", problems)
	}
}

func TestSessionsAreLoggedOnlyOnRequest(t *testing.T) {
	for _, tt := range []struct {
		data   map[string]string
		logged bool
	}{
		{nil, false},
		{map[string]string{"disable-stream-access-log": "false"}, true},
		{map[string]string{"stream-access-log-path": "/dev/stdout", "access-log-path": "/dev/null"}, true},
		{map[string]string{"log-format-stream": "$status", "disable-http-access-log": "true"}, true},
		{map[string]string{"log-format-stream": "$status", "disable-access-log": "true"}, false},
		{map[string]string{"log-format-stream": "$status", "disable-stream-access-log": "true"}, false},
		{map[string]string{"log-format-stream": "$status", "access-log-path": "/dev/null"}, false},
	} {
		if g, _ := ParseGlobal(tt.data); (g.Edge.StreamLogFormat != nil) != tt.logged {
			t.Errorf("%v gives the format %+v", tt.data, g.Edge.StreamLogFormat)
		}
	}
}
