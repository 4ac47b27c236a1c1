package k8swatch

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/settings"
)

// Unseen are the objects of one kind that an account may not read.
type Unseen struct {
	Kind object.Kind
	// In, unless empty, limits them to one namespace. Outside, unless empty, is the one namespace that was read.
	In, Outside string
}

// LoadVisible is Load for an account that may lack rights. What it may not list in the whole cluster is
// listed in its own namespace, and what remains out of reach is recorded in Unseen.
func LoadVisible(ctx context.Context, config *rest.Config, flags settings.Flags, own string) (*Loaded, error) {
	return load(ctx, config, flags, own)
}

// Hides reports whether an object may exist although it was not loaded.
func (l *Loaded) Hides(ref object.Ref) bool {
	return slices.ContainsFunc(l.Unseen, func(u Unseen) bool {
		return u.Kind == ref.Kind && (u.In == "" || u.In == ref.Namespace) && (u.Outside == "" || u.Outside != ref.Namespace)
	})
}

// listVisible takes the place of a list that was forbidden.
func (r *reader) listVisible(ctx context.Context, lw listWatch, own string) ([]object.Change, Unseen, error) {
	unseen := Unseen{Kind: lw.kind.Name, In: lw.namespace}
	if lw.namespace != "" || lw.kind.ClusterWide {
		return nil, unseen, nil
	}
	lw.namespace = own
	changes, err := r.connect(lw).changes(ctx)
	if apierrors.IsForbidden(err) {
		return nil, unseen, nil
	}
	unseen.Outside = own
	return changes, unseen, err
}
