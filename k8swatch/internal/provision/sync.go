package provision

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/k8swatch/internal/workers"
)

// work is a copy of all that one Gateway's objects are made from, so that no lock is held over a write.
type work struct {
	ref          object.Ref
	installation string
	gateway      gateway
	owned        owned
	installed    *corev1.Service
	fleet        []*discoveryv1.EndpointSlice
}

func (p *Provisioner) workFor(ref object.Ref) *work {
	p.mu.Lock()
	defer p.mu.Unlock()
	w := &work{
		ref: ref, installation: p.options.Installation, installed: p.installed, fleet: slices.Collect(maps.Values(p.fleet)),
	}
	if g := p.gateways[ref]; g != nil {
		w.gateway = *g
	}
	if o := p.owned[ref]; o != nil {
		if w.gateway.dedicated {
			o.unwanted = time.Time{}
		} else if o.unwanted.IsZero() {
			o.unwanted = time.Now()
		}
		w.owned = owned{service: o.service, slices: maps.Clone(o.slices), unwanted: o.unwanted}
	}
	return w
}

func (p *Provisioner) syncGateway(ctx context.Context, ref object.Ref) error {
	w := p.workFor(ref)
	if !w.gateway.dedicated {
		if err := p.syncSlices(ctx, w, nil, nil); err != nil || w.owned.service == nil {
			return err
		}
		if wait := deleteGrace - time.Since(w.owned.unwanted); wait > 0 {
			p.queue.AddAfter(ref, wait)
			return nil
		}
		options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(w.owned.service.UID))}
		err := p.options.Client.CoreV1().Services(ref.Namespace).Delete(ctx, w.owned.service.Name, options)
		return p.counted("service", ignoreNotFound(err))
	}
	ports, service := p.acceptedPorts(w), w.owned.service
	var failed error
	// Without ports a Service stays as it is, so that a mistake in a listener does not cost the address.
	if len(ports) > 0 {
		var applied *corev1.Service
		if applied, failed = p.syncService(ctx, w, ports); failed == nil {
			service = applied
		}
	}
	// Even if the Service cannot be changed, its slices must follow Envoy's pods.
	if err := p.syncSlices(ctx, w, service, ports); err != nil {
		return err
	}
	return failed
}

// acceptedPorts are those that may be on the Service. One is added only once Envoy listens on it.
func (p *Provisioner) acceptedPorts(w *work) []gatewayapi.Port {
	return slices.DeleteFunc(slices.Clone(w.gateway.ports), func(port gatewayapi.Port) bool {
		if port.Target == 0 {
			return true
		}
		if hasPort(w.owned.service, port) {
			return false
		}
		accepted, ready := p.options.Proxies.Acceptance(w.gateway.snapshot, []string{port.Listener})
		if ready == 0 {
			p.options.Yield(w.gateway.since)
		}
		waits := ready == 0 || accepted < ready
		if waits {
			p.queue.AddAfter(w.ref, workers.PollDelay(w.gateway.since))
		}
		return waits
	})
}

// syncService uses server-side apply, which keeps node ports and whatever a cloud's controller has added.
func (p *Provisioner) syncService(ctx context.Context, w *work, ports []gatewayapi.Port) (*corev1.Service, error) {
	if w.installed == nil {
		return nil, fmt.Errorf("the installed %s does not exist", p.options.Flags.EnvoyService)
	}
	want, err := w.service(ports)
	has := w.owned.service
	if err != nil || has != nil && upToDate(want, has) {
		return has, err
	}
	services := p.options.Client.CoreV1().Services(want.Namespace)
	// The watch shows only our Services, and may not yet show the last write.
	switch has, err = services.Get(ctx, want.Name, metav1.GetOptions{}); {
	case apierrors.IsNotFound(err):
	case err != nil:
		return nil, fmt.Errorf("cannot read the Service %s: %w", want.Name, err)
	case has.Labels[InstallationLabel] != w.installation && !metav1.IsControlledBy(has, w.gateway.object):
		return nil, fmt.Errorf("the Service %s exists and is not this Gateway's: rename one of them", want.Name)
	case upToDate(want, has):
		return has, nil
	default:
		want.UID = has.UID
	}
	body, err := json.Marshal(want)
	if err != nil {
		return nil, err
	}
	has, err = services.Patch(ctx, want.Name, types.ApplyPatchType, body, metav1.PatchOptions{FieldManager: manager, Force: new(true)})
	if p.counted("service", err) != nil {
		return nil, fmt.Errorf("cannot write the Service %s: %w", want.Name, err)
	}
	return has, nil
}

// upToDate reports whether a Service has every field that Lintel sets.
func upToDate(want, has *corev1.Service) bool {
	for _, port := range want.Spec.Ports {
		if !slices.ContainsFunc(has.Spec.Ports, func(p corev1.ServicePort) bool {
			p.NodePort, p.AppProtocol = 0, nil
			return p == port
		}) {
			return false
		}
	}
	spec := want.Spec
	spec.Ports, spec.HealthCheckNodePort = nil, has.Spec.HealthCheckNodePort
	return equality.Semantic.DeepDerivative(spec, has.Spec) && hasMetadata(want, has)
}

// hasMetadata overlooks labels and annotations that others have added, or Lintel would fight a webhook over them.
func hasMetadata(want, has metav1.Object) bool {
	return equality.Semantic.DeepDerivative(want.GetLabels(), has.GetLabels()) &&
		equality.Semantic.DeepDerivative(want.GetAnnotations(), has.GetAnnotations()) &&
		equality.Semantic.DeepEqual(metav1.GetControllerOfNoCopy(want), metav1.GetControllerOfNoCopy(has))
}

// syncSlices writes the new slices before it deletes the old, so that the Service is never without endpoints.
func (p *Provisioner) syncSlices(ctx context.Context, w *work, service *corev1.Service, ports []gatewayapi.Port) error {
	client := p.options.Client.DiscoveryV1().EndpointSlices(w.ref.Namespace)
	if service == nil || len(ports) == 0 {
		w.fleet = nil
	}
	for _, from := range w.fleet {
		want := w.slice(service, from, ports)
		has := w.owned.slices[want.Name]
		delete(w.owned.slices, want.Name)
		if has != nil && sameSlice(want, has) {
			continue
		}
		var err error
		if has == nil {
			_, err = client.Create(ctx, want, metav1.CreateOptions{})
		}
		if has != nil || apierrors.IsAlreadyExists(err) {
			_, err = client.Update(ctx, want, metav1.UpdateOptions{})
		}
		if p.counted("endpointslice", err) != nil {
			return fmt.Errorf("cannot write the EndpointSlice %s: %w", want.Name, err)
		}
	}
	for name := range w.owned.slices {
		if err := p.counted("endpointslice", ignoreNotFound(client.Delete(ctx, name, metav1.DeleteOptions{}))); err != nil {
			return fmt.Errorf("cannot delete the EndpointSlice %s: %w", name, err)
		}
	}
	return nil
}

func sameSlice(want, has *discoveryv1.EndpointSlice) bool {
	return hasMetadata(want, has) &&
		equality.Semantic.DeepEqual(want.Endpoints, has.Endpoints) && equality.Semantic.DeepEqual(want.Ports, has.Ports)
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
