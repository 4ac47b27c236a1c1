package oneshot

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// StandIn names the pod of a Service that has none in the files, and the subject of a certificate
// that they lack.
const StandIn = "(stand-in)"

// Complete invents the Gateways, Services, pods, Secrets and ConfigMaps that files refer to but do not hold.
// Without them most paths would answer 503, which hides their guards and rewrites.
func (t *Translation) Complete() error {
	if err := t.CompleteParents(); err != nil {
		return err
	}
	// Guards go next: a closed path does not look for its Service.
	_, err := t.CompleteGuards()
	err = errors.Join(err, t.invent(t.absent()))
	t.Apply(t.pods()...)
	t.Settle(nil)
	return err
}

// CompleteGuards invents only what paths are closed without, and returns the problems that this ends.
func (t *Translation) CompleteGuards() ([]problem.Problem, error) {
	absent := t.absent()
	maps.DeleteFunc(absent, func(_ object.Ref, uses []problem.Problem) bool {
		return !slices.ContainsFunc(uses, func(p problem.Problem) bool { return p.Closed })
	})
	err := t.invent(absent)
	t.Settle(nil)
	return slices.Concat(slices.Collect(maps.Values(absent))...), err
}

func (t *Translation) invent(absent map[object.Ref][]problem.Problem) error {
	var changes []object.Change
	for ref, uses := range absent {
		meta := metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name}
		switch ref.Kind {
		case object.Service:
			changes = append(changes, object.Change{Ref: ref, Object: &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{Ports: portsWanted(uses)}}})
		case object.ConfigMap:
			data, err := configMapWanted(uses)
			if err != nil {
				return fmt.Errorf("make a stand-in for %s: %w", ref, err)
			}
			changes = append(changes, object.Change{Ref: ref, Object: &corev1.ConfigMap{ObjectMeta: meta, Data: data}})
		case object.Secret:
			data, err := t.secretWanted(uses)
			if err != nil {
				return fmt.Errorf("make a stand-in for %s: %w", ref, err)
			}
			changes = append(changes, object.Change{Ref: ref, Object: &corev1.Secret{ObjectMeta: meta, Data: data}})
		}
	}
	t.Apply(changes...)
	return nil
}

func (t *Translation) absent() map[object.Ref][]problem.Problem {
	uses := map[object.Ref][]problem.Problem{}
	for _, p := range t.Problems() {
		if p.Absent.Name != "" && t.Object(p.Absent) == nil {
			uses[p.Absent] = append(uses[p.Absent], p)
		}
	}
	return uses
}

// portsWanted are those that the uses of a Service name. A named port has no number to go by, so it
// gets one that depends on its name alone.
func portsWanted(uses []problem.Problem) []corev1.ServicePort {
	ports := map[string]int32{}
	for _, use := range uses {
		if w := use.Wants; w.PortName != "" {
			ports[w.PortName] = standInPort(w.PortName)
		} else if w.PortNumber != 0 && use.Object.Kind == object.UDPRoute {
			ports[fmt.Sprint(udpPort, w.PortNumber)] = w.PortNumber
		} else if w.PortNumber != 0 {
			ports[fmt.Sprint("port-", w.PortNumber)] = w.PortNumber
		}
	}
	if len(ports) == 0 {
		ports["http"] = 80
	}
	var list []corev1.ServicePort
	for _, name := range slices.Sorted(maps.Keys(ports)) {
		port := corev1.ServicePort{Name: name, Port: ports[name]}
		if strings.HasPrefix(name, udpPort) {
			port.Protocol = corev1.ProtocolUDP
		}
		list = append(list, port)
	}
	return list
}

// udpPort begins the name of a stand-in's UDP port. No name that a user can write has a bracket.
const udpPort = "(udp)"

func standInPort(name string) int32 {
	switch name {
	case "http":
		return 80
	case "https":
		return 443
	default:
		return 50000 + int32(crc32.ChecksumIEEE([]byte(name))%10000)
	}
}

// pods gives one to each Service that has no EndpointSlice at all.
func (t *Translation) pods() (changes []object.Change) {
	covered := map[object.Ref]bool{}
	for ref, o := range t.Objects(object.EndpointSlice) {
		name := o.(*discoveryv1.EndpointSlice).Labels[discoveryv1.LabelServiceName]
		covered[object.Ref{Kind: object.Service, Namespace: ref.Namespace, Name: name}] = true
	}
	for ref, o := range t.Objects(object.Service) {
		if covered[ref] {
			continue
		}
		slice := &discoveryv1.EndpointSlice{
			ObjectMeta:  metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name + StandIn, Labels: map[string]string{discoveryv1.LabelServiceName: ref.Name}},
			AddressType: discoveryv1.AddressTypeIPv4,
			Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{"192.0.2.1"}, TargetRef: &corev1.ObjectReference{Name: StandIn}}},
		}
		for _, p := range o.(*corev1.Service).Spec.Ports {
			port := discoveryv1.EndpointPort{Name: &p.Name, Port: new(cmp.Or(p.TargetPort.IntVal, p.Port))}
			if p.Protocol != "" {
				port.Protocol = &p.Protocol
			}
			slice.Ports = append(slice.Ports, port)
		}
		changes = append(changes, object.Change{Ref: object.Ref{Kind: object.EndpointSlice, Namespace: ref.Namespace, Name: slice.Name}, Object: slice})
	}
	return changes
}

// configMapWanted is empty unless a use asks for a CA.
func configMapWanted(uses []problem.Problem) (map[string]string, error) {
	if !slices.ContainsFunc(uses, func(p problem.Problem) bool { return p.Wants.Authority }) {
		return nil, nil
	}
	data, err := selfSigned(nil)
	return map[string]string{"ca.crt": string(data["ca.crt"])}, err
}

// secretWanted holds passwords or certificates, as its uses ask.
func (t *Translation) secretWanted(uses []problem.Problem) (map[string][]byte, error) {
	hash := "{SHA}" + strings.Repeat("A", 27) + "="
	var hosts []string
	for _, use := range uses {
		switch use.Wants.Passwords {
		case problem.PasswordFile:
			return map[string][]byte{"auth": []byte("stand-in:" + hash)}, nil
		case problem.PasswordMap:
			return map[string][]byte{"auth": []byte(hash)}, nil // The key is the user's name.
		}
		if served := t.Served(use.Object); served != nil {
			hosts = append(hosts, served.Hosts...)
		}
	}
	return selfSigned(slices.DeleteFunc(hosts, func(host string) bool { return host == model.CatchAll }))
}

func selfSigned(hosts []string) (map[string][]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	slices.Sort(hosts)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: StandIn}, DNSNames: slices.Compact(hosts),
		NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC), NotBefore: time.Unix(0, 0), IsCA: true, BasicConstraintsValid: true}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	chain := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	return map[string][]byte{
		corev1.TLSCertKey: chain, "ca.crt": chain,
		corev1.TLSPrivateKeyKey: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}),
	}, err
}
