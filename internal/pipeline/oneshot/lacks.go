package oneshot

import "github.com/lintel-ingress/lintel/internal/problem"

// Lacks is true of a problem that files cause by holding less than a cluster does.
func (t *Translation) Lacks(p problem.Problem) bool {
	return t.Files != nil && (!p.Absent.IsZero() || p.Code == problem.NoEndpoints)
}
