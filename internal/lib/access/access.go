// Package access asks the API server which permissions an account lacks, and writes the RBAC rules
// that would grant them.
package access

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
)

// Permission is one verb on one resource.
type Permission struct {
	Verb  string
	Group string
	// Resource may have a subresource, as in ingresses/status.
	Resource string
	// Name is empty for every object, and Namespace for the whole cluster.
	Name, Namespace string
}

// To returns the permission once for each verb.
func (p Permission) To(verbs ...string) []Permission {
	permissions := make([]Permission, len(verbs))
	for i, verb := range verbs {
		p.Verb = verb
		permissions[i] = p
	}
	return permissions
}

func (p Permission) String() string {
	text := p.Verb + " " + p.Resource
	if p.Name != "" {
		text += fmt.Sprintf(" %q", p.Name)
	}
	if p.Group != "" {
		text += " (" + p.Group + ")"
	}
	if p.Namespace == "" {
		return text + " cluster-wide"
	}
	return text + " in namespace " + p.Namespace
}

// Review answers whether an account may do one thing.
type Review func(context.Context, *authorizationv1.ResourceAttributes) (allowed bool, err error)

// Missing returns those of the permissions that the review denies, in their order.
func Missing(ctx context.Context, permissions []Permission, review Review) ([]Permission, error) {
	allowed := make([]bool, len(permissions))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i, p := range permissions {
		group.Go(func() (err error) {
			resource, subresource, _ := strings.Cut(p.Resource, "/")
			allowed[i], err = review(ctx, &authorizationv1.ResourceAttributes{
				Verb: p.Verb, Group: p.Group, Resource: resource, Subresource: subresource, Name: p.Name, Namespace: p.Namespace,
			})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var missing []Permission
	for i, p := range permissions {
		if !allowed[i] && !slices.Contains(missing, p) {
			missing = append(missing, p)
		}
	}
	return missing, nil
}

// Rules is YAML for the roles that would grant the permissions, one list for each namespace.
func Rules(permissions []Permission) string {
	var namespaces []string
	var targets []Permission
	verbs := map[Permission][]string{}
	for _, p := range permissions {
		target := p
		target.Verb = ""
		if verbs[target] == nil {
			targets = append(targets, target)
			namespaces = append(namespaces, p.Namespace)
		}
		verbs[target] = append(verbs[target], p.Verb)
	}
	slices.Sort(namespaces)

	var b strings.Builder
	for _, namespace := range slices.Compact(namespaces) {
		if namespace == "" {
			b.WriteString("# in a ClusterRole, with a ClusterRoleBinding\n")
		} else {
			fmt.Fprintf(&b, "# in a Role in namespace %s, with a RoleBinding\n", namespace)
		}
		for _, target := range targets {
			if target.Namespace != namespace {
				continue
			}
			fmt.Fprintf(&b, "- apiGroups: [%q]\n  resources: [%s]\n", target.Group, target.Resource)
			if target.Name != "" {
				fmt.Fprintf(&b, "  resourceNames: [%q]\n", target.Name)
			}
			fmt.Fprintf(&b, "  verbs: [%s]\n", strings.Join(verbs[target], ", "))
		}
	}
	return strings.TrimSuffix(b.String(), "\n")
}

// DeniedError says what an account lacks and how to grant it.
type DeniedError struct {
	// Account is as the API server names it, such as system:serviceaccount:NAMESPACE:NAME.
	Account string
	Missing []Permission
}

func (e *DeniedError) Error() string {
	var b strings.Builder
	fmt.Fprintf(&b, "RBAC does not allow %s to:\n", e.Account)
	for _, p := range e.Missing {
		fmt.Fprintf(&b, "  %s\n", p)
	}
	b.WriteString("If that is the wrong account, correct the pod's serviceAccountName or the kubeconfig.\n")
	b.WriteString("Otherwise check that its bindings name roles that exist, and add these rules:\n")
	return b.String() + Rules(e.Missing)
}
