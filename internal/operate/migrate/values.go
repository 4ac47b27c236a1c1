package migrate

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/lintel-ingress/lintel/internal/lib/terminal"
)

// Controller is one installation of ingress-nginx.
type Controller struct {
	// Workload is such as "Deployment ingress-nginx/ingress-nginx-controller".
	Workload string   `json:"workload"`
	Classes  []string `json:"classes"`
	// Flags make Lintel's commands translate as Values do, without the classes.
	Flags  []Flag `json:"flags"`
	Values Values `json:"values"`
	// Notes are what has no equivalent, or needs a decision.
	Notes []string `json:"notes,omitempty"`
	// Adopted is set when the check has used Flags.
	Adopted bool `json:"adopted"`

	nginx pod
}

// Flag is one of Lintel's.
type Flag struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Values are those of Lintel's chart.
type Values struct {
	Nginx struct {
		Enabled   bool   `json:"enabled"`
		ClassName string `json:"className"`
	} `json:"nginx"`
	ExtraClasses          []string          `json:"extraIngressClasses,omitempty"`
	WithoutClass          bool              `json:"watchIngressWithoutClass,omitempty"`
	WatchNamespaces       []string          `json:"watchNamespaces,omitempty"`
	PublishAddresses      []string          `json:"publishAddresses,omitempty"`
	DefaultCertificate    string            `json:"defaultCertificate,omitempty"`
	DefaultBackendService string            `json:"defaultBackendService,omitempty"`
	ExternalNames         bool              `json:"enableExternalNames"`
	SSLPassthrough        bool              `json:"enableSSLPassthrough"`
	Config                map[string]string `json:"config,omitempty"`
	AddHeaders            map[string]string `json:"addHeaders,omitempty"`
	ProxySetHeaders       map[string]string `json:"proxySetHeaders,omitempty"`
	TCP                   map[string]string `json:"tcp,omitempty"`
	UDP                   map[string]string `json:"udp,omitempty"`

	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`
	Service          MainService                   `json:"service,omitzero"`
	ExtraServices    map[string]ExtraService       `json:"extraServices,omitempty"`
	ControlPlane     struct {
		ExtraArgs []string `json:"extraArgs,omitempty"`
	} `json:"controlplane,omitzero"`
	Envoy EnvoyValues `json:"envoy"`

	refused []refusedKey
}

// YAML is a file for helm's --values.
func (v *Values) YAML() []byte {
	data := marshal(v)
	for _, key := range v.refused {
		data = append(data, "\n"+comment("Left out of config: "+key.why)...)
		data = append(data, comment(string(marshal(map[string]string{key.name: key.value})))...)
	}
	return data
}

func marshal[T *Values | map[string]string](value T) []byte {
	data, err := yaml.Marshal(value)
	if err != nil {
		panic(err) // These types hold nothing that YAML cannot encode.
	}
	return data
}

// Print writes the controller's equivalent for people.
func (c *Controller) Print(p *terminal.Printer) {
	p.Printf("%s\n", terminal.Bold.Of("Chart values that take over from "+c.Workload))
	for line := range strings.Lines(string(c.Values.YAML())) {
		p.Printf("    %s\n", strings.TrimSuffix(line, "\n"))
	}
	if c.Adopted {
		p.Printf("  Checked with its settings, except where you gave a flag. For explain and diff, they are:\n    --ingress-class=%s", strings.Join(c.Classes, ","))
		for _, flag := range c.Flags {
			p.Printf(" --%s=%s", flag.Name, flag.Value)
		}
		p.Printf("\n")
	} else {
		p.Printf("  These settings were not used in the check. It serves the class %s.\n", strings.Join(c.Classes, ","))
	}
	for _, note := range c.Notes {
		p.Printf("  %s %s\n", terminal.Yellow.Of("Note:"), note)
	}
	p.Printf("\n")
}
