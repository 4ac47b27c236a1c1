//go:build cluster

package cluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path"
	"slices"
	"testing"

	rbac "k8s.io/api/rbac/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

// call is a line of the API server's audit log.
type call struct {
	Verb, RequestURI string
	User             struct{ Username string }
	ObjectRef        struct{ APIGroup, Resource, Subresource, Name string }
	ResponseStatus   struct{ Code int }
}

// right is one verb on one resource, or on one object if name is set.
type right struct{ verb, group, resource, name string }

func (c call) uses(r right) bool {
	o := c.ObjectRef
	// A server-side apply is logged as a patch, but needs the right to create if its object is new.
	creates := r.verb == "create" && c.ResponseStatus.Code == http.StatusCreated
	return (c.Verb == r.verb || creates) && o.APIGroup == r.group &&
		path.Join(o.Resource, o.Subresource) == r.resource && (r.name == "" || r.name == o.Name)
}

func (r release) calls(t *testing.T) (calls []call) {
	log, err := os.ReadFile(auditLog)
	testenv.Must(t, err)
	for line := range bytes.Lines(log) {
		if !bytes.HasSuffix(line, []byte("\n")) {
			break // The API server is still writing it.
		}
		var c call
		testenv.Must(t, json.Unmarshal(line, &c))
		if c.User.Username == "system:serviceaccount:"+namespace+":"+r.object("controlplane") {
			calls = append(calls, c)
		}
	}
	return calls
}

func (r release) rights(t *testing.T) (rights []right) {
	ours := meta.ListOptions{LabelSelector: "app.kubernetes.io/instance=" + r.name}
	clusterRoles, err := r.RbacV1().ClusterRoles().List(t.Context(), ours)
	testenv.Must(t, err)
	roles, err := r.RbacV1().Roles("").List(t.Context(), ours)
	testenv.Must(t, err)
	var rules []rbac.PolicyRule
	for _, role := range clusterRoles.Items {
		rules = append(rules, role.Rules...)
	}
	for _, role := range roles.Items {
		rules = append(rules, role.Rules...)
	}
	for _, rule := range rules {
		if len(rule.APIGroups) != 1 || len(rule.Resources) != 1 {
			t.Fatalf("this test reads only rules for one resource: %v", rule)
		}
		if len(rule.ResourceNames) == 0 {
			rule.ResourceNames = []string{""}
		}
		for _, verb := range rule.Verbs {
			for _, name := range rule.ResourceNames {
				rights = append(rights, right{verb, rule.APIGroups[0], rule.Resources[0], name})
			}
		}
	}
	return rights
}

// rbacIsEnough runs before the outage: an API server that is starting refuses what its roles allow.
func (s *scenario) rbacIsEnough(t *testing.T) {
	for _, r := range []release{s.public, s.internal} {
		for _, c := range r.calls(t) {
			if c.ResponseStatus.Code == http.StatusForbidden {
				t.Errorf("%s was refused %s %s", r.name, c.Verb, c.RequestURI)
			}
		}
	}
}

// rbacIsUsed takes the calls of both releases together, as only one has had a broken Ingress. It
// waits, because a credential is renewed by the clock, however soon the steps are done.
func (s *scenario) rbacIsUsed(t *testing.T) {
	rights := slices.Concat(s.public.rights(t), s.internal.rights(t))
	if len(rights) == 0 {
		t.Fatal("the releases have no roles")
	}
	// Ticket keys are updated only once a day, or when they are damaged.
	for _, r := range []release{s.public, s.internal} {
		kubectl(t, "patch", "secret", r.object("ticket-keys"), "-n", namespace, "--type=merge", `-p={"data":null}`)
	}
	testenv.Eventually(t, func() error {
		for _, c := range slices.Concat(s.public.calls(t), s.internal.calls(t)) {
			rights = slices.DeleteFunc(rights, c.uses)
		}
		if len(rights) > 0 {
			return fmt.Errorf("nothing used the rights %+v", rights)
		}
		return nil
	})
}
