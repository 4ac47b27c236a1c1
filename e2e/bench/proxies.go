package main

import (
	"fmt"
	"path/filepath"
	"time"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

const (
	// requestHost has one path, and pathsHost has pathCount.
	requestHost, pathsHost = "www.example.test", "api.example.test"
	pathCount              = 1000
	// lastPath is the shortest, and so the last to be tried.
	lastPath = "/api/last"
)

func manyPaths() (paths []string) {
	for n := range pathCount - 1 {
		paths = append(paths, fmt.Sprintf("/api/service%03d", n))
	}
	return append(paths, lastPath)
}

// startProxies starts the static Envoy, which comes first, and the subjects. One pod answers for all.
func startProxies(t testenv.TB, o options) []*target {
	certificate := testenv.SelfSigned("bench", requestHost, pathsHost)
	cluster := apiserver.Start(t)
	web := h.New(t, h.Options{Cluster: cluster}).App(t).ServiceWith("web", h.Backend{Raw: answer})
	proxies := []*target{startStatic(t, staticEnvoy, certificate, web.Pods[0].Address, o.requestHosts)}
	for _, name := range o.subjects {
		var proxy *target
		if name == nginx {
			proxy = startNginx(t, web, o.requestHosts)
		} else {
			stack := h.New(t, h.Options{Layout: settings.Layout(name), Cluster: cluster})
			stack.Crowd(t, 1).Each(0, o.requestHosts, h.Site.Create)
			createRequestHosts(stack.App(t), web, certificate)
			proxy = startController(t, name, stack)
		}
		proxy.name, proxy.host = name, requestHost
		proxy.manyPaths = &target{name: name, host: pathsHost, client: proxy.client, process: proxy.process}
		proxies = append(proxies, proxy)
	}
	return proxies
}

func createRequestHosts(app *h.App, web *h.Service, certificate *testenv.Certificate) {
	app.ServiceWith("web", h.Backend{Pods: h.NoPods}).SetPods(web.Pods...)
	app.TLSSecret("web", certificate)
	app.Ingress("web").TLS("web", requestHost).Prefix(requestHost, "/", "web").Apply()
	api := app.Ingress("api").TLS("web", pathsHost)
	for _, path := range manyPaths() {
		api.Prefix(pathsHost, path, "web")
	}
	api.Apply()
}

func startController(t testenv.TB, name string, stack *h.Stack) *target {
	if name != traefik {
		envoy := stack.Start().Proxies[0].Envoy
		return &target{client: stack.Client, process: envoy.Process, envoy: envoy}
	}
	s := startTraefik(t, stack, []string{"GOMAXPROCS=1"}, ingressProvider,
		"--accesslog.format=json", "--accesslog.bufferingsize=100",
		"--accesslog.filepath="+filepath.Join(testenv.Dir(t), "access.log"))
	poll(t, time.Now(), func() error {
		_, err := stack.Expect(h.Get("https://"+pathsHost+lastPath), h.Want{Status: 200})
		return err
	})
	s.awaitIdle()
	return &target{client: stack.Client, process: s.controller}
}

// startNginx has the locations that ingress-nginx would write, but none of its Lua.
func startNginx(t testenv.TB, web *h.Service, others int) *target {
	root := []h.NginxLocation{{Match: "/", Service: web}}
	api := h.NginxServer{Host: pathsHost}
	for _, path := range manyPaths() {
		api.Locations = append(api.Locations,
			h.NginxLocation{Match: path + "/", Service: web}, h.NginxLocation{Match: "= " + path, Service: web})
	}
	servers := []h.NginxServer{{Host: requestHost, Locations: root}, api}
	for n := range others {
		servers = append(servers, h.NginxServer{Host: fmt.Sprintf("site-%d.example.test", n), Locations: root})
	}
	server := h.StartNginx(t, h.NginxOptions{
		Servers: servers, Snippet: "keepalive_requests 1000000000; server_names_hash_max_size 65536;",
	})
	return &target{client: server.Client, process: server.Process}
}
