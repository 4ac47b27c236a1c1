package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
)

func TestCapturesArriveAsFromNginx(t *testing.T) {
	t.Parallel()
	app := h.Shared(t, settings.Standard).App(t)
	web := app.ServiceWith("web", h.Backend{Handler: func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprint(w, r.RequestURI)
	}})
	rules := []struct{ path, target, start string }{
		{"/app(/|$)(.*)", "/$2", "/app"},
		{"/app(/|$)(.*)", "/v1$1$2", "/app"},
		{"/()(.*)", "/$2", ""},
		{"/?(.*)", "/$1", ""},
		{"/app/?(.*)", "/site/$1", "/app"},
		{"/app(.*)", "/site/$1", "/app"},
		{"/app/(.*)", "/sites/$host/$1", "/app"},
	}
	var servers []h.NginxServer
	for i, r := range rules {
		host := app.Host(fmt.Sprint("r", i))
		app.Ingress(fmt.Sprint("r", i)).Nginx().Specific(host, r.path, "web").Annotate("rewrite-target", r.target).Apply()
		servers = append(servers, h.NginxServer{Host: host, Locations: []h.NginxLocation{
			{Match: `~* "^` + r.path + `"`, Service: web, Rewrite: `rewrite "(?i)` + r.path + `" ` + r.target + " break;"},
		}})
	}
	nginx := h.StartNginx(t, h.NginxOptions{Servers: servers})
	var everyByte strings.Builder
	for c := 1; c < 256; c++ {
		if c != '\n' { // nginx ends the capture there.
			fmt.Fprintf(&everyByte, "%%%02x", c)
		}
	}
	arrival := func(client h.Client, url string) string {
		got, err := client.Expect(h.Get(url), h.Want{Status: http.StatusOK})
		if err != nil {
			t.Error(err)
		}
		return string(got.Body)
	}

	for i, r := range rules {
		base := "http://" + servers[i].Host + r.start
		app.Await(h.Get(base+"/a"), h.Want{Status: http.StatusOK})
		for _, rest := range []string{
			"/a/b", "/a%2Fb//c%2B", "//a", "/%2fa", "//", "/a///", "/a%252Fb", "/a%3Fb%23c?q=%2F//", "/a?q=%2F",
			"/..a%2Fb..", "/x" + everyByte.String(),
		} {
			if got, want := arrival(app.Stack.Client, base+rest), arrival(nginx.Client, base+rest); got != want {
				t.Errorf("%s to %s: %s arrives as %s, and from nginx as %s", r.path, r.target, rest, got, want)
			}
		}
	}

	atTheCut := "http://" + servers[1].Host + "/app%2Fa"
	if got, want := arrival(app.Stack.Client, atTheCut), arrival(nginx.Client, atTheCut); got != want {
		t.Errorf("%s arrives as %s, and from nginx as %s", atTheCut, got, want)
	}

	// Decoded, these would lead out of /site.
	base := "http://" + servers[4].Host + "/app"
	for _, rest := range []string{"/..%2Fadmin", "/a%2F..%2F..", "/..%3B/admin"} {
		if got := arrival(app.Stack.Client, base+rest); got != "/site"+rest {
			t.Errorf("%s arrives as %s", rest, got)
		}
	}
	long := "/" + strings.Repeat("a", 8180)
	if got := arrival(app.Stack.Client, base+long+"%2F"); got != "/site"+long+"/" {
		t.Errorf("a long path arrives with %d bytes", len(got))
	}
	app.Check(h.Get(base+long+"%2Faaaaaa"), h.Want{Status: http.StatusRequestURITooLong})
}

func TestARewrittenRequestIsSentAgainByItsMethod(t *testing.T) {
	t.Parallel()
	app := h.Shared(t, settings.Standard).App(t)
	var seen sync.Map
	app.ServiceWith("web", h.Backend{Pods: 2, Handler: func(w http.ResponseWriter, r *http.Request) {
		_, again := seen.LoadOrStore(r.Method+r.RequestURI, true)
		switch {
		case r.Header.Get("X-Envoy-Retry-On") != "":
			w.WriteHeader(http.StatusTeapot)
		case !again && strings.HasPrefix(r.URL.Path, "/reset"):
			panic(http.ErrAbortHandler)
		case !again && strings.HasPrefix(r.URL.Path, "/busy"):
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}})
	host := app.Host("www")
	app.Ingress("site").Nginx().Specific(host, "/app(/|$)(.*)", "web").
		Annotate("rewrite-target", "/$2", "proxy-next-upstream", "error timeout http_503").Apply()
	app.Await(h.Get("http://"+host+"/app/"), h.Want{Status: http.StatusOK})

	// The second spelling takes the route with the script.
	for _, spelling := range []string{"/a", "/a%20b"} {
		for path, failure := range map[string]int{"/reset": http.StatusBadGateway, "/busy": http.StatusServiceUnavailable} {
			request := h.Get("http://" + host + "/app" + path + spelling)
			app.Check(request, h.Want{Status: http.StatusOK})
			request.Method = http.MethodPost
			app.Check(request, h.Want{Status: failure})
		}
	}
}
