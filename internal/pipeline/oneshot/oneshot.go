// Package oneshot translates files or a cluster once, with the engine that serve uses.
package oneshot

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/lib/certs"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/pipeline/engine"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/k8swatch"
)

// Translation is a settled engine, and where its objects came from.
type Translation struct {
	*engine.Engine
	Flags settings.Flags
	// Whole is the model as it was first built.
	Whole model.Delta
	// Unseen says, for people, what of a cluster could not be read.
	Unseen []string
	// Files is nil for a cluster alone.
	Files   *k8swatch.Files
	cluster *k8swatch.Loaded
	parents parentStandIns
}

func start(flags settings.Flags, changes []object.Change, fetch engine.Fetch) (*Translation, error) {
	now := time.Now()
	t := &Translation{Engine: engine.New(flags, now), Flags: flags}
	chain, key, err := certs.GenerateDefault(now)
	if err != nil {
		return nil, err
	}
	if err := t.SetDefaultCertificate(chain, key); err != nil {
		return nil, err
	}
	t.Apply(changes...)
	t.Whole = t.Settle(fetch).Delta
	return t, nil
}

// FromFiles translates what serve --manifests would.
func FromFiles(files *k8swatch.Files, flags settings.Flags) (*Translation, error) {
	flags.Loopback = true
	t, err := start(flags, files.Changes, nil)
	if err == nil {
		t.Files = files
	}
	return t, err
}

// FromCluster translates what serve would.
func FromCluster(ctx context.Context, config *rest.Config, flags settings.Flags) (*Translation, error) {
	cluster, err := k8swatch.Load(ctx, config, flags)
	if err != nil {
		return nil, err
	}
	t, err := start(flags, cluster.Changes, cluster.Fetch)
	if err != nil {
		return nil, err
	}
	t.cluster = cluster
	return t, cluster.Err()
}

// Locate adds a file and line to a problem, if its object came from a file.
func (t *Translation) Locate(p problem.Problem) problem.Problem {
	if t.Files != nil && p.File == "" {
		p.File, p.Line = t.Files.Position(p.Object, p.Field)
	}
	return p
}

// ApplyToCluster changes a translation of a cluster as kubectl apply would change the cluster.
func (t *Translation) ApplyToCluster(files *k8swatch.Files) error {
	t.Files = files
	given := map[object.Ref]object.Change{}
	for _, change := range files.Changes {
		change.Object = stored(change.Object, t.Object(change.Ref))
		given[change.Ref] = change
		t.Apply(change)
	}
	t.Settle(func(wanted, released []object.Ref) (changes []object.Change) {
		wanted = slices.DeleteFunc(slices.Clone(wanted), func(ref object.Ref) bool {
			change, ok := given[ref]
			if ok {
				changes = append(changes, change)
			}
			return ok
		})
		return append(changes, t.cluster.Fetch(wanted, released)...)
	})
	return t.cluster.Err()
}

// stored gives an object the fields that an API server owns: the age that settles conflicts, and a
// Service's address.
func stored(next, current object.Object) object.Object {
	original, ok := next.(kinds.Object)
	if !ok {
		return next
	}
	copied := original.DeepCopyObject().(kinds.Object)
	copied.SetCreationTimestamp(metav1.Time{})
	if current, ok := current.(metav1.Object); ok {
		copied.SetCreationTimestamp(current.GetCreationTimestamp())
	}
	service, isService := copied.(*corev1.Service)
	if current, ok := current.(*corev1.Service); ok && isService && service.Spec.Type != corev1.ServiceTypeExternalName {
		service.Spec.ClusterIP = cmp.Or(service.Spec.ClusterIP, current.Spec.ClusterIP)
	}
	return copied
}
