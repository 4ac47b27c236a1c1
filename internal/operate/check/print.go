package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/lib/terminal"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// maxNames is how many objects a line of the summary names, unless all are asked for.
const maxNames = 5

// Print writes the report for people. Notes are summed up unless all is set.
func (r *Report) Print(p *terminal.Printer, all bool) {
	for _, found := range r.Problems {
		if all || found.Severity != problem.Info {
			p.Problem(found)
			p.Printf("\n")
		}
	}
	limit := maxNames
	if all {
		limit = len(r.Problems) + len(r.Ingresses) + len(r.GatewayAPI)
	}
	if !all {
		r.printNotes(p)
	}
	r.printGateways(p, limit)
	r.printMigration(p, limit)
	for _, controller := range r.IngressNginx {
		controller.Print(p)
	}
	s := r.Summary
	if len(r.Unseen) > 0 {
		// An estimate from part of a cluster would mislead.
		p.Unseen(r.Unseen)
		p.Printf("\n")
	} else if s.Checked+s.GatewayAPI.checked() > 0 {
		r.Sizing.print(p)
	}
	style := terminal.Green
	if s.Errors > 0 {
		style = terminal.Red
	} else if s.Warnings > 0 {
		style = terminal.Yellow
	}
	p.Printf("%s checked", s.counted())
	if skipped := s.Skipped + s.GatewayAPI.Skipped; skipped > 0 {
		p.Printf(", %d skipped", skipped)
	}
	p.Printf(": %s", style.Of(terminal.Count(s.Errors, "error")+", "+terminal.Count(s.Warnings, "warning")))
	if s.Notes > 0 && !all {
		p.Printf(", %s (--all shows each)", terminal.Count(s.Notes, "note"))
	}
	p.Printf("\n")
}

// groups are names under headings.
type groups map[string][]string

func (g groups) print(p *terminal.Printer, indent string, limit int) {
	for _, heading := range slices.SortedFunc(maps.Keys(g), func(a, b string) int { return cmp.Or(len(g[b])-len(g[a]), cmp.Compare(a, b)) }) {
		names := slices.Compact(slices.Sorted(slices.Values(g[heading])))
		list := strings.Join(names[:min(len(names), limit)], ", ")
		if len(names) > limit {
			list += fmt.Sprintf(" and %d more", len(names)-limit)
		}
		p.Printf("%s%s\n%s    %s\n", indent, heading, indent, terminal.Dim.Of(list))
	}
}

func (r *Report) printNotes(p *terminal.Printer) {
	notes := groups{}
	for _, found := range r.Problems {
		heading, name := "", found.Object.Key()
		switch {
		case found.Severity != problem.Info:
		case found.Code == problem.ClassOther:
			if heading = "Not checked. " + found.Message + "; " + found.Fix; found.Object.Kind != object.Ingress {
				name = found.Object.String()
			}
		case found.Code == problem.DocumentSkipped:
			heading, name = "Passed over, as they are not Kubernetes objects", fmt.Sprintf("%s:%d", found.File, found.Line)
		case found.Absent.Kind == object.Ingress:
			heading = "In need of another Ingress that is not in these files, such as a canary's primary"
		case found.Absent == object.Ref{Kind: object.Service}:
			heading = "In need of a default backend, which these files do not show"
		case found.AsInNginx:
			heading = "Ignored, as by ingress-nginx. " + reason(found)
		case !found.Absent.IsZero():
			heading, name = "Referred to, but not in these files", found.Absent.String()
		case found.Object.Kind == object.ConfigMap && found.Code != problem.SettingNotNeeded:
			heading = reason(found)
		}
		if heading != "" {
			notes[heading] = append(notes[heading], name)
		}
	}
	if len(notes) > 0 {
		notes.print(p, "", maxNames)
		p.Printf("\n")
	}
}

func (r *Report) migrating() bool {
	return slices.ContainsFunc(r.Ingresses, func(i Ingress) bool { return i.nginx && i.Verdict != NotChecked })
}

func (r *Report) printMigration(p *terminal.Printer, limit int) {
	if !r.migrating() {
		return
	}
	reasons := map[Verdict]groups{Differs: {}, Refused: {}, NotChecked: {}}
	for _, ingress := range r.Ingresses {
		for _, why := range ingress.Reasons {
			reasons[ingress.Verdict][why] = append(reasons[ingress.Verdict][why], ingress.Namespace+"/"+ingress.Name)
		}
	}
	s := r.Summary
	p.Printf("%s\n", terminal.Bold.Of("Moving from ingress-nginx"))
	p.Printf("  %s %d\n", terminal.Green.Of("Work unchanged:"), s.Unchanged)
	p.Printf("  %s %d\n", terminal.Yellow.Of("Differ:"), s.Differs)
	reasons[Differs].print(p, "      ", limit)
	p.Printf("  %s %d\n", terminal.Red.Of("Would be refused, in whole or in part:"), s.Refused)
	reasons[Refused].print(p, "      ", limit)
	p.Printf("  Whatever the Ingress, Envoy treats some unusual requests unlike nginx: see docs/nginx-differences.md\n")
	p.Printf("\n")
}
