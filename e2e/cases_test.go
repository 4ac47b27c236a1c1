package e2e

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"

	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// testCase is a file in testdata: objects, and what must hold once they exist.
type testCase struct {
	About string
	// Needs is "nginx" for the class with ingress-nginx's defaults, and "exclusive" for a Stack of its own.
	Needs     string
	Services  []caseService
	Secrets   []caseSecret
	Ingresses []caseIngress
	Requests  []caseRequest
	Warnings  []struct{ Ingress, Mentions string }
}

type caseRequest struct {
	URL, Method string
	Headers     h.Header
	BodyBytes   int
	Expect      struct {
		Status                          statuses
		Service, Path, Host, Cert       string
		RequestHeaders, ResponseHeaders h.Header
		// Pods is how many different pods must answer.
		Pods int
	}
}

// statuses is written as one status or a list of acceptable ones.
type statuses []int

func (s *statuses) UnmarshalJSON(data []byte) error {
	*s = statuses{0}
	if json.Unmarshal(data, &(*s)[0]) == nil {
		return nil
	}
	return json.Unmarshal(data, (*[]int)(s))
}

// TestCases runs the cases side by side, so each one's broken objects are the others' neighbours.
func TestCases(t *testing.T) {
	files, err := filepath.Glob("testdata/*/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no cases: %v", err)
	}
	h.EachLayout(t, func(t *testing.T, layout settings.Layout) {
		for _, file := range files {
			t.Run(strings.TrimSuffix(filepath.Base(file), ".yaml"), func(t *testing.T) {
				t.Parallel()
				runCase(t, layout, file)
			})
		}
	})
}

func runCase(t *testing.T, layout settings.Layout, file string) {
	data, err := os.ReadFile(file)
	testenv.Must(t, err)
	var c testCase
	testenv.Must(t, yaml.UnmarshalStrict(data, &c))
	t.Log(c.About)

	var stack *h.Stack
	if c.Needs == "exclusive" {
		stack = h.Start(t, h.Options{Layout: layout})
	} else {
		stack = h.Shared(t, layout)
	}
	apps := caseApps{stack.App(t), stack.App(t)}
	c.create(t, apps)
	// Objects of different kinds arrive in any order, so an answer may be right only in passing.
	testenv.Eventually(t, func() error { return c.verify(stack, apps) })
	time.Sleep(300 * time.Millisecond)
	testenv.Must(t, c.verify(stack, apps))
}

func (c testCase) verify(stack *h.Stack, apps caseApps) error {
	var errs []error
	for _, r := range c.Requests {
		errs = append(errs, r.verify(stack.Client))
	}
	for _, w := range c.Warnings {
		if err := apps[0].Warned(w.Ingress, w.Mentions); err != nil && apps[1].Warned(w.Ingress, w.Mentions) != nil {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (r caseRequest) verify(client h.Client) error {
	request := h.Request{URL: r.URL, Method: r.Method, Header: r.Headers, Body: make([]byte, r.BodyBytes)}
	e := r.Expect
	want := h.Want{
		Service: e.Service, Path: e.Path, Host: e.Host, Cert: e.Cert,
		RequestHeader: e.RequestHeaders, ResponseHeader: e.ResponseHeaders,
	}
	pods := map[string]bool{}
	for range 100 {
		got, err := client.Do(request)
		if err == nil && len(e.Status) > 0 && !slices.Contains(e.Status, got.Status) {
			err = fmt.Errorf("status %d, want %v", got.Status, e.Status)
		}
		if err := cmp.Or(err, want.MatchContent(got)); err != nil {
			return fmt.Errorf("%s: %w", request, err)
		}
		if pods[got.Echo.Pod] = true; len(pods) >= e.Pods {
			return nil
		}
	}
	return fmt.Errorf("%s: %d pods answered, want %d", request, len(pods), e.Pods)
}
