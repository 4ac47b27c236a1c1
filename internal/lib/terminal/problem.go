package terminal

import (
	"fmt"

	"github.com/lintel-ingress/lintel/internal/problem"
)

// Problem prints a problem. Its first line has the form that editors and CI systems link to a file.
func (p *Printer) Problem(found problem.Problem) {
	switch {
	case found.Line > 0:
		p.Printf("%s ", Bold.Of(fmt.Sprintf("%s:%d:", found.File, found.Line)))
	case found.File != "":
		p.Printf("%s ", Bold.Of(found.File+":"))
	}
	p.Printf("%s %s", ForSeverity(found.Severity).Of(string(found.Severity)+":"), found.Code)
	if !found.Object.IsZero() {
		p.Printf(" in %s", found.Object)
	}
	p.Printf("\n    %s\n", found.Finding())
	if found.Fix != "" {
		p.Printf("    %s %s\n", Green.Of("Fix:"), found.Fix)
	}
}
