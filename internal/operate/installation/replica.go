package installation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/lintel-ingress/lintel/xds"
)

const askTimeout = 10 * time.Second

// Cluster is how installations are reached.
type Cluster struct {
	Config *rest.Config
	Client kubernetes.Interface
}

// Connect prepares a client. It sends no request.
func Connect(config *rest.Config) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	bounded := rest.CopyConfig(config)
	bounded.Timeout = 30 * time.Second
	client, err := kubernetes.NewForConfig(bounded)
	return &Cluster{Config: config, Client: client}, err
}

// Replica is the debug server of one control plane.
type Replica struct {
	// Name is the pod's, or the address.
	Name string
	// open returns an address that is good until ctx ends.
	open func(ctx context.Context) (string, error)
}

// Direct returns the replicas at the given addresses.
func Direct(addresses []string) []Replica {
	replicas := make([]Replica, len(addresses))
	for i, address := range addresses {
		replicas[i] = Replica{Name: address, open: func(context.Context) (string, error) { return address, nil }}
	}
	return replicas
}

// Forwarded returns the installation's replicas, each reached by a port-forward. debugAddress finds
// the value of --debug-address in a pod's arguments.
func (c *Cluster) Forwarded(i *Installation, debugAddress func(args []string) string) []Replica {
	replicas := make([]Replica, len(i.Replicas))
	for n, pod := range i.Replicas {
		replicas[n] = Replica{Name: pod.Name, open: func(ctx context.Context) (string, error) {
			if !slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.State.Running != nil }) {
				return "", errors.New(Trouble(&pod))
			}
			args, _ := ServeArguments(&pod.Spec, pod.Namespace)
			_, port, err := net.SplitHostPort(debugAddress(args))
			if err != nil {
				return "", err
			}
			return c.forward(ctx, &pod, port)
		}}
	}
	return replicas
}

// forward speaks WebSocket, or SPDY where that is refused, as kubectl does.
func (c *Cluster) forward(ctx context.Context, pod *corev1.Pod, port string) (string, error) {
	url := c.Client.CoreV1().RESTClient().Post().Resource("pods").Namespace(pod.Namespace).Name(pod.Name).SubResource("portforward").URL()
	transport, upgrader, err := spdy.RoundTripperFor(c.Config)
	if err != nil {
		return "", err
	}
	tunnel, err := portforward.NewSPDYOverWebsocketDialerForStreaming(url, c.Config)
	if err != nil {
		return "", err
	}
	dialer := portforward.NewFallbackDialerForStreaming(tunnel,
		spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, url),
		func(err error) bool { return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err) })
	ready, ended := make(chan struct{}), make(chan error, 1)
	forwarder, err := portforward.NewOnAddressesForStreamingWithContext(ctx, dialer, []string{"127.0.0.1"}, []string{"0:" + port},
		ready, io.Discard, io.Discard)
	if err != nil {
		return "", err
	}
	go func() { ended <- forwarder.ForwardPorts() }()
	select {
	case <-ready:
		ports, err := forwarder.GetPorts()
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("127.0.0.1:%d", ports[0].Local), nil
	case err := <-ended:
		return "", fmt.Errorf("port-forward: %w", errors.Join(err, ctx.Err()))
	case <-ctx.Done():
		return "", fmt.Errorf("port-forward: %w", ctx.Err())
	}
}

// Answer is what one replica said.
type Answer[T any] struct {
	Replica string
	Value   T
	Err     error
}

// Ask gets one debug route from every replica at once.
func Ask[T any](ctx context.Context, replicas []Replica, path string) []Answer[T] {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	answers := make([]Answer[T], len(replicas))
	var group sync.WaitGroup
	for i, replica := range replicas {
		group.Go(func() {
			answers[i].Replica = replica.Name
			answers[i].Value, answers[i].Err = get[T](ctx, replica, path)
		})
	}
	group.Wait()
	return answers
}

func get[T any](ctx context.Context, replica Replica, path string) (value T, err error) {
	address, err := replica.open(ctx)
	if err != nil {
		return value, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return value, err
	}
	// The debug server refuses a Host that it does not know, but always accepts this one.
	request.Host = "localhost"
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return value, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(io.LimitReader(response.Body, 200))
		return value, fmt.Errorf("%s: %s", response.Status, strings.TrimSpace(string(body)))
	}
	if err := json.NewDecoder(response.Body).Decode(&value); err != nil {
		return value, fmt.Errorf("the answer is not that of Lintel's debug server: %w", err)
	}
	return value, nil
}

// Fleet compares the proxies that replicas report with the installation's Envoy pods. It returns the
// newest connection of each proxy that is not terminating, and the pods that no replica knows.
func Fleet[P any](i *Installation, reported []P, proxy func(P) xds.Proxy) (connected []P, absent []corev1.Pod) {
	isPod := map[string]bool{}
	for _, pod := range i.Envoys {
		isPod[pod.Name] = true
	}
	index := map[string]int{}
	for _, p := range reported {
		id := proxy(p).ID
		// Outside pods, several Envoys on one machine can have one id.
		if n, seen := index[id]; seen && isPod[id] {
			if proxy(p).Since.After(proxy(connected[n]).Since) {
				connected[n] = p
			}
		} else if !slices.Contains(i.terminating, id) {
			index[id], connected = len(connected), append(connected, p)
		}
	}
	for _, pod := range i.Envoys {
		if _, seen := index[pod.Name]; !seen {
			absent = append(absent, pod)
		}
	}
	return connected, absent
}
