package describe

import "github.com/lintel-ingress/lintel/internal/model"

// PodRole says, after a space, whose traffic a pod gets. It is empty for a ready pod that serves every zone.
func PodRole(e model.Endpoint) string {
	switch {
	case e.Terminating:
		return " (terminating, and used as no pod is ready)"
	case e.Zone != "":
		return " (for the zone " + e.Zone + ")"
	default:
		return ""
	}
}
