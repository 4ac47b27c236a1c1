package e2e

import (
	"cmp"
	"strings"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// chartCase is a set of annotations in the style of a chart's values or of its project's manual.
type chartCase struct {
	notes notes
	// path is the rule's, target the request's and arrives the backend's. They default to the one before, or to /.
	path, target, arrives string
	// upload is a body, in MiB, that must pass.
	upload int
}

var chartCases = map[string]chartCase{
	"GitLab": {upload: 2, notes: notes{
		"proxy-body-size": "512m", "proxy-read-timeout": "600", "proxy-connect-timeout": "15", "service-upstream": "false",
		"kubernetes.io/ingress.provider": "nginx", "cert-manager.io/issuer": "gitlab-issuer",
	}},
	"GitLab registry": {upload: 2, notes: notes{"proxy-body-size": "0", "proxy-read-timeout": "900", "proxy-request-buffering": "off", "proxy-buffering": "off"}},
	"GitLab KAS": {path: "/k8s-proxy/", notes: notes{
		"proxy-buffering": "off", "custom-http-errors": "", "server-snippet": "location ~* \"^/api/v4/internal\" {\n  deny all;\n}",
	}},
	"Harbor": {upload: 2, path: "/v2/", notes: notes{
		"ingress.kubernetes.io/ssl-redirect": "true", "ingress.kubernetes.io/proxy-body-size": "0", "ssl-redirect": "true", "proxy-body-size": "0",
	}},
	"Argo CD":      {notes: notes{"force-ssl-redirect": "true", "backend-protocol": "HTTPS"}},
	"Argo CD gRPC": {notes: notes{"backend-protocol": "GRPC", "ssl-redirect": "true"}},
	"Argo Workflows": {path: "/argo(/|$)(.*)", target: "/argo/workflows", arrives: "/workflows", notes: notes{
		"rewrite-target": "/$2", "backend-protocol": "https", "ingress.kubernetes.io/protocol": "https",
	}},
	"Keycloak": {notes: notes{
		"proxy-buffer-size": "128k", "proxy-buffers-number": "4", "proxy-busy-buffers-size": "256k", "affinity": "cookie",
		"session-cookie-name": "KC_ROUTE", "session-cookie-hash": "sha1", "session-cookie-expires": "172800", "session-cookie-max-age": "172800",
		"server-snippet": "location ~* /auth/realms/[^/]+/metrics {\n    return 403;\n}\n",
	}},
	"Nextcloud": {upload: 2, target: "/.well-known/host-meta", arrives: "/public.php?service=host-meta", notes: notes{
		"proxy-body-size": "4G", "enable-cors": "true", "cors-allow-headers": "X-Forwarded-For", "affinity": "cookie",
		"server-snippet": `server_tokens off;
			proxy_hide_header X-Powered-By;
			rewrite ^/.well-known/webfinger /index.php/.well-known/webfinger last;
			rewrite ^/.well-known/host-meta /public.php?service=host-meta last;
			rewrite ^/.well-known/host-meta.json /public.php?service=host-meta-json;
			location = /.well-known/carddav { return 301 $scheme://$host/remote.php/dav; }
			location = /.well-known/caldav { return 301 $scheme://$host/remote.php/dav; }
			location = /robots.txt { allow all; log_not_found off; access_log off; }
			location ~ ^/(?:build|tests|config|lib|3rdparty|templates|data)/ { deny all; }
			location ~ ^/(?:autotest|occ|issue|indie|db_|console) { deny all; }`,
	}},
	"MinIO": {upload: 2, target: "/bucket/a%2Fb//c?X-Amz-Date=1", notes: notes{
		"proxy-body-size": "0", "proxy-request-buffering": "off", "proxy-buffering": "off", "proxy-connect-timeout": "300",
		"server-snippet": "client_max_body_size 0;\nignore_invalid_headers off;", "configuration-snippet": "chunked_transfer_encoding off;",
	}},
	"Jenkins": {upload: 2, path: "/jenkins", target: "/jenkins/job/a%2Fb/", notes: notes{
		"proxy-body-size": "50m", "proxy-request-buffering": "off", "proxy-http-version": "1.1", "kubernetes.io/tls-acme": "true",
	}},
	"Kubernetes Dashboard": {path: "/dashboard(/|$)(.*)", target: "/dashboard/api/v1", arrives: "/api/v1", notes: notes{
		"backend-protocol": "HTTPS", "ssl-redirect": "true", "rewrite-target": "/$2", "configuration-snippet": "rewrite ^(/dashboard)$ $1/ redirect;\n",
	}},
	"Longhorn": {upload: 2, notes: notes{
		"auth-type": "basic", "auth-secret": "users", "auth-realm": "Authentication Required ", "ssl-redirect": "false", "proxy-body-size": "10000m",
	}},
	"Vault":   {notes: notes{"backend-protocol": "HTTPS", "proxy-ssl-verify": "off", "whitelist-source-range": "10.0.0.0/8, 127.0.0.0/8", "force-ssl-redirect": "true"}},
	"Rancher": {notes: notes{"proxy-connect-timeout": "30", "proxy-read-timeout": "1800", "proxy-send-timeout": "1800"}},
	"Authelia": {notes: notes{
		"auth-method": "GET", "auth-url": "http://login.<ns>.svc.cluster.local/api/authz/auth", "auth-signin": "https://auth.test?rm=$request_method",
		"auth-response-headers": "Remote-User,Remote-Name,Remote-Groups,Remote-Email", "auth-snippet": "proxy_set_header X-Forwarded-Method $request_method;\n",
	}},
	"authentik": {notes: notes{
		"auth-url": "http://login.<ns>.svc.cluster.local:80/outpost.goauthentik.io/auth\n", "auth-snippet": "proxy_set_header X-Forwarded-Host $http_host;\n",
		"auth-signin":           "https://<host>/outpost.goauthentik.io/start?rd=$scheme://$http_host$escaped_request_uri\n",
		"auth-response-headers": "Set-Cookie,X-authentik-username,X-authentik-groups,X-authentik-entitlements,X-authentik-email,X-authentik-name,X-authentik-uid\n",
	}},
	"oauth2-proxy": {notes: notes{
		"auth-url": "http://login.<ns>.svc.cluster.local/oauth2/auth", "auth-signin": "https://sso.test/oauth2/start?rd=https%3A%2F%2F$host$request_uri",
		"auth-response-headers": "Authorization", "proxy-buffer-size": "16k",
		"configuration-snippet": "auth_request_set $token $upstream_http_authorization;\nproxy_set_header Authorization $token;\n",
	}},
	"Vouch": {notes: notes{
		"auth-url": "http://<pod:login>/auth", "auth-response-headers": "X-Vouch-User",
		"auth-signin": "https://vouch.test/login?url=$scheme://$http_host$request_uri&vouch-failcount=$auth_resp_failcount&X-Vouch-Token=$auth_resp_jwt&error=$auth_resp_err",
		"auth-snippet": "auth_request_set $auth_resp_jwt $upstream_http_x_vouch_jwt;\nauth_request_set $auth_resp_err $upstream_http_x_vouch_err;\n" +
			"auth_request_set $auth_resp_failcount $upstream_http_x_vouch_failcount;\n",
	}},
	"Artifactory": {upload: 2, target: "/v2/images/app/tags/list", arrives: "/artifactory/api/docker/images/v2/app/tags/list", notes: notes{
		"proxy-body-size": "0", "proxy-read-timeout": "600", "proxy-send-timeout": "600",
		"configuration-snippet": registryRewrites + "proxy_pass_header Server;\nproxy_set_header X-JFrog-Override-Base-Url https://$host;",
	}},
	"Elastic Cloud on Kubernetes": {notes: notes{"backend-protocol": "HTTPS", "proxy-ssl-verify": "false", "proxy-body-size": "20m"}, upload: 2},
	"SonarQube":                   {upload: 2, notes: notes{"proxy-body-size": "64m", "client-body-buffer-size": "1M"}},
	"JupyterHub": {notes: notes{
		"websocket-services": "proxy-public", "nginx.org/websocket-services": "proxy-public", "proxy-read-timeout": "3600", "proxy-send-timeout": "3600",
		"configuration-snippet": "proxy_set_header Upgrade $http_upgrade;\nproxy_set_header Connection $connection_upgrade;\nproxy_http_version 1.1;\nproxy_cache_bypass $http_upgrade;",
	}},
	"Mattermost": {upload: 2, notes: notes{
		"proxy-body-size": "50m", "proxy-buffering": "on", "proxy-max-temp-file-size": "0",
		"configuration-snippet": "proxy_set_header X-Forwarded-Proto $scheme;\nproxy_set_header X-Real-IP $remote_addr;\nproxy_set_header Host $host;\n" +
			"proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;\nproxy_set_header X-Forwarded-Ssl on;\n" +
			"proxy_cache chat;\nproxy_cache_revalidate on;\nproxy_cache_use_stale timeout;\nproxy_cache_lock on;",
	}},
	"Linkerd Viz": {notes: notes{
		"upstream-vhost": "$service_name.$namespace.svc.cluster.local:8084", "auth-type": "basic", "auth-secret": "users", "auth-realm": "Authentication Required",
		"configuration-snippet": "proxy_set_header Origin \"\";\nproxy_hide_header l5d-remote-ip;\nproxy_hide_header l5d-server-id;\n",
	}},
	"Matrix Synapse": {upload: 2, path: "/_matrix", target: "/_matrix/client/v3/rooms/%21a%3Ab.test/send", notes: notes{
		"use-regex": "true", "proxy-body-size": "100M", "upstream-hash-by": "$http_authorization", "enable-cors": "true",
	}},
}

func chartScenarios() (all []scenario) {
	for name, c := range chartCases {
		all = append(all, scenario{"chart " + name, c.notes, func(s *site) {
			if c.notes["auth-secret"] != "" {
				s.users()
			}
			if c.notes["auth-url"] != "" {
				s.login()
			}
			if strings.EqualFold(c.notes["backend-protocol"], "HTTPS") {
				s.service("web", h.Backend{TLS: h.ServerTLS(testenv.SelfSigned("web"))})
			}
			path := cmp.Or(c.path, "/")
			target := cmp.Or(c.target, path)
			s.serve(path)
			r, want := withAnn(withSession(s.https(target))), h.Want{Service: "web", Path: cmp.Or(c.arrives, target)}
			s.Await(r, want)
			if c.notes["backend-protocol"] == "GRPC" {
				s.wantService(s.https("/echo.Echo/Say").Over(h.GRPC), "web")
			} else {
				s.Check(r.Over(h.WebSocket), want)
			}
			if c.upload > 0 {
				s.Check(withBody(r, c.upload<<20, true), want)
			}
		}})
	}
	return all
}
