package provision

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/gatewayapi"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/settings"
)

const (
	// The range lies below those of node ports and of outgoing connections. The chart's NetworkPolicy opens it.
	firstPort, lastPort = 20000, 29999

	// A freed port is given to nobody for restTime, so that a draining listener or a node whose rules lag
	// cannot lead one Gateway's clients to another.
	restTime = time.Hour
	resting  = "/resting until "
	// portsPerNamespace keeps one tenant from taking the range. Resting ports count.
	portsPerNamespace = 1000
)

// record is the ConfigMap of ports, and what keeps ports from being given out.
type record struct {
	// stored is nil while the ConfigMap does not exist. data outlasts it, so that no port moves when it is deleted.
	stored *corev1.ConfigMap
	data   map[string]string
	// reserved are the ports that Envoy binds for something else, by the object that says so.
	reserved map[object.Ref][]uint16
	failure  error
}

func (r *record) observe(o object.Object) {
	if r.stored, _ = o.(*corev1.ConfigMap); r.stored != nil {
		r.data = r.stored.Data
	}
}

// reserve follows the TCP and UDP services and the installed Service, and reports whether the change was one of theirs.
func (r *record) reserve(flags settings.Flags, change object.Change) bool {
	if ref := change.Ref; ref != flags.TCPServices && ref != flags.UDPServices && ref != flags.EnvoyService {
		return false
	}
	var ports []uint16
	switch o := change.Object.(type) {
	case *corev1.ConfigMap:
		for key := range o.Data {
			if port, err := strconv.ParseUint(key, 10, 16); err == nil {
				ports = append(ports, uint16(port))
			}
		}
	case *corev1.Service:
		for _, port := range o.Spec.Ports {
			ports = append(ports, uint16(port.TargetPort.IntVal))
		}
	}
	r.reserved[change.Ref] = ports
	return true
}

// demand is what decides the ports.
type demand struct {
	// sockets need a port each, and get them in this order.
	sockets []string
	// reserved ports are taken from whoever has them. Those in use are merely not given out.
	reserved, inUse map[uint16]bool
}

// namespaceOf is whose a value of the record is. A socket starts with its namespace, and so does a rest.
func namespaceOf(value string) string {
	namespace, _, _ := strings.Cut(value, "/")
	return namespace
}

// assign returns the record that meets a demand, and how many sockets are left without a port.
func assign(data map[string]string, d demand, now time.Time) (next map[string]string, unserved int) {
	next = map[string]string{}
	assigned := gatewayapi.ReadAssignments(data)
	var needy []string
	for _, socket := range d.sockets {
		if port := assigned[socket]; port >= firstPort && port <= lastPort && !d.reserved[port] {
			next[strconv.Itoa(int(port))] = socket
		} else {
			needy = append(needy, socket)
		}
	}
	held := map[string]int{}
	for key, value := range data {
		_, text, _ := strings.Cut(value, resting)
		until, err := time.Parse(time.RFC3339, text)
		switch {
		case next[key] != "":
		case err != nil:
			next[key] = namespaceOf(value) + resting + now.Add(restTime).UTC().Format(time.RFC3339)
		case until.After(now) || len(needy) == 0: // A rest that has ended is no cause for a write.
			next[key] = value
		}
		held[namespaceOf(next[key])]++
	}
	port := uint16(firstPort)
	for _, socket := range needy {
		for port <= lastPort && (next[strconv.Itoa(int(port))] != "" || d.reserved[port] || d.inUse[port]) {
			port++
		}
		if namespace := namespaceOf(socket); port <= lastPort && held[namespace] < portsPerNamespace {
			next[strconv.Itoa(int(port))] = socket
			held[namespace]++
		} else {
			unserved++
		}
	}
	return next, unserved
}

func (p *Provisioner) demand() demand {
	flags := p.options.Flags
	d := demand{reserved: map[uint16]bool{flags.HTTPPort: true, flags.HTTPSPort: true}, inUse: map[uint16]bool{}}
	for _, ports := range p.record.reserved {
		for _, port := range ports {
			d.reserved[port] = true
		}
	}
	for _, o := range p.owned {
		for _, slice := range o.slices {
			for _, port := range slice.Ports {
				d.inUse[uint16(*cmp.Or(port.Port, new(int32)))] = true
			}
		}
	}
	for _, g := range p.gateways {
		for _, port := range g.ports {
			d.sockets = append(d.sockets, port.String())
		}
	}
	slices.Sort(d.sockets)
	d.sockets = slices.Compact(d.sockets)
	return d
}

// syncPorts writes the record. The write names its version, so two leaders cannot give out one port twice.
func (p *Provisioner) syncPorts(ctx context.Context) error {
	p.mu.Lock()
	stored, data, d := p.record.stored, p.record.data, p.demand()
	p.mu.Unlock()
	next, unserved := assign(data, d, time.Now())
	ref := p.options.Flags.GatewayPorts
	configMaps := p.options.Client.CoreV1().ConfigMaps(ref.Namespace)
	var written *corev1.ConfigMap
	var err error
	switch {
	case stored == nil && len(d.sockets) > 0:
		meta := metav1.ObjectMeta{Name: ref.Name, Labels: map[string]string{managedByLabel: manager}}
		written, err = configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: meta, Data: next}, metav1.CreateOptions{})
	case stored != nil && !maps.Equal(data, next):
		written, err = configMaps.Update(ctx, &corev1.ConfigMap{ObjectMeta: stored.ObjectMeta, Data: next}, metav1.UpdateOptions{})
	}
	if written != nil && p.counted("ports", err) != nil {
		return fmt.Errorf("cannot record Envoy's ports in %s: %w", ref, err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if written != nil && p.record.stored == stored {
		p.record.observe(written)
	}
	if unserved > 0 {
		return fmt.Errorf("no port of Envoy is free: a namespace may hold %d of the %d, those freed in the last hour included",
			portsPerNamespace, lastPort-firstPort+1)
	}
	return nil
}
