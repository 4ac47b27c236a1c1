package replay

import (
	"fmt"
	"strconv"

	"github.com/lintel-ingress/lintel/internal/lib/terminal"
)

// Print writes the report for people.
func (r *Report) Print(p *terminal.Printer) {
	for _, g := range r.Groups {
		p.Printf("%s", terminal.Red.Of(r.share(g.Requests)))
		if !g.Object.IsZero() {
			p.Printf(", %s", terminal.Bold.Of(g.Object.String()))
		}
		p.Printf("\n    ingress-nginx: %s\n    Lintel:        %s\n    First at %s\n    %s\n\n",
			g.Old, g.New, g.First, terminal.Cyan.Of(g.Explain))
	}
	if r.Ungrouped > 0 {
		p.Printf("%s differ for further causes\n\n", r.share(r.Ungrouped))
	}
	if len(r.Doubts) > 0 {
		p.Printf("%s\n", terminal.Yellow.Of("Not judged"))
		for _, d := range r.Doubts {
			p.Printf("    %s, first at %s: %s\n", r.share(d.Requests), d.First, d.Why)
		}
		p.Printf("\n")
	}
	p.Printf("%s of %s would reach the same Service or get the same answer; %d would differ, and %d could not be judged\n",
		terminal.Bold.Of(r.percent(r.Same)), terminal.Count(r.Requests, "request"), r.Different, r.Unjudged)
	if r.InferredHosts > 0 {
		p.Printf("The host of %s was inferred from the Service.\n", terminal.Count(r.InferredHosts, "request"))
	}
	if r.OtherLines > 0 {
		p.Printf("Passed over %s of the controller's own messages.\n", terminal.Count(r.OtherLines, "line"))
	}
}

func (r *Report) share(requests int) string {
	return fmt.Sprintf("%s (%s)", terminal.Count(requests, "request"), r.percent(requests))
}

// percent rounds down, so that 100% means all.
func (r *Report) percent(requests int) string {
	hundredths := 10000 * int64(requests) / int64(max(r.Requests, 1))
	if hundredths == 0 && requests > 0 {
		return "under 0.01%"
	}
	return strconv.FormatFloat(float64(hundredths)/100, 'f', -1, 64) + "%"
}
