package k8swatch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/lintel-ingress/lintel/internal/kinds"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/source"
)

// discoveryInterval is how often the API server is asked for Gateway API's kinds. A watch on CRDs
// would be sooner, but takes a right to read them all.
const discoveryInterval = 3 * time.Second

// servedVersions has the version in which each of Gateway API's kinds is read. It lacks those that
// the cluster does not serve.
type servedVersions map[object.Kind]string

// discovery knows which of Gateway API's kinds a cluster has.
type discovery struct {
	client rest.Interface
	// namespace is one of those watched, or empty for all.
	namespace string
	served    atomic.Pointer[servedVersions]
	// refreshing keeps an older answer from replacing a newer one.
	refreshing sync.Mutex
}

// version is the one to use for a kind, or empty if the kind is not to be read now.
func (d *discovery) version(k kinds.Kind) string {
	served := d.served.Load()
	switch {
	case !k.ForGateways:
		return k.API.Version
	case served == nil, (*served)[object.Gateway] == "":
		return ""
	case k.Custom():
		return (*served)[k.Name]
	}
	return k.API.Version
}

// refresh asks the API server again, and reports whether the answer has changed.
func (d *discovery) refresh(ctx context.Context) (changed bool, err error) {
	d.refreshing.Lock()
	defer d.refreshing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	last := d.served.Load()
	served, err := d.ask(ctx)
	if err == nil && (last == nil || !maps.Equal(served, *last)) {
		err = d.confirmMissing(ctx, served)
	}
	if err != nil {
		return false, fmt.Errorf("ask which kinds of Gateway API the cluster has: %w", err)
	}
	d.served.Store(&served)
	return last == nil || !maps.Equal(served, *last), nil
}

// confirmMissing tries to list each kind that discovery has left out, and adds those that are there. An API
// server that is starting lists its CRDs late, and believing it would end the traffic of every Gateway.
func (d *discovery) confirmMissing(ctx context.Context, served servedVersions) error {
	var group errgroup.Group
	var mu sync.Mutex
	for _, name := range served.missing() {
		k := kinds.Of(object.Kind(name))
		group.Go(func() error {
			for _, version := range k.Versions() {
				err := d.client.Get().AbsPath("apis", k.API.Group, version).
					NamespaceIfScoped(d.namespace, d.namespace != "" && !k.ClusterWide).Resource(k.Resource).
					Param("limit", "1").Do(ctx).Error()
				// An account without the right has only discovery to go by.
				if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) && d.served.Load() == nil {
					continue
				}
				mu.Lock()
				served[k.Name] = version
				mu.Unlock()
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

func (d *discovery) ask(ctx context.Context) (servedVersions, error) {
	served := servedVersions{}
	var group metav1.APIGroup
	if err := d.client.Get().AbsPath("apis", gatewayv1.GroupName).Do(ctx).Into(&group); apierrors.IsNotFound(err) {
		return served, nil
	} else if err != nil {
		return nil, err
	}
	// The API server lists the newest version first.
	for _, version := range group.Versions {
		if len(served.missing()) == 0 {
			break
		}
		var list metav1.APIResourceList
		err := d.client.Get().AbsPath("apis", version.GroupVersion).Do(ctx).Into(&list)
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		for _, resource := range list.APIResources {
			k := kinds.Of(object.Kind(resource.Kind))
			if k.Resource == resource.Name && served[k.Name] == "" && slices.Contains(k.Versions(), version.Version) {
				served[k.Name] = version.Version
			}
		}
	}
	return served, nil
}

func (s servedVersions) missing() (names []string) {
	for _, k := range kinds.All() {
		if k.Custom() && s[k.Name] == "" {
			names = append(names, string(k.Name))
		}
	}
	return names
}

// followDiscovery keeps the watches of Gateway API on the versions that the cluster serves.
func (c *Cluster) followDiscovery(ctx context.Context, queue *source.Queue) {
	tick := time.NewTicker(discoveryInterval)
	defer tick.Stop()
	for {
		c.reportMissingKinds(queue)
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		// The watches report an outage.
		if err := c.rediscover(ctx); err != nil {
			c.log.Debug("discovery failed", zap.Error(err))
		}
	}
}

func (c *Cluster) rediscover(ctx context.Context) error {
	if !c.options.readsGateways() {
		return nil
	}
	changed, err := c.reader.discovery.refresh(ctx)
	if changed && len(c.watchers) > 0 {
		c.log.Info("the cluster's Gateway API CRDs have changed",
			zap.Strings("missing", c.reader.discovery.served.Load().missing()))
		for _, w := range c.watchers {
			if w.kind.ForGateways {
				w.relist()
			}
		}
	}
	return err
}

func (c *Cluster) reportMissingKinds(queue *source.Queue) {
	var problems []problem.Problem
	if !c.options.gatewaysUnasked {
		problems = c.reader.discovery.served.Load().problems()
	}
	queue.SetProblems("discovery", problems...)
}

func (s servedVersions) problems() (problems []problem.Problem) {
	if missing := s.missing(); len(missing) > 0 {
		problems = append(problems, problem.Problem{
			Code:    problem.GatewayKindMissing,
			Message: "the cluster has no CRD, in a version that Lintel reads, for " + strings.Join(missing, ", "),
			Fix:     "install the CRDs of Gateway API v1.6 if you need these kinds; Lintel needs no restart",
		}.On(object.Ref{}))
	}
	return problems
}
