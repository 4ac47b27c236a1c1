package status

import (
	"context"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lintel-ingress/lintel/internal/object"
)

// alwaysDue is a tracker whose every object needs a write.
type alwaysDue struct{ Tracker }

func (alwaysDue) Pending(object.Ref) (*Update, error) { return &Update{Patch: []byte("{}")}, nil }

func TestAWriteInAVersionThatIsGoneIsTriedAgain(t *testing.T) {
	w := &Writer{options: Options{
		Trackers: map[object.Kind]Tracker{object.HTTPRoute: alwaysDue{}},
		Leading:  func() bool { return true },
		Patch: func(context.Context, object.Ref, []byte) error {
			return apierrors.NewNotFound(schema.GroupResource{}, "")
		},
	}}
	if err := w.write(t.Context(), object.Ref{Kind: object.HTTPRoute, Name: "site"}); err == nil {
		t.Error("the write counts as done, so the route would never get its status")
	}
}
