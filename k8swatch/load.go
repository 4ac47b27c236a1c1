package k8swatch

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
)

// Loaded is a cluster as it was read once.
type Loaded struct {
	// Changes has every object but those that Fetch reads.
	Changes []object.Change
	// Unseen is what LoadVisible could not read.
	Unseen []Unseen
	// MissingKinds reports the CRDs that the cluster lacks, if the flags ask for Gateway API.
	MissingKinds []problem.Problem

	get func([]object.Ref) ([]object.Change, error)
	err error
}

// Load reads what serve would watch with the same flags. It needs only get and list.
func Load(ctx context.Context, config *rest.Config, flags settings.Flags) (*Loaded, error) {
	return load(ctx, config, flags, "")
}

// load fails where a right is lacking, unless it is given a namespace to fall back on.
func load(ctx context.Context, config *rest.Config, flags settings.Flags, own string) (*Loaded, error) {
	options := Options{Flags: flags}
	r, err := newReader(config, options)
	if err != nil {
		return nil, err
	}
	if options.readsGateways() {
		if _, err := r.discovery.refresh(ctx); err != nil {
			return nil, err
		}
	}
	lists, unseen := make([][]object.Change, len(r.listWatches)), make([]Unseen, len(r.listWatches))
	group, listCtx := errgroup.WithContext(ctx)
	for i, lw := range r.listWatches {
		group.Go(func() (err error) {
			lists[i], err = lw.changes(listCtx)
			switch {
			case !apierrors.IsForbidden(err):
			case own != "":
				lists[i], unseen[i], err = r.listVisible(listCtx, lw, own)
			case lw.kind.ForGateways && !options.needsGatewayRights():
				return nil // As for serve, the rights decide whether Gateway API is on.
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	onDemand := map[object.Ref]bool{}
	l := &Loaded{get: func(refs []object.Ref) ([]object.Change, error) {
		return r.getAll(ctx, slices.DeleteFunc(slices.Clone(refs), func(ref object.Ref) bool { return !onDemand[ref] }))
	}}
	if options.needsGatewayRights() {
		l.MissingKinds = r.discovery.served.Load().problems()
	}
	for i, lw := range r.listWatches {
		if unseen[i].Kind != "" && !slices.Contains(l.Unseen, unseen[i]) {
			l.Unseen = append(l.Unseen, unseen[i])
		}
		for _, change := range lists[i] {
			if lw.metadataOnly {
				onDemand[change.Ref] = true
			} else {
				l.Changes = append(l.Changes, change)
			}
		}
	}
	configMaps := slices.DeleteFunc(flags.ConfigMaps(), l.Hides)
	named := l.Fetch(configMaps, nil)
	l.Changes = append(l.Changes, named...)
	if err := cmp.Or(l.err, requireNamed(configMaps, named)); err != nil {
		return nil, err
	}
	return l, nil
}

// changes lists the objects once.
func (lw listWatch) changes(ctx context.Context) (changes []object.Change, err error) {
	list, err := lw.list(ctx)
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", lw, err)
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		o := item.(kinds.Object)
		changes = append(changes, object.Change{Ref: lw.ref(o), Object: o})
		return nil
	})
	return changes, err
}

// Fetch reads the Secrets and ConfigMaps that translation turns out to need.
func (l *Loaded) Fetch(wanted, _ []object.Ref) []object.Change {
	changes, err := l.get(wanted)
	l.err = cmp.Or(l.err, err)
	return changes
}

// Err is the first failure of Fetch. After one, translation has taken an object for missing.
func (l *Loaded) Err() error { return l.err }

func (r *reader) getAll(ctx context.Context, refs []object.Ref) ([]object.Change, error) {
	changes := make([]object.Change, len(refs))
	var group errgroup.Group
	group.SetLimit(fetchWorkers)
	for i, ref := range refs {
		group.Go(func() error {
			o, err := r.get(ctx, ref)
			if err != nil {
				return fmt.Errorf("read %s: %w", ref, err)
			}
			changes[i] = object.Change{Ref: ref, Object: o}
			return nil
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(changes, func(c object.Change) bool { return c.Object == nil }), err
}
