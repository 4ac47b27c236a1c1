package agent

import (
	"net/http"
	"net/netip"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lintel-ingress/lintel/internal/lib/rundir"
	"github.com/lintel-ingress/lintel/internal/model"
)

// obedient answers with the status that the client's X-Want header names.
func obedient(w http.ResponseWriter, r *http.Request) {
	status, _ := strconv.Atoi(r.Header.Get("X-Want"))
	w.Header().Set("Www-Authenticate", "Bearer")
	w.Header().Set("Location", "/verify")
	w.Header().Set("X-User", "ann")
	w.Header()["Set-Cookie"] = []string{"a=1", "b=2"}
	w.WriteHeader(status)
}

func TestSatisfy(t *testing.T) {
	list := func(prefix string, allow bool) *model.AddressList {
		return &model.AddressList{Rules: []model.AddressRule{{Range: netip.MustParsePrefix(prefix), Allow: allow}}, Otherwise: !allow}
	}
	allowed, notAllowed := list("192.0.2.0/24", true), list("198.51.100.0/24", true)
	denied, notDenied := list("192.0.2.0/24", false), list("198.51.100.0/24", false)
	ext, a := authServer(t, obedient), testAuthorizer(t, "")
	const right, wrong = "ann:apple", "ann:pear"
	for _, tc := range []struct {
		any       bool
		addresses *model.AddressList
		password  string // Empty leaves basic auth out of the policy, and a zero server external auth.
		server    int
		want      int
	}{
		{false, nil, right, 200, 200},
		{false, nil, wrong, 200, 401},
		{false, nil, wrong, 403, 401},
		{false, nil, right, 403, 403},
		{false, nil, right, 503, 500},
		{true, allowed, wrong, 503, 200},
		{true, notAllowed, right, 503, 200},
		{true, notAllowed, wrong, 200, 200},
		{true, notAllowed, wrong, 0, 401},
		{true, notAllowed, wrong, 403, 401},
		{true, notAllowed, wrong, 503, 500},
		{true, notAllowed, "", 401, 401},
		{true, notAllowed, "", 403, 403},
		{true, notAllowed, "", 0, 403},
		{true, denied, right, 0, 200},
		{true, notDenied, wrong, 0, 401},
		{true, notDenied, right, 0, 200},
		{true, notDenied, "", 0, 200},
	} {
		policy := model.Auth{Any: tc.any, Addresses: tc.addresses}
		if tc.password != "" {
			policy.Basic = ann
		}
		if tc.server != 0 {
			policy.External = ext
		}
		if got := ask(t, a, policy, basic(tc.password), "x-want: "+strconv.Itoa(tc.server)); got.Status != tc.want {
			t.Errorf("%s with %q and a server's %d: got %d, want %d", model.JSON(&policy), tc.password, tc.server, got.Status, tc.want)
		}
	}
}

func TestSkippedChecksStillRemoveTheirHeaders(t *testing.T) {
	ext := authServer(t, obedient)
	ext.Copy = []model.HeaderCopy{{From: "X-User", To: "X-User"}}
	everyone := &model.AddressList{Rules: []model.AddressRule{{Range: netip.MustParsePrefix("0.0.0.0/0"), Allow: true}}}
	got := ask(t, testAuthorizer(t, ""), model.Auth{Any: true, Addresses: everyone, Basic: ann, External: ext}, "x-user: root")
	if diff := cmp.Diff(outcome{Status: 200, Removed: []string{"authorization", "x-user"}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestMalformedPolicyFailsClosed(t *testing.T) {
	a := testAuthorizer(t, "")
	for _, policy := range []string{
		``, `null`, `{}`, `{"basic":`, `{"owner":"shop/web","any":true}`, `{"owner":"shop/web","passkey":{}}`,
		`{"basic":{"users":[{"name":"ann"},{"name":"bob"}]}}`,
		`{"basic":{"users":[{"name":"ann"}]},"passkey":{}}`,
		`{"format":2,"policy":{"basic":{"users":[{"name":"ann","secondFactor":true}]}}}`,
		`{"external":{}}`,
		`{"external":{"url":[{"literal":"http://"},{"variable":"hostname"}]}}`,
		`{"external":{"url":[{"literal":"http://auth/"},{"variable":"novel"}]}}`,
	} {
		req := checkRequest(model.Auth{Basic: ann}, basic("ann:apple"))
		req.Attributes.ContextExtensions[rundir.PolicyKey] = policy
		if got := send(t.Context(), t, a, req); got.Status != 500 {
			t.Errorf("%s: got %d, want 500", policy, got.Status)
		}
	}
	req := checkRequest(model.Auth{Basic: ann}, basic("ann:apple"))
	req.Attributes.ContextExtensions["novel"] = "1"
	if got := send(t.Context(), t, a, req); got.Status != 500 {
		t.Errorf("with an unknown context extension: got %d, want 500", got.Status)
	}
	resp, err := a.Check(t.Context(), checkRequest(model.Auth{Basic: ann}, basic("ann:apple")))
	if err != nil || outcomeOf(resp).Status != 500 {
		t.Errorf("without a client address: got %v, %v, want 500", resp, err)
	}
}
