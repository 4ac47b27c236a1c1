package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lintel-ingress/lintel/internal/lib/access"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

type account struct{ namespace, name string }

func (a account) String() string { return "system:serviceaccount:" + a.namespace + ":" + a.name }

// binding is a RoleBinding or a ClusterRoleBinding.
type binding struct {
	ref      object.Ref
	role     rbacv1.RoleRef
	accounts []account
	// ours is set if it has the installation's labels.
	ours bool
}

func (e *checker) checkAccess(ctx context.Context) error {
	// The reviews below say what is missing even to a user who may not read bindings.
	bindings, err := e.readBindings(ctx)
	e.try("role bindings", err)

	var accounts []account
	var users []workload
	for _, w := range e.workloads() {
		if a := (account{e.Installation.Namespace, cmp.Or(w.spec.ServiceAccountName, "default")}); !slices.Contains(accounts, a) {
			accounts, users = append(accounts, a), append(users, w)
		}
	}
	for _, b := range bindings {
		if b.ours || slices.ContainsFunc(b.accounts, func(a account) bool { return slices.Contains(accounts, a) }) {
			e.try("the role of "+b.ref.String(), e.checkRole(ctx, b))
		}
	}
	for n, a := range accounts {
		if err := e.checkAccount(ctx, a, users[n], bindings); err != nil {
			return err
		}
	}
	return nil
}

func (e *checker) readBindings(ctx context.Context) ([]binding, error) {
	var all []binding
	own := labels.SelectorFromSet(e.Installation.Labels())
	add := func(kind object.Kind, meta metav1.ObjectMeta, role rbacv1.RoleRef, subjects []rbacv1.Subject) {
		// Two namespaces can hold releases of one name. Helm's annotation tells their bindings apart.
		home := cmp.Or(meta.Annotations["meta.helm.sh/release-namespace"], e.Installation.Namespace)
		b := binding{
			ref: object.Ref{Kind: kind, Namespace: meta.Namespace, Name: meta.Name}, role: role,
			ours: own.Matches(labels.Set(meta.Labels)) && home == e.Installation.Namespace,
		}
		for _, subject := range subjects {
			if subject.Kind == rbacv1.ServiceAccountKind {
				b.accounts = append(b.accounts, account{cmp.Or(subject.Namespace, meta.Namespace), subject.Name})
			}
		}
		all = append(all, b)
	}
	wide, err := e.Cluster.Client.RbacV1().ClusterRoleBindings().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, b := range wide.Items {
		add("ClusterRoleBinding", b.ObjectMeta, b.RoleRef, b.Subjects)
	}
	narrow, err := e.Cluster.Client.RbacV1().RoleBindings("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return all, err
	}
	for _, b := range narrow.Items {
		add("RoleBinding", b.ObjectMeta, b.RoleRef, b.Subjects)
	}
	return all, nil
}

func (e *checker) checkRole(ctx context.Context, b binding) (err error) {
	if b.role.Kind == "Role" {
		_, err = e.Cluster.Client.RbacV1().Roles(b.ref.Namespace).Get(ctx, b.role.Name, metav1.GetOptions{})
	} else {
		_, err = e.Cluster.Client.RbacV1().ClusterRoles().Get(ctx, b.role.Name, metav1.GetOptions{})
	}
	if !apierrors.IsNotFound(err) {
		return err
	}
	e.add(b.ref, problem.Problem{
		Code: problem.RoleMissing, Field: "roleRef.name", Value: b.role.Name,
		Message: fmt.Sprintf("there is no %s of that name, so the binding grants nothing", b.role.Kind),
		Fix:     fmt.Sprintf("create the %s, or delete the binding and make it again with the right name (roleRef cannot be edited)", b.role.Kind),
	})
	return nil
}

func (e *checker) checkAccount(ctx context.Context, a account, user workload, bindings []binding) error {
	missing, err := e.missing(ctx, a, e.serve.Needs)
	if err != nil {
		return err
	}
	wrong := problem.Problem{Code: problem.ServiceAccountWrong, Field: user.field + ".serviceAccountName", Value: a.name}
	if len(missing) == 0 {
		_, err := e.Cluster.Client.CoreV1().ServiceAccounts(a.namespace).Get(ctx, a.name, metav1.GetOptions{})
		if !apierrors.IsNotFound(err) {
			return err
		}
		wrong.Message = "the service account does not exist, so no pod can be made"
		wrong.Fix = fmt.Sprintf("kubectl create serviceaccount -n %s %s", a.namespace, a.name)
		e.add(user.ref, wrong)
		return nil
	}

	for _, other := range candidates(a, bindings) {
		lacks, err := e.missing(ctx, other, missing)
		if err != nil {
			return err
		} else if len(lacks) > 0 {
			continue
		}
		wrong.Message = fmt.Sprintf("the control plane runs as %s, which may not %s; the permissions belong to %s", a, missing[0], other)
		if wrong.Fix = "set serviceAccountName to " + other.name; other.namespace != a.namespace {
			wrong.Fix = fmt.Sprintf("make the subject of the bindings name %s in namespace %s", a.name, a.namespace)
		}
		e.add(user.ref, wrong)
		return nil
	}
	lacks := make([]string, len(missing))
	for n, p := range missing {
		lacks[n] = p.String()
	}
	e.add(e.ref("ServiceAccount", a.name), problem.Problem{
		Code: problem.PermissionsMissing, Message: fmt.Sprintf("%s may not %s", a, strings.Join(lacks, "; ")),
		Fix: "install the chart again, or grant these rules:\n" + access.Rules(missing),
	})
	return nil
}

// candidates are the accounts that may have been meant. Where the installation has bindings of its
// own, it is their subjects; otherwise any bound account of the same namespace or the same name.
func candidates(actual account, bindings []binding) []account {
	labelled := slices.ContainsFunc(bindings, func(b binding) bool { return b.ours })
	var all []account
	for _, b := range bindings {
		for _, a := range b.accounts {
			likely := b.ours || !labelled && (a.namespace == actual.namespace || a.name == actual.name && a.name != "default")
			if likely && a != actual && !slices.Contains(all, a) {
				all = append(all, a)
			}
		}
	}
	return all
}

func (e *checker) missing(ctx context.Context, a account, needs []access.Permission) ([]access.Permission, error) {
	return access.Missing(ctx, needs, func(ctx context.Context, attributes *authorizationv1.ResourceAttributes) (bool, error) {
		review, err := e.Cluster.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{
				User: a.String(), ResourceAttributes: attributes,
				Groups: []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + a.namespace},
			},
		}, metav1.CreateOptions{})
		return err == nil && review.Status.Allowed, err
	})
}
