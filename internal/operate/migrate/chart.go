package migrate

import (
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/lintel-ingress/lintel/internal/operate/installation"
)

// The chart's defaults that the values depend on.
const (
	envoyHTTPPort  = 8080
	envoyHTTPSPort = 8443
	envoyProbePort = 18003

	defaultShutdownDelay = 15
	defaultDrainTimeout  = 30
	// graceMargin is what the chart adds to those two for the pod's grace period.
	graceMargin = 10
)

// The names of Envoy's ports.
const (
	portHTTP    = "http"
	portHTTPS   = "https"
	portToHTTPS = "tohttps"
	portProbe   = "probe"
)

// defaultEnvoyMemory is what the chart requests for Envoy.
var defaultEnvoyMemory = resource.MustParse("256Mi")

// envoyLabels are those of Envoy's pods in any release.
func envoyLabels() map[string]string {
	return map[string]string{installation.NameLabel: "lintel", installation.ComponentLabel: installation.Envoy}
}

// ServiceValues are what the chart's service and each of its extraServices have in common.
type ServiceValues struct {
	Type          corev1.ServiceType                  `json:"type,omitempty"`
	Annotations   map[string]string                   `json:"annotations,omitempty"`
	Labels        map[string]string                   `json:"labels,omitempty"`
	Class         *string                             `json:"loadBalancerClass,omitempty"`
	SourceRanges  []string                            `json:"loadBalancerSourceRanges,omitempty"`
	TrafficPolicy corev1.ServiceExternalTrafficPolicy `json:"externalTrafficPolicy,omitempty"`
	IPFamilies    []corev1.IPFamily                   `json:"ipFamilies,omitempty"`
	IPPolicy      *corev1.IPFamilyPolicy              `json:"ipFamilyPolicy,omitempty"`
}

// MainService is the chart's service. Its maps go by the port's name.
type MainService struct {
	ServiceValues
	Ports        map[string]int32  `json:"ports,omitempty"`
	TargetPorts  map[string]string `json:"targetPorts,omitempty"`
	AppProtocols map[string]string `json:"appProtocols,omitempty"`
	ExcludePorts []string          `json:"excludePorts,omitempty"`
}

// ExtraService is an entry of the chart's extraServices.
type ExtraService struct {
	ServiceValues
	Ports []corev1.ServicePort `json:"ports"`
}

// EnvoyValues are the chart's envoy.
type EnvoyValues struct {
	Kind        string      `json:"kind"`
	Replicas    int32       `json:"replicas,omitempty"`
	Autoscaling Autoscaling `json:"autoscaling,omitzero"`
	Budget      struct {
		MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
	} `json:"podDisruptionBudget,omitzero"`
	MinReadySeconds int32 `json:"minReadySeconds,omitempty"`

	Ports struct {
		Probe   int32 `json:"probe,omitempty"`
		ToHTTPS int32 `json:"tohttps,omitempty"`
	} `json:"ports,omitzero"`
	ShutdownDelay int64 `json:"shutdownDelaySeconds,omitempty"`
	DrainTimeout  int64 `json:"drainTimeoutSeconds,omitempty"`

	Resources corev1.ResourceRequirements `json:"resources,omitzero"`
	MaxHeap   string                      `json:"maxHeap,omitempty"`

	PodAnnotations map[string]string `json:"podAnnotations,omitempty"`
	PodLabels      map[string]string `json:"podLabels,omitempty"`
	Security       struct {
		Sysctls []corev1.Sysctl `json:"sysctls"`
	} `json:"podSecurityContext,omitzero"`

	PriorityClass string                            `json:"priorityClassName,omitempty"`
	NodeSelector  map[string]string                 `json:"nodeSelector,omitempty"`
	Tolerations   []corev1.Toleration               `json:"tolerations,omitempty"`
	Affinity      *corev1.Affinity                  `json:"affinity,omitempty"`
	Spread        []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints,omitempty"`

	DNSConfig      *corev1.PodDNSConfig `json:"dnsConfig,omitempty"`
	HostAliases    []corev1.HostAlias   `json:"hostAliases,omitempty"`
	Containers     []corev1.Container   `json:"extraContainers,omitempty"`
	InitContainers []corev1.Container   `json:"extraInitContainers,omitempty"`
	Volumes        []corev1.Volume      `json:"extraVolumes,omitempty"`
}

// Autoscaling is the chart's envoy.autoscaling.
type Autoscaling struct {
	Enabled     bool                                           `json:"enabled"`
	MinReplicas *int32                                         `json:"minReplicas,omitempty"`
	MaxReplicas int32                                          `json:"maxReplicas"`
	TargetCPU   *int32                                         `json:"targetCPUUtilizationPercentage,omitempty"`
	Behavior    *autoscalingv2.HorizontalPodAutoscalerBehavior `json:"behavior,omitempty"`
}
