package check

import (
	"github.com/lintel-ingress/lintel/internal/lib/sizing"
	"github.com/lintel-ingress/lintel/internal/lib/terminal"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/internal/settings"
)

// Sizing is the memory that the checked objects are estimated to take in each pod.
type Sizing struct {
	Layout          settings.Layout `json:"layout"`
	EnvoyMiB        int             `json:"envoyMiB"`
	ControlPlaneMiB int             `json:"controlPlaneMiB"`
	// Outgrown is what serve would report of the layout. No manifest is at fault, so it fails no check.
	Outgrown []problem.Problem `json:"outgrown,omitempty"`
}

func newSizing(load sizing.Load, layout settings.Layout) Sizing {
	return Sizing{
		Layout: layout, EnvoyMiB: load.Envoy().MiB(), ControlPlaneMiB: load.ControlPlane().MiB(),
		Outgrown: load.LayoutProblems(layout),
	}
}

func (s Sizing) print(p *terminal.Printer) {
	p.Printf("Estimated memory on the %s layout: %d MiB for each Envoy, %d MiB for each control plane replica\n",
		s.Layout, s.EnvoyMiB, s.ControlPlaneMiB)
	for _, found := range s.Outgrown {
		p.Printf("  %s %s; %s\n", terminal.Yellow.Of("Outgrown:"), found.Message, found.Fix)
	}
}
