package oneshot

import (
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/settings"
)

// FromObjects translates what serve would in a cluster that has these objects alone.
func FromObjects(flags settings.Flags, objects ...object.Change) (*Translation, error) {
	return start(flags, objects, nil)
}
