package k8swatch

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/lintel-ingress/lintel/internal/object"
)

// A real API server is in these states for too short a time to be caught.
func TestAKindIsGoneOnlyWhenItsListIs(t *testing.T) {
	var gateways atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status := http.StatusNotFound // Discovery knows nothing throughout.
		if strings.HasSuffix(r.URL.Path, "/v1beta1/gateways") {
			status = int(gateways.Load())
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = fmt.Fprint(w, "{}")
	}))
	defer server.Close()
	r, err := newReader(&rest.Config{Host: server.URL}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	served := servedVersions{object.Gateway: "v1beta1"}
	for _, step := range []struct {
		status          int32
		changed, failed bool
		want            servedVersions
	}{
		{http.StatusOK, true, false, served},
		{http.StatusOK, false, false, served},
		{http.StatusServiceUnavailable, false, true, served},
		{http.StatusForbidden, false, true, served},
		{http.StatusNotFound, true, false, nil},
	} {
		gateways.Store(step.status)
		changed, err := r.discovery.refresh(t.Context())
		if got := *r.discovery.served.Load(); changed != step.changed || (err != nil) != step.failed || !maps.Equal(got, step.want) {
			t.Errorf("with lists answered %d: %v, changed is %t, error %v", step.status, got, changed, err)
		}
	}
}
