package doctor

import (
	"context"
	"slices"

	"github.com/lintel-ingress/lintel/internal/operate/migrate"
)

// checkNetworkPolicies looks at every namespace if the installation stands in for ingress-nginx, and
// otherwise only at its own and those of its Ingresses.
func (e *checker) checkNetworkPolicies(ctx context.Context) error {
	if e.Installation.Name() == "" {
		return nil
	}
	problems, err := migrate.PolicyProblems(ctx, e.Cluster.Client, e.Installation)
	flags := e.serve.Flags
	standsIn := slices.ContainsFunc(flags.IngressClasses, func(class string) bool {
		return slices.Contains(flags.NginxClasses, class)
	})
	namespaces := map[string]bool{e.Installation.Namespace: true}
	for ingress := range e.served {
		namespaces[ingress.Namespace] = true
	}
	for _, p := range problems {
		if standsIn || namespaces[p.Object.Namespace] {
			e.report.Problems = append(e.report.Problems, p)
		}
	}
	return err
}
