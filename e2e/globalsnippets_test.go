package e2e

import (
	"net/http"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
)

// globalSnippetScenarios run as configScenarios do.
var globalSnippetScenarios = []scenario{
	{"global snippet of addresses", notes{"server-snippet": "allow 127.0.0.8/29; deny all;"}, func(s *site) {
		s.wantStatus(s.https("/"), http.StatusForbidden)
		s.Check(withOffice(s.https("/")), h.Want{Service: "web"})
		s.Check(h.Get("http://unclaimed.test/"), h.Want{Status: http.StatusForbidden})
		s.Check(withOffice(h.Get("http://unclaimed.test/")), h.Want{Status: http.StatusNotFound})
	}},
	{"global snippets behind an Ingress's", notes{
		"server-snippet":   `location /admin { deny all; } if ($http_x_block) { return 451; }`,
		"location-snippet": `more_set_headers "X-Edge: yes"; if ($request_method = DELETE) { return 405; }`,
	}, func(s *site) {
		own := s.rule("own", "/own", "web", notes{
			"server-snippet":        `location = /ping { return 200 pong; }`,
			"configuration-snippet": `more_set_headers "X-Own: yes";`,
		}).Apply()
		s.Await(s.https("/own"), h.Want{Service: "web", ResponseHeader: h.Header{"X-Edge": "yes", "X-Own": "yes"}})
		s.Check(s.https("/"), h.Want{Service: "web", ResponseHeader: h.Header{"X-Edge": "yes", "X-Own": ""}})
		s.Check(s.https("/ping"), h.Want{Status: http.StatusOK})
		for _, path := range []string{"/", "/own"} {
			s.Check(s.https(path).With("X-Block", "1"), h.Want{Status: http.StatusUnavailableForLegalReasons})
			s.Check(withMethod(s.https(path), http.MethodDelete), h.Want{Status: http.StatusMethodNotAllowed})
		}
		s.Check(s.https("/admin/users"), h.Want{Status: http.StatusForbidden})
		s.Check(s.https("/x/..%2Fadmin"), h.Want{Status: http.StatusBadRequest})
		own.Delete()
		s.wantService(s.https("/ping"), "web")
		s.Check(s.https("/admin/users"), h.Want{Status: http.StatusForbidden})
	}},
	{"global snippet with a geo", notes{
		"http-snippet":   `geo $outside { default 1; 127.0.0.8/29 0; 127.0.0.10 1; }`,
		"server-snippet": `if ($outside) { return 403; }`,
	}, func(s *site) {
		own := s.rule("own", "/own", "web", notes{"allowlist-source-range": "127.0.0.1,127.0.0.11"}).Apply()
		s.wantStatus(withSource(s.https("/own"), "127.0.0.9"), http.StatusForbidden)
		s.wantStatus(s.https("/"), http.StatusForbidden)
		s.Check(s.http("/"), h.Want{Status: http.StatusForbidden})
		s.Check(withSource(s.https("/"), "127.0.0.9"), h.Want{Service: "web"})
		s.Check(withSource(s.https("/"), "127.0.0.10"), h.Want{Status: http.StatusForbidden})
		// Both the geo and the Ingress's own list must admit a client.
		s.Check(s.https("/own"), h.Want{Status: http.StatusForbidden})
		s.Check(withSource(s.https("/own"), "127.0.0.11"), h.Want{Service: "web"})
		own.Delete()
	}},
	{"global snippet in part", notes{
		"server-snippet": `if ($geoip_country_code = XX) { return 403; } location /private { deny all; }`,
	}, func(s *site) {
		s.awaitProblem("SettingRefused", "geoip_country_code")
		s.wantService(s.https("/"), "web")
		s.wantStatus(s.https("/private"), http.StatusForbidden)
	}},
}
