// Package debug serves the read-only routes and the page that show what the control plane is doing.
package debug

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/envoy"
	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/lib/terminal"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/xds"
)

type server struct {
	state State
	// replica tells this replica from the others. In a cluster the machine's name is the pod's.
	replica string
}

// New returns the debug routes. address is where they are served, as the operator wrote it.
func New(state State, address string) http.Handler {
	machine, _ := os.Hostname() // The address alone will do.
	s := server{state, strings.TrimSpace(machine + " (" + address + ")")}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", asset)
	mux.HandleFunc("GET /page/{file}", asset)
	mux.HandleFunc("GET /debug/overview", s.whenReady(s.overview))
	mux.HandleFunc("GET /debug/explain", s.whenReady(s.explain))
	mux.HandleFunc("GET /debug/example", s.whenReady(s.example))
	mux.HandleFunc("GET /debug/snapshot", s.whenReady(s.snapshot))
	mux.HandleFunc("GET /debug/ingress", s.whenReady(s.ingress))
	mux.HandleFunc("GET /debug/proxies", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, append([]xds.Proxy{}, state.Proxies()...))
	})
	mux.HandleFunc("GET /debug/problems", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, state.Problems()) })
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	return ownHostOnly(hostname(address), mux)
}

// ownHostOnly keeps a web page from reading the routes through a name of its own that resolves to
// this machine.
func ownHostOnly(own string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		host := hostname(r.Host)
		ip, _ := netip.ParseAddr(host)
		local, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
		if host == "localhost" || ip.IsLoopback() || host != "" && host == own || local != nil && host == hostname(local.String()) {
			next.ServeHTTP(w, r)
			return
		}
		http.Error(w, "the debug server answers only to localhost and to its own address", http.StatusForbidden)
	})
}

func hostname(hostPort string) string { return strings.ToLower((&url.URL{Host: hostPort}).Hostname()) }

func (s server) whenReady(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !s.state.Ready() {
			http.Error(w, "the first full sync has not finished", http.StatusServiceUnavailable)
			return
		}
		next(w, r)
	}
}

func (s server) snapshot(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	query := r.URL.Query()
	err := envoy.Dump(w, s.state.Snapshot(), query.Get("type"), query.Get("name"))
	if errors.Is(err, envoy.ErrUnknownType) {
		http.Error(w, err.Error(), http.StatusBadRequest)
	} else if err != nil {
		// Part of the body has gone, so only a broken connection can tell the client.
		panic(http.ErrAbortHandler)
	}
}

func (s server) ingress(w http.ResponseWriter, r *http.Request) {
	kind := cmp.Or(object.Kind(r.URL.Query().Get("kind")), object.Ingress)
	if kind != object.Ingress && !slices.Contains(gatewayapi.Served, kind) {
		http.Error(w, fmt.Sprintf("?kind=: write Ingress or one of %v", gatewayapi.Served), http.StatusBadRequest)
		return
	}
	ref, err := object.ParseRef(kind, r.URL.Query().Get("name"))
	if err != nil {
		http.Error(w, fmt.Sprintf("?name=: %v", err), http.StatusBadRequest)
		return
	}
	writeJSON(w, s.state.Ingress(ref))
}

func writeJSON[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	_ = terminal.JSON(w, value) // It fails only if the client has gone.
}
