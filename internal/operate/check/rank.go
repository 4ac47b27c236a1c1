package check

import (
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/oneshot"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// severity is how much a problem should weigh with someone who moves from ingress-nginx.
func severity(t *oneshot.Translation, p problem.Problem) problem.Severity {
	moving := p.Object.Kind == object.ConfigMap || p.Object.Kind == object.Ingress && t.Ownership(p.Object).Nginx
	switch {
	case p.AsInNginx && moving && !losesGuard(p):
		return problem.Info
	case p.Code == problem.SettingRefused && p.Severity == problem.Error && !losesGuard(p):
		return problem.Warning
	default:
		return p.Severity
	}
}

func losesGuard(p problem.Problem) bool { return p.Closed || p.Waived || p.Unenforced }

// rank puts first the guards that are lost while their paths stay open, and then those that close paths.
func rank(p problem.Problem) int {
	switch {
	case p.Unenforced:
		return 0
	case losesGuard(p):
		return 1
	default:
		return 2
	}
}
