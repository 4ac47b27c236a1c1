package e2e

import (
	"errors"
	"strings"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

func (s *site) traced(text string) bool { return s.spans.has([]byte(text)) }

// wantOnlyOpenRecorded asks the annotated path first, so its record would be there by the time that
// the neighbour's is.
func (s *site) wantOnlyOpenRecorded(recorded func(text string) bool) {
	s.t.Helper()
	s.serve("/quiet")
	s.serveOpen("/loud")
	s.wantService(s.http("/quiet"), "web")
	s.Check(s.http("/quiet/"+s.Namespace+"/end"), h.Want{Service: "web"})
	s.wantService(s.http("/loud/"+s.Namespace+"/end"), "open")
	s.awaitRecord(recorded, "/loud/"+s.Namespace+"/end")
	if recorded("/quiet/" + s.Namespace + "/end") {
		s.t.Error("the annotated path is recorded too")
	}
}

func (s *site) awaitRecord(recorded func(text string) bool, text string) {
	s.t.Helper()
	testenv.Eventually(s.t, func() error {
		if !recorded(text) {
			return errors.New("no record of " + text)
		}
		return nil
	})
}

var telemetryScenarios = []scenario{
	{"access log off", notes{"enable-access-log": "false"}, func(s *site) {
		s.wantOnlyOpenRecorded(func(text string) bool { return strings.Contains(s.Stack.Proxies[0].AccessLog(s.t), text) })
	}},
	{"tracing off", notes{"enable-opentelemetry": "false"}, func(s *site) {
		s.wantOnlyOpenRecorded(s.traced)
	}},
	{"span name", notes{"enable-opentelemetry": "true", "opentelemetry-operation-name": "checkout_span"}, func(s *site) {
		s.serve("/")
		s.Await(s.http("/"), h.Want{Service: "web", RequestHeader: h.Header{"Traceparent": "~-01$"}})
		s.awaitRecord(s.traced, "checkout_span")
	}},
}
